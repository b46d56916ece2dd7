"""`features=audio` against librosa and openSMILE, from files of simulated voices to 980 features.

Run as ``python -m benchmarks.audio_features``, with librosa and opensmile installed. Every side
has one core. painnet also hashes the files, filters the contours and writes a fresh cache.
"""

import argparse
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter, process_time

import numpy as np
import pandas as pd
import soundfile
from threadpoolctl import threadpool_limits

from benchmarks.audio_peers import OpenSmile, with_librosa
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.corpora.clips import read_clips
from painnet.corpora.corpus import Corpus
from painnet.corpora.simulation import cohort as simulated
from painnet.corpora.simulation.voices import RATE
from painnet.features.audio import NAMES, audio_contours, handcrafted
from painnet.features.extraction import Extraction
from painnet.formats.sound import Sound, read_sound

LEAST_SPEED_UP = 3
MOST_LIBROSA_GAP = 0.01  # of a feature's size
MOST_OPENSMILE_GAP = 0.01  # on mean RMS: its cepstra follow other conventions
OPENSMILE_LOST_FRAMES = 7  # its functionals stop short of a clip's end
CHECKED_FILES = 50
LENGTHS = {1: 400, 600: 1}  # files of each length in seconds
RATES = (16_000, 44_100, 48_000)


def write_files(folder: Path, seconds: int, count: int, rate: int) -> list[Path]:
    clips = simulated.read(people=5, events=8, modality="audio").source.clips
    voice = Sound(np.concatenate([clip.load().values for clip in clips]), RATE).at_rate(rate)
    paths = [folder / f"{seconds}-{rate}-{index}.wav" for index in range(count)]
    # Less one sample, so that no file repeats another and finds its features in the cache.
    parts = np.resize(voice.values[1:], (count, seconds * rate))
    for path, values in zip(paths, parts, strict=True):
        soundfile.write(path, values, rate)
    return paths


def with_painnet(paths: list[Path], filter_contours: bool = True) -> np.ndarray:
    whole = np.full(len(paths), np.nan)
    corpus = Corpus(pd.DataFrame(), read_clips("audio", paths, whole, whole))
    cache = Cache(mkdtemp(dir=paths[0].parent), "benchmark")
    extraction = Extraction(cache, Reporter(), 1, "cpu", False)
    return handcrafted.extract(corpus, extraction, None, filter_contours).values


def _resampled(path: Path) -> Path:
    copy = path.with_name("resampled.wav")
    soundfile.write(copy, read_sound(path).at_rate(RATE).values, RATE, "FLOAT")
    return copy


def compare(paths: list[Path], smile: OpenSmile, rounds: int, clock: Callable[[], float]) -> bool:
    sides = {
        "painnet": lambda: with_painnet(paths),
        "librosa": lambda: np.array([with_librosa(path) for path in paths]),
        "openSMILE": lambda: np.array([smile(path) for path in paths]),
    }
    ours = with_painnet(paths, filter_contours=False)
    with_painnet(paths[:1]), with_librosa(paths[0])  # compiles what each needs
    seconds, tables = {name: [] for name in sides}, {}
    for _ in range(rounds):
        for name, run in sides.items():
            start = clock()
            tables[name] = run()
            seconds[name].append(clock() - start)
    times = {name: median(taken) for name, taken in seconds.items()}
    speed_up = min(times["librosa"], times["openSMILE"]) / times["painnet"]

    assert tables["openSMILE"].shape == ours.shape
    size = np.abs(ours).mean(0) + 1e-3
    gaps = np.abs(ours - tables["librosa"]).mean(0) / size
    # Resamplers differ in the last tenth of the band, so the check gives both the same samples.
    alike = np.array([with_librosa(_resampled(path)) for path in paths[:CHECKED_FILES]])
    librosa_gap = (np.abs(ours[:CHECKED_FILES] - alike).mean(0) / size).max()
    their_rms = tables["openSMILE"][0, smile.names.index("pcm_RMSenergy_amean")]
    our_rms = audio_contours(*soundfile.read(paths[0]))["rms"].to_numpy()
    smile_gap = abs(their_rms / our_rms[:-OPENSMILE_LOST_FRAMES].mean() - 1)
    print("  " + ", ".join(f"{name} {taken:.3f} s" for name, taken in times.items()))
    print(f"  {speed_up:.1f}× the faster peer (target: at least {LEAST_SPEED_UP}×)")
    print(f"  largest gap to librosa {librosa_gap:.1e} (at most {MOST_LIBROSA_GAP})")
    print(f"  each with its own resampler: {gaps.max():.1e}, in {NAMES[gaps.argmax()]}")
    print(f"  gap to openSMILE's mean RMS {smile_gap:.1e} (at most {MOST_OPENSMILE_GAP})")
    agree = librosa_gap <= MOST_LIBROSA_GAP and smile_gap <= MOST_OPENSMILE_GAP
    return bool(agree and speed_up >= LEAST_SPEED_UP)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = process_time if options.cpu_time else perf_counter
    met = []
    with TemporaryDirectory() as folder, threadpool_limits(1):
        smile = OpenSmile(Path(folder))
        for (seconds, count), rate in product(LENGTHS.items(), RATES):
            print(f"{count} × {seconds} s at {rate} Hz")
            paths = write_files(Path(folder), seconds, count, rate)
            met.append(compare(paths, smile, options.rounds, clock))
    print("All targets met." if all(met) else "A target was missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
