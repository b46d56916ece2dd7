"""The face descriptors as feature sets: `features=lbp`, `lbp_top`, `dsift` and `sift3d`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np
from pydantic import Field

from painnet.corpora.corpus import Corpus
from painnet.features.extraction import Extraction, Features, Membership
from painnet.features.face import binary_patterns, sift
from painnet.features.face.binary_patterns import Patterns
from painnet.features.face.crops import Cropping, CropSize, face_features

Count = Annotated[int, Field(ge=1, le=128)]
Grid = tuple[Count, Count, Count]
Orientations = Annotated[int, Field(ge=2, le=128)]


def patterns_of_faces(
    corpus: Corpus,
    extraction: Extraction,
    three_planes: bool,
    points: Annotated[int, Field(ge=2, le=16)],
    radius: Annotated[float, Field(gt=0, le=64)],
    grid: Grid,
    patterns: Patterns,
    square_root: bool,
    size: CropSize,
    cropped: bool,
) -> Features:
    descriptor = binary_patterns.lbp_top if three_planes else binary_patterns.lbp

    def describe(clip: np.ndarray) -> np.ndarray:
        shares = descriptor(clip, points, radius, grid, patterns)
        return np.sqrt(shares) if square_root else shares

    planes = ["xy", "xt", "yt"] if three_planes else ["xy"]
    bins = _numbered("bin", binary_patterns.bin_count(points, patterns))
    axes = [*_blocks(grid[2], *grid[:2]), planes, bins]
    return _histograms(corpus, extraction, Cropping(size, cropped), describe, axes)


def dsift_of_faces(
    corpus: Corpus,
    extraction: Extraction,
    orientations: Orientations,
    grid: Grid,
    bin_size: Count,
    step: Count,
    size: CropSize,
    cropped: bool,
) -> Features:
    describe = partial(
        sift.dsift, orientations=orientations, grid=grid, bin_size=bin_size, step=step
    )
    shape = sift.dsift_shape((size, size), orientations, grid, bin_size, step)
    axes = [*_blocks(*shape[:3]), *map(_numbered, ("y", "x", "theta"), shape[3:])]
    return _histograms(corpus, extraction, Cropping(size, cropped), describe, axes)


def sift3d_of_faces(
    corpus: Corpus,
    extraction: Extraction,
    orientations: Orientations,
    grid: Grid,
    elevations: Count,
    size: CropSize,
    cropped: bool,
) -> Features:
    describe = partial(sift.sift3d, orientations=orientations, grid=grid, elevations=elevations)
    angles = _numbered("phi", elevations), _numbered("theta", orientations)
    axes = [*_blocks(grid[2], *grid[:2]), *angles]
    return _histograms(corpus, extraction, Cropping(size, cropped), describe, axes)


def _histograms(
    corpus: Corpus,
    extraction: Extraction,
    cropping: Cropping,
    describe: Callable[[np.ndarray], np.ndarray],
    axes: Sequence[Sequence[str]],
) -> Features:
    features = face_features(corpus, extraction, cropping, describe)
    names = list(map("_".join, product(*axes)))
    return replace(features, names=names, standardise=False, grouping=_groups)


def _blocks(*counts: int) -> list[list[str]]:
    return list(map(_numbered, ("segment", "row", "column"), counts))


def _numbered(word: str, count: int) -> list[str]:
    return [f"{word}{number}" for number in range(count)]


def _groups(names: Sequence[str]) -> Iterator[Membership]:
    for place, name in enumerate(names):
        segment, row, column, first, *_, last = name.split("_")
        yield "family", first if last.startswith("bin") else last, place  # a plane, or a direction
        yield "region", f"{row}_{column}", place
        yield "segment", segment, place
