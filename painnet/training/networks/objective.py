"""The loss on labels, for a stack of folds or for one: the head's, or the user's own."""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from painnet.config.objects import build
from painnet.datamodules.changes import partners
from painnet.errors import PainnetError
from painnet.training.networks.heads import Head
from painnet.training.networks.optimizers import Optimization

Loss = Callable[[Tensor, Tensor], Tensor]
_TRIED_ROWS = 6


class Objective:
    def __init__(
        self, head: Head, settings: Optimization, device: torch.device, mixes: bool = False
    ) -> None:
        """`mixes` is whether batches come from mixup."""
        self.head, self._firmness = head, 1 - settings.softening * bool(head.task.classes)
        self._smoothing = 1 - (1 - settings.label_smoothing) * self._firmness
        if settings.label_smoothing and (settings.loss or head.task.classes is None):
            raise PainnetError(
                "model.label_smoothing is for painnet's own loss on classes. Leave it out."
            )
        self._own = _for_each_fold(settings.loss, head, device, mixes) if settings.loss else None

    def __call__(
        self,
        outputs: Tensor,
        targets: Tensor,
        weights: Tensor | None,
        training: bool,
        shares: Tensor | None = None,
    ) -> Tensor:
        """For (folds, batch) targets, each sample's loss. `shares` are those of mixup."""
        if shares is not None:
            others = partners(targets), None if weights is None else partners(weights)
            own = self(outputs, targets, weights, training)
            return own.lerp(self(outputs, *others, training), shares)
        if training and self._own:
            losses = self._own(self.head.scores(outputs).unflatten(0, targets.shape), targets)
            return losses.reshape(len(targets), -1).expand(targets.shape)
        if training and self._smoothing:
            losses = nn.functional.cross_entropy(
                self.head.scores(outputs) * self._firmness,
                targets.reshape(-1),
                reduction="none",
                label_smoothing=self._smoothing,
            )
        else:
            losses = self.head.losses(outputs, targets.reshape(-1))
        return losses.view(targets.shape) if weights is None else losses.view_as(weights) * weights


def _for_each_fold(named: Any, head: Head, device: torch.device, mixes: bool) -> Loss:
    loss = _load(named)
    if isinstance(loss, nn.Module):
        if any(parameter.requires_grad for parameter in loss.parameters()):
            raise PainnetError("model.loss has weights to learn. Train it in a LightningModule.")
        loss.to(device)
    outputs = torch.linspace(-1, 1, _TRIED_ROWS * head.task.outputs, device=device)
    scores = head.scores(outputs.view(_TRIED_ROWS, -1))
    targets = torch.arange(_TRIED_ROWS, device=device) % 2
    targets = targets if head.task.classes else targets.float()
    try:
        shape = tuple(loss(scores, targets).shape)
    except Exception as error:  # whatever the user's code raises
        given = "scores for each class, and class indices" if head.task.classes else "numbers"
        raise PainnetError(
            f"model.loss fails on {given}, of shapes {tuple(scores.shape)} and "
            f"{tuple(targets.shape)}: {error}"
        ) from None
    if shape != (_TRIED_ROWS,) and (shape or mixes):
        wanted = "a loss for each sample" + (", for mixup" if mixes else ", or their mean")
        raise PainnetError(f"model.loss must return {wanted}, but returned the shape {shape}.")
    together: Loss = torch.vmap(loss, randomness="same")
    try:
        together(scores[None], targets[None])
    except RuntimeError:  # it reads the values of a tensor
        return lambda scores, targets: torch.stack([*map(loss, scores, targets)])
    return together


def _load(named: Any) -> Any:
    if not isinstance(named, str):
        return build("model.loss", named)
    try:
        loss = pkgutil.resolve_name(named)
        return loss() if inspect.isclass(loss) else loss
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise PainnetError(
            f"model.loss={named} cannot be loaded ({error}). Name a function or a class, "
            "as in torch.nn.HuberLoss."
        ) from None
