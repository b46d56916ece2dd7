"""What a run folder of format 1 lacks, worked out from what it holds. No file is changed."""

from typing import Any

import pandas as pd

from painnet.evaluation.held_out import HeldOut, priors_of
from painnet.evaluation.metrics import score
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.positive import positive_class
from painnet.protocol.task import Task


def scored_again(
    metrics: dict[str, Any], predictions: pd.DataFrame, samples: pd.DataFrame, balanced: bool
) -> dict[str, Any]:
    """Format 1 has no headline or verdict, and its intervals are too narrow."""
    task = Task(metrics["classes"])
    priors = None if balanced and task.classes else priors_of(predictions, samples, task)
    held = HeldOut(predictions, task, priors, positive_class(task.classes, None))
    return with_verdict(metrics | score(held), balancing=None, controls=[], permutations=None)
