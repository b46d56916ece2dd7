"""Fusing finished runs by averaging their held-out predictions. Nothing is trained."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.analysis.fused_runs import FusedRun, members_of
from painnet.config.parts import GROUPS_OF_PARTS
from painnet.config.settings import Machine
from painnet.core.caveats import CaveatKind
from painnet.core.progress import Reporter, Terminal
from painnet.corpora.corpus import LeftOut, places_of
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.evaluation.held_out import HeldOut, priors_of
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.levels import median_levels, ranks_of
from painnet.protocol.task import Task
from painnet.report.page import has_whole_report, write_report
from painnet.report.terminal import describe_left_out, describe_results
from painnet.runs.folder import Result, RunFolder
from painnet.runs.identity import CONTENT, Identity
from painnet.runs.results import left_out_table, study_metrics

_SET_ASIDE = "a fused run set it aside, to adapt to its person or as their baseline"


def fuse(
    *runs: Result | str | Path, run_dir: str | Path, same_data: bool = False, quiet: bool = False
) -> Result:
    """Average results, runs or folders of runs: `fuse(svm, "runs/mlp", run_dir="runs/both")`.

    Every run has the same weight. `same_data` vouches that runs which read different files give
    the same name to the same event.
    """
    run, reporter = RunFolder(run_dir), Reporter() if quiet else Terminal()
    members = members_of(runs, run.path, same_data)
    task = Task(members[0].record.metrics["classes"])
    samples = _all_samples(members)
    predictions = _averaged(members, samples, task)
    barred = predictions["sample"].isin(set().union(*(member.set_aside() for member in members)))
    set_aside = [LeftOut("sample", name, _SET_ASIDE) for name in predictions["sample"][barred]]
    predictions = predictions[~barred].reset_index(drop=True)
    if predictions.empty:
        raise PainnetError("Every sample was set aside by one of these runs. Fuse fewer of them.")
    predictions.insert(predictions.columns.get_loc("label"), "fold", _folds(members, predictions))
    metrics = _metrics(members, samples, predictions, task, set_aside)
    tables = {"predictions": predictions, "samples": samples, "left_out": left_out_table(metrics)}
    sources = {
        digest(m.identity, m.record.predictions.to_csv()): str(m.path.absolute()) for m in members
    }
    run.save_fused(_identity(members), sources, _settings(members), metrics, tables)
    if not has_whole_report(run):
        write_report(run)
    reporter.say(f"Fused {len(members)} runs with equal weights. Run folder: {run.path}")
    for line in [*describe_left_out(set_aside), describe_results(metrics)]:
        reporter.say(line)
    return run.result()


def _all_samples(members: list[FusedRun]) -> pd.DataFrame:
    """With the metadata of all runs, in the order of the run that has most."""
    tables = sorted((member.samples for member in members), key=len, reverse=True)
    return pd.concat(tables).groupby("sample", sort=False).first().reset_index()


def _averaged(members: list[FusedRun], samples: pd.DataFrame, task: Task) -> pd.DataFrame:
    columns = [f"p_{name}" for name in task.classes] if task.classes else ["prediction"]
    each = pd.concat([member.record.predictions for member in members])
    if not np.isfinite(each[columns].apply(pd.to_numeric, errors="coerce")).all(axis=None):
        raise PainnetError("A predictions.csv of these runs was changed. Restore it.")
    by_sample = each.groupby("sample")
    order = samples["sample"][samples["sample"].isin(each["sample"])]
    means = by_sample[columns].mean().loc[order]
    fused = by_sample[["subject", *places_of(each), "label"]].first().loc[order]
    if task.classes:
        decided, settings = means.to_numpy().argmax(axis=1), [m.record.settings for m in members]
        if all(own.get("ordinal") for own in settings):
            ranks = ranks_of(task.classes, settings[0]["data"].get("classes"))
            decided = median_levels(means.to_numpy(), ranks)
        fused["prediction"] = task.decode(decided)
    return fused.join(means).assign(runs=by_sample.size()).reset_index()


def _folds(members: list[FusedRun], predictions: pd.DataFrame) -> np.ndarray:
    """Samples share a fold where every run held them out together."""
    unit = "sample" if members[0].mixes_subjects else "subject"
    own = [m.record.predictions.groupby(unit)["fold"].first() for m in members]
    numbers = np.stack([folds.reindex(predictions[unit]).fillna(np.inf) for folds in own], axis=1)
    return np.unique(numbers, axis=0, return_inverse=True)[1].ravel()


def _metrics(
    members: list[FusedRun],
    samples: pd.DataFrame,
    predictions: pd.DataFrame,
    task: Task,
    set_aside: list[LeftOut],
) -> dict[str, Any]:
    of_runs = [member.record.metrics for member in members]
    priors = priors_of(predictions, samples, task) if any(m["priors"] for m in of_runs) else None
    scored = {unit: set(predictions[unit]) for unit in ("sample", "subject")}
    # A column, block or fold is one run's own, and another run may have what that one lacks.
    left_out = [
        LeftOut(**item)
        for metrics in of_runs
        for item in metrics["left_out"]
        if item["unit"] in ("sample", "trial", "run", "subject")
        and item["name"] not in scored.get(item["unit"], ())
    ]
    once = {(item.unit, item.name): item for item in [*left_out, *set_aside]}
    described = ("samples", "folds", "chosen", "balancing")  # for each run's methods text
    metrics = study_metrics(
        HeldOut(predictions, task, priors, of_runs[0]["positive"]),
        folds=predictions["fold"].nunique(),
        caveats=_caveats(members, predictions["runs"]),
        notes=list(dict.fromkeys(note for metrics in of_runs for note in metrics["notes"])),
        left_out=once.values(),
    )
    return with_verdict(
        metrics,
        fused=[{key: own[key] for key in described} for own in of_runs],
        controls=[control for own in of_runs for control in own["controls"]],
    )


def _caveats(members: list[FusedRun], runs: pd.Series) -> list[str]:
    of_runs = [member.record.metrics for member in members]
    holders = Counter(
        c
        for own in of_runs
        for c in own["caveats"]
        if own["caveat_kinds"].get(c) != CaveatKind.DRIFT
    )
    caveats = [
        caveat if count == len(members) else f"In {count} of {len(members)} fused runs: {caveat}"
        for caveat, count in holders.items()
    ]
    if fewer := int((runs < len(members)).sum()):
        caveats.append(
            f"{fewer:,} of {len(runs):,} samples were tested by only some of the fused runs, "
            "and get the mean of those."
        )
    return caveats


def _identity(members: list[FusedRun]) -> Identity:
    """Fusions of the same methods differ by seed alone, so `compare` gives them one row."""
    contents = sorted({member.identity[CONTENT] for member in members})
    return {
        "the fused runs": digest([member.method for member in members]),
        CONTENT: contents[0] if len(contents) == 1 else digest(contents),
        "seed": ",".join(str(member.identity["seed"]) for member in members),
    }


def _settings(members: list[FusedRun]) -> dict[str, Any]:
    """Each section is only named. The runs' own settings are under `fused`."""
    own = [member.record.settings for member in members]
    names = {
        s: sorted({settings[s].get("_name_", "own") for settings in own}) for s in GROUPS_OF_PARTS
    }
    sections = {section: {"_name_": " + ".join(names[section])} for section in GROUPS_OF_PARTS}
    sections["model"]["_name_"] = f"fusion of {sections['model']['_name_']}"
    sections["data"]["root"] = own[0]["data"].get("root")
    fused = {
        f"run{number}": {k: v for k, v in settings.items() if k not in Machine.model_fields}
        for number, settings in enumerate(own, 1)
    }
    return sections | {"fused": fused}
