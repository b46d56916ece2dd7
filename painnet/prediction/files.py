"""Single files as samples: one for a short file, and a sliding window over a long one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.corpora.clips import video_timing
from painnet.corpora.corpus import Clip, Clips, Corpus, Excerpt, Recording, Signals, Trace
from painnet.corpora.sessions.windows import MOST_WINDOWS
from painnet.errors import PainnetError
from painnet.formats.signals import SignalFile, SignalSettings, files_of
from painnet.prediction.card import Card
from painnet.prediction.conforming import matched
from painnet.prediction.signal_blocks import signal_blocks

_WINDOWS_AT_ONCE = {"signals": 512, "audio": 256, "video": 64}
_LONG = 1.5  # times the longest training sample


@dataclass(frozen=True)
class Slide:
    """In seconds from the start of a file. What is None follows from the training samples."""

    window: float | None
    step: float | None
    context: float  # that filters see on either side of a window
    subject: str


def samples_of_file(
    path: Path, card: Card, slide: Slide, settings: SignalSettings
) -> Iterator[Corpus]:
    """A few hundred at a time. Sliding windows have a `start` and an `end`."""
    if card.modality == "signals":
        return _of_signals(path, card, slide, settings)
    return _of_media(path, card, slide)


def window_and_step(card: Card, slide: Slide, seconds: float) -> tuple[float, float] | None:
    """None if the file is one sample."""
    asked = slide.window or slide.step
    if not asked and not (card.lengths and seconds > _LONG * card.lengths[2]):
        return None
    if not (window := slide.window or (card.lengths and card.lengths[1])):
        raise PainnetError("The training clips had no length. Set window= in seconds.")
    return window, slide.step or window / 2


def _starts(
    path: Path, first: int, until: float, window: float, step: float, card: Card
) -> Iterator[np.ndarray]:
    """From window number `first`, those that end by `until`."""
    count = math.floor((until - window) / step + 1e-9) + 1
    if count > MOST_WINDOWS:
        raise PainnetError(f"{path} has over {MOST_WINDOWS:,} windows. Raise step={step:g}.")
    size = _WINDOWS_AT_ONCE[card.modality]
    return (np.arange(at, min(at + size, count)) * step for at in range(first, count, size))


def _samples(path: Path, slide: Slide, starts: np.ndarray | None, window: float) -> pd.DataFrame:
    if starts is None:
        return pd.DataFrame({"sample": [str(path)], "subject": slide.subject, "label": ""})
    starts, ends = starts.round(6), (starts + window).round(6)
    names = [f"{path.name}@{start:.12g}" for start in starts.tolist()]
    columns = {"sample": names, "subject": slide.subject, "label": ""}
    return pd.DataFrame(columns | {"start": starts, "end": ends})


def _too_short(path: Path, seconds: float, window: float) -> PainnetError:
    return PainnetError(f"{path} lasts {seconds:.4g} s, and a window is {window:.4g} s.")


def _of_signals(path: Path, card: Card, slide: Slide, settings: SignalSettings) -> Iterator[Corpus]:
    blocks = signal_blocks(path, settings)
    first = next(blocks)
    own, wanted = list(first.signals), [channel.name for channel in card.channels]
    columns = dict(zip(wanted, (own[i] for i in matched("channel", wanted, own)), strict=True))
    rates = {name: first.signals[column].rate for name, column in columns.items()}
    units = {name: first.signals[column].unit for name, column in columns.items()}
    channels = [replace(channel, unit=units[channel.name]) for channel in card.channels]
    # A channel that starts later than the others is missing until then.
    late = {name: first.signals[column].origin - first.origin for name, column in columns.items()}
    held = {name: np.full(round(late[name] * rates[name]), np.nan) for name in columns}
    files = tuple(files_of(path))
    dropped = dict.fromkeys(columns, 0)

    def corpus(starts: np.ndarray | None, window: float) -> Corpus:
        traces = {}
        for name, values in held.items():
            at, length = np.array([0]), len(values)
            if starts is not None:
                length = round(window * rates[name])
                at = np.rint(starts * rates[name]).astype(np.int64) - dropped[name]
                at = np.minimum(at, len(values) - length)
            context = round(slide.context * rates[name])
            low, high = max(at[0] - context, 0), at[-1] + length + context
            traces[name] = Trace(values[low:high].copy(), rates[name], at - low, at - low + length)
        recording = Recording(np.arange(len(at)), "", lambda: traces, files)
        return Corpus(_samples(path, slide, starts, window), Signals(channels, [recording]))

    done, seconds, sizes = 0, 0.0, None
    stretches: Iterator[SignalFile | None] = chain([first], blocks, [None])
    for block in stretches:
        if block:
            held = {name: np.r_[held[name], block.signals[columns[name]].values] for name in held}
        seconds = min((dropped[name] + len(held[name])) / rates[name] for name in held)
        if (sizes := window_and_step(card, slide, seconds)) is None:
            continue
        window, step = sizes
        until = seconds - (slide.context if block else 0)
        for starts in _starts(path, done, until, window, step, card):
            yield corpus(starts, window)
            done += len(starts)
        for name, values in held.items():
            spent = int((done * step - slide.context) * rates[name]) - 1 - dropped[name]
            spent = int(np.clip(spent, 0, len(values)))
            held[name], dropped[name] = values[spent:], dropped[name] + spent
    if sizes is None:
        yield corpus(None, seconds)
    elif not done:
        raise _too_short(path, seconds, sizes[0])


def _of_media(path: Path, card: Card, slide: Slide) -> Iterator[Corpus]:
    """Each window is decoded on its own, after a seek."""
    if card.modality == "audio":
        from painnet.formats.sound import read_sound as load
    else:
        from painnet.formats.video import open_video as load  # type: ignore[assignment]

    def clips(spans: list[tuple[float, float | None]]) -> Clips:
        own = [
            Clip("", partial(load, path, *span), Excerpt(path, math.nan, math.nan))
            for span in spans
        ]
        return Clips("audio" if card.modality == "audio" else "video", own)

    seconds = math.nan if path.is_dir() else video_timing(Excerpt(path, math.nan, math.nan))[0]
    if (sizes := window_and_step(card, slide, seconds)) is None:
        end = None if card.modality == "audio" else math.nan
        yield Corpus(_samples(path, slide, None, seconds), clips([(0.0, end)]))
        return
    window, step = sizes
    if math.isnan(seconds):
        raise PainnetError(f"{path} does not state its length. Save it as WAV or MP4 to slide.")
    if seconds < window:
        raise _too_short(path, seconds, window)
    for starts in _starts(path, 0, seconds, window, step, card):
        spans: list[tuple[float, float | None]] = [(at, at + window) for at in starts.tolist()]
        yield Corpus(_samples(path, slide, starts, window), clips(spans))
