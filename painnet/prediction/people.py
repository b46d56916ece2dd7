"""Who a model was trained on. A subject is a corpus and a name, and recordings give them away."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from painnet.config.parts import about
from painnet.config.settings import Section
from painnet.core.file_digests import UNREADABLE, digests_by_path
from painnet.core.storage import Arrays
from painnet.corpora.corpus import Clips, Corpus, Signals, shares_of
from painnet.corpora.sample_rows import person_key
from painnet.digests import digest
from painnet.runs.migration import format_1_target

BY_NAME = "the model was trained on them"
_COLUMNS, _AXES = 256, 8
_FEWEST_TELLING_COLUMNS = 16  # with fewer, strangers' samples lie close by chance
_SHARE_OF_NEXT_DISTANCE = 0.1


def corpus_name(data: Section, reader: str | None = None) -> str:
    """A published corpus goes by its reader, whatever its part. Other data goes by its place."""
    reader = reader or str(data.get("_target_"))
    if about(data).one_cohort:
        return digest(reader, data.get("seed"))
    place = Path(str(data["root"])).expanduser().resolve() if data.get("root") else None
    if place and place.stem == "samples":
        place = place.parent
    return digest(reader, str(place), data.get("token"))


def is_named(name: str, data: Section) -> bool:
    """Whether a model's `corpus_name` is this data's. Format 1 made it from an import path."""
    reader = str(data.get("_target_"))
    return name in (corpus_name(data), corpus_name(data, format_1_target(reader)))


def contents_of(corpus: Corpus, cache_dir: str | None) -> dict[str, str]:
    """From the digest of each recording, and of each file, to whose it is."""
    parts: list[tuple[str, str, tuple[Path, ...]]] = []
    for share in shares_of(corpus).values():
        source, subjects = share.corpus.source, share.corpus.samples["subject"].tolist()
        if isinstance(source, Signals):
            parts += [(subjects[r.rows[0]], r.digest, _telling(r.files)) for r in source.recordings]
        elif isinstance(source, Clips):
            parts += [
                (subject, clip.digest, (clip.excerpt.path,) if clip.excerpt else ())
                for subject, clip in zip(subjects, source.clips, strict=True)
            ]
    of_file = digests_by_path((path for *_, paths in parts for path in paths), cache_dir)
    owners: dict[str, set[str]] = {}
    for subject, own, paths in parts:
        for content in {own, *map(of_file.__getitem__, paths)} - {UNREADABLE, ""}:
            owners.setdefault(content[:16], set()).add(subject)
    # A file that holds several people says nothing of who a window is from.
    return {content: who.pop() for content, who in owners.items() if len(who) == 1}


def _telling(files: tuple[Path, ...]) -> tuple[Path, ...]:
    """Beside a recording lie small files that strangers may have too, such as an empty log."""
    if len(files) < 2:
        return files
    return tuple(
        f for f in files if f.suffix != ".json" and f.is_file() and f.stat().st_size > 1000
    )


def fit_sketches(values: np.ndarray, rows: np.ndarray, subjects: np.ndarray) -> Arrays:
    """A few projections of each sample's features, which survive saving it in another format."""
    columns = _columns(values)[rows]
    with warnings.catch_warnings(action="ignore"):  # a column may be missing throughout
        centre, spread = np.nanmean(columns, axis=0), np.nanstd(columns, axis=0)
    axes = np.random.default_rng(0).normal(size=(columns.shape[1], _AXES))
    varies = spread > 1e-9 * np.abs(centre)
    axes /= np.where(varies, spread, np.inf)[:, None] * np.sqrt(varies.sum() or 1)
    sketches = {"centre": centre, "axes": axes, "subjects": subjects[rows]}
    return sketches | {"points": _project(values, sketches)[rows]}


def matching_subjects(values: np.ndarray, rows: np.ndarray, sketches: Arrays) -> np.ndarray:
    """For each of the rows, the training subject who alone has one just like it, or -1."""
    from scipy.spatial import KDTree

    if _columns(values[:1]).shape[1] != len(sketches["centre"]):  # windows of another length
        return np.full(len(rows), -1)
    radius = 1e-2 if len(sketches["centre"]) >= _FEWEST_TELLING_COLUMNS else 1e-9
    points, first, places = np.unique(sketches["points"], True, True, axis=0)
    owners = sketches["subjects"][first].astype(int)
    owners[places[owners[places] != sketches["subjects"]]] = -1
    distances, nearest = KDTree(points).query(_project(values, sketches)[rows], k=2)
    # One person in other units widens the scale, until all the rest lie within the radius.
    alike = distances[:, 0] <= np.minimum(radius, _SHARE_OF_NEXT_DISTANCE * distances[:, 1])
    return np.where(alike, owners[nearest[:, 0]], -1)


def seen_subjects(
    names: Iterable[str], trained: list[str], matches: dict[str, str], same_corpus: bool
) -> dict[str, str]:
    """Why each is no stranger. `matches` says whose recordings some of them have."""
    known = set(map(person_key, trained))
    matches = {name: other for name, other in matches.items() if person_key(other) in known}
    same_corpus |= any(person_key(name) == person_key(other) for name, other in matches.items())
    seen = dict.fromkeys(matches, "the model was trained on recordings of theirs")
    named = [name for name in names if same_corpus and person_key(name) in known]
    return seen | dict.fromkeys(named, BY_NAME)


def _columns(values: np.ndarray) -> np.ndarray:
    flat = values.reshape(len(values), -1)
    return flat[:, :: -(-flat.shape[1] // _COLUMNS)].astype(float)


def _project(values: np.ndarray, sketches: Arrays) -> np.ndarray:
    deviations = np.nan_to_num(_columns(values) - sketches["centre"], posinf=0, neginf=0)
    return deviations @ sketches["axes"]
