"""A pretrained timm model with its own preprocessing, from pictures to pooled embeddings."""

import logging
from pathlib import Path
from typing import Any, Self

import timm
import torch
from safetensors.torch import load_file
from timm.data import resolve_model_data_config
from timm.models.vgg import VGG
from torch import Tensor, nn
from torch.nn import functional

from painnet.errors import PainnetError, listed


class Backbone(nn.Module):
    """Takes (pictures, 1 or 3, height, width) with values from 0 to 255."""

    mean: Tensor
    sd: Tensor

    def __init__(self, name: str, weights: Path | None, size: int | None) -> None:
        super().__init__()
        self.name, self.precision = name, torch.float32
        self.model = _pretrained(name.removeprefix("timm/"), weights)
        if isinstance(self.model, VGG):  # its dense layers are ImageNet's classifier
            self.model.add_module("pre_logits", nn.Identity())
        config = resolve_model_data_config(self.model)
        self.size = (size, size) if size else tuple(config["input_size"][1:])
        self.interpolation = "bicubic" if config["interpolation"] == "bicubic" else "bilinear"
        for buffer, key in (("mean", "mean"), ("sd", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(config[key]).view(-1, 1, 1))
        self.model = self.pooled(self.model)
        self.requires_grad_(False).eval()
        try:
            self.width: int = self(torch.zeros(1, 3, *self.size)).shape[1]
        except (AssertionError, RuntimeError) as error:
            raise PainnetError(
                f"features.backbone={name} does not take pictures of {self.size[0]} pixels "
                f"({_first_line(error)}). Set features.size=null."
            ) from None

    def pooled(self, model: nn.Module) -> nn.Module:
        """What gives a picture's embedding. A timm model without its classifier does."""
        return model

    def halved(self) -> Self:
        self.model.half()
        self.precision = torch.float16
        return self

    def forward(self, pictures: Tensor) -> Tensor:
        # No centre crop, which would cut off a chin or the lowest frequencies.
        resized = functional.interpolate(
            pictures.float(), self.size, mode=self.interpolation, antialias=True
        )
        inputs = (resized.clamp(0, 255) - self.mean) / self.sd
        inputs = inputs.to(self.precision).contiguous(memory_format=torch.channels_last)
        return self.model(inputs).float()


def weights_file(weights: str | None) -> Path | None:
    if weights is None:
        return None
    path = Path(weights).expanduser()
    if not path.is_file():
        raise PainnetError(f"features.weights={weights}: no such file.")
    if path.suffix != ".safetensors":
        raise PainnetError(
            f"features.weights={weights} must be a .safetensors file, such as timm's "
            "model.safetensors. Other formats can run code."
        )
    return path


def _pretrained(name: str, weights: Path | None) -> nn.Module:
    if not timm.is_model(name):
        raise PainnetError(
            f"features.backbone={name} is no timm model. Name one such as resnet50.a1_in1k; "
            "timm.list_pretrained() lists them."
        )
    logger = logging.getLogger("huggingface_hub")  # it would log each retry
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with torch.random.fork_rng(devices=[]):
            model = timm.create_model(name, pretrained=weights is None, num_classes=0)
        if weights:
            _load(model, weights)
        return model
    except Exception as error:  # timm, the hub, its HTTP client and safetensors each have their own
        if weights:
            raise PainnetError(
                f"features.weights={weights} does not hold the weights of {name} "
                f"({_first_line(error)}). Check it against features.backbone."
            ) from None
        raise PainnetError(
            f"The pretrained weights of {name} could not be downloaded ({_first_line(error)}). "
            "Check the name and the connection, or fetch its model.safetensors from "
            "huggingface.co/timm elsewhere and set features.weights=FILE."
        ) from None
    finally:
        logger.setLevel(level)


def _load(model: Any, weights: Path) -> None:
    """timm's own loader would leave at random whatever a file lacks."""
    names = model.pretrained_cfg.get("classifier") or "head"
    classifier = tuple(f"{name}." for name in ([names] if isinstance(names, str) else names))
    missing, extra = model.load_state_dict(load_file(weights), strict=False)
    if misfits := missing + [key for key in extra if not key.startswith(classifier)]:
        raise ValueError(f"they differ in {listed(misfits, 2)}")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:160].rstrip(".: ") or type(error).__name__
