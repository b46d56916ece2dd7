"""Prediction: one window's latency against real time, and memory over a ten-hour recording."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd

import painnet
from painnet.corpora.corpus import Signals
from painnet.corpora.simulation import cohort as simulated

TIMES_REAL_TIME = 100
MOST_GROWTH = 1.1
# The high-water mark in /proc starts afresh with a program, as `ru_maxrss` does not.
_MEASURED = """
import pathlib, re, sys, painnet
painnet.predict(*sys.argv[1:], quiet=True)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def latency(run: str, windows: np.ndarray, names: list[str], rate: float) -> float:
    """The median seconds from one window's array to its row of probabilities."""
    model = painnet.load_model(run, "device=cpu")

    def predict(batch: np.ndarray) -> pd.DataFrame:
        corpus = painnet.corpus_from_windows(batch, ["new"] * len(batch), rate=rate, channels=names)
        return model.predict(corpus)

    together, seconds = predict(windows)["p_T3"], []
    for window, expected in zip(windows, together, strict=True):
        began = perf_counter()
        alone = predict(window[None])
        seconds.append(perf_counter() - began)
        np.testing.assert_allclose(alone["p_T3"], expected, atol=1e-4)
    return median(seconds)


def peak_megabytes(run: str, folder: Path, signals: pd.DataFrame, rate: float, hours: int) -> float:
    path, output = folder / "long.csv", folder / f"{hours}.csv"
    minutes = signals[: round(600 * rate)].to_csv(index=False, header=False, float_format="%.5g")
    with path.open("w") as file:
        file.write(",".join(signals) + "\n")
        file.writelines([minutes] * 6 * hours)
    settings = [run, f"input={path}", f"output={output}", f"data.sampling_rate={rate}"]
    command = [sys.executable, "-c", _MEASURED, *settings, "device=cpu", "step=6.5"]
    peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
    assert pd.read_csv(output)["prediction"].count() == hours * 3600 // 6.5
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=10)
    hours = parser.parse_args().hours
    source = simulated.read(people=1, seed=1).source
    assert isinstance(source, Signals)
    traces = source.recordings[0].load()
    first = next(iter(traces.values()))
    signals = pd.DataFrame({name: trace.values for name, trace in traces.items()})
    spans = zip(first.starts[:40], first.stops[:40], strict=True)
    windows = np.stack([signals[start:stop].to_numpy().T for start, stop in spans])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for model in ("mlp", "cnn1d", "svm_rbf", "random_forest"):
            run = f"run_dir={folder / model}"
            # A model's size follows from its samples, not from the folds or epochs.
            study = (
                f"model={model}",
                "protocol=holdout",
                "epochs=1",
                f"cache_dir={folder / 'cache'}",
            )
            painnet.train(run, *study, "device=cpu", quiet=True)
            seconds = latency(run, windows, list(traces), first.rate)
            print(
                f"{model:14} {1000 * seconds:5.1f} ms for a window: "
                f"{simulated.WINDOW_SECONDS / seconds:4.0f}x real time (target {TIMES_REAL_TIME}x)"
            )
        run = f"run_dir={folder / 'svm_rbf'}"
        short, long = (peak_megabytes(run, folder, signals, first.rate, h) for h in (1, hours))
    print(
        f"Peak memory: {short:.0f} MB for 1 h, {long:.0f} MB for {hours} h: "
        f"{long / short:.2f}x (target: under {MOST_GROWTH}x)"
    )


if __name__ == "__main__":
    main()
