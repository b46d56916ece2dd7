"""All that it takes to build a study's network again, as plain data."""

import inspect
from collections import OrderedDict
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from painnet.config.parts import TARGET
from painnet.config.settings import Checked, Section, Settings, bind, check
from painnet.datamodules.base import FoldDataModule
from painnet.datamodules.schedule import member_seed
from painnet.errors import PainnetError
from painnet.protocol.levels import ranks_of
from painnet.protocol.task import Task
from painnet.training.networks.heads import Head, OrdinalHead
from painnet.training.networks.lightning_packages import overrides
from painnet.training.networks.optimizers import Optimization

_NEVER_PASSED_ON = ("optimizer", "learning_rate", "weight_decay", "momentum", "clip_norm")


class Blueprint(Checked):
    model: Section
    input_shape: tuple[int, ...]
    classes: list[str] | None
    ranks: list[int] | None  # of ordered classes
    groups: dict[str, list[list[int]]] | None  # the columns of each set, and of each channel
    backbone: Section | None  # that is fine-tuned under the network
    seed: int

    @classmethod
    def of(cls, settings: Settings, data: FoldDataModule) -> Self:
        classes = data.problem.task.classes
        ranks = ranks_of(classes, settings.data.get("classes")) if settings.ordinal else []
        return cls(
            model=settings.model,
            input_shape=data.input_shape,
            classes=classes,
            # With two levels, the plain head is the ordinal one.
            ranks=list(ranks) if len(ranks) > 2 else None,
            groups=data.groups,
            backbone=data.backbone,
            seed=settings.seed,
        )

    def changed(self, **fields: object) -> Self:
        """`model_copy` would keep what was worked out from the old fields."""
        return self.model_validate(self.model_dump() | fields)

    @property
    def task(self) -> Task:
        return Task(self.classes)

    @property
    def optimization(self) -> Optimization:
        return self._parts[0]

    def head(self, device: torch.device) -> Head:
        return OrdinalHead(self.task, self.ranks, device) if self.ranks else Head(self.task)

    def network(self, member: int = 0) -> nn.Module:
        """Every fold starts from these weights, as it would alone with this seed."""
        build, outputs = self._parts[1], self.task.outputs
        if self.groups:
            groups = {by: [*map(np.array, own)] for by, own in self.groups.items()}
            build = partial(build, groups=groups)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(member_seed(self.seed, member))
            if not self.backbone:
                network: nn.Module = build(self.input_shape, outputs)
                return network
            from painnet.features.backbones.forms import BackboneSettings  # timm is slow to import

            tunable = BackboneSettings(**self.backbone).tunable()
            head = build((self.input_shape[0], tunable.width), outputs)
        if has_own_steps(head):
            raise PainnetError(
                "features.tune_blocks trains a backbone under a plain nn.Module. A LightningModule "
                "with its own steps takes the frozen embeddings: leave features.tune_blocks out."
            )
        return nn.Sequential(OrderedDict(embed=tunable, head=head))

    @cached_property
    def _parts(self) -> "tuple[Optimization, partial[Any]]":
        return read_model(self.model)


def read_model(section: Section) -> "tuple[Optimization, partial[Any]]":
    """How painnet trains the network, and how to build it. Its own arguments stay its own."""
    target = bind("model", {TARGET: section.get(TARGET)}).func
    taken = set(inspect.signature(target).parameters)
    if not (inspect.isclass(target) and has_own_steps(target)):
        taken -= set(_NEVER_PASSED_ON)
    read = {k: v for k, v in section.items() if k in Optimization.model_fields and k not in taken}
    rest = {key: value for key, value in section.items() if key not in read}
    return check(Optimization, read, "model"), bind("model", rest)


def has_own_steps(network: object) -> bool:
    return overrides(network, "training_step")
