"""The UNBC-McMaster shoulder pain archive (Lucey et al. 2011), as public loaders read it."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from painnet.core.file_digests import digests_by_path
from painnet.core.ordering import natural_order
from painnet.corpora.corpus import Clip, Clips, Corpus, Excerpt, LeftOut
from painnet.corpora.locations import existing_folder, files_like, wrong_layout
from painnet.digests import digest
from painnet.errors import BadSample, PainnetError
from painnet.formats.tables.numerals import number_in
from painnet.formats.video import VERSION as VIDEO_VERSION
from painnet.formats.video import Video, picture_frames

Label = Literal["opi", "vas", "aff", "sen", "pspi_max", "pspi_mean"]

_RATINGS = {"opi": "OPR", "vas": "VAS", "aff": "AFF", "sen": "SEN"}
_HIGHEST = {"OPR": 5, "VAS": 10, "AFF": 15, "SEN": 15, "PSPI": 16}
_POINTS = 66
_MOST_TEXT = 2**16
_FIX = "Point data.root at the folder that holds Images and Sequence_Labels."
_FRAME = r"(?P<subject>\d+-\w+)/(?P<sequence>\w+)/(?P=sequence)(?P<frame>\d+)"


def read(
    root: str,
    label: Label = "opi",
    landmarks: bool = True,
    skip_bad: bool = False,
    cache_dir: str | None = None,
) -> Corpus:
    top = existing_folder(root, _FIX)
    sequences = _frame_files(top, rf"{_FRAME}\.png")
    if not sequences:
        raise wrong_layout(root, "Images/042-ll042/ll042t1aaaff/ll042t1aaaff001.png", _FIX)
    folder = _RATINGS.get(label, "PSPI")
    rated = _rating_files(top, folder)
    if not rated.keys() & sequences.keys():
        wanted = "Frame_Labels/PSPI" if folder == "PSPI" else f"Sequence_Labels/{folder}"
        raise wrong_layout(root, f"{wanted} for these sequences", _FIX)
    points = _frame_files(top, rf"{_FRAME}_aam\.txt") if landmarks else {}

    left_out = [LeftOut("sample", n, "it has no frames") for n in rated if n not in sequences]
    rows = []
    for name in sorted(sequences, key=lambda name: natural_order(str(_first(sequences[name])))):
        if name not in rated:
            left_out.append(LeftOut("sample", name, f"it has no {folder} label"))
            continue
        try:
            values = [_rating(path, folder) for path in rated[name].values()]
        except BadSample as error:
            if not skip_bad:
                raise PainnetError(f"{error} Or set data.skip_bad=true.") from None
            left_out.append(LeftOut("sample", name, str(error)))
            continue
        value = np.mean(values) if label == "pspi_mean" else max(values)
        subject = _first(sequences[name]).parents[1].name
        rows.append((name, subject, f"{value:.6g}"))
    samples = pd.DataFrame(rows, columns=["sample", "subject", "label"])
    files = (
        path
        for name in samples["sample"]
        for own in (sequences[name], points.get(name, {}))
        for path in own.values()
    )
    content_of = digests_by_path(files, cache_dir)
    clips = [_clip(sequences[n], points.get(n, {}), content_of) for n in samples["sample"]]
    return Corpus(samples, Clips("video", clips), left_out)


def _frame_files(top: Path, pattern: str) -> dict[str, dict[int, Path]]:
    """For each sequence, its frames' files by number. A sequence's own file has the number 0."""
    found = files_like(
        top, pattern, lambda m: (m["sequence"].lower(), int(m.groupdict().get("frame", 0)))
    )
    sequences: dict[str, dict[int, Path]] = defaultdict(dict)
    for (sequence, frame), path in sorted(found.items()):
        sequences[sequence][frame] = Path(path)
    return dict(sequences)


def _rating_files(top: Path, folder: str) -> dict[str, dict[int, Path]]:
    if folder == "PSPI":
        return _frame_files(top, rf"PSPI/{_FRAME}_facs\.txt")
    return _frame_files(top, rf"{folder}/\d+-\w+/(?P<sequence>\w+)\.txt")


def _first(frames: dict[int, Path]) -> Path:
    return next(iter(frames.values()))


def _clip(frames: dict[int, Path], points: dict[int, Path], content_of: dict[Path, str]) -> Clip:
    pictures, point_files = list(frames.values()), [points.get(number) for number in frames]
    contents = [path and content_of[path] for path in (*pictures, *point_files)]
    return Clip(
        digest("unbc", VIDEO_VERSION, contents),
        partial(_video, pictures, point_files),
        Excerpt(pictures[0].parent, math.nan, math.nan),
    )


def _video(pictures: list[Path], point_files: list[Path | None]) -> Video:
    landmarks = np.array([_landmarks(path) for path in point_files])
    return Video(partial(picture_frames, pictures), landmarks)


def _landmarks(path: Path | None) -> np.ndarray:
    numbers = _numbers(path) if path else []
    if numbers and len(numbers) != 2 * _POINTS:
        raise BadSample(
            f"{path} holds {len(numbers)} numbers, not {_POINTS} rows of x and y. "
            "Replace it, or set data.landmarks=false."
        )
    return np.reshape(numbers or [math.nan] * 2 * _POINTS, (_POINTS, 2))


def _rating(path: Path, folder: str) -> float:
    numbers = _numbers(path)
    if len(numbers) != 1 or not 0 <= numbers[0] <= _HIGHEST[folder]:
        raise BadSample(f"{path} must hold one number from 0 to {_HIGHEST[folder]}. Replace it.")
    return numbers[0]


def _numbers(path: Path) -> list[float]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            words = file.read(_MOST_TEXT).split()
    except OSError as error:
        raise BadSample(f"{path} cannot be read ({error.strerror}). Replace it.") from None
    numbers = []
    for word in words:
        number = math.nan if word.lower() == "nan" else number_in(word)
        if number is None:
            raise BadSample(f"{path} holds {word[:20]!r}, not a number in UTF-8 text. Replace it.")
        numbers.append(number)
    return numbers
