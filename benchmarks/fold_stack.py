"""A whole 40-fold study through painnet, against training one fold at a time.

    python -m benchmarks.fold_stack [mlp autoencoder cnn1d] [--device cuda]

painnet's time is that of `painnet.train`: settings, reading, cleaning, training with checkpoints,
saving every fold, and metrics, with no final model or report. The peers get arrays, and only
train and predict. They run `--peer-folds` of the folds, and their time is scaled to all 40.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import painnet
from benchmarks import loops
from benchmarks.studies import race
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.datamodules.schedule import Schedule
from painnet.protocol.preparation import prepare, read_corpus
from painnet.training.networks.learner import NetworkLearner

SUBJECTS, SAMPLES, COLUMNS = 40, 4800, 311
WINDOWS = {
    "short": ["data.channels=[eda,rsp]", "data.seconds=5", "features.rate=10"],  # 2 × 50
    "default": [],  # 4 × 325
    "paper": ["data.seconds=10", "features.rate=256"],  # 4 × 2,560
}


def simulated_table(path):
    random = np.random.default_rng(0)
    subjects, labels = np.arange(SAMPLES) // (SAMPLES // SUBJECTS), np.arange(SAMPLES) % 2
    values = random.normal(size=(SAMPLES, COLUMNS))
    values += 0.3 * random.normal(size=(SUBJECTS, COLUMNS))[subjects]
    values[:, :20] += 0.45 * labels[:, None]
    table = pd.DataFrame(values).add_prefix("f")
    pd.concat([table, pd.DataFrame({"subject": subjects, "label": labels})], axis=1).to_parquet(
        path
    )
    return ["data=feature_table", f"data.root={path}"]


def compare(model, options, scratch, with_lightning=True):
    if model == "mlp":
        data = simulated_table(scratch / "table.parquet")
    else:
        data = ["data.events=60", *WINDOWS[options.windows]]
    loop = loops.graphed_loop if options.device == "cuda" else loops.bare_loop
    peers = [loops.lightning_trainer] * with_lightning + [loop]
    return race_study(model, [*data, f"epochs={options.epochs}"], peers, options, scratch)


def race_study(model, overrides, peers, options, scratch, scale=loops.scaled):
    """Print each side's time, and return painnet's and the last peer's."""
    overrides = [*overrides, f"model={model}", f"device={options.device}"]
    overrides += ["final_model=false", f"cache_dir={scratch / 'cache'}", *options.set]
    settings = Settings(**compose_settings(overrides))
    prepared = prepare(read_corpus(settings), settings, Reporter())
    problem, device = prepared.problem, torch.device(options.device)
    network = NetworkLearner(settings, problem).network
    schedule = Schedule.of(prepared.folds, settings.epochs, settings.batch_size, settings.seed)
    values = torch.tensor(problem.features.values, dtype=torch.float32)
    labels = torch.tensor(problem.targets, dtype=torch.float32)
    folds = prepared.folds[: options.peer_folds]
    rows = np.concatenate([fold.test for fold in folds])

    def ours():
        run_dir = tempfile.mkdtemp(dir=scratch)
        result = painnet.train(*overrides, f"run_dir={run_dir}", quiet=True)
        return result.predictions.iloc[rows, -1].to_numpy()

    def theirs(loop, schedule=schedule):
        return np.concatenate(
            [loop(network, values, labels, fold, schedule, device, scale) for fold in folds]
        )

    # Loading libraries and kernels is a cost of the process, the same for all.
    for loop in peers:
        theirs(loop, Schedule(1, 2, schedule.batch_size, 0))
    painnet.train(
        *overrides, "epochs=1", "protocol=holdout", f"run_dir={scratch / model}", quiet=True
    )
    seconds, outputs = race([ours, *(partial(theirs, loop) for loop in peers)], options.rounds)
    seconds[1:] = [taken * len(prepared.folds) / len(folds) for taken in seconds[1:]]

    shape = " × ".join(f"{size:,}" for size in values.shape)
    print(f"\n{model}, {shape}, {schedule.epochs} epochs of {schedule.steps} steps, {device}")
    names = ["painnet", *(loop.__name__.replace("_", " ") for loop in peers)]
    for name, taken, output in zip(names, seconds, outputs, strict=True):
        gap = np.abs(output - outputs[0]).mean()
        print(
            f"  {name:18} {taken:8.2f} s {taken / seconds[0]:6.2f}×"
            f"  accuracy {loops.accuracy(output, problem.targets[rows]):.1%}"
            f"  probabilities differ by {gap:.1e} on average",
            flush=True,
        )
        assert gap < loops.MOST_GAP, f"{name} and painnet disagree"
    return seconds[0], seconds[-1]


def study_parser(description, epochs, peer_folds):
    os.environ["PAINNET_REPORT"] = "off"  # `benchmarks.report` times it
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-folds", type=int, default=peer_folds)
    parser.add_argument("--set", nargs="*", default=[], metavar="key=value")
    return parser


def main():
    parser = study_parser(__doc__, epochs=30, peer_folds=8)
    parser.add_argument("models", nargs="*", default=["mlp", "autoencoder", "cnn1d"])
    parser.add_argument("--windows", choices=WINDOWS, default="short")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for model in options.models:
            compare(model, options, Path(scratch))


if __name__ == "__main__":
    main()
