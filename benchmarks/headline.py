"""From raw files to a leave-one-subject-out result, with hand-crafted features and the MLP.

    python -m benchmarks.headline [--people 40 --events 30] [--root DIR] [key=value ...]

Each side is a whole process, with all the cores. painnet starts with an empty cache, and also
checks the data, saves every fold and a final model, and draws its report. The peer is
`benchmarks/headline_script.py`, on the same samples for as many epochs. The simulated files take
30 MB for each person. With `--root`, the corpus is heat-pain instead.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pandas as pd
from scipy import stats

from benchmarks.cohort import write_cohort
from benchmarks.measuring import measure, python
from benchmarks.studies import verdict
from painnet.datamodules.schedule import Schedule
from painnet.protocol.splits import leave_one_subject_out, make_folds

LEAST_SPEED_UP = 10
STUDY = ["features=physio", "model=mlp", "device=cpu"]


def train(settings: list[str], folder: Path) -> pd.DataFrame:
    places = [f"run_dir={folder / 'run'}", f"cache_dir={folder / 'cache'}"]
    began = time.time()
    python("-m", "painnet", "train", *STUDY, *settings, *places)
    predictions = pd.read_csv(folder / "run" / "predictions.csv")
    predictions.attrs["scored"] = (folder / "run" / "metrics.json").stat().st_mtime - began
    return predictions


def default_epochs(subjects: pd.Series) -> int:
    names = subjects.to_numpy(object)
    return Schedule.of(make_folds(names, leave_one_subject_out(names, 0), 0, 0), None, 64, 0).epochs


def script(root: Path, samples: Path, output: Path, epochs: int, *options: str) -> pd.DataFrame:
    arguments = [root, samples, output, f"--epochs={epochs}", *options]
    stages = json.loads(python("-m", "benchmarks.headline_script", *arguments).splitlines()[-1])
    result = pd.read_csv(output)
    result.attrs = stages
    return result


def compare(options: argparse.Namespace, scratch: Path) -> bool:
    root = options.root.absolute() if options.root else scratch / "cohort"
    data = ["data=heat_pain", f"data.root={root}"]
    if not options.root:
        data = write_cohort(root, options.people, options.events)
    settings = [*data, *options.settings, *[f"epochs={options.epochs}"] * bool(options.epochs)]
    # Compiling kernels happens once after installing, and belongs to no study.
    train([*write_cohort(scratch / "warm", 3, 4), "epochs=1"], scratch / "warm")

    ours = [
        measure(lambda n=n: train(settings, scratch / f"round{n}"), own_process=False)
        for n in range(options.rounds)
    ]
    predictions = ours[0].outcome
    samples = predictions[["sample", "subject", "label"]]
    if not options.root:
        samples = samples[["sample"]].merge(pd.read_csv(root / "samples.csv"))
    samples.to_csv(scratch / "samples.csv", index=False)
    epochs = options.epochs or default_epochs(samples["subject"])
    arguments = root, scratch / "samples.csv", scratch / "script.csv", epochs
    theirs = measure(lambda: script(*arguments, *["--lean"] * options.lean), own_process=False)

    seconds = median(run.seconds for run in ours)
    correct = predictions["prediction"] == predictions["label"]
    own = 100 * correct.groupby(predictions["subject"]).mean()
    other = 100 * theirs.outcome.groupby("subject")["correct"].mean()
    low, high = stats.ttest_rel(own, other[own.index]).confidence_interval()
    source = "heat-pain" if options.root else "a simulated cohort"
    print(f"{len(samples):,} windows of {len(own)} people from {source}, {epochs} epochs")
    for name, run, wall, accuracy in (
        ("painnet", ours[0], seconds, own),
        ("script", theirs, theirs.seconds, other),
    ):
        print(
            f"{name:8}{wall:7.1f} s ({run.cpu_seconds:.1f} s of CPU), {run.megabytes:,.0f} MB, "
            f"accuracy {accuracy.mean():.1f}%"
        )
    stages = ", ".join(f"{name} {taken:.1f} s" for name, taken in theirs.outcome.attrs.items())
    print(f"The script's time: {stages}")
    scored = median(run.outcome.attrs["scored"] for run in ours)
    print(
        f"Before its report, painnet has scored in {scored:.1f} s: {theirs.seconds / scored:.1f}×"
    )
    ratio = theirs.seconds / seconds
    difference = (
        f"painnet's accuracy less the script's: {(own - other).mean():+.1f} points, "
        f"95% interval {low:+.1f} to {high:+.1f} (must not lie below 0)"
    )
    return verdict(
        [
            (f"{ratio:.1f}× faster (at least {LEAST_SPEED_UP})", ratio >= LEAST_SPEED_UP),
            (difference, not high < 0),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="to choose samples, as data.subjects=[…] does")
    parser.add_argument("--root", type=Path, help="a clone of heat-pain")
    parser.add_argument("--people", type=int, default=40)
    parser.add_argument("--events", type=int, default=30, help="of each person at each level")
    parser.add_argument("--epochs", type=int, help="default: painnet's")
    parser.add_argument("--rounds", type=int, default=3, help="of painnet; the script runs once")
    parser.add_argument(
        "--lean", action="store_true", help="the script skips NeuroKit2's steps that it can spare"
    )
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare(parser.parse_intermixed_args(), Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
