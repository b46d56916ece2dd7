"""Video files, folders of frames and single pictures, as streams of upright frames."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from painnet.core.ordering import natural_order
from painnet.errors import BadSample
from painnet.formats.litter import is_litter

VERSION = 1  # raise it whenever the same files would load as other frames
MOST_PIXELS = 80_000_000
MOST_FRAMES = 36_000
FOLDER_RATE = 25.0  # pictures carry no clock
PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}

_PLANAR_LUMA = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12"}
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_CLOCK_SLACK = 1e-3  # seconds; some containers round timestamps to this
_SHORTFALL_ALLOWED = 0.5  # seconds by which the frames may end before the clip should


@dataclass(frozen=True)
class Frame:
    """One upright picture. Colour is converted only for those who ask."""

    time: float  # seconds
    grey: np.ndarray  # (height, width) uint8; may be a view of the decoder's buffer
    rgb: Callable[[], np.ndarray]  # (height, width, 3) uint8, from 0 to 255
    levels: tuple[int, int] = (0, 255)  # the values of black and white in `grey`


@dataclass(frozen=True)
class Video:
    """Each call of `frames` streams the clip anew, and may raise `BadSample`."""

    frames: Callable[[], Iterator[Frame]]
    # (frames, 66, 2): x and y in the usual 66-point order; NaN for a frame that has none.
    landmarks: np.ndarray | None = None
    cropped: bool = False  # each frame is a face and nothing more


def pictures_in(folder: Path) -> list[Path]:
    """In natural order: frame2 comes before frame10."""
    pictures = (
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not is_litter(path, folder)
    )
    return sorted(pictures, key=lambda path: natural_order(path.name.lower()))


def picture_frames(paths: Sequence[Path]) -> Iterator[Frame]:
    if len(paths) > MOST_FRAMES:
        raise _too_long(paths[0].parent)
    for index, path in enumerate(paths):
        yield _read_picture(path, index / FOLDER_RATE)


def open_video(path: Path, start: float, end: float) -> Video:
    if path.is_dir():
        if start > 0 or not math.isnan(end):
            raise BadSample(
                f"{path} is a folder of frames, which has no clock for start and end. "
                "Leave them empty, with a folder for each sample."
            )
        try:
            pictures = pictures_in(path)
        except OSError as error:
            raise _unreadable(path, error) from None
        if not pictures:
            raise BadSample(f"{path} holds no pictures. Name a folder of PNG or JPEG frames.")
        return Video(partial(picture_frames, pictures))
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return Video(partial(picture_frames, [path]))
    return Video(partial(_file_frames, path, start, end))


def _read_picture(path: Path, time: float) -> Frame:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            _check_size(path, *file.size)
            picture = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from None
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return Frame(time, np.asarray(picture.convert("L")), lambda: np.asarray(picture.convert("RGB")))


def _file_frames(path: Path, start: float, end: float) -> Iterator[Frame]:
    import av

    # A playlist could otherwise make FFmpeg open a network address.
    options = {"protocol_whitelist": "file"}
    try:
        with av.open(f"file:{path}", container_options=options) as file:
            if not file.streams.video:
                raise BadSample(f"{path} holds no video. Name a video file.")
            yield from _window(file, path, start, end)
    except (av.FFmpegError, OSError) as error:
        raise _unreadable(path, error) from None


def _window(file: Any, path: Path, start: float, end: float) -> Iterator[Frame]:
    stream = file.streams.best("video")
    if stream.codec_context is None:
        raise BadSample(f"{path} is in a format that FFmpeg cannot decode. Save it as MP4.")
    _check_size(path, stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_count = 1  # clips are decoded side by side
    rate = float(stream.average_rate or stream.guessed_rate or FOLDER_RATE)
    whole = file.duration / 1e6 if file.duration else math.nan
    stated = float(stream.duration * stream.time_base) if stream.duration else math.nan
    if len(file.streams) == 1:  # otherwise the file's length may be its sound's
        stated = np.fmin(stated, whole - float((stream.start_time or 0) * stream.time_base))
    if start < 0:
        raise BadSample(f"{path} has nothing at {start:g} s. Correct start.")
    start = 0.0 if math.isnan(start) else start
    if (np.fmin.reduce([end, stated, whole]) - start) * rate > MOST_FRAMES:
        raise _too_long(path)

    origin = (file.start_time or 0) / 1e6  # the file's, which its sound counts from too
    aspect = float(stream.sample_aspect_ratio or 1)
    stated += float((stream.start_time or 0) * stream.time_base) - origin
    count, time = 0, -1 / rate
    for decoded in _decode_from(file, stream, origin + start if start else None):
        time = time + 1 / rate if decoded.pts is None else decoded.time - origin
        if time >= end - _CLOCK_SLACK:
            break
        if time >= start - _CLOCK_SLACK:
            count += 1
            if count > MOST_FRAMES:
                raise _too_long(path)
            _check_size(path, round(decoded.width * aspect), decoded.height)
            yield _upright(decoded, time, aspect)
    else:
        reached = time + max(1 / rate, float(decoded.duration * stream.time_base) if count else 0)
        if reached < end - _SHORTFALL_ALLOWED:
            raise BadSample(f"{path} ends before {end:g} s. Correct start and end.")
        if math.isnan(end) and reached < stated - _SHORTFALL_ALLOWED:
            raise BadSample(f"{path} stops at {reached:.1f} of {stated:.1f} s. Copy it again.")
    if not count:
        raise BadSample(f"{path} has no frames from {start:g} s. Correct start and end.")


def _decode_from(file: Any, stream: Any, moment: float | None) -> Iterator[Any]:
    """From a key frame at or before `moment`. Containers without an index can overshoot."""
    margin = 0.0
    while moment is not None:
        file.seek(int(max(moment - margin, 0) / stream.time_base), stream=stream)
        frames = file.decode(stream)
        first = next(frames, None)
        if first is not None and (moment <= margin or (first.time or 0) <= moment + _CLOCK_SLACK):
            yield first
            yield from frames
            return
        if moment <= margin:
            return
        margin = 4 * margin + 1
    yield from file.decode(stream)


def _upright(decoded: Any, time: float, aspect: float) -> Frame:
    turned = partial(_as_displayed, decoded)

    def converted(layout: str) -> np.ndarray:
        width = round(decoded.width * aspect)
        return turned(decoded.to_ndarray(format=layout, width=width, threads=1))

    rgb = cache(partial(converted, "rgb24"))
    if decoded.format.name not in _PLANAR_LUMA or aspect != 1:
        return Frame(time, converted("gray"), rgb)
    plane = decoded.planes[0]
    luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    full = decoded.color_range == _FULL_RANGE or decoded.format.name.startswith("yuvj")
    grey = turned(luma[: decoded.height, : decoded.width])
    return Frame(time, grey, rgb, (0, 255) if full else (16, 235))


def _as_displayed(decoded: Any, picture: np.ndarray) -> np.ndarray:
    """A display matrix may turn the picture, and mirror it, as a phone's front camera does."""
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    # A point (x, y) is shown at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise BadSample(
            f"{path} has frames of {width} × {height}, and the limit is "
            f"{MOST_PIXELS // 10**6} megapixels. Save it smaller."
        )


def _too_long(path: Path) -> BadSample:
    return BadSample(
        f"{path} gives a clip of over {MOST_FRAMES:,} frames, which is the limit. "
        "Cut it into samples with start and end."
    )


def _unreadable(path: Path, error: Exception) -> BadSample:
    cause = getattr(error, "strerror", None) or "not a whole picture"
    return BadSample(f"{path} cannot be read ({cause}). Replace the file.")
