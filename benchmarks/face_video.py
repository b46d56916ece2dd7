"""From video files to LBP-TOP, against decoding alone; and the memory that many clips take.

Run as ``python -m benchmarks.face_video``. Both sides use one thread. The clips have BioVid's size,
138 frames of 1388 × 1038, and show a moving portrait with sensor noise. painnet's side hashes,
decodes, detects, tracks, crops, describes, caches and draws the contact sheet.
"""

import argparse
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image
from skimage import data

from benchmarks.studies import race
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.corpora.clips import read_clips
from painnet.corpora.corpus import Clip, Clips, Corpus
from painnet.features.extraction import Extraction, Features
from painnet.features.face.feature_sets import patterns_of_faces

FRAMES, WIDTH, HEIGHT = 138, 1388, 1038
BIOVID_CLIPS = 8700
MOST_COST, MOST_GIGABYTES = 2, 4


def write_clip(path: Path, seed: int, megabits: float) -> None:
    random = np.random.default_rng(seed)
    scene = Image.fromarray(data.astronaut()[10:250, 64:384]).convert("L").resize((WIDTH, HEIGHT))
    noise = random.integers(0, 6, (HEIGHT + FRAMES, WIDTH), np.uint8)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, options={"preset": "veryfast"})
        context = stream.codec_context
        context.width, context.height, context.bit_rate = WIDTH, HEIGHT, int(megabits * 1e6)
        for index in range(FRAMES):
            sway = np.sin(index / np.array([17, 23, 29]) + seed) * [3, 30, 15]
            picture = scene.rotate(sway[0], Image.Resampling.BILINEAR, translate=tuple(sway[1:]))
            grey = np.minimum(picture, 250) + noise[random.integers(FRAMES) :][:HEIGHT]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "gray")))
        file.mux(stream.encode())


def decode(paths: list[Path]) -> None:
    for path in paths:
        with av.open(str(path)) as file:
            file.streams.video[0].codec_context.thread_count = 1
            for _ in file.decode(video=0):
                pass


def clips_of(paths: list[Path]) -> list[Clip]:
    return read_clips("video", paths, *np.full((2, len(paths)), np.nan)).clips


def describe(clips: list[Clip], cache: str, grid=(8, 6, 6), workers: int = 1) -> Features:
    corpus = Corpus(pd.DataFrame({"sample": map(str, range(len(clips)))}), Clips("video", clips))
    extraction = Extraction(Cache(cache, grid), Reporter(), workers, "cpu", False)
    return patterns_of_faces(corpus, extraction, True, 8, 2, grid, "uniform", True, 128, False)


def peak_gigabytes(paths: list[Path], cache: str) -> float:
    """The files repeat, so most rows come from the cache; every row is held all the same."""
    describe(clips_of(paths) * (BIOVID_CLIPS // len(paths)), cache, workers=2)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def loads_in_sweep(clips: list[Clip], cache: str) -> float:
    loads = []
    counted = [Clip(c.digest, lambda c=c: loads.append(c) or c.load()) for c in clips]
    for grid in [(6, 6, 5), (8, 6, 6), (10, 7, 5)]:
        describe(counted, cache, grid)
    return len(loads) / len(clips)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=4)
    parser.add_argument("--megabits", type=float, default=2, help="the videos' bit rate")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{seed}.mp4" for seed in range(options.clips)]
        for seed, path in enumerate(paths):
            write_clip(path, seed, options.megabits)

        def whole_path() -> Features:
            return describe(clips_of(paths), tempfile.mkdtemp(dir=folder))

        first = whole_path()  # also compiles
        (alone, whole), _ = race([lambda: decode(paths), whole_path], options.rounds)
        loads = loads_in_sweep(clips_of(paths), tempfile.mkdtemp(dir=folder))
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            peak = process.submit(peak_gigabytes, paths, tempfile.mkdtemp(dir=folder)).result()

    print(f"{options.clips} clips at {options.megabits:g} Mbit/s")
    print(f"decoding alone {alone:.2f} s; the whole path {whole:.2f} s")
    checks = {
        f"{whole / alone:.2f}× decoding alone (at most {MOST_COST})": whole / alone <= MOST_COST,
        "the face is found in every frame": not first.unusable and len(first.notes) == 1,
        f"a sweep over three grids decodes each clip {loads:g} times (at most 1)": loads <= 1,
        f"{BIOVID_CLIPS:,} rows peak at {peak:.2f} GB (under {MOST_GIGABYTES})": (
            peak < MOST_GIGABYTES
        ),
    }
    for line, passed in checks.items():
        print("ok    " if passed else "FAILED", line)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
