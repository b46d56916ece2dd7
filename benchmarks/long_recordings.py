"""Memory and time of a study on long recordings, cut into windows that overlap by nine tenths.

    python -m benchmarks.long_recordings [--people 40 --minutes 60 --window 60] [key=value ...]

Each person has one EDF file of eight simulated channels at 1 kHz, which takes 1 MB a minute. The
study runs at a tenth of the length, and then at the whole.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import edfio
import numpy as np
from scipy.signal import lfilter

from benchmarks.measuring import Measurement, measure, python
from benchmarks.studies import verdict

RATE, PHASES = 1000, 4
CHANNELS = ("ecg", "eda", "emg_1", "emg_2", "emg_3", "rsp", "bvp", "pupil")
MOST_MEGABYTES, MOST_SLOWING = 4000, 12


def write_sessions(root: Path, people: int, seconds: int) -> None:
    root.mkdir()
    rows, time = ["subject,label,signals,start,end"], np.arange(seconds * RATE) / RATE
    hurts = time // (seconds / PHASES) % 2
    for person in range(people):
        random = np.random.default_rng(person)
        beat = np.cumsum(random.uniform(1, 1.3) + 0.05 * hurts) / RATE
        waves = {"ecg": np.exp(-(((beat % 1) - 0.5) ** 2) / 2e-4), "bvp": np.sin(2 * np.pi * beat)}
        waves["rsp"] = np.sin(beat * 1.5)
        signals = []
        for name in CHANNELS:
            noise = random.standard_normal(len(time))
            if name in ("eda", "pupil"):
                values = 5 + 0.002 * lfilter([1], [1, -0.9999], noise) + 0.1 * hurts
            else:
                values = waves.get(name, 0) + 0.02 * noise
            signals.append(edfio.EdfSignal(values, RATE, label=name))
        edfio.Edf(signals).write(root / f"{person}.edf")
        bounds = np.linspace(0, seconds, PHASES + 1)
        rows += [
            f"P{person},{n % 2},{person}.edf,{bounds[n]},{bounds[n + 1]}" for n in range(PHASES)
        ]
    (root / "samples.csv").write_text("\n".join(rows))


def study(options: argparse.Namespace, seconds: int) -> Measurement:
    with tempfile.TemporaryDirectory() as scratch:
        write_sessions(root := Path(scratch, "data"), options.people, seconds)
        settings = [f"data.window={options.window}", f"data.step={options.window / 10}"]
        settings += [f"data.root={root}", f"run_dir={scratch}/run", f"cache_dir={scratch}/cache"]
        command = "-m", "painnet", "train", "data=manifest", *settings, *options.settings
        found = measure(lambda: python(*command), own_process=False)
    windows = found.outcome.splitlines()[0]
    print(f"{seconds / 60:g} minutes: {found.seconds:.0f} s, {found.megabytes:,.0f} MB. {windows}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="of the study, such as model=auto")
    parser.add_argument("--people", type=int, default=40)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--window", type=float, default=60)
    options = parser.parse_intermixed_args()
    short, long = (study(options, options.minutes * seconds) for seconds in (6, 60))
    slowing = long.seconds / short.seconds
    checks = [
        (f"{long.megabytes:,.0f} MB (under {MOST_MEGABYTES:,})", long.megabytes < MOST_MEGABYTES),
        (f"{slowing:.1f}× the time (at most {MOST_SLOWING})", slowing <= MOST_SLOWING),
    ]
    return 0 if verdict(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
