"""Reading a run folder of format 1 as one of today's. No file is changed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from painnet.config.parts import TARGET, import_path, with_id
from painnet.core.caveats import CaveatKind
from painnet.core.storage import read_json
from painnet.evaluation.held_out import HeldOut, priors_of
from painnet.evaluation.metrics import score
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.positive import positive_class
from painnet.protocol.task import Task
from painnet.runs.identity import SHARED_CODE, Identity

_SHARED_CODE = [f"the {role} code" for role in ("training", "preparing", "scoring", "sequence")]
# Format 1 kept only the words.
_CAVEATS = {
    CaveatKind.SIMULATED: "The data is simulated",
    CaveatKind.MIXED_SUBJECTS: "The same people are in training and test",
    CaveatKind.SUBJECT_ZSCORE: "Features were z-scored",
    CaveatKind.BASELINE: "Features were scaled by each person",
    CaveatKind.ADAPTED: "The folds' models were adapted on",
    CaveatKind.FILTERS_SEE_AHEAD: "Filters ran over",
    CaveatKind.FAILED_FOLDS: r"\d+ of \d+ folds failed",
}
_BASELINE_SAMPLE = "it serves as its person's baseline"


@cache
def _ids() -> dict[str, str]:
    """From the import paths by which format 1 named the shipped parts."""
    return dict(read_json(Path(__file__).with_name("format_1_targets.json")))


def format_1_target(target: str) -> str:
    return next((old for old, new in _ids().items() if new == target), target)


def settings_with_ids(settings: dict[str, Any]) -> dict[str, Any]:
    settings = {k: settings_with_ids(v) if isinstance(v, dict) else v for k, v in settings.items()}
    if part := _ids().get(str(settings.get(TARGET))):
        return with_id(settings | {TARGET: import_path(part)})
    return settings


def identity_with_ids(identity: Identity) -> Identity:
    """Shared code that was edited keeps its digest, and so matches no later study."""
    shared = [key for key in _SHARED_CODE if key in identity]
    if all(set(identity[key].split(", ")) == {"version 1"} for key in shared) and shared:
        identity = {k: v for k, v in identity.items() if k not in shared}
        identity[SHARED_CODE] = "version 1"
    return {k: _ids().get(v, v) if k.endswith(TARGET) else v for k, v in identity.items()}


def scored_again(
    metrics: dict[str, Any], predictions: pd.DataFrame, samples: pd.DataFrame, balanced: bool
) -> dict[str, Any]:
    """Format 1 has no headline or verdict, and its intervals are too narrow."""
    task = Task(metrics["classes"])
    priors = None if balanced and task.classes else priors_of(predictions, samples, task)
    held = HeldOut(predictions, task, priors, positive_class(task.classes, None))
    if "fused" in metrics:
        metrics = metrics | {"fused": [own | {"balancing": None} for own in metrics["fused"]]}
    return with_verdict(
        metrics | score(held),
        caveat_kinds={
            caveat: kind.value
            for caveat in metrics["caveats"]
            for kind, words in _CAVEATS.items()
            if re.match(words, caveat)
        },
        baseline_samples=[
            item["name"] for item in metrics["left_out"] if item["reason"] == _BASELINE_SAMPLE
        ],
        balancing=None,
        controls=[],
        permutations=None,
    )
