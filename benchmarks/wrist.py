"""From Empatica folders to a leave-one-subject-out result, against NeuroKit2 and scikit-learn.

    python -m benchmarks.wrist ROOT [--lean]

ROOT holds a folder for each person, and a `samples.csv` of their phases. Each side is a whole
process, with all the cores. painnet starts with an empty cache, and also checks the data and draws
its report.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import python
from benchmarks.studies import race, speed_up, verdict

LEAST_SPEED_UP = 5


def mean_recall(path: Path) -> float:
    table = pd.read_csv(path)
    right = table["prediction"] == table["label"]
    return 100 * right.groupby([table["subject"], table["label"]]).mean().mean()


def compare(root: Path, lean: bool, scratch: Path) -> bool:
    def train() -> Path:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        places = f"data.root={root}", f"run_dir={folder}/run", f"cache_dir={folder}/cache"
        python("-m", "painnet", "train", "data=manifest", "data.window=60", "model=auto", *places)
        return folder / "run/predictions.csv"

    def script() -> Path:
        python("-m", "benchmarks.wrist_script", root, scratch / "script.csv", *["--lean"] * lean)
        return scratch / "script.csv"

    train()  # compiling kernels happens once after installing
    (ours, theirs), outputs = race([train, script], 2)
    own, other = map(mean_recall, outputs)
    counts = [len(pd.read_csv(path)) for path in outputs]
    return verdict(
        [
            speed_up("The script against painnet", theirs, ours, LEAST_SPEED_UP),
            (f"Windows: {counts[0]} and {counts[1]}", counts[0] == counts[1]),
            (f"Mean recall: painnet {own:.1f}%, the script {other:.1f}%", own >= other),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--lean", action="store_true", help="the script skips what it can spare")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(options.root.absolute(), options.lean, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
