"""One video to its aligned face crops."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from painnet.features.face.timeline import bridged, in_long_gaps, nearest, steady_frames
from painnet.features.face.tracking import Tracker, poses_of_landmarks
from painnet.features.face.warping import Pose, cut, shrink_for
from painnet.formats.video import Frame, Video

NO_FACE = "no face was found (if clips are already cropped, set features.cropped=true)"
MOSTLY_NO_FACE = "no face was found in most frames"
ALL_BLACK = "every frame is black"
COUNTS = ("frames", "black", "missed", "cut")

_DARKEST_PICTURE = 10  # grey levels above black
_MOST_HELD = 256  # crops kept while a few evenly spaced ones are wanted


@dataclass(frozen=True)
class Cropping:
    size: int = 128  # pixels each way
    cropped: bool = False  # frames are faces already: only resize them
    colour: bool = False  # RGB, on a last axis
    frames: int | None = None  # this many, evenly spaced; None: all


@dataclass(frozen=True)
class Crops:
    pictures: np.ndarray  # (time, size, size) or (time, size, size, 3), uint8
    counts: np.ndarray  # of the video's frames, by `COUNTS`


def crop_video(video: Video, cropping: Cropping) -> Crops | str:
    """The crops, or why there are none."""
    crops: dict[int, np.ndarray] = {}
    facts = []
    stride, shrink, faces = 1, 1, 0
    for index, (frame, black, place) in enumerate(_places(video, cropping)):
        facts.append((frame.time, black, place is not None))
        if place is None:
            continue
        if isinstance(place, Pose) and not (faces and 0.6 < _scale(place, cropping, shrink) < 1.7):
            shrink = shrink_for(place, cropping.size)  # held, since a change alters the texture
        if faces % stride == 0:
            crops[index] = _crop(frame, place, cropping, shrink)
        faces += 1
        if cropping.frames and len(crops) > max(_MOST_HELD, 8 * cropping.frames):
            crops, stride = dict(list(crops.items())[::2]), 2 * stride
    times, dark, found = map(np.array, zip(*facts, strict=True))
    if not crops:
        return ALL_BLACK if dark.all() else NO_FACE
    if 2 * faces < np.count_nonzero(~dark):
        return MOSTLY_NO_FACE
    times = np.sort(times)  # AVI stamps frames in the order of decoding
    lost = in_long_gaps(times, found)
    shown = steady_frames(times)
    shown = shown[~lost[shown]] if not lost[shown].all() else np.flatnonzero(found)
    if cropping.frames:
        held = np.array(list(crops))
        middles = (np.arange(cropping.frames) + 0.5) * len(shown) / cropping.frames
        shown = held[nearest(held, shown[middles.astype(int)])]
    counts = [len(times), np.sum(dark & ~lost), np.sum(~found & ~dark & ~lost), lost.sum()]
    return Crops(bridged(crops, shown), np.array(counts))


class _WholeFrame:
    """The place of a face that was cropped beforehand."""


def _places(
    video: Video, cropping: Cropping
) -> Iterator[tuple[Frame, bool, Pose | _WholeFrame | None]]:
    """Each frame, whether it is black, and where its face is."""
    tracker = Tracker()
    stated = [] if video.landmarks is None else poses_of_landmarks(video.landmarks)
    mostly_stated = 2 * stated.count(None) < len(stated)
    for index, frame in enumerate(video.frames()):
        every = max(1, min(frame.grey.shape) // 24)
        if frame.grey[::every, ::every].max() <= frame.levels[0] + _DARKEST_PICTURE:
            yield frame, True, None
        elif video.cropped or cropping.cropped:
            yield frame, False, _WholeFrame()
        elif mostly_stated:
            yield frame, False, stated[index]
        else:
            yield frame, False, tracker.follow(frame.grey)


def _scale(pose: Pose, cropping: Cropping, shrink: int) -> float:
    return abs(pose.side) / cropping.size / shrink


def _crop(frame: Frame, place: Pose | _WholeFrame, cropping: Cropping, shrink: int) -> np.ndarray:
    def square(plane: np.ndarray, levels: tuple[int, int]) -> np.ndarray:
        if isinstance(place, Pose):
            return _full_range(cut(plane, place, cropping.size, shrink), *levels)
        from PIL import Image

        resized = Image.fromarray(plane).resize((cropping.size,) * 2, Image.Resampling.BILINEAR)
        return _full_range(np.array(resized), *levels)

    if not cropping.colour:
        return square(frame.grey, frame.levels)
    return np.stack([square(plane, (0, 255)) for plane in np.moveaxis(frame.rgb(), 2, 0)], axis=2)


@njit(cache=True, nogil=True, fastmath=True)
def _full_range(patch: np.ndarray, black: int, white: int) -> np.ndarray:
    picture = np.empty(patch.shape, np.uint8)
    source, target = patch.ravel(), picture.ravel()
    gain = np.float32(255 / (white - black))
    for i in range(len(source)):
        level = (np.float32(source[i]) - np.float32(black)) * gain + np.float32(0.5)
        target[i] = np.int32(min(max(level, np.float32(0)), np.float32(255)))
    return picture
