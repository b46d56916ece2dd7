"""Readers: list the files, digest them, and parse every value; when cached, list them alone.

A peer parses the same files in a loop, and checks nothing. Both sides add up all the values.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.cohort import write_csv, write_manifest
from benchmarks.loading import COLUMNS, fingerprinted, simulated_files, write_tree
from benchmarks.studies import settings_of
from benchmarks.suite.contest import UNLABELLED, Case, Contest, Peer, Size
from painnet.core import file_digests as digest_memo
from painnet.core.threads import count_cores, map_in_threads
from painnet.corpora.corpus import Clips, Corpus, Recording, Table
from painnet.corpora.public import painmonit
from painnet.corpora.simulation import cohort as simulated

Total = Callable[[], float]
_FIXED_WINDOWS = ("small", "subjects", "samples")


def noise(random: np.random.Generator, names: list[str], rows: int) -> dict[str, np.ndarray]:
    return {name: random.normal(5, 1, rows).round(5) for name in names}


def with_pandas(paths: list[Path], columns: list[str] | None = None, **dialect: str) -> float:
    return sum(pd.read_csv(p, usecols=columns, **dialect).to_numpy().sum() for p in paths)


def manifest(root: Path, size: Size, random: np.random.Generator) -> Total:
    channels, window = ["ecg", "emg", "eda", "rsp"], 1280 * size.length
    subjects, labels = size.samples(16)
    rows = size.each(16) * window
    paths = [root / f"{name}.csv" for name in np.unique(subjects)]
    for path in paths:
        write_csv(path, {"time": np.arange(rows) / 256} | noise(random, channels, rows))
    start = np.arange(len(labels)) % size.each(16) * window / 256
    listed = {"subject": subjects, "label": labels, "signals": subjects + ".csv", "start": start}
    write_manifest(root, pd.DataFrame(listed | {"end": start + window / 256}))
    return partial(with_pandas, paths, channels)


def bids(root: Path, size: Size, random: np.random.Generator) -> Total:
    channels, trials, paths = ["ecg", "emg", "eda", "rsp"], size.each(16), []
    about = {"SamplingFrequency": 256, "StartTime": 0, "Columns": channels}
    events = {"onset": 5 * size.length * np.arange(trials), "duration": 5 * size.length}
    events = pd.DataFrame(events).assign(trial_type=np.arange(trials) % 2)
    for number in range(size.subjects):
        paths.append(root / f"sub-{number}/beh/sub-{number}_task-heat_physio.tsv.gz")
        paths[-1].parent.mkdir(parents=True)
        table = pd.DataFrame(noise(random, channels, trials * 1280 * size.length))
        table.to_csv(paths[-1], sep="\t", header=False, index=False)
    (root / "task-heat_physio.json").write_text(json.dumps(about))
    events.to_csv(root / "task-heat_events.tsv", sep="\t", index=False)
    return partial(with_pandas, paths, sep="\t", header=None)


def feature_table(root: Path, size: Size, random: np.random.Generator) -> Total:
    subjects, labels = size.samples(200)
    columns = noise(random, [f"f{n}" for n in range(300 * size.length)], len(labels))
    codes = pd.factorize(subjects)[0]
    write_csv(root / "table.csv", {"subject": codes, "label": labels} | columns)
    return partial(with_pandas, [root / "table.csv"], list(columns))


def heat_pain(root: Path, size: Size, random: np.random.Generator) -> Total:
    onsets = 600 + 1400 * np.arange(size.each(20))
    files = {"scr": [], "pupil_size": []}
    for number in range(size.subjects):
        session, run = f"sub-{number:03d}/ses-01", f"sub-{number:03d}_ses-01_run-01"
        physio = root / "derivatives" / session / "physio"
        write_csv(root / session / "func" / f"{run}_events.tsv", {"onset_scr": onsets})
        write_csv(physio / f"{run}_eyetrack_events.tsv", {"onset_eyetrackfile": onsets})
        for ending, column in (("scr", "scr"), ("eyetrack", "pupil_size")):
            files[column].append(physio / f"{run}_{ending}.tsv")
            write_csv(files[column][-1], noise(random, [column], onsets[-1] + 600))

    def total() -> float:
        with_pandas(list(root.rglob("*events.tsv")))
        return sum(with_pandas(paths) for paths in files.values())

    return total


def biovid_tree(root: Path, size: Size, random: np.random.Generator) -> Total:
    paths = write_tree(root, size.subjects, simulated_files(), size.each(20))
    return partial(with_pandas, paths, COLUMNS[1:], sep="\t")


def painmonit_tree(root: Path, size: Size, random: np.random.Generator) -> Total:
    channels, stimuli = list(painmonit.CHANNELS["experimental"]), size.each(5)
    heater = np.full((stimuli, 6500), 32.0)
    heater[:, 4000:] = 41 + np.arange(stimuli)[:, None] % 5
    heater = np.r_[heater.ravel(), [32.0] * 100]
    paths = [root / f"raw-data/S_{n:03d}-synchronised-data.csv" for n in range(size.subjects)]
    for path in paths:
        columns = {"Seconds": np.arange(len(heater)) / 250} | noise(random, channels, len(heater))
        write_csv(path, columns | {"COVAS": heater - 32, "Heater_cleaned": heater}, ";")
        path.write_bytes(path.read_bytes().replace(b".", b","))
    dialect = {"sep": ";", "decimal": ","}
    return lambda: sum(pd.read_csv(path, **dialect)[channels].to_numpy().sum() for path in paths)


def ai4pain(root: Path, size: Size, random: np.random.Generator) -> Total:
    trials = [f"{('LOW', 'HIGH', 'REST')[n % 3]}_{1 + n // 3}" for n in range(size.each(24))]
    for number in range(1, size.subjects + 1):
        for channel in ("Bvp", "Eda", "Resp", "SpO2"):
            columns = noise(random, [f"{number}_{trial}" for trial in trials], 1000 * size.length)
            write_csv(root / "train" / channel / f"{number}.csv", columns)
    return partial(with_pandas, list(root.rglob("*.csv")))


def senseemotion(root: Path, size: Size, random: np.random.Generator) -> Total:
    from tests.support.corpus_trees import write_senseemotion

    count = size.each(40)
    for number in range(size.subjects):
        windows = random.normal(5, 1, (count, 4, 1664))
        write_senseemotion(root, "Train", f"S{number}", windows, np.arange(count) % 4)
    paths = list(root.rglob("*_data.npy"))
    return lambda: sum(np.load(path).sum() for path in paths)


def unbc(root: Path, size: Size, random: np.random.Generator) -> Total:
    from benchmarks.face_descriptors import moving_face

    pictures = [BytesIO() for _ in range(4 * size.length)]
    for picture, frame in zip(pictures, moving_face(len(pictures), 240, 320), strict=True):
        Image.fromarray(frame).convert("RGB").save(picture, "png")
    for row, (subject, label) in enumerate(zip(*size.samples(2), strict=True)):
        place = f"{subject[1:]}-{subject}/{subject}t{row}x"
        (root / "Images" / place).mkdir(parents=True)
        for number, picture in enumerate(pictures, 1):
            path = root / "Images" / place / f"{subject}t{row}x{number:03d}.png"
            path.write_bytes(picture.getvalue())
        (root / "Sequence_Labels/OPR" / place).parent.mkdir(parents=True, exist_ok=True)
        (root / f"Sequence_Labels/OPR/{place}.txt").write_text(f"{label}\n")
    paths = list(root.rglob("*.png"))
    return lambda: sum(np.asarray(Image.open(path).convert("L")).sum() for path in paths)


def total_of(corpus: Corpus) -> float:
    """Loads in threads, a part at a time, as feature extraction does."""
    source, cores = corpus.source, count_cores(None)
    if isinstance(source, Table):
        return source.values.sum()
    if isinstance(source, Clips):
        sums = map_in_threads(
            lambda clip: sum(frame.grey.sum() for frame in clip.load().frames()),
            source.clips,
            cores,
        )
        return sum(sums)

    def of_part(part: list[Recording]) -> float:
        return sum(trace.values.sum() for one in part for trace in one.load().values())

    parts: dict[str, list[Recording]] = {}
    subjects = corpus.samples["subject"].to_numpy()
    for recording in source.recordings:
        parts.setdefault(subjects[recording.rows[0]], []).append(recording)
    return sum(map_in_threads(of_part, parts.values(), cores))


def reading(settings: list[str], note: str, peer: Peer, moved_bytes: float = 0) -> Contest:
    composed = settings_of(*settings, "data.classes=null")

    def listed(cache: Path) -> Corpus:
        # The files are new, and painnet would not yet trust them to stay as they are.
        with mock.patch.object(digest_memo, "SETTLED_AFTER_NS", 0):
            return fingerprinted(composed.model_copy(update={"cache_dir": str(cache)}))

    def loaded(cache: Path) -> float:
        return total_of(listed(cache))

    return Contest(loaded, note, [peer], cached=listed, moved_bytes=moved_bytes)


def files(write: Callable[..., Total], peer: str, sizes: tuple[str, ...]) -> Case:
    def contests(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
        root = scratch / f"{name}-{size.name}"
        total = write(root, size, np.random.default_rng(0))
        written = [path.stat().st_size for path in root.rglob("*") if path.is_file()]
        place = root / "table.csv" if name == "feature_table" else root
        note = f"{len(written):,} files, {sum(written) / 1e6:.0f} MB"
        settings = [f"data={name}", f"data.root={place}"]
        settings += [f"data.trial_seconds={10 * size.length}"] * (name == "ai4pain")
        yield reading(settings, note, Peer(peer, total), 2 * sum(written))
        shutil.rmtree(root)

    return Case(contests, sizes)


def simulating(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    import neurokit2 as nk

    events = size.each(4)
    corpus = simulated.read(1, events)
    points = len(corpus.source.recordings[0].load()["ecg"].values)
    common = {"duration": points // 256, "sampling_rate": 256, "random_state": 0}

    def one_person() -> list[np.ndarray]:
        return [
            nk.ecg_simulate(method="simple", **common),
            nk.emg_simulate(burst_number=4 * events, **common),
            nk.eda_simulate(scr_number=4 * events, **common),
            nk.rsp_simulate(method="sinusoidal", **common),
        ]

    def lengths_differ(_: float, signals: list[np.ndarray]) -> float:
        return max(abs(len(values) / points - 1) for values in signals)

    peer = Peer("NeuroKit2", one_person, size.subjects, lengths_differ, 0.05)
    settings = [f"data.people={size.subjects}", f"data.events={events}"]
    yield reading(settings, "only lengths are compared; the peer is scaled from one person", peer)


CASES = {
    "ai4pain": files(ai4pain, "pandas", UNLABELLED),
    "bids": files(bids, "pandas", UNLABELLED),
    "biovid": files(biovid_tree, "pandas", _FIXED_WINDOWS),
    "feature_table": files(feature_table, "pandas", (*UNLABELLED, "classes")),
    "heat_pain": files(heat_pain, "pandas", _FIXED_WINDOWS),
    "manifest": files(manifest, "pandas", UNLABELLED),
    "painmonit": files(painmonit_tree, "pandas", _FIXED_WINDOWS),
    "senseemotion": files(senseemotion, "NumPy", _FIXED_WINDOWS),
    "simulated": Case(simulating, _FIXED_WINDOWS),
    "unbc": files(unbc, "Pillow", UNLABELLED),
}
