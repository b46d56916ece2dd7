"""What makes two commands the same run: the settings that affect results, the data and the code."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from painnet.corpora.corpus import Corpus
from painnet.digests import content_of, digest
from painnet.features.joined import is_joined, sets_of
from painnet.overrides import dotted
from painnet.preparation.reading import in_study, task_of
from painnet.protocol.design import share_with_one_label
from painnet.runs.versions import BALANCING_CODE, SEQUENCE_CODE, SHARED_CODE, code_version
from painnet.settings import Machine, Scoring, Settings, Techniques
from painnet.training.learners import learners_used

Identity = dict[str, Any]
SECTIONS = ("data", "features", "model", "protocol")
CONTENT = "the data's content"
_MOST_LIKE_CLASSES = 10  # distinct numbers


def identity_of(settings: Settings, corpus: Corpus) -> Identity:
    unused = {k for k, f in Techniques.model_fields.items() if getattr(settings, k) == f.default}
    values = dotted(
        settings.model_dump(exclude={*Machine.model_fields, *Scoring.model_fields, *unused})
    )
    # The data counts by its content, so it may move.
    identity = {k: v for k, v in values.items() if k != "data.root" and not k.endswith("._name_")}
    # Its fingerprint covers what was removed from it.
    identity = {k: v for k, v in identity.items() if not k.startswith("removed.")}
    identity[CONTENT] = corpus.fingerprint()
    for key, value in values.items():
        if key.startswith(("features.", "model.")) and (content := content_of(value)):
            identity[f"the content of {key}"] = content
    for section in SECTIONS:
        if target := getattr(settings, section).get("_target_"):
            identity[f"the {section} code"] = code_version(target)
    if is_joined(settings.features):
        for name, own in sets_of(settings.features).items():
            identity[f"the features.sets.{name} code"] = code_version(own["_target_"])
    identity["the training code"] = ", ".join(map(code_version, learners_used(settings)))
    for role, module in SHARED_CODE.items():
        identity[f"the {role} code"] = code_version(module)
    if settings.features.get("form") == "sequence":
        identity["the sequence code"] = ", ".join(map(code_version, SEQUENCE_CODE))
    return identity | _design_of(corpus, settings)


def _design_of(corpus: Corpus, settings: Settings) -> Identity:
    """What the labels decide that no setting says."""
    samples = corpus.samples[in_study(corpus, settings)]
    subjects, labels = (samples[name].to_numpy() for name in ("subject", "label"))
    if task_of(samples, settings).classes is None:
        could_be_classes = settings.task == "auto" and len(set(labels)) <= _MOST_LIKE_CLASSES
        return {"the task": "ratings"} if could_be_classes else {}
    # With equally many samples of each class, the search's mean recall is its accuracy.
    uneven = settings.search and (pd.crosstab(subjects, labels).nunique(axis=1) > 1).any()
    if settings.class_weight or uneven or share_with_one_label(subjects, labels):
        return {"the balancing code": code_version(BALANCING_CODE)}
    return {}


def differences(saved: Identity, wanted: Identity) -> list[str]:
    return [
        f"{key} ({_shown(saved.get(key))} there, {_shown(wanted.get(key))} here)"
        for key in {**wanted, **saved}
        if saved.get(key) != wanted.get(key)
    ]


def default_run_dir(settings: Settings, identity: Identity) -> Path:
    names = [getattr(settings, section).get("_name_", "own") for section in SECTIONS]
    return Path("runs") / re.sub(r"[^\w-]", "_", "-".join([*names, digest(identity)[:8]]))


def _shown(value: object) -> str:
    return "null" if value is None else re.sub(r"^([0-9a-f]{8})[0-9a-f]{24}$", r"\1", str(value))
