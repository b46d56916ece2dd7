"""A corpus's face crops, cached once for every feature set that uses them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Annotated

import numpy as np
from pydantic import Field

from painnet.core.storage import Arrays
from painnet.corpora.corpus import Clip, Corpus
from painnet.errors import NothingUsable, PainnetError
from painnet.features.clips import Described, describe_clips, distinct_frames
from painnet.features.extraction import Extraction, Features
from painnet.features.face.contact_sheet import contact_sheet, thumbnails
from painnet.features.face.cropping import COUNTS, Cropping, crop_video
from painnet.features.face.timeline import LONGEST_BRIDGE

__all__ = ["CONTACT_SHEET", "CropSize", "Cropping", "face_features"]

CropSize = Annotated[int, Field(ge=16, le=512)]
CONTACT_SHEET = "face_crops.png"
MOST_BYTES = 64 * 2**30

_SHOWN_EVENLY, _SHOWN_REPAIRED = 210, 46
_CLIPS_MEASURED = 8  # to tell how much the cache will take


def face_features(
    corpus: Corpus,
    extraction: Extraction,
    cropping: Cropping,
    describe: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Features:
    """A row of `values` for each sample, with the left-out clips, notes and the contact sheet.

    `describe` takes a clip's uint8 crops, (time, size, size) or (time, size, size, 3), and returns
    an array of one shape for all clips. It runs in several threads, and its results are cached.
    Without it, the rows are the crops themselves, so `cropping.frames` must be set:

        features = face_features(corpus, extraction, Cropping(112, colour=True, frames=10))
        features.values  # (samples, 10, 112, 112, 3); zeros for the rows in `features.unusable`

    `names` is left empty for the caller to fill with `dataclasses.replace`.
    """
    assert describe or cropping.frames
    crop_cache = extraction.cache.for_step(["face crops", asdict(cropping)])
    sizes: list[int] = []

    def crop(clip: Clip) -> Arrays:
        crops = crop_video(clip.load(), cropping)
        if isinstance(crops, str):
            return {"reason": np.frombuffer(crops.encode(), np.uint8)}
        strip = thumbnails(crops.pictures)
        return {"values": crops.pictures, "counts": crops.counts, "strip": strip}

    def cached_crop(clip: Clip) -> Arrays:
        arrays = crop_cache.fetch(clip.digest, lambda: _without_repeats(crop(clip)))
        sizes.append(sum(own.nbytes for own in arrays.values()))
        if len(sizes) == _CLIPS_MEASURED:
            needed = np.mean(sizes) * len(corpus.samples)
            crop_cache.require_room(needed, f"Caching the faces of {len(corpus.samples):,} clips")
        if "order" in arrays:
            arrays = dict(arrays, values=arrays["values"][arrays["order"]])
        return {name: own for name, own in arrays.items() if name != "order"}

    def describe_one(clip: Clip) -> Described:
        arrays = cached_crop(clip) if describe else crop(clip)
        if "reason" in arrays:
            return arrays["reason"].tobytes().decode()
        return arrays | {"values": describe(arrays["values"])} if describe else arrays

    def describe_part(clips: Sequence[Clip]) -> list[Described]:
        return [describe_one(clip) for clip in clips]

    crop_cache.remove_abandoned_writes()
    cache = None if describe else crop_cache
    gathered = _Gathered(corpus.samples["sample"].tolist())
    described = describe_clips(corpus, extraction, describe_part, 1, "Faces", cache)
    for row, arrays in enumerate(described):
        gathered.add(row, arrays)
    return gathered.features()


def _without_repeats(arrays: Arrays) -> Arrays:
    if (pictures := arrays.get("values")) is None:
        return arrays
    distinct, order = distinct_frames(pictures)
    if len(distinct) == len(pictures):
        return arrays
    return arrays | {"values": distinct, "order": order}


class _Gathered:
    """Fills one array as clips arrive, so that no row is held twice."""

    def __init__(self, samples: list[str]) -> None:
        self._samples = samples
        self._values: np.ndarray | None = None
        self._unusable: dict[int, str] = {}
        self._counts = np.zeros((len(samples), len(COUNTS)), int)
        self._evenly = set(np.linspace(0, len(samples) - 1, _SHOWN_EVENLY).astype(int).tolist())
        self._strips: list[tuple[str, np.ndarray, bool]] = []
        self._repaired = 0

    def add(self, row: int, arrays: Described) -> None:
        if isinstance(arrays, str):
            self._unusable[row] = arrays
            return
        if self._values is None:
            self._values = self._allocate(arrays["values"])
        self._values[row], self._counts[row] = arrays["values"], arrays["counts"]
        repaired = bool(arrays["counts"][1:].any())
        self._repaired += repaired
        if row in self._evenly or (repaired and self._repaired <= _SHOWN_REPAIRED):
            self._strips.append((self._samples[row], arrays["strip"], repaired))

    def features(self) -> Features:
        if self._values is None:
            reason = Counter(self._unusable.values()).most_common(1)[0][0].rstrip(".")
            raise NothingUsable(f"None of the clips can be used: {reason}.", reason)
        sheet = {CONTACT_SHEET: contact_sheet(self._strips)}
        return Features(
            self._values, [], unusable=self._unusable, notes=self._notes(), attachments=sheet
        )

    def _allocate(self, first: np.ndarray) -> np.ndarray:
        if (size := len(self._samples) * first.nbytes) > MOST_BYTES:
            raise PainnetError(
                f"These features would take {size / 2**30:,.0f} GiB, and the limit is "
                f"{MOST_BYTES // 2**30}. Choose a coarser grid, or fewer or smaller frames."
            )
        return np.zeros((len(self._samples), *first.shape), first.dtype)

    def _notes(self) -> list[str]:
        titles = (
            "Black frames bridged",
            "Frames without a face bridged",
            f"Frames cut, in gaps of over {LONGEST_BRIDGE:g} s without a face",
        )
        notes = [
            f"{title}: {counts.sum():,} of {self._counts[:, 0].sum():,}, in "
            f"{np.count_nonzero(counts):,} of {len(counts):,} clips."
            for title, counts in zip(titles, self._counts[:, 1:].T, strict=True)
            if counts.any()
        ]
        return [*notes, f"Check the face crops in the run folder's {CONTACT_SHEET}."]
