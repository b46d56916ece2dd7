"""Random changes that leave a face's expression as it is, alike for all frames of a clip."""

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode, v2

from painnet.digests import digest

# A transform draws once for each call, so leading axes, here a clip's frames, share the draw.
_CHANGES = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomAffine(10, (0.05, 0.05), (0.9, 1.1), interpolation=InterpolationMode.BILINEAR),
        v2.ColorJitter(brightness=0.2, contrast=0.2),
    ]
)


def augment(clip: Tensor) -> Tensor:
    """Change uint8 (steps, channels, height, width), drawing from torch's CPU generator."""
    return _CHANGES(clip)


def augmented_views(clip: np.ndarray, count: int) -> list[np.ndarray]:
    """Seeded by the clip's own pixels, so they depend on no other sample and can be cached."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(digest(clip)[:8], 16))
        return [augment(torch.from_numpy(clip)).numpy() for _ in range(count)]
