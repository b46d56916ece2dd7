"""Early against late within one class: what slow drift alone lets a method score."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.checks.controls.refitting import held_out_targets
from painnet.checks.order import Control, plan_controls
from painnet.config.settings import Settings
from painnet.core.progress import Aside, Reporter
from painnet.evaluation.headline import Headline
from painnet.protocol.design import is_between_people
from painnet.protocol.preparation import Prepared, with_validation
from painnet.protocol.task import Task


def run_controls(
    prepared: Prepared, in_files: np.ndarray, settings: Settings, folder: Path, reporter: Reporter
) -> list[dict[str, Any]]:
    """A headline for each control. There is none unless the order of recording tells the label."""
    regression, results = prepared.problem.task.classes is None, []
    plain = settings.model_copy(
        update={"adapt": None, "ordinal": False, "class_weight": "balanced"}
    )
    for number, control in enumerate(
        plan_controls(prepared.samples, in_files, settings, regression)
    ):
        reporter.say(f"Control for drift: early against late within {control.within}.")
        headline = _run(control, prepared, plain, folder / str(number), Aside(reporter))
        if headline is not None:
            results.append({"within": control.within, **headline.facts()})
    return results


def _run(
    control: Control, prepared: Prepared, settings: Settings, folder: Path, reporter: Reporter
) -> Headline | None:
    """With the study's own features and held-out people. A regressor learns 0 and 1."""
    study, rows = prepared.problem, control.rows
    targets = np.zeros_like(study.targets)
    targets[rows] = control.late
    problem = replace(
        study,
        targets=targets,
        also=None,
        task=Task(study.task.classes and ["early", "late"]),
        between_people=bool(study.task.classes)
        and is_between_people(study.subjects[rows], control.late),
    )
    held_out = [np.flatnonzero(np.isin(rows, fold.test)) for fold in prepared.folds]
    spans = None if study.spans is None else study.spans[rows]
    among = replace(problem, targets=targets[rows], subjects=study.subjects[rows], spans=spans)
    folds = [
        replace(
            fold, train=rows[fold.train], validation=rows[fold.validation], test=rows[fold.test]
        )
        for fold in with_validation(
            among, [own for own in held_out if 0 < len(own) < len(rows)], settings
        )
    ]
    if not folds:
        return None
    predicted = held_out_targets(problem, folds, settings, folder, reporter)[rows]
    if not (known := ~np.isnan(predicted)).any():
        return None
    people = pd.factorize(among.subjects[known])[0]
    headline = Headline.of_classes(people, control.late[known], predicted[known] > 0.5, 2)
    return replace(headline, retrained=len(folds) > 1)
