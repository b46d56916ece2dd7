"""Which random changes a study makes to its training batches, and whether its input allows them."""

from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from painnet.config.settings import Checked, Section, Settings, Share, check_section
from painnet.datamodules import changes
from painnet.datamodules.base import FoldDataModule
from painnet.errors import PainnetError, listed
from painnet.features.column_groups import groups_of


class Augmentation(Checked):
    """`configs/augment/` describes each key. Zero is off."""

    shift: Share = 0
    warp: Share = 0
    scale: Annotated[float, Field(ge=0, le=100)] = 0
    noise: NonNegativeFloat = 0
    channel_dropout: Share = 0
    time_mask: Share = 0
    frequency_mask: Share = 0
    mixup: Annotated[float, Field(ge=0, le=100)] = 0

    @classmethod
    def of(cls, section: Section | None) -> "Augmentation":
        return check_section(cls, section, "augment")


class _Form(NamedTuple):
    preset: str
    allows: tuple[str, ...]  # besides mixup
    time_axes: tuple[int, ...] = ()  # of a (folds, batch, …) tensor


_OF_CHANNELS = ("scale", "noise", "channel_dropout")
_FORMS = {
    "a feature table": _Form("table", _OF_CHANNELS),
    "raw windows": _Form("signals", ("shift", "warp", *_OF_CHANNELS, "time_mask"), (3,)),
    "embedding sequences": _Form("sequence", ("noise", "time_mask"), (2,)),
    # Time runs through each picture's columns, and on into the next picture.
    "spectrogram pictures": _Form("spectrogram", ("time_mask", "frequency_mask"), (2, 5)),
    "face pictures": _Form("sequence", ("time_mask",), (2,)),
}
_FREQUENCY_AXIS = 4


class Augmenter:
    """Changes batches after their scaling, so that strengths mean the same for any corpus."""

    def __init__(self, settings: Settings, data: FoldDataModule) -> None:
        self.strengths = Augmentation.of(settings.augment)
        self._absences = bool(data.groups)  # batches are NaN where a sample lacks a feature set
        self._pictures = data.form == "pictures"
        kind = "spectrogram " if settings.features.get("modality") == "audio" else "face "
        name = kind * self._pictures + data.form
        self._form = _FORMS[name]
        self._refuse_misfits(name)
        if self.strengths.channel_dropout:
            owners = _channel_owners(data)
            self._owners = torch.from_numpy(owners).to(data.device)
            self._channels = int(owners.max()) + 1

    def __call__(self, batch: Tensor) -> tuple[Tensor, Tensor | None]:
        """The changed (folds, batch, …) tensor, and after mixup the share of each one's partner."""
        strengths, batch = self.strengths, batch.float()
        if strengths.shift or strengths.warp:
            batch = changes.retime(batch, strengths.shift, strengths.warp)
        if strengths.scale:
            batch = changes.rescale(batch, strengths.scale)
        if strengths.noise:
            batch = changes.add_noise(batch, strengths.noise)
        if chance := strengths.channel_dropout:
            batch = changes.drop_channels(batch, chance, self._owners, self._channels)
        # Masks hold the mean, which is zero for all but pictures.
        fill = batch.mean(dim=(2, 3, 4, 5), keepdim=True) if self._pictures else 0.0
        if strengths.time_mask:
            batch = changes.mask(batch, strengths.time_mask, self._form.time_axes, fill)
        if strengths.frequency_mask:
            batch = changes.mask(batch, strengths.frequency_mask, (_FREQUENCY_AXIS,), fill)
        if strengths.mixup:
            return changes.mix(batch, strengths.mixup, self._absences)
        return batch, None

    def _refuse_misfits(self, name: str) -> None:
        allowed = (*self._form.allows, "mixup")
        for key, strength in self.strengths:
            if strength and key not in allowed:
                pictures = " It needs features=spectrogram with features.tune_blocks=1 or more."
                raise PainnetError(
                    f"augment.{key} does not apply to {name}, which this model takes. "
                    f"Use augment={self._form.preset}, with any of: {listed(allowed, 8)}."
                    + pictures
                    * (key == "frequency_mask")
                )


def _channel_owners(data: FoldDataModule) -> np.ndarray:
    owners = np.arange(data.input_shape[0])
    if len(data.input_shape) == 1:
        for number, columns in enumerate(groups_of(data.problem.features, "channel").values()):
            owners[columns] = number
    if not owners.any():
        raise PainnetError(
            "augment.channel_dropout needs two channels or joined feature sets, and these "
            "features have one. Set augment.channel_dropout=0."
        )
    return owners


def refuse_mixup(augment: Augmenter | None) -> None:
    if augment and augment.strengths.mixup:
        raise PainnetError(
            "Mixup blends two labels, and these batches are (inputs, labels). Set augment.mixup=0."
        )
