"""A backbone whose top blocks go on learning. Its state holds only what they have learnt."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.utils.checkpoint import checkpoint

from painnet.errors import PainnetError
from painnet.features.backbones.backbone import Backbone

_PICTURES_AT_ONCE = {"cpu": 8, "cuda": 128}


class Tunable(nn.Module):
    """From (clips, steps, channels, height, width) to standardised (clips, steps, width).

    A tuned weight is its pretrained value plus `rate` times a learnt change. So Adam moves it at
    that share of the head's pace, and weight decay pulls it back to its pretrained value.
    """

    def __init__(self, backbone: Backbone, blocks: int, rate: float) -> None:
        super().__init__()
        self.backbone, self.width = backbone, backbone.width
        tuned = _top_blocks(backbone, blocks)
        for module in list(backbone.modules()):
            _freeze_or_tune(module, rate if module in tuned else None)
        # Embeddings drift as the blocks learn, so a scaling fitted beforehand would go stale.
        self.standardise = nn.BatchNorm1d(self.width, affine=False)

    def train(self, mode: bool = True) -> Self:
        """The backbone keeps ImageNet's normalisation statistics, and draws no random numbers."""
        super().train(mode)
        self.backbone.eval()
        return self

    def forward(self, clips: Tensor) -> Tensor:
        parts = clips.flatten(0, 1).split(_PICTURES_AT_ONCE[clips.device.type])
        if clips.is_cpu and torch.is_grad_enabled():  # a batch's activations take gigabytes
            embeddings = [checkpoint(self.backbone, part, use_reentrant=False) for part in parts]
        else:
            embeddings = [self.backbone(part) for part in parts]
        return self.standardise(torch.cat(embeddings).float()).unflatten(0, clips.shape[:2])


class _Change(nn.Module):
    pretrained: Tensor

    def __init__(self, pretrained: Tensor, rate: float) -> None:
        super().__init__()
        self.register_buffer("pretrained", pretrained, persistent=False)
        self.rate = rate

    def forward(self, change: Tensor) -> Tensor:
        return torch.add(self.pretrained, change, alpha=self.rate)


def _freeze_or_tune(module: nn.Module, rate: float | None) -> None:
    """Pretrained tensors become buffers that follow the device, but are never saved."""
    if isinstance(module, nn.modules.batchnorm._BatchNorm):
        module.track_running_stats = False  # or loading would ask for its count of batches
    for name, buffer in list(module.named_buffers(recurse=False)):
        module.register_buffer(name, buffer, persistent=False)
    for name, parameter in list(module.named_parameters(recurse=False)):
        if rate is None:
            delattr(module, name)
            module.register_buffer(name, parameter.detach(), persistent=False)
        else:
            setattr(module, name, nn.Parameter(torch.zeros(parameter.shape)))
            parametrize.register_parametrization(module, name, _Change(parameter.detach(), rate))


def _top_blocks(backbone: Backbone, count: int) -> set[nn.Module]:
    """Blocks end where timm takes feature maps. Whatever follows the last belongs to it."""
    model: Any = backbone.model
    stages = getattr(model, "feature_info", [])
    names = [stage["module"] for stage in getattr(stages, "info", stages)]
    modules = dict(model.named_modules())
    ends = {[*modules[name].modules()][-1] for name in names if name in modules}
    blocks: list[list[nn.Module]] = [[]]
    for module in modules.values():
        if [*module.parameters(recurse=False)]:
            blocks[-1].append(module)
        if module in ends:
            blocks.append([])
    rest = blocks.pop()
    blocks = [block for block in blocks if block] or [[]]
    blocks[-1] += rest
    if count > len(blocks):
        raise PainnetError(
            f"features.tune_blocks={count}, but {backbone.name} has {len(blocks)} blocks."
        )
    return {module for block in blocks[-count:] for module in block}
