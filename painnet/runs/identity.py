"""What makes two commands the same run: the settings that affect results, the data and the code."""

import re
from collections.abc import Collection
from importlib import metadata
from typing import Any

import pandas as pd

from painnet.config.objects import GIVEN, targets_in
from painnet.config.overrides import dotted
from painnet.config.parts import GROUPS_OF_PARTS, TARGET, about, import_path, version_of
from painnet.config.settings import Machine, Scoring, Settings, Techniques
from painnet.core.sources import painnet_digest
from painnet.corpora.corpus import Corpus, Signals, shares_of
from painnet.digests import content_of
from painnet.features.joined import is_joined, sets_of
from painnet.protocol.design import share_with_one_label
from painnet.protocol.overlaps import spans_of
from painnet.protocol.preparation.reading import in_study, task_of
from painnet.runs.python_objects import was_known_as

Identity = dict[str, Any]
# Raise it when results change outside any one part. The recorded predictions tell when they do.
SHARED_VERSION = 1
CONTENT, SHARED_CODE, SOURCE = "the data's content", "the shared code", "painnet's source"
# The data counts by its content, which also covers what was removed from it, so it may move.
_NO_EFFECT = re.compile(
    r"data\.root|train_also|init_from|removed\..*|.*\._name_|.*\._about_\.(?!search\.).*"
)
_MOST_LIKE_CLASSES = 10  # distinct numbers


def identity_of(settings: Settings, corpus: Corpus) -> Identity:
    unused = {k for k, f in Techniques.model_fields.items() if getattr(settings, k) == f.default}
    values = dotted(
        settings.model_dump(exclude={*Machine.model_fields, *Scoring.model_fields, *unused})
    )
    identity = {key: value for key, value in values.items() if not _NO_EFFECT.fullmatch(key)}
    identity[CONTENT] = corpus.fingerprint()
    for key, value in values.items():
        if key.startswith(("features.", "model.")) and (content := content_of(value)):
            identity[f"the content of {key}"] = content
    sources = [share.corpus.source for share in shares_of(corpus).values()]
    kinds = {c.kind for source in sources if isinstance(source, Signals) for c in source.channels}
    return (
        identity
        | code_versions(settings, kinds)
        | _design_of(corpus, settings)
        | _overlaps_in(corpus, settings)
        | {SOURCE: _source()}
    )


def code_versions(settings: Settings, kinds: Collection[str] = ()) -> dict[str, str]:
    sections = {group: getattr(settings, group) for group in GROUPS_OF_PARTS}
    if is_joined(settings.features):
        sections |= {f"features.sets.{n}": own for n, own in sets_of(settings.features).items()}
    versions = {f"the {key} code": version_of(own, kinds) for key, own in sections.items()}
    loss = settings.model.get("loss") if settings.model.get("family", "network") == "network" else 0
    named = [
        {TARGET: loss} if isinstance(loss, str) else loss,
        settings.callbacks,
        settings.trainer,
    ]
    own = {
        f"the code of {name}": version_of({TARGET: name})
        for name in targets_in(named)
        if name != GIVEN
    }
    return versions | own | {SHARED_CODE: f"version {SHARED_VERSION}"}


def _source() -> str:
    releases = [own.version for own in metadata.distributions(name="painnet")]
    return f"{next(iter(releases), 'uninstalled')} {painnet_digest()[:12]}"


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
        return {"the balancing": "by weights and subsets"}
    return {}


def _overlaps_in(corpus: Corpus, settings: Settings) -> Identity:
    """They matter only where a person's samples are split."""
    splits_people = settings.adapt or settings.baseline or about(settings.protocol).splits_people
    matters = splits_people and spans_of(corpus.samples) is not None
    return {"the overlapping windows": "kept apart"} if matters else {}


def differences(saved: Identity, wanted: Identity) -> list[str]:
    return [
        f"{key} ({_shown(saved.get(key))} there, {_shown(wanted.get(key))} here)"
        for key in {**wanted, **saved}
        if not _are_alike(key, saved.get(key), wanted.get(key))
    ]


def _are_alike(key: str, one: object, other: object) -> bool:
    if key == SOURCE:
        # Between releases, the versions vouch for the results. Within one, any change is an edit.
        return one == other or str(one).split()[0] != str(other).split()[0]
    if key == "model.token" and one != other:
        return was_known_as(str(other), str(one))
    return import_path(one) == import_path(other) if key.endswith(TARGET) else one == other


def _shown(value: object) -> str:
    return "null" if value is None else re.sub(r"^([0-9a-f]{8})[0-9a-f]{24}$", r"\1", str(value))
