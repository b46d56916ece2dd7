"""Each class's mean response: a mean within each person, then over people."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from painnet.checks.summary import label_groups
from painnet.checks.survey import Survey
from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import Clip, Clips, Corpus, Recording, Signals, Table
from painnet.errors import PainnetError
from painnet.features.extraction import Extraction

CLIPS_OF_EACH_CLASS = {"audio": 300, "video": 40}
_MOMENTS = 100
_MOST_CHANNELS = 12
_MOST_COLUMNS = 20
_THUMBNAIL = (128, 128)
# A mean of waves that are out of step is nothing, so these show their swing over so many seconds.
_SWING_SECONDS = {"ecg": 1.5, "bvp": 1.5, "rsp": 3.0, "emg": 0.25}


@dataclass(frozen=True)
class Panel:
    title: str
    measure: str
    axis: np.ndarray | list[str]  # seconds, or the names of columns
    curves: dict[str, tuple[np.ndarray, np.ndarray]]  # by label: the mean and its standard error


@dataclass(frozen=True)
class MeanResponses:
    title: str
    panels: list[Panel]
    pictures: dict[str, np.ndarray] = field(default_factory=dict)  # by label: the mean frame
    unreadable: list[str] = field(default_factory=list)  # beyond those that the survey found


def mean_responses(
    corpus: Corpus, survey: Survey | None, regression: bool, extraction: Extraction
) -> MeanResponses:
    samples, source = corpus.samples, corpus.source
    groups = label_groups(samples["label"], regression)
    subjects = samples["subject"].to_numpy()
    people = f"{len(set(subjects))} {'simulated ' * corpus.simulated}people"
    title = f"Mean and standard error over {people}"

    def by_label(values: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        each = {k: pd.DataFrame(values[v]).groupby(subjects[v]).mean() for k, v in groups.items()}
        return {k: (v.mean().to_numpy(), v.sem().fillna(0).to_numpy()) for k, v in each.items()}

    if isinstance(source, Table):
        frame = pd.DataFrame(source.values)
        curves = by_label(((frame - frame.mean()) / frame.std()).to_numpy())
        spread = pd.DataFrame([mean for mean, _ in curves.values()]).std().fillna(0)
        top = spread.nlargest(_MOST_COLUMNS).index.to_numpy()
        curves = {label: (mean[top], error[top]) for label, (mean, error) in curves.items()}
        names = [source.names[column] for column in top]
        return MeanResponses(
            title, [Panel("The columns that differ most", "z-score", names, curves)]
        )

    assert survey is not None
    longest = pd.Series(np.fmax.reduce(survey.seconds, axis=1)).quantile(0.9)
    if isinstance(source, Signals):
        times = np.linspace(0, np.nan_to_num(longest, nan=1), _MOMENTS, endpoint=False)
        courses = _signal_courses(source, len(samples), times, extraction)
        panels = [
            Panel(
                channel.name,
                "Swing (SD)" if channel.kind in _SWING_SECONDS else "Change from the start",
                times,
                by_label(courses[:, index]),
            )
            for index, channel in enumerate(source.channels[:_MOST_CHANNELS])
        ]
        return MeanResponses(title, panels)

    assert isinstance(source, Clips)
    most = CLIPS_OF_EACH_CLASS[source.modality]
    rows = np.concatenate([_spread_out(np.flatnonzero(own), most) for own in groups.values()])
    if len(rows) < len(samples):
        title = f"{title}; {len(rows):,} of {len(samples):,} clips"
    measured, unreadable = _clip_courses(source, rows, extraction)
    longest = max((moments[-1] for moments, _, _ in measured.values()), default=0)
    times = np.linspace(0, longest, _MOMENTS)
    courses = np.full((len(samples), _MOMENTS), np.nan)
    for row, (moments, values, _) in measured.items():
        courses[row] = np.interp(times, moments, values, right=np.nan)
    measure = "Level (dBFS)" if source.modality == "audio" else "Grey levels"
    name = "Loudness" if source.modality == "audio" else "Change from the first frame"
    responses = MeanResponses(
        title, [Panel(name, measure, times, by_label(courses))] * bool(longest)
    )
    frames = {
        label: [frame for row, (_, _, frame) in measured.items() if own[row] and frame is not None]
        for label, own in groups.items()
    }
    pictures = {label: np.mean(own, axis=0) for label, own in frames.items() if own}
    new = [message for message in unreadable if message not in survey.unreadable]
    return replace(responses, pictures=pictures, unreadable=new)


def _spread_out(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _attempts[Item](
    measure: Callable[[Item], object], items: Sequence[Item], extraction: Extraction
) -> Iterator[str]:
    """Measure each item, and say why some could not be read."""

    def attempt(item: Item) -> str | None:
        try:
            measure(item)
        except PainnetError as error:
            return str(error)
        return None

    with extraction.reporter.progress("Picture", len(items)) as advance:
        for message in map_in_threads(attempt, items, extraction.workers):
            advance(1)
            if message:
                yield message


def _signal_courses(
    signals: Signals, count: int, times: np.ndarray, extraction: Extraction
) -> np.ndarray:
    channels = signals.channels[:_MOST_CHANNELS]
    courses = np.full((count, len(channels), len(times)), np.nan, np.float32)

    def measure(recording: Recording) -> None:
        traces = recording.load()
        for index, channel in enumerate(channels):
            trace = traces[channel.name]
            for row, start, stop in zip(recording.rows, trace.starts, trace.stops, strict=True):
                if 0 <= start < stop <= len(trace.values):
                    window = trace.values[start:stop]
                    courses[row, index] = course(window, trace.rate, times, channel.kind)

    list(_attempts(measure, signals.recordings, extraction))  # the survey has named the faults
    return courses


def course(window: np.ndarray, rate: float, times: np.ndarray, kind: str) -> np.ndarray:
    """A window's local mean less its first value, or its local SD, around each of `times`."""
    known = np.isfinite(window)
    change = np.where(known, window - window[known.argmax()], 0)
    reach = max(_SWING_SECONDS.get(kind, times[1] - times[0]) * rate / 2, 0.5)
    first, last = np.clip(np.ceil([times * rate - reach, times * rate + reach]), 0, len(window))
    sums = np.pad(np.cumsum([known, change, change**2], axis=1), ((0, 0), (1, 0)))
    counts, totals, squares = sums[:, last.astype(int)] - sums[:, first.astype(int)]
    counts = np.where((counts > 0) & (times * rate < len(window)), counts, np.nan)
    mean = totals / counts
    if kind not in _SWING_SECONDS:
        return np.asarray(mean)
    spans = last - first  # at the edges, part of a wave would pass for a smaller swing
    return np.where(spans >= spans.max() - 1, np.sqrt(np.abs(squares / counts - mean**2)), np.nan)


