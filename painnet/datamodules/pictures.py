"""Clips of pictures, read from disk batch by batch, for fine-tuning a backbone with its head."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.datamodules.base import FoldDataModule
from painnet.features.backbones.augmentation import augment
from painnet.features.backbones.forms import Pictures


class PictureDataModule(FoldDataModule):
    """Nothing is fitted here: the network standardises its own embeddings."""

    form = "pictures"

    @property
    def pictures(self) -> Pictures:
        assert isinstance(self.problem.features, Pictures)
        return self.problem.features

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.pictures.store.clip_shape

    @property
    def backbone(self) -> dict[str, Any]:
        return self.pictures.settings.model_dump()

    def resident(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values)

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        return [{} for _ in trainings]

    def scale(self, batch: Tensor, training: bool) -> Tensor:
        return batch

    def inputs(self, rows: Tensor, training: bool) -> Tensor:
        if not rows.is_cuda:
            return self._clips(rows, training)
        # On a stream of their own, these wait for nothing while the GPU is busy with the last step.
        with torch.cuda.stream(self._stream):
            clips = self._clips(rows, training)
        training_stream = torch.cuda.current_stream(self.device)
        training_stream.wait_stream(self._stream)
        clips.record_stream(training_stream)
        return clips

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream(self.device, priority=-1)

    def _clips(self, rows: Tensor, training: bool) -> Tensor:
        keys = self.values[rows.flatten().cpu()].numpy()
        clips = torch.from_numpy(self.pictures.store.read(keys)).to(self.device)
        if not (training and self.pictures.settings.augment):
            return clips
        # torchvision draws on the CPU, but each step seeds only the device's generator.
        seed = int(torch.randint(2**31, (), device=self.device))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return torch.stack([augment(clip) for clip in clips])
