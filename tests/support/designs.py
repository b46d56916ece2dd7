"""Made-up studies whose right answer is known, as tables and as folders of signals."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import painnet
from painnet.corpora.corpus import Corpus

RATE = 16
MIXED, BLOCKED = ["rest", "pain"] * 10, ["rest"] * 10 + ["pain"] * 10


def table(subjects, labels, effect=0.0, seed=0, **columns):
    values = np.random.default_rng(seed).normal(size=(len(labels), 6))
    values[:, 0] += effect
    frame = pd.DataFrame(values).add_prefix("f").assign(**columns)
    return painnet.corpus_from_table(frame, subjects, labels)


def train(folder, data, *settings):
    """`data` is a corpus, or the folder of a manifest."""
    places = [f"run_dir={folder}/run", f"cache_dir={folder}/cache"]
    settings = [*places, "device=cpu", "final_model=false", *settings]
    if isinstance(data, Corpus):
        return painnet.train(*settings, data=data, quiet=True)
    return painnet.train(*settings, "data=manifest", f"data.root={data}", quiet=True)


def noise(random, seconds=200, rate=RATE):
    steps = random.normal(0, 0.002, seconds * rate)
    return random.uniform(2, 8) + lfilter([1], [1, -0.98], steps)


def trials(labels, seconds=5):
    lengths = np.broadcast_to(seconds, len(labels))
    return [(label, 10 * n, 10 * n + lengths[n]) for n, label in enumerate(labels)]


def manifest(folder, people, recordings):
    """`recordings(person, random)` yields channels, their rate and (label, start, end) windows."""
    folder.mkdir(parents=True)
    rows, random = [], np.random.default_rng(0)
    for person in range(people):
        for number, (channels, rate, windows) in enumerate(recordings(person, random)):
            name, signals = f"P{person}_{number}.csv", pd.DataFrame(channels).round(5)
            signals.assign(time=np.arange(len(signals)) / rate).to_csv(folder / name, index=False)
            rows += [(f"P{person}", label, name, *span) for label, *span in windows]
    columns = ["subject", "label", "signals", "start", "end"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "samples.csv", index=False)
    return folder


def is_at_chance(result):
    headline = result.metrics["headline"]
    return headline["interval"][0] <= headline["chance"] <= headline["interval"][1]


def left_out(result, unit):
    return [item["name"] for item in result.metrics["left_out"] if item["unit"] == unit]
