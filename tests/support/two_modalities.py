"""A small manifest of signals and sound."""

import numpy as np
import pandas as pd
import soundfile

RATE, SECONDS = 20, 4


def write_signal(path, level, random, seconds=SECONDS, rate=RATE):
    time = np.arange(seconds * rate) / rate
    drift = np.interp(time, np.arange(seconds + 1), random.normal(size=seconds + 1)) / 4
    wiggle = np.interp(time, np.arange(seconds * 5) / 5, random.normal(size=seconds * 5)) / 9
    eda = 5 + level * (time % SECONDS) + drift + wiggle
    pd.DataFrame({"time": time, "eda": eda}).to_csv(path, index=False)


def write_corpus(root, seed=0, no_audio=lambda p, e: False, no_signals=lambda p, e: False):
    root.mkdir()
    random, rows = np.random.default_rng(seed), []
    for person, event in np.ndindex(4, 8):
        name, level = f"{seed}p{person}e{event}", event % 2
        write_signal(root / f"{name}.csv", level, random)
        tone = level * np.sin(np.arange(4800) * random.uniform(0.2, 0.25))
        soundfile.write(root / f"{name}.wav", (tone + random.normal(size=4800)) / 9, 16000)
        signals = "" if no_signals(person, event) else f"{name}.csv"
        audio = "" if no_audio(person, event) else f"{name}.wav"
        rows.append([name, f"{seed}p{person}", ["calm", "pain"][level], signals, audio])
    table = pd.DataFrame(rows, columns=["sample", "subject", "label", "signals", "audio"])
    table.to_csv(root / "samples.csv", index=False)
    return ["data=manifest", f"data.root={root}"]
