"""A small simulated cohort in a file that tests can change, and ways to study it."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

import painnet
from painnet.config.parts import CONFIGS
from painnet.corpora.corpus import Channel, Corpus, Recording, Signals, Trace
from painnet.digests import digest
from painnet.features.physio import raw
from painnet.runs.folder import RunFolder

TESTS = Path(__file__).parent
RATE, WINDOW, SLOT = 10, 40, 60  # each window is followed by a pause
CHANNELS = ("eda", "pupil")
MODELS = {path.stem: yaml.safe_load(path.read_text()) for path in CONFIGS.glob("model/*.yaml")}
NETWORKS = sorted(
    name for name, config in MODELS.items() if config.get("family", "network") == "network"
)


@dataclass
class Cohort:
    signals: np.ndarray  # (subjects, channels, events, SLOT)
    labels: np.ndarray  # (subjects, events)


def cohort(subjects=4, events=16, classes=2, effect=1.0, seed=0):
    random = np.random.default_rng(seed)
    labels = np.stack([random.permutation(events) % classes for _ in range(subjects)])
    signals = random.normal(size=(subjects, len(CHANNELS), events, SLOT)).cumsum(axis=-1) / 4
    signals[..., :WINDOW] += effect * labels[:, None, :, None] * np.linspace(0, 4, WINDOW)
    gain, level = random.uniform(0.5, 2, (2, subjects, len(CHANNELS), 1, 1))
    return Cohort(signals * gain + 5 * level, labels)


def read(root):
    with np.load(root) as file:
        signals, labels = file["signals"], file["labels"]
    subjects, events = labels.shape
    starts = np.arange(events) * SLOT

    def load(own):
        traces = (Trace(values.ravel(), RATE, starts, starts + WINDOW) for values in own)
        return dict(zip(CHANNELS, traces, strict=True))

    recordings = [
        Recording(index * events + np.arange(events), digest(own), partial(load, own))
        for index, own in enumerate(signals)
    ]
    names = np.repeat([f"person{index}" for index in range(subjects)], events)
    samples = pd.DataFrame(
        {
            "sample": [f"{name}-{row % events}" for row, name in enumerate(names)],
            "subject": names,
            "label": labels.ravel().astype(str),
        }
    )
    return Corpus(samples, Signals([Channel(name, name, RATE) for name in CHANNELS], recordings))


def sequences(corpus, extraction):
    """Stands in for a backbone's embeddings."""
    windows = raw.extract(corpus, extraction, "native", "amplitude", "window", {})
    values = windows.values - windows.values.mean(axis=2, keepdims=True)
    return replace(
        windows,
        values=np.ascontiguousarray(values.transpose(0, 2, 1)).reshape(len(values), 5, -1),
        sequence="embeddings",
    )


def for_model(model):
    """The settings under which any shipped model runs on this cohort."""
    extra = ["features=toy_sequence"] * (MODELS[model]["form"] == "sequence")
    return [f"model={model}", *extra, *["task=regression"] * (model == "svr")]


class Study:
    """A cohort on disk, and the command that studies it."""

    def __init__(self, folder, cohort, *settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.run_dir = folder, folder / "run"
        np.savez(folder / "cohort.npz", **vars(cohort))
        self.settings = [
            "data=toy",
            f"data.root={folder / 'cohort.npz'}",
            f"cache_dir={folder / 'cache'}",
            f"run_dir={self.run_dir}",
            "device=cpu",
            "epochs=3",
            "batch_size=16",
            *settings,
        ]

    def train(self, *settings, quiet=True):
        configs = str(TESTS / "configs")
        return painnet.train(*self.settings, *settings, config_dir=configs, quiet=quiet)

    def evaluate(self, *settings):
        trust = "trust=[toy.read,toy.sequences]"
        cache = f"cache_dir={self.folder / 'cache'}"
        return painnet.evaluate(f"run_dir={self.run_dir}", cache, trust, *settings, quiet=True)

    def arguments(self, *settings):
        return ["train", "--config-dir", str(TESTS / "configs"), *self.settings, *settings]

    def start(self, *settings, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "painnet", *self.arguments(*settings)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def fold(self, number):
        return RunFolder(self.run_dir).load_fold(number)

    def predictions(self):
        return (self.run_dir / "predictions.csv").read_bytes()


def command_of(process):
    """Empty once the process has ended."""
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


def probabilities(result):
    return result.predictions.filter(regex="^p_").to_numpy()


def accuracy(result):
    return result.metrics["scores"]["accuracy"]["mean"]


# What both the leak test and the resume test run.
VARIANTS = {
    "early stopping": ["model=mlp", "patience=1", "epochs=8", "model.learning_rate=0.05"],
    "clipping": ["model=mlp", "model.clip_norm=0.1"],
    "regression": ["model=mlp", "task=regression"],
    "plateaus": [
        "model.schedule=plateau",
        "model.plateau_patience=0",
        "model.warmup_epochs=1",
        "model.weight_averaging=0.5",
        "model.accumulate=2",
        "model.loss=torch.nn.CrossEntropyLoss",
        "batch_size=8",
    ],
    "callbacks": ["model=mlp", "callbacks=default"],
    "stacked convolutions": ["model=cnn1d", "stack_size=4"],
    "paper's scaling": ["model=autoencoder", "features.scaling=paper", "patience=1"],
    "range scaling": ["model=autoencoder", "features.scaling=range"],
    "unweighted": ["model=ridge", "class_weight=null"],
    "window scaling": ["model=autoencoder", "features.scaling=window", "model.fine_tune=true"],
    "late fusion": ["model=svm_rbf", "late_fusion=channel"],
    "late fusion of networks": ["model=mlp", "late_fusion=set", "features.of=[physio,rocket]"],
    "late fusion of numbers": ["model=ridge", "late_fusion=channel", "task=regression"],
    "calibration": ["model=cnn1d", "calibrate=true"],
    "calibrated search": ["model=svm_rbf", "calibrate=true", "search=random", "search.trials=2"],
    "random convolutions": ["model=ridge", "features=rocket"],
    "group_kfold": ["model=mlp", "protocol=group_kfold", "protocol.folds=4"],
}
CASES = {model: for_model(model) for model in sorted(MODELS)} | VARIANTS


def same(first, second):
    return first.keys() == second.keys() and all(
        first[name].tobytes() == second[name].tobytes() for name in first
    )
