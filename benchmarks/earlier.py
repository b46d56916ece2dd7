"""One study, from raw files and an empty cache, against the same at an earlier commit.

    python -m benchmarks.earlier COMMIT key=value ...

Each side is a whole process, with today's libraries. Give `data.root` as an absolute path.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measuring import REPOSITORY, python
from benchmarks.studies import race, speed_up, verdict

MOST_POINTS_APART = 0.2


def accuracy(source: Path, settings: list[str], scratch: Path) -> float:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    places = f"run_dir={folder}/run", f"cache_dir={folder}/cache"
    python("-m", "painnet", "train", *settings, *places, folder=source)
    table = pd.read_csv(folder / "run/predictions.csv")
    return 100 * (table["prediction"] == table["label"]).mean()


def compare(options: argparse.Namespace, scratch: Path) -> bool:
    earlier = scratch / "earlier"
    subprocess.run(["git", "clone", "-q", REPOSITORY, earlier], check=True)
    subprocess.run(["git", "-C", earlier, "checkout", "-q", options.commit], check=True)
    sides = []
    for source in (REPOSITORY, earlier):
        python("-m", "compileall", "-q", "painnet", folder=source)
        sides.append(partial(accuracy, source, options.settings, scratch))
    race(sides, 1)  # compiling kernels happens once after installing
    (ours, theirs), (own, other) = race(sides, options.rounds)
    agree = abs(own - other) <= MOST_POINTS_APART
    return verdict(
        [
            speed_up(f"{options.commit} against now", theirs, ours, options.aim),
            (f"Accuracy: {other:.2f}% then, and {own:.2f}% now", agree),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--aim", type=float, default=1, help="the least speed-up that passes")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(parser.parse_intermixed_args(), Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