_Measured = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # moments, values, a mean frame


def _clip_courses(
    source: Clips, rows: Iterable[int], extraction: Extraction
) -> tuple[dict[int, _Measured], list[str]]:
    measured = {}

    def measure(row: int) -> None:
        measured[row] = (_loudness if source.modality == "audio" else _motion)(source.clips[row])

    return measured, list(_attempts(measure, list(rows), extraction))


def _loudness(clip: Clip) -> _Measured:
    sound = clip.load()
    starts = np.arange(0, len(sound.values), max(1, sound.rate // 20))
    power = np.add.reduceat(sound.values**2, starts) / np.diff(starts, append=len(sound.values))
    return starts / sound.rate, 10 * np.log10(np.maximum(power, 1e-9)), None


def _motion(clip: Clip) -> _Measured:
    from PIL import Image

    moments, changes = [], []
    first, total = None, np.zeros(_THUMBNAIL)
    for frame in clip.load().frames():
        picture = Image.fromarray(np.ascontiguousarray(frame.grey))
        small = np.asarray(picture.resize(_THUMBNAIL, Image.Resampling.BOX), float)
        first = small if first is None else first
        moments.append(frame.time)
        changes.append(np.abs(small - first).mean())
        total += small
    return np.array(moments) - moments[0], np.array(changes), total / len(moments)
