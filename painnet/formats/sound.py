"""Sound files, and the sound tracks of videos, as lazy mono clips."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from painnet.core.resampling import resample_sound
from painnet.errors import BadSample

if TYPE_CHECKING:
    from av.container import InputContainer
    from soundfile import SoundFile

MOST_HOURS = 4  # in one clip; a file may be longer

_OVERRUN_SECONDS = 0.1  # an `end` may be rounded up, or be that of a video's picture
_LEAD_SECONDS = 0.5  # lossy decoders need some frames to settle after a seek
_JITTER_SECONDS = 0.02  # a larger jump in timestamps is a real gap
_BLOCK = 2**17
# libsndfile guesses the length of some MP3 files, and seeks inexactly in Ogg.
_LOSSY_FORMATS = ("MP3", "OGG")


@dataclass(frozen=True)
class Sound:
    values: np.ndarray  # mono float32, with full scale at ±1
    rate: int  # Hz

    def at_rate(self, rate: int) -> "Sound":
        if rate == self.rate:
            return self
        return Sound(resample_sound(self.values, self.rate, rate), rate)


def read_sound(path: str | Path, start: float = 0.0, end: float | None = None) -> Sound:
    """Decode from `start` to `end` seconds, at the file's own rate, averaging its channels."""
    import soundfile

    path = Path(path)
    if start < 0:
        raise BadSample(f"{path} has no sound at {start:g} s. Check `start`.")
    try:
        file = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except (soundfile.SoundFileError, TypeError):  # TypeError: a `.raw` name
        sound = _decode_stream(path, start, end)
    else:
        with file:
            # A recorder that streams, or that crashed, leaves the length unwritten.
            exact = file.format not in _LOSSY_FORMATS and 0 < file.frames < 2**62
            sound = _read(file, path, start, end) if exact else _decode_stream(path, start, end)
    seconds = len(sound.values) / sound.rate
    if end is not None and start + seconds < end - _OVERRUN_SECONDS:
        raise BadSample(f"{path} ends before {end:g} s. Check `start` and `end`, in seconds.")
    if not seconds:
        raise BadSample(f"{path} has no sound from {start:g} s on. Check the file and `start`.")
    return sound


def _read(file: "SoundFile", path: Path, start: float, end: float | None) -> Sound:
    import soundfile

    rate = file.samplerate
    first = min(round(start * rate), file.frames)
    last = file.frames if end is None else min(round(end * rate), file.frames)
    _refuse_long(path, (last - first) / rate)
    values = np.empty(max(last - first, 0), np.float32)
    done = 0
    try:
        if first and len(values):
            file.seek(first)
        # NumPy turns 16-bit samples into floats several times faster than libsndfile does.
        kind, scale = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
        while done < len(values):
            block = file.read(min(_BLOCK, len(values) - done), kind, always_2d=True)
            if not len(block):
                break
            _mix(block.T, scale, values[done : done + len(block)])
            done += len(block)
    except soundfile.SoundFileError as error:
        raise _unreadable(path, str(error)) from None
    if "PCM" not in file.subtype:
        _require_numbers(values[:done], path)
    return Sound(values[:done], rate)


def _decode_stream(path: Path, start: float, end: float | None) -> Sound:
    import av

    try:
        # A playlist names other sources, which are neither hashed nor surely on this machine.
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as media,
        ):
            if not media.streams.audio:
                raise BadSample(f"{path} has no sound track. Name a file that has one.")
            rate = media.streams.audio[0].codec_context.sample_rate
            if not rate:
                raise _unreadable(path, "no sampling rate")
            first = round(start * rate)
            last = math.inf if end is None else round(end * rate)
            pieces, done = [np.empty(0, np.float32)], first
            for position, values in _decoded(media, rate, start):
                _refuse_long(path, (min(position, last) - first) / rate)
                if position > done:
                    pieces.append(np.zeros(int(min(position, last)) - done, np.float32))
                    done += len(pieces[-1])
                if position < last:
                    pieces.append(values[done - position : int(min(len(values), last - position))])
                    done += len(pieces[-1])
                if done >= last:
                    break
    except (av.FFmpegError, OSError) as error:
        raise _unreadable(path, error.strerror or str(error)) from None
    values = np.concatenate(pieces)
    _require_numbers(values, path)
    return Sound(values, rate)


def _decoded(media: "InputContainer", rate: int, start: float) -> Iterator[tuple[int, np.ndarray]]:
    """Frames from a little before `start`, each with its first sample's place in the file."""
    import av

    origin = (media.start_time or 0) / av.time_base
    track = media.streams.audio[0]
    if start > _LEAD_SECONDS and track.time_base:
        media.seek(int((origin + start - _LEAD_SECONDS) / track.time_base), stream=track)
        position = None
    else:
        position = 0
    as_float = av.AudioResampler("fltp", rate=rate)
    for decoded in media.decode(track):
        if decoded.time is not None:
            stamped = round((decoded.time - origin) * rate)
            if position is None or stamped - position > _JITTER_SECONDS * rate:
                position = stamped
        for frame in as_float.resample(decoded):
            planes = [
                np.frombuffer(p, "f4", frame.samples) for p in cast(list[bytes], frame.planes)
            ]
            yield position or 0, _mix(planes, 1, np.empty(frame.samples, np.float32))
            position = (position or 0) + frame.samples


def _mix(channels: Sequence[np.ndarray] | np.ndarray, scale: float, out: np.ndarray) -> np.ndarray:
    out[:] = channels[0]
    for channel in channels[1:]:
        out += channel
    out *= scale / len(channels)
    return out


def _require_numbers(values: np.ndarray, path: Path) -> None:
    if not np.isfinite(values).all():
        raise BadSample(f"{path} holds samples that are not numbers. Export it again.")


def _refuse_long(path: Path, seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise BadSample(f"{path}: a clip may last {MOST_HOURS} hours. Give it `start` and `end`.")


def _unreadable(path: Path, cause: str) -> BadSample:
    return BadSample(f"{path} cannot be read as sound ({cause.rstrip('.')}). Replace the file.")
