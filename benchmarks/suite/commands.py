"""Commands, as a new process and from Python, on a simulated cohort of CSV files.

The small size has the default model, and the others logistic regression. Only `train` has a peer,
in `benchmarks.headline`.
"""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import painnet
from benchmarks.cohort import write_cohort, write_manifest
from benchmarks.measuring import python
from benchmarks.suite.contest import SIZES, Case, Contest, Size
from painnet.cli import program as cli


@dataclass(frozen=True)
class Study:
    data: list[str]
    model: str
    run: Path  # finished
    other_run: Path  # of another model
    cache: Path  # filled
    note: str


@cache
def study_of(size: Size, scratch: Path) -> Study:
    folder = scratch / f"study-{size.name}"
    data = write_cohort(folder / "files", size.subjects, size.each(6))
    samples = pd.read_csv(folder / "files" / "samples.csv")
    samples["end"] += (samples["end"] - samples["start"]) * (size.length - 1)
    if size.length > 1:  # the last windows would reach past their recordings
        samples = samples[samples["end"] < samples.groupby("subject")["start"].transform("max")]
    if size.classes > 2:
        samples["label"] += np.char.mod("-%d", np.arange(len(samples)) % (size.classes // 2))
    write_manifest(folder / "files", samples)
    model = "model=mlp" if size.name == "small" else "model=logistic_regression"
    runs, cache_dir = (folder / "run", folder / "other"), folder / "cache"
    for run, choice in zip(runs, (model, "model=naive_bayes"), strict=True):
        painnet.train(*data, choice, f"run_dir={run}", f"cache_dir={cache_dir}", quiet=True)
    return Study(data, model, *runs, cache_dir, f"{len(samples):,} windows, {model}")


def places(folder: Path) -> list[str]:
    return [f"run_dir={folder / 'run'}", f"cache_dir={folder / 'cache'}"]


def on_run(study: Study, folder: Path) -> list[str]:
    return [f"run_dir={study.run}", f"cache_dir={folder / 'cache'}"]


def upload(study: Study, folder: Path) -> list[str]:
    os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    return [str(shutil.copytree(study.run, folder / "run")), "logger.offline=true"]


ARGUMENTS: dict[str, Callable[[Study, Path], list[str]]] = {
    "train": lambda s, folder: [*s.data, s.model, *places(folder)],
    "check": lambda s, folder: [*s.data, places(folder)[1], f"output={folder / 'check.png'}"],
    "evaluate": on_run,
    "explain": on_run,
    "predict": lambda s, folder: [f"run_dir={s.run}", *s.data, f"output={folder / 'new.csv'}"],
    "compare": lambda s, _: [str(s.run), str(s.other_run)],
    "fuse": lambda s, folder: [str(s.run), str(s.other_run), f"run_dir={folder / 'run'}"],
    "report": lambda s, _: [str(s.run)],
    "status": lambda s, _: [str(s.run)],
    "cache": lambda s, _: [str(s.cache)],
    "table": lambda s, folder: ["physio", "--rows=physio_svm_rbf", *s.data, *places(folder)],
    "upload": upload,
}
_CACHING = ("train", "evaluate", "table")


def in_this_process(*arguments: str) -> None:
    """Each command is a few lines over its Python function."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        if cli.main(arguments):
            raise RuntimeError(errors.getvalue()[-600:])


def command(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    study = study_of(size, scratch)
    runners = {"command line": partial(python, "-m", "painnet"), "Python": in_this_process}
    for interface, runner in runners.items():

        def run(folder: Path, runner: Callable[..., object] = runner) -> None:
            runner(name, *ARGUMENTS[name](study, folder))

        yield Contest(
            run, study.note, cached=run if name in _CACHING else None, interface=interface
        )


CASES = dict.fromkeys(ARGUMENTS, Case(command, tuple(SIZES), tuple(SIZES)[2:], warms_up=False))
for slow in ("evaluate", "explain", "predict", "table", "upload"):
    CASES[slow] = Case(command, slow_sizes=tuple(SIZES)[1:], warms_up=False)
CASES["train"] = Case(command, slow_sizes=("samples", "long"), warms_up=False)
