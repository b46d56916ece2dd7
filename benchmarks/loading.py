"""Loading a simulated tree of BioVid's size and layout, against a loop of `pandas.read_csv`.

Run as ``python -m benchmarks.loading``. It needs 1.6 GB in the temporary folder. All sides read
files that the system has in memory.

- First load: list the tree, digest every file, and parse every signal, with an empty cache.
- From the cache: what a second study does to get its input. It lists the tree, proves each file
  unchanged, and reads the windows of `features=raw` that the first study filtered.
- Tenfold: a first load of 87,000 files, in a new process. They are hard links to the 8,700.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, bind, check
from painnet.core.cache import Cache
from painnet.core.file_digests import SETTLED_AFTER_NS
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores, map_in_threads
from painnet.corpora.corpus import Corpus, Recording
from painnet.corpora.public import biovid
from painnet.features.extraction import Extraction
from painnet.protocol.preparation import read_corpus

ROWS = 2816
FILES_OF_SUBJECT = 100
LEAST_FIRST_SPEED_UP = 3
LEAST_CACHED_SPEED_UP = 20
MOST_COST_OF_TENFOLD = 12
MOST_GIGABYTES = 4

COLUMNS = ["time", *biovid.CHANNELS, *biovid.FACIAL_CHANNELS]


def write_tree(
    root: Path, subjects: int, source_of: Callable[[int, Path], None], each: int = FILES_OF_SUBJECT
) -> list[Path]:
    paths, index = [], ["subject_id\tsubject_name\tclass_id\tclass_name\tsample_id\tsample_name"]
    for number in range(subjects):
        subject = f"{number:06d}_w_{20 + number % 45}"
        (folder := root / "biosignals_filtered" / subject).mkdir(parents=True)
        for trial in range(each):
            level, label = list(biovid.CLASSES.items())[trial * 5 // each]
            name = f"{subject}-{level}-{trial:03d}"
            index.append(f"{number}\t{subject}\t{label}\t{level}\t{trial}\t{name}")
            source_of(len(paths), folder / f"{name}_bio.csv")
            paths.append(folder / f"{name}_bio.csv")
    (root / "starting_point").mkdir()
    (root / "starting_point" / "samples.csv").write_text("\n".join(index) + "\n")
    return paths


def simulated_files() -> Callable[[int, Path], None]:
    """Writes five channels of noise with seven significant digits. No two files are alike."""
    rng = np.random.default_rng(0)
    values = rng.normal([5, 0, 0, 0, 0], [1, 200, 10, 5, 5], (20 * ROWS, 5))
    cells = ["".join(f"\t{value:.7g}" for value in row) + "\n" for row in values]
    lines = [""] * (2 * ROWS)
    lines[::2] = [f"{row * 1e6 / biovid.RATE:.0f}" for row in range(ROWS)]

    def write(number: int, path: Path) -> None:
        start = number * 6 % (len(cells) - ROWS)
        lines[1::2] = cells[start : start + ROWS]
        path.write_text("\t".join(COLUMNS) + "\n" + "".join(lines))

    return write


def settings_for(root: Path, cache: Path) -> Settings:
    overrides = ["data=biovid", "data.classes=null", "model=cnn1d", "features=raw"]
    return check(
        Settings, compose_settings([*overrides, f"data.root={root}", f"cache_dir={cache}"])
    )


def with_pandas(paths: list[Path]) -> list[float]:
    return [pd.read_csv(path, sep="\t").iat[-1, 2] for path in paths]


def first_load(settings: Settings) -> list[float]:
    """Parses one subject's files in each task, as feature extraction does."""

    def load(part: list[Recording]) -> list[float]:
        return [recording.load()["ecg"].values[-1] for recording in part]

    shutil.rmtree(settings.cache_dir, ignore_errors=True)
    recordings = fingerprinted(settings).source.recordings
    parts = [
        recordings[i : i + FILES_OF_SUBJECT] for i in range(0, len(recordings), FILES_OF_SUBJECT)
    ]
    return [
        last for part in map_in_threads(load, parts, count_cores(settings.workers)) for last in part
    ]


def fingerprinted(settings: Settings) -> Corpus:
    corpus = read_corpus(settings)
    corpus.fingerprint()
    return corpus


def windows(settings: Settings) -> np.ndarray:
    cache = Cache(settings.cache_dir, settings.features)
    extraction = Extraction(cache, Reporter(), count_cores(settings.workers), "cpu", False)
    return bind("features", settings.features)(fingerprinted(settings), extraction).values


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def tenfold(small: Settings, large: Settings) -> tuple[float, float]:
    """The ratio of times, and this process's peak memory in GB."""
    first_load(small)
    before, cost, after = (timed(first_load, settings) for settings in (small, large, small))
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 2 * cost / (before + after), int(peak[1]) * 1024 / 1e9


def require_agreement(settings: Settings, paths: list[Path]) -> None:
    recordings = read_corpus(settings).source.recordings
    for recording, path in list(zip(recordings, paths, strict=True))[::50]:
        table = pd.read_csv(path, sep="\t")
        traces = recording.load()
        for name in COLUMNS[1:]:
            np.testing.assert_array_equal(traces[name].values, table[name])
    np.testing.assert_allclose(first_load(settings), with_pandas(paths), rtol=1e-12)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--subjects", type=int, default=87, help="each has 100 files")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        paths = write_tree(small, options.subjects, simulated_files())
        write_tree(large, 10 * options.subjects, lambda n, to: os.link(paths[n % len(paths)], to))
        time.sleep(SETTLED_AFTER_NS / 1e9)
        cold, warm = (settings_for(small, Path(scratch, name)) for name in ("cold", "warm"))
        require_agreement(cold, paths)
        np.testing.assert_array_equal(windows(warm), windows(warm))
        rounds = [
            (timed(with_pandas, paths), timed(first_load, cold), timed(windows, warm))
            for _ in range(options.rounds)
        ]
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            growth, peak = fresh.submit(
                tenfold, cold, settings_for(large, Path(scratch, "cold"))
            ).result()

    peer, first, cached = map(median, zip(*rounds, strict=True))
    print(f"{len(paths):,} simulated files, {count_cores(cold.workers)} cores")
    print(f"pandas.read_csv {peer:.2f} s, first load {first:.2f} s, from the cache {cached:.3f} s")
    figures = [
        ("First load, × pandas", peer / first, "at least", LEAST_FIRST_SPEED_UP),
        ("From the cache, × pandas", peer / cached, "at least", LEAST_CACHED_SPEED_UP),
        ("Tenfold files, × time", growth, "at most", MOST_COST_OF_TENFOLD),
        ("Tenfold files, peak GB", peak, "at most", MOST_GIGABYTES),
    ]
    missed = False
    for name, figure, bound, target in figures:
        met = figure >= target if bound == "at least" else figure <= target
        missed |= not met
        print(f"{name:<26}{figure:7.2f}  target: {bound} {target}  {'met' if met else 'MISSED'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
