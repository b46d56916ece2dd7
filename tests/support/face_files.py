"""Videos and a corpus in the UNBC layout, made from pictures of real faces."""

import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from skimage import data

from painnet.features.face.detection import find_face
from painnet.features.face.tracking import RIGID_POINTS


def real_faces() -> Path:
    folder = Path(os.environ.get("PAINNET_TEST_DATA", "")) / "faces"
    if not folder.is_dir():
        pytest.skip("PAINNET_TEST_DATA does not name a folder that holds faces/")
    return folder


def portrait() -> np.ndarray:
    """NASA's public-domain picture of Eileen Collins, which scikit-image ships."""
    return data.astronaut()[:240, 110:334]


def moved(picture, shift=0j, degrees=0.0):
    """Turned anticlockwise about the centre, then shifted."""
    image = Image.fromarray(picture)
    grey = (128,) * len(image.getbands())
    translate = shift.real, shift.imag
    return np.asarray(image.rotate(degrees, Image.BILINEAR, translate=translate, fillcolor=grey))


def write_video(path, pictures, times=None, rotation=0, codec="libx264", layout="yuv420p"):
    times = np.arange(len(pictures)) / 25 if times is None else times
    with av.open(f"file:{path}", "w") as file:
        stream = file.add_stream(codec, 25, options={"crf": "12", "preset": "veryfast"})
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.time_base = layout, Fraction(1, 1200)
        if rotation:
            stream.set_display_rotation(rotation)
        for picture, time in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_image(Image.fromarray(picture))
            frame.pts, frame.time_base = round(time * 1200), Fraction(1, 1200)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def write_numbers(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.atleast_2d(numbers), "%16.7e", "")


def write_sequence(root, subject, name, pictures, opi, landmarks=None):
    for number, picture in enumerate(pictures, 1):
        frame = f"{subject}/{name}/{name}{number:03}"
        (root / "Images" / frame).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / f"Images/{frame}.png", compress_level=0)
        write_numbers(root / f"Frame_Labels/PSPI/{frame}_facs.txt", opi * (number == 2))
        if landmarks is not None:
            write_numbers(root / f"AAM_landmarks/{frame}_aam.txt", landmarks[number - 1])
    for folder, factor in {"OPR": 1, "VAS": 2, "AFF": 3, "SEN": 3}.items():
        write_numbers(root / f"Sequence_Labels/{folder}/{subject}/{name}.txt", opi * factor)


def landmarks_of(pose):
    points = np.full(66, pose.centre)
    points[list(RIGID_POINTS)] += pose.side * np.array(list(RIGID_POINTS.values()))
    return np.stack([points.real, points.imag], axis=1)


def write_blended_corpus(root, people, levels=range(6), frames=12):
    """Each sequence fades from neutral towards smiling, as far as its label, as the head moves."""
    random = np.random.default_rng(0)
    for path in sorted((real_faces() / "neutral").glob("*.jpg"))[:people]:
        neutral, smiling = (
            np.asarray(Image.open(path.parents[1] / kind / path.name).convert("L").reduce(2))
            for kind in ("neutral", "smiling")
        )
        smiling = moved(smiling, find_face(neutral).centre - find_face(smiling).centre)
        for level in levels:
            shares = level / 5 * np.sin(np.linspace(0, np.pi, frames))
            sway = random.normal(0, 3, 3) + random.normal(0, 0.7, (frames, 3)).cumsum(axis=0)
            pictures = [
                moved(np.uint8((1 - share) * neutral + share * smiling + 0.5), complex(x, y), roll)
                for share, (x, y, roll) in zip(shares, sway, strict=True)
            ]
            person = f"ab{path.stem}"
            write_sequence(root, f"{path.stem}-{person}", f"{person}t{level}aaaff", pictures, level)
    return root
