"""`features=face_maps`: a frozen backbone's last three stages, pooled on grids over the face."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from painnet.corpora.corpus import Corpus
from painnet.errors import PainnetError
from painnet.features.backbones.backbone import Backbone
from painnet.features.backbones.embedding import Embedder
from painnet.features.backbones.forms import RowOf, taking_turns
from painnet.features.backbones.frames import rows_of_faces
from painnet.features.column_groups import by_summary
from painnet.features.extraction import Extraction, Features
from painnet.features.face.crops import Cropping, CropSize

GRIDS = (4, 2, 1)  # cells each way, from the earliest of the stages


def extract(
    corpus: Corpus,
    extraction: Extraction,
    steps: Annotated[int, Field(ge=2, le=1000)],
    crop_size: CropSize,
    cropped: bool,
    backbone: str,
    weights: str | None,
    size: Annotated[int, Field(ge=32, le=1024)] | None,
) -> Features:
    embed = Embedder(extraction, backbone, weights, size, StageBackbone)
    cropping = Cropping(crop_size, cropped, colour=True, frames=steps)

    def summarise(clip: np.ndarray) -> np.ndarray:
        # A face means the same in a mirror. Half the frames are mirrored, at no cost to a video.
        halves = clip[::2], clip[1::2, ..., ::-1]
        each = embed(np.concatenate(halves))
        plain, mirrored = each[: len(halves[0])], each[len(halves[0]) :]
        peaks = (plain.max(axis=0) + mirrored.max(axis=0)) / 2
        return np.concatenate([(plain.mean(axis=0) + mirrored.mean(axis=0)) / 2, peaks])

    def gather(row_of: RowOf) -> Features:
        return rows_of_faces(corpus, extraction, cropping, row_of)

    with taking_turns(gather, not embed.on_gpu) as in_turn:
        features = in_turn(summarise)
    units = range(features.values.shape[1] // 2)
    names = [f"unit{unit}_{name}" for name in ("mean", "max") for unit in units]
    return replace(features, names=names, grouping=by_summary, weights=embed.weights)


class StageBackbone(Backbone):
    def pooled(self, model: nn.Module) -> nn.Module:
        if not hasattr(model, "forward_intermediates"):
            raise PainnetError(
                f"features.backbone={self.name} does not show its stages. Choose a ConvNeXt, "
                "ResNet or vision transformer."
            )
        return _Grids(model)


class _Grids(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.model.forward_intermediates(pictures, len(GRIDS), intermediates_only=True)
        cells = [adaptive_avg_pool2d(m, grid) for m, grid in zip(maps, GRIDS, strict=True)]
        return torch.cat([own.flatten(1) for own in cells], dim=1)
