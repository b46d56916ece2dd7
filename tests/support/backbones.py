"""Tiny backbones with random weights, and the ways to use one."""

import timm
import torch
from safetensors.torch import save_file

FACES = ["features=frames", "features.crop_size=32", "features.cropped=true"]
WAYS = {
    "frozen": ["features=spectrogram"],
    "tuned": ["features=spectrogram", "features.tune_blocks=1"],
    "augmented": [*FACES, "augment=faces", "features.views=2"],
    "tuned and augmented": [*FACES, "features.augment=true", "features.tune_blocks=2"],
}


def random_weights(name, folder, seed=0):
    torch.manual_seed(seed)
    options = {"zero_init_last": False} if "resnet" in name else {}
    path = folder / f"{name}.safetensors"
    save_file(timm.create_model(name, **options).state_dict(), path)
    return path
