"""Training one stack through its stages, from its checkpoint if it has one."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import nn

from painnet.core.interruption import deferred_stop
from painnet.core.storage import Arrays, group_of, nest
from painnet.datamodules.schedule import Epochs
from painnet.protocol.splits import Fold
from painnet.training.networks.checkpointer import Checkpointer
from painnet.training.networks.checkpoints import read_checkpoint
from painnet.training.networks.fold_stack import FoldStack
from painnet.training.networks.history import History
from painnet.training.networks.recipe import Listener, Recipe, StackInputs
from painnet.training.networks.stages import Stage


def fit_stack(
    network: nn.Module,
    folds: Sequence[Fold],
    stack_inputs: StackInputs,
    recipe: Recipe,
    path: Path,
    listener: Listener,
) -> dict[Stage, History]:
    """Leave each fold's final weights in the stacked `network`, saving to `path` on the way."""
    data, recipes = stack_inputs.data, recipe.by_stage(network)
    stages, steps = list(recipes), [own.steps for own in recipes.values()]
    saved, _ = read_checkpoint(path, print)
    losses, resumed = group_of(saved, "losses"), group_of(saved, "stack")
    del saved

    def snapshot(module: FoldStack) -> tuple[Arrays, dict[str, Any]]:
        losses[module.stage] = module.history.losses
        share = (sum(steps[: stages.index(module.stage)]) + module.steps_done) / sum(steps)
        facts = {"share": share, "folds": [fold.number for fold in folds]}
        return nest(stack=module.snapshot(), losses=losses), facts

    with closing(Checkpointer(path, recipe.checkpoint_seconds)) as checkpointer:
        for stage in stages[max(len(losses) - 1, 0) :]:
            own = recipes[stage]
            with deferred_stop() as stop:
                module = FoldStack(network, stage, folds, stack_inputs, own, stop, listener)
                if resumed:
                    module.restore(resumed, losses[stage])
                    resumed = {}
                checkpointer.snapshot = partial(snapshot, module)
                if not module.finished:
                    epochs = Epochs(own.schedule, folds, len(module.history.losses))
                    # Lightning would turn SIGTERM into a successful exit.
                    with quiet_lightning(), suppress(SIGTERMException):
                        _trainer(data.device, checkpointer).fit(module, epochs)
                if stop.requested:
                    checkpointer.save()
            module.keep_best_weights()
            losses[stage] = module.history.losses
            listener.advance(len(folds) * (own.steps - module.steps_done))
            module.release()
    return {stage: History(len(folds), recipes[stage].patience, losses[stage]) for stage in stages}


def _trainer(device: torch.device, checkpointer: Callback) -> Trainer:
    return Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" else 1,
        max_epochs=1,
        barebones=True,
        callbacks=[checkpointer],
        # Inside a SLURM job, Lightning would otherwise take the stack for one rank of many.
        plugins=[LightningEnvironment()],
    )


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Its advice is about loaders and devices that the user does not control."""
    names = "pytorch_lightning", "lightning_fabric", "lightning.pytorch", "lightning.fabric"
    loggers = [logging.getLogger(name) for name in names]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="|".join(names))
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
