"""From a model's `family` to the learner that fits it."""

import pkgutil

from painnet.config.settings import Settings
from painnet.errors import PainnetError, listed
from painnet.protocol.problem import Problem
from painnet.training.contract import Learner
from painnet.training.other_data import OtherDataLearner

# By name, since torch takes seconds to import and a finished run needs none of it.
LEARNERS = {
    "network": "painnet.training.networks.learner.NetworkLearner",
    "estimator": "painnet.training.estimators.learner.EstimatorLearner",
    "search": "painnet.training.search.learner.SearchLearner",
    "fusion": "painnet.training.fusion.learner.FusionLearner",
}
_FAMILIES = ("network", "estimator", "recipe")
_FOR_NETWORKS = ("augment", "ensemble", "ordinal", "init_from")


def learner_name(settings: Settings) -> str:
    family = settings.model.get("family", "network")
    if family not in _FAMILIES:
        raise PainnetError(f"model.family={family} is unknown. Choose from: {listed(_FAMILIES)}.")
    _refuse_misfits(settings, family)
    if family == "recipe" or settings.late_fusion or settings.calibrate:
        return LEARNERS["fusion"]
    return LEARNERS["search" if settings.search else family]


def _refuse_misfits(settings: Settings, family: str) -> None:
    model = f"model={settings.model.get('_name_', 'own')}"
    for key in _FOR_NETWORKS if family != "network" else ():
        if getattr(settings, key) != Settings.model_fields[key].default:
            raise PainnetError(f"`{key}` is for networks, and {model} is none. Leave it out.")
    for key in ("search", "late_fusion") if family == "recipe" else ():
        if getattr(settings, key):
            raise PainnetError(f"{model} makes its own choices in each fold. Leave `{key}` out.")


def make_learner(settings: Settings, problem: Problem) -> Learner:
    if problem.also is not None:
        return OtherDataLearner(settings, problem, make_learner)
    learner: Learner = pkgutil.resolve_name(learner_name(settings))(settings, problem)
    return learner
