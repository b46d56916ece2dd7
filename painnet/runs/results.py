"""From the tested folds to a study's tables and metrics."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from painnet.config.settings import Settings
from painnet.core.caveats import Caveat, CaveatKind
from painnet.corpora.corpus import LeftOut, places_of
from painnet.errors import PainnetError, listed
from painnet.evaluation.held_out import HeldOut, priors_of
from painnet.evaluation.metrics import score
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.balancing import subsets_of_samples
from painnet.protocol.positive import positive_class
from painnet.protocol.preparation import Prepared
from painnet.protocol.preparation.baselines import SERVES
from painnet.protocol.problem import Problem
from painnet.runs.folder import TestedFold
from painnet.training.contract import OWN_STEPS


def collect(
    prepared: Prepared, tested: Iterable[TestedFold], settings: Settings
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    problem, task = prepared.problem, prepared.problem.task
    rows, numbers, targets, probabilities, curves = [], [], [], [], []
    by_folds: dict[LeftOut, None] = {}
    failed, failed_numbers, chosen = [], [], []
    for fold, outcome in zip(prepared.folds, tested, strict=True):
        model = outcome.model
        by_folds |= dict.fromkeys(model.left_out)
        curves += [{"fold": fold.number, **point} for point in model.curve]
        chosen += [{"fold": fold.number, **model.chosen}] if model.chosen else []
        if model.failure:
            held_out = listed(dict.fromkeys(problem.subjects[outcome.rows]), 3)
            failed.append(LeftOut("fold", f"{fold.number} ({held_out})", model.failure))
            failed_numbers.append(fold.number)
            continue
        rows.append(outcome.rows)
        numbers.append(np.full(len(outcome.rows), fold.number))
        targets.append(outcome.predicted.targets)
        probabilities.append(outcome.predicted.probabilities)
    if not rows:
        raise PainnetError(
            f"No fold can be scored: in each, {listed({f.reason for f in failed})}. "
            "Lower model.learning_rate, or set model.clip_norm=1."
        )
    row = np.concatenate(rows)
    predictions = pd.DataFrame(
        {
            "sample": prepared.samples["sample"].to_numpy()[row],
            "subject": problem.subjects[row],
            **{name: own.to_numpy()[row] for name, own in places_of(prepared.samples).items()},
            "fold": np.concatenate(numbers),
            "label": task.decode(problem.targets[row]),
            "prediction": task.decode(np.concatenate(targets)),
        }
        | {
            f"p_{name}": column
            for name, column in zip(
                task.classes or [], np.concatenate(probabilities).T, strict=True
            )
        }
    )
    caveats = list(prepared.caveats)
    if failed:
        caveats.append(
            Caveat.of(
                CaveatKind.FAILED_FOLDS,
                f"{len(failed)} of {len(prepared.folds)} folds failed ({listed(failed_numbers)}), "
                "and their samples are not scored.",
            )
        )
    weighed = problem.weighs_classes(settings.class_weight)
    priors = None if weighed else priors_of(predictions, prepared.samples, task)
    metrics = study_metrics(
        HeldOut(predictions, task, priors, positive_class(task.classes, settings.positive)),
        folds=len(prepared.folds),
        caveats=caveats,
        notes=problem.features.notes,
        left_out=[*prepared.left_out, *by_folds, *failed],
        chosen=chosen,
    )
    metrics["balancing"] = _balancing(problem, settings)
    metrics |= {"own_steps": True} if OWN_STEPS in model.arrays else {}
    tables = {
        "predictions": predictions.iloc[np.argsort(row, kind="stable")],
        "left_out": left_out_table(metrics),
    }
    optional = {"curves": curves, "chosen": chosen}
    return metrics, tables | {name: pd.DataFrame(rows) for name, rows in optional.items() if rows}


def _balancing(problem: Problem, settings: Settings) -> str | None:
    """What is evened out by subsets, beyond the classes' weights."""
    if problem.between_people:
        return "people"
    if problem.weighs_classes(settings.class_weight):
        subsets = subsets_of_samples(problem.targets, problem.subjects, settings.seed)
        return "samples" if len(subsets) > 1 else None
    return None


def study_metrics(
    held: HeldOut,
    *,
    folds: int,
    caveats: list[str],
    notes: list[str],
    left_out: Collection[LeftOut],
    chosen: Sequence[dict[str, Any]] = (),
) -> dict[str, Any]:
    """What `metrics.json` holds, before any control or permutation test."""
    metrics = {
        "classes": held.task.classes,
        "samples": len(held.table),
        "subjects": len(held.subjects),
        "folds": folds,
        "caveats": caveats,
        "chosen": list(chosen),
        "notes": notes,
        **score(held),
        "left_out": [asdict(item) for item in left_out],
        "baseline_samples": [item.name for item in left_out if item.reason == SERVES],
    }
    return with_verdict(metrics, balancing=None, controls=[], permutations=None)


def left_out_table(metrics: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(metrics["left_out"], columns=["unit", "name", "reason"])
