"""Crops hold the same part of every face, whatever its skin tone, exposure or place."""

import numpy as np
import pytest
from face_files import moved, portrait, real_faces
from PIL import Image

from painnet.features.face.detection import find_face
from painnet.features.face.warping import Pose

# The pixel rows of the eyes, the lower lip's edge and the chin in the London Set's darkest and
# lightest faces. Model-labelled, by MediaPipe Face Mesh.
DARKEST = {
    "neutral/042": (169, 250, 286),
    "neutral/043": (184, 260, 294),
    "neutral/061": (165, 246, 280),
    "neutral/062": (188, 271, 306),
    "neutral/082": (173, 252, 285),
    "neutral/096": (199, 275, 306),
    "neutral/099": (171, 257, 289),
    "neutral/137": (175, 253, 286),
    "smiling/042": (193, 282, 324),
    "smiling/043": (186, 251, 287),
    "smiling/061": (185, 270, 300),
    "smiling/062": (207, 294, 327),
    "smiling/082": (188, 265, 295),
    "smiling/096": (207, 289, 319),
    "smiling/099": (189, 278, 309),
    "smiling/137": (189, 269, 301),
}
LIGHTEST = {
    "neutral/002": (183, 264, 300),
    "neutral/009": (187, 260, 289),
    "neutral/013": (188, 253, 286),
    "neutral/083": (169, 234, 271),
    "neutral/090": (171, 245, 277),
    "neutral/097": (180, 246, 283),
    "neutral/102": (162, 236, 276),
    "neutral/112": (182, 257, 291),
    "neutral/113": (170, 243, 275),
    "neutral/124": (181, 256, 285),
    "neutral/130": (179, 244, 279),
    "neutral/141": (183, 252, 286),
    "smiling/002": (200, 285, 318),
    "smiling/069": (191, 257, 295),
    "smiling/083": (182, 249, 284),
    "smiling/112": (213, 287, 319),
}


def picture_of(name):
    return np.asarray(Image.open(real_faces() / f"{name}.jpg").convert("L"))


def heights_in_crops(faces):
    """Eyes, lip and chin, from 0 at the crop's top to 1 at its bottom."""
    poses = [find_face(picture_of(name)) for name in faces]
    middles, sides = np.array([[pose.centre.imag, pose.side.real] for pose in poses]).T
    return (np.array(list(faces.values())).T - middles) / sides + 0.5


def apart(first, second):
    """The furthest that a corner moves, as a share of the side."""
    corners = [Pose(corner / 2, 1) for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)]
    return max(abs(first.part(c).centre - second.part(c).centre) for c in corners) / abs(first.side)


def test_dark_and_light_faces_are_framed_alike():
    dark, light = heights_in_crops(DARKEST), heights_in_crops(LIGHTEST)
    np.testing.assert_allclose(dark.mean(axis=1), light.mean(axis=1), atol=0.03)
    for eyes, lip, chin in (dark, light):
        np.testing.assert_allclose(eyes, 0.25, atol=0.04)
        np.testing.assert_allclose(chin, 0.95, atol=0.075)
        assert lip.max() < 0.85


@pytest.mark.parametrize("name", ["portrait", "neutral/061", "smiling/082", "smiling/137"])
def test_exposure_place_and_size_hardly_move_the_crop(name):
    face = picture_of(name) if "/" in name else np.array(Image.fromarray(portrait()).convert("L"))
    pose = find_face(face)
    for gain, gamma in [(0.25, 1), (1, 2.2), (1, 0.5)]:
        assert apart(pose, find_face(np.uint8(255 * gain * (face / 255) ** gamma + 0.5))) < 0.05
    assert apart(Pose(pose.centre + 13 - 7j, pose.side), find_face(moved(face, 13 - 7j))) < 0.05
    for scale in (0.5, 1.5):
        resized = Image.fromarray(face).resize([int(scale * n) for n in face.shape[::-1]])
        expected = Pose(pose.centre * scale, pose.side * scale)
        assert apart(expected, find_face(np.asarray(resized))) < 0.05


def test_a_face_darker_than_the_wall_gets_the_same_crop():
    face = np.array(Image.fromarray(portrait()).convert("L"))
    rows, columns = np.indices(face.shape)
    skin = np.clip(6 * (1.1 - np.hypot((columns - 114) / 46, (rows - 115) / 62)), 0, 1)
    darkened = np.uint8(skin * 0.3 * face + (1 - skin) * 230)
    assert apart(find_face(face), find_face(darkened)) < 0.07


@pytest.mark.parametrize("name", ["neutral/042", "neutral/099", "smiling/082"])
def test_a_tilted_dark_face_is_found_and_set_upright(name):
    face, middle, turn = picture_of(name), 200 + 200j, np.exp(1j * np.radians(30))
    pose = find_face(face)
    expected = Pose(middle + (pose.centre - middle) * turn, pose.side * turn)
    assert apart(expected, find_face(moved(face, degrees=-30))) < 0.05
