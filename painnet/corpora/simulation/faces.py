"""Drawn faces that show pain by lowering the brows, closing the eyes and raising the lip."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from painnet.corpora.corpus import Clip
from painnet.corpora.simulation.events import Visit
from painnet.digests import digest
from painnet.formats.video import Frame, Video

VERSION = 1  # raise it whenever the output changes, or caches will serve the old faces
SIDE = 64
FRAMES = 12
RATE = 2.0  # frames a second


@dataclass(frozen=True)
class Looks:
    """One person's face. Lengths are shares of the frame's side, from its centre."""

    skin: float
    tint: np.ndarray
    width: float
    eye_gap: float
    brow_height: float
    mouth_width: float
    style: np.ndarray  # how much pain shows in the brows, the eyes and the lip

    @classmethod
    def of(cls, visit: Visit) -> "Looks":
        uniform = visit.random("looks").uniform
        return cls(
            skin=uniform(120, 215),
            tint=np.array([1.15, uniform(0.92, 0.98), uniform(0.75, 0.88)], np.float32),
            width=uniform(0.42, 0.48),
            eye_gap=uniform(0.18, 0.21),
            brow_height=uniform(0.25, 0.29),
            mouth_width=uniform(0.13, 0.18),
            style=uniform(0.6, 1.2, 3),
        )


def face_clips(visit: Visit) -> list[Clip]:
    """A clip for each event, drawn when it is read."""
    looks = Looks.of(visit)
    return [
        Clip(
            digest("faces", VERSION, visit.seed, visit.person, event, float(pain)),
            partial(Video, partial(_frames, visit, looks, event), cropped=True),
        )
        for event, pain in enumerate(visit.pain)
    ]


def _frames(visit: Visit, looks: Looks, event: int) -> Iterator[Frame]:
    random = visit.random(f"face {event}")
    times = np.arange(FRAMES) / RATE
    # People also frown and blink for no reason, so pain is not all that moves a face.
    peaks = [random.normal(3.2, 0.4), random.uniform(0, times[-1])]
    pain, idle = (np.exp(-0.5 * ((times - peak) / 1.3) ** 2) for peak in peaks)
    actions = np.outer(looks.style * visit.reactivity * visit.pain[event], pain)
    actions += np.outer(random.exponential(0.2, 3), idle)
    actions[1, random.random(FRAMES) < 0.05] = 2
    sway = random.normal(0, 0.012, (3, 1)) + random.normal(0, 0.004, (3, FRAMES)).cumsum(axis=1)
    pictures = draw_faces(looks, np.tanh(actions), sway)
    pictures += random.integers(-2, 3, pictures.shape, np.int8)
    for time, grey in zip(times, pictures.clip(0, 255).astype(np.uint8), strict=True):
        yield Frame(float(time), grey, partial(_tinted, grey, looks.tint))


def draw_faces(looks: Looks, actions: np.ndarray, sway: np.ndarray) -> np.ndarray:
    """`actions` holds brow lowering, eye closure and lip raising, from 0 to 1, for each frame.

    `sway` holds the head's shift across, its shift down, and its roll.
    """
    brow, closure, lip = actions.astype(np.float32)[:, :, None, None]
    across, down, roll = sway.astype(np.float32)[:, :, None, None]
    axis = np.linspace(-0.5, 0.5, SIDE, dtype=np.float32)
    x = np.abs(axis - across + 2 * roll * axis[:, None])  # the face is symmetric
    y = axis[:, None] - down - 2 * roll * axis
    pictures = np.full(x.shape, 60, np.float32)

    def paint(shade: float, dx: np.ndarray, dy: np.ndarray, wide: float, high: object) -> None:
        """An ellipse with a soft edge."""
        tall = np.asarray(high, np.float32)
        reach = np.square(dx / wide) + np.square(dy / tall)
        cover = np.clip((1 - reach) * (tall * SIDE / 2) + 0.5, 0, 1)
        pictures[:] += cover * (shade - pictures)

    skin, from_eye = looks.skin, x - looks.eye_gap
    paint(skin, x, y, looks.width, 0.56)
    slant = 0.3 * brow * from_eye
    paint(
        0.3 * skin, from_eye + 0.03 * brow, y + looks.brow_height - 0.07 * brow + slant, 0.11, 0.02
    )
    opening = 0.045 - 0.038 * closure
    paint(235, from_eye, y + 0.13, 0.08, opening)
    paint(30, from_eye, y + 0.13, 0.035, opening)
    paint(0.65 * skin, x - 0.045, y - 0.11 + 0.025 * lip, 0.035, 0.02)
    paint(0.55 * skin, x, y - 0.3 + 0.035 * lip, looks.mouth_width, 0.03 + 0.045 * lip)
    paint(225, x, y - 0.3 + 0.04 * lip, 0.7 * looks.mouth_width, 0.002 + 0.03 * lip)
    return pictures


def _tinted(grey: np.ndarray, tint: np.ndarray) -> np.ndarray:
    return np.minimum(grey[..., None] * tint, 255).astype(np.uint8)
