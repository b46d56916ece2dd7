"""Training one stack through its stages, from its checkpoint if it has one."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from painnet.core.interruption import deferred_stop
from painnet.core.storage import Arrays, group_of, nest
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
    recipes = recipe.by_stage(network)
    stages, steps = list(recipes), [own.steps for own in recipes.values()]
    saved, _ = read_checkpoint(path, print)
    losses, resumed = group_of(saved, "losses"), group_of(saved, "stack")
    del saved

    def snapshot(stack: FoldStack) -> tuple[Arrays, dict[str, Any]]:
        losses[stack.stage] = stack.history.losses
        share = (sum(steps[: stages.index(stack.stage)]) + stack.steps_done) / sum(steps)
        facts = {"share": share, "folds": [fold.number for fold in folds]}
        return nest(stack=stack.snapshot(), losses=losses), facts

    with closing(Checkpointer(path, recipe.checkpoint_seconds)) as checkpointer:
        for stage in stages[max(len(losses) - 1, 0) :]:
            own = recipes[stage]
            with deferred_stop() as stop:
                stack = FoldStack(network, stage, folds, stack_inputs, own, stop, listener)
                if resumed:
                    stack.restore(resumed, losses[stage])
                    resumed = {}
                checkpointer.snapshot = partial(snapshot, stack)
                stack.train(checkpointer.save_if_due)
                if stop.requested:
                    checkpointer.save()
            stack.keep_best_weights()
            losses[stage] = stack.history.losses
            listener.advance(len(folds) * (own.steps - stack.steps_done))
    return {stage: History(len(folds), recipes[stage].patience, losses[stage]) for stage in stages}
