"""What a stack of folds is given: how to train, on what, and whom to tell."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from painnet.core.progress import Advance, CurvePoint
from painnet.datamodules.augmentation import Augmenter
from painnet.datamodules.base import FoldDataModule
from painnet.datamodules.schedule import Schedule
from painnet.training.networks.objective import Objective
from painnet.training.networks.optimizers import Optimization
from painnet.training.networks.stages import Stage, stages_of


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    optimization: Optimization
    patience: int | None
    bf16: bool
    checkpoint_seconds: float
    adaptation: "Recipe | None" = None

    def by_stage(self, network: nn.Module) -> "dict[Stage, Recipe]":
        last = {Stage.ADAPTATION: self.adaptation} if self.adaptation else {}
        return dict.fromkeys(stages_of(network), self) | last

    @property
    def steps(self) -> int:
        return self.schedule.epochs * self.schedule.steps

    @property
    def batches_in_step(self) -> int:
        """The schedule's batch is all of them together. Batch normalisation needs two samples."""
        return min(self.optimization.accumulate, self.schedule.batch_size // 2)


@dataclass(frozen=True)
class StackInputs:
    """What a stack learns from, on its device."""

    data: FoldDataModule
    augment: Augmenter | None
    objective: Objective
    graph_safe: bool


@dataclass(frozen=True)
class Listener:
    advance: Advance  # by steps of single folds
    epoch: Callable[[list[CurvePoint]], None]
    say: Callable[[str], None]


def is_graph_safe(network: nn.Module) -> bool:
    """A subclass with a `forward` of its own must say so itself."""
    for owner in (network, *type(network).__mro__):
        if "graph_safe" in vars(owner):
            return bool(network.graph_safe)
        if "forward" in vars(owner):
            break
    return False
