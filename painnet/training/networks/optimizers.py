"""torch's fused Adam and SGD, with state that exists from the start, and clipping for each fold."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from painnet.config.settings import Checked, Share
from painnet.training.networks.stacking import by_fold


class Optimization(Checked):
    """The keys of a network's settings that painnet reads itself."""

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0
    momentum: Share = 0.9
    clip_norm: PositiveFloat | None = None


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

    def state(self) -> dict[str, Tensor]:
        return {f"{name}.{i}": t for name, slot in self._slots.items() for i, t in enumerate(slot)}

    def step(self, loss: Tensor) -> None:
        found = torch.autograd.grad(loss, self._parameters, allow_unused=True)
        used = [(i, gradient) for i, gradient in enumerate(found) if gradient is not None]
        parameters = [self._parameters[i] for i, _ in used]
        # The fused kernels read memory in order, whatever the strides say.
        gradients = [gradient.contiguous() for _, gradient in used]
        slots = {name: [slot[i] for i, _ in used] for name, slot in self._slots.items()}
        settings = self._settings
        with torch.no_grad():
            if settings.clip_norm is not None:
                gradients = self._clipped(gradients, settings.clip_norm)
            if settings.optimizer == "sgd":
                sgd(
                    parameters,
                    gradients,
                    list(slots["average"]),
                    fused=True,
                    weight_decay=settings.weight_decay,
                    momentum=settings.momentum,
                    lr=settings.learning_rate,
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
                    lr=settings.learning_rate,
                    weight_decay=settings.weight_decay,
                    eps=1e-8,
                    maximize=False,
                )

    def _clipped(self, gradients: Sequence[Tensor], most: float) -> list[Tensor]:
        """A norm over the whole stack would let one fold's data, or its NaN, move the others."""
        rows = [by_fold(gradient, self._folds) for gradient in gradients]
        norms = torch.stack([row.square().sum(dim=1) for row in rows]).sum(dim=0).sqrt()
        factors = (most / (norms + 1e-6)).clamp_max(1)[:, None]
        return [(row * factors).view_as(g) for row, g in zip(rows, gradients, strict=True)]
