"""torch's fused Adam and SGD, with state that exists from the start, and clipping for each fold."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from painnet.config.settings import Checked, Section, Share
from painnet.training.networks.stacking import by_fold


class Optimization(Checked):
    """The keys of a network's settings that painnet reads itself."""

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0
    momentum: Share = 0.9
    clip_norm: PositiveFloat | None = None
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    warmup_epochs: NonNegativeFloat = 0
    plateau_patience: NonNegativeInt = 3
    plateau_factor: Annotated[float, Field(gt=0, lt=1)] = 0.1
    label_smoothing: Share = 0
    softening: Share = 0  # label smoothing that leaves the probabilities as sharp; classes only
    weight_averaging: Share = 0  # the share of the average that each step keeps
    accumulate: PositiveInt = 1  # batches for each step
    loss: str | Section | None = None

    def share_of_rate(self, step: int, steps_in_epoch: float, epochs: int) -> float:
        """Of `learning_rate`, for all folds alike. A plateau lowers it further."""
        warm = round(self.warmup_epochs * steps_in_epoch)
        if step < warm:
            return (step + 1) / warm
        done = min(1, (step - warm) / max(1, steps_in_epoch * epochs - warm))
        return (1 + math.cos(math.pi * done)) / 2 if self.schedule == "cosine" else 1

    def share_in_average(self, step: int) -> float:
        """Of the newest weights. Early steps count equally, so the first do not linger."""
        return max(1 - self.weight_averaging, 1 / (step + 1))


class StackOptimizer:
    """Updates each number alone, so the folds of a stack stay independent.

    `torch.optim`'s classes add a tenth to a small step, and create their state lazily, which
    checkpoints and CUDA graphs would each have to work around.
    """

    def __init__(self, parameters: Sequence[Tensor], folds: int, settings: Optimization) -> None:
        self._parameters, self._folds, self._settings = parameters, folds, settings
        self._slots = {"average": [torch.zeros_like(p) for p in parameters]}
        if settings.optimizer == "adam":
            self._slots["square"] = [torch.zeros_like(p) for p in parameters]
            self._slots["step"] = [p.new_zeros(()) for p in parameters]
        self._rate: Tensor | float = settings.learning_rate
        if parameters[0].is_cuda:  # where a CUDA graph reads it
            self._rate = torch.full((), settings.learning_rate, device=parameters[0].device)
        self._rate_share = 1.0
        self.lowered = parameters[0].new_ones(folds, 1)  # what plateaus have left of each's rate

    def set_rate(self, share: float) -> None:
        if share != self._rate_share:
            self._rate_share, rate = share, share * self._settings.learning_rate
            self._rate = self._rate.fill_(rate) if isinstance(self._rate, Tensor) else rate

    def rates(self) -> list[float]:
        """Each fold's, at its last step."""
        rate = self._settings.learning_rate * self._rate_share
        return [rate * own for own in self.lowered.flatten().tolist()]

    def state(self) -> dict[str, Tensor]:
        return {f"{name}.{i}": t for name, slot in self._slots.items() for i, t in enumerate(slot)}

    def step(self, losses: Iterable[Tensor]) -> None:
        """On the sum of their gradients. Each loss is freed before the next is asked for."""
        found: Sequence[Tensor | None] = [None] * len(self._parameters)
        for loss in losses:
            own = torch.autograd.grad(loss, self._parameters, allow_unused=True)
            found = [
                new if old is None else old if new is None else old + new
                for old, new in zip(found, own, strict=True)
            ]
        used = [(i, gradient) for i, gradient in enumerate(found) if gradient is not None]
        parameters = [self._parameters[i] for i, _ in used]
        # The fused kernels read memory in order, whatever the strides say.
        gradients = [gradient.contiguous() for _, gradient in used]
        slots = {name: [slot[i] for i, _ in used] for name, slot in self._slots.items()}
        settings = self._settings
        with torch.no_grad():
            if settings.clip_norm is not None:
                gradients = self._clipped(gradients, settings.clip_norm)
            before = [p.clone() for p in parameters] if settings.schedule == "plateau" else []
            if settings.optimizer == "sgd":
                sgd(
                    parameters,
                    gradients,
                    list(slots["average"]),
                    fused=True,
                    weight_decay=settings.weight_decay,
                    momentum=settings.momentum,
                    lr=self._rate,
                    dampening=0,
                    nesterov=False,
                    maximize=False,
                )
            else:
                adamw(
                    parameters,
                    gradients,
                    slots["average"],
                    slots["square"],
                    [],
                    slots["step"],
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=self._rate,
                    weight_decay=settings.weight_decay,
                    eps=1e-8,
                    maximize=False,
                )
            # The kernels take one rate. A part of their step is the step of a lower rate.
            for old, parameter in zip(before, parameters, strict=False):
                now = by_fold(parameter, self._folds)
                torch.lerp(by_fold(old, self._folds), now, self.lowered, out=now)

    def _clipped(self, gradients: Sequence[Tensor], most: float) -> list[Tensor]:
        """A norm over the whole stack would let one fold's data, or its NaN, move the others."""
        rows = [by_fold(gradient, self._folds) for gradient in gradients]
        norms = torch.stack([row.square().sum(dim=1) for row in rows]).sum(dim=0).sqrt()
        factors = (most / (norms + 1e-6)).clamp_max(1)[:, None]
        return [(row * factors).view_as(g) for row, g in zip(rows, gradients, strict=True)]
