"""SIGKILL studies at random moments, and check that each finishes with the same predictions.

    python drills/kills.py [--kills 100]

Each attempt is a fork of this process, which has the libraries loaded. So the kills land in
extraction, training, search and writing, and not in Python's start-up.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import painnet

COMMON = ["data.people=6", "data.events=12", "device=cpu", "workers=1", "checkpoint_seconds=0.05"]
STUDIES = [
    ["model=mlp", "epochs=40", "patience=8", "stack_size=3"],
    ["model=autoencoder", "epochs=12", "features.rate=8"],
    ["model=cnn1d", "epochs=6", "features.rate=8"],
    ["model=random_forest", "model.n_estimators=20"],
    ["model=svm_rbf", "search=tpe", "search.trials=12"],
    ["model=mlp", "epochs=5", "search=random", "search.trials=3"],
]


def attempt(study, folder, seconds=None):
    """Whether the study finished before it was killed."""
    child = os.fork()
    if not child:
        folders = [f"run_dir={folder / 'run'}", f"cache_dir={folder / 'cache'}"]
        painnet.train(*COMMON, *study, *folders, quiet=True)
        os._exit(0)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status not in (0, -signal.SIGKILL):
        sys.exit(f"{study} failed in {folder}")
    return status == 0


def phase(folder, study):
    run = folder / "run"
    if not (run / "run.json").exists():
        return "reading and extraction"
    if len(list(run.glob("folds/*.safetensors"))) == 6 or any(run.rglob("*.partial")):
        return "writing"
    return "search" if any("search=" in setting for setting in study) else "training"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    wanted = parser.parse_args().kills
    os.environ["PAINNET_REPORT"] = "off"  # drawing would outlast these studies, and take the kills
    for module in (
        "api",
        "training.networks.learner",
        "runs.results",
        "features.physio.handcrafted",
        "features.physio.raw",
    ):
        __import__(f"painnet.{module}")
    chance, kills, finished = random.Random(0), Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        references = []
        for number, study in enumerate(STUDIES):
            folder, began = Path(scratch, f"reference-{number}"), time.monotonic()
            attempt(study, folder)
            predictions = (folder / "run/predictions.csv").read_bytes()
            references.append((study, predictions, time.monotonic() - began))
        while kills.total() < wanted:
            study, predictions, seconds = references[finished % len(references)]
            folder = Path(scratch, f"killed-{finished}")
            while not attempt(study, folder, chance.uniform(0.05, 1) * seconds):
                kills[phase(folder, study)] += 1
            if (folder / "run/predictions.csv").read_bytes() != predictions:
                sys.exit(f"{study} finished with other predictions")
            finished += 1
    print(f"{kills.total()} kills ({dict(kills)}): all {finished} studies finished identically.")


if __name__ == "__main__":
    main()
