"""The settings that need Lightning's own loop, and those that would have no effect under it."""

import inspect
from typing import Any

from painnet.config.objects import build
from painnet.config.settings import Settings
from painnet.errors import PainnetError
from painnet.training.networks.blueprint import has_own_steps
from painnet.training.networks.lightning_packages import named_for, overrides, package_of
from painnet.training.networks.optimizers import Optimization

_FOR_ANY_MODULE = ("clip_norm", "accumulate")


def why_lightning(settings: Settings, network: object) -> str | None:
    """What needs Lightning's own loop, and so cannot act on a stack."""
    if has_own_steps(network):
        return "the LightningModule has its own steps"
    if settings.callbacks:
        return "a callback acts on one model"
    return next((f"trainer.{key} acts on one model" for key in settings.trainer or ()), None)


def refuse_unheeded(settings: Settings, network: object, optimization: Optimization) -> None:
    known = inspect.signature(package_of(network).Trainer).parameters
    for key in (settings.trainer or {}).keys() - known.keys():
        raise PainnetError(f"Unknown setting trainer.{key}: Lightning's Trainer does not take it.")
    if settings.adapt and settings.adapt.get("use"):
        raise PainnetError(f"`adapt` needs the fold stack, but {why_lightning(settings, network)}.")
    if not has_own_steps(network):
        return
    if not isinstance(network, package_of(network).LightningModule):
        raise PainnetError("The model has a training_step, but is no LightningModule.")
    changed = optimization.model_dump(exclude_defaults=True, exclude=set(_FOR_ANY_MODULE))
    others = [key for key in ("ordinal", "init_rate") if getattr(settings, key)]
    for key in [*(f"model.{key}" for key in changed), *others]:
        raise PainnetError(
            f"{key} would have no effect, since this LightningModule has its own loss and "
            "optimiser. Set it there."
        )


def reads_validation(settings: Settings, network: object) -> bool:
    if has_own_steps(network) and overrides(network, "validation_step"):
        return True
    callbacks = build_callbacks(settings, package_of(network)) if settings.callbacks else []
    return any(getattr(callback, "monitor", None) for callback in callbacks)


def build_callbacks(settings: Settings, package: Any) -> list[Any]:
    named = named_for(package, settings.callbacks or {})
    built = {key: build(f"callbacks.{key}", own) for key, own in named.items()}
    for key, callback in built.items():
        if not isinstance(callback, package.Callback):
            raise PainnetError(f"callbacks.{key} is no {package.__name__}.Callback.")
    return list(built.values())
