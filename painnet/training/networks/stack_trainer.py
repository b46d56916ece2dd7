"""A network and its data on one device: it trains stacks of folds, and predicts fold by fold."""

import gc
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from painnet.config.settings import Settings
from painnet.core.devices import borrowed, keep_freed_memory, without_tf32
from painnet.core.storage import Arrays, group_of, nest
from painnet.datamodules.augmentation import Augmenter, refuse_mixup
from painnet.datamodules.choice import make_datamodule
from painnet.features.extraction import Features
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import OWN_STEPS, FoldModel, Predicted
from painnet.training.networks.blueprint import Blueprint, has_own_steps
from painnet.training.networks.checking import check_outputs
from painnet.training.networks.ensembles import weights_group
from painnet.training.networks.footprint import has_convolutions
from painnet.training.networks.history import History
from painnet.training.networks.lightning_settings import refuse_unheeded, why_lightning
from painnet.training.networks.objective import Objective
from painnet.training.networks.recipe import Listener, Recipe, StackInputs, is_graph_safe
from painnet.training.networks.stack_fit import fit_stack
from painnet.training.networks.stacking import (
    Stacking,
    find_stacking,
    fold_weights,
    has_own_layers,
    set_fold_weights,
    unstacked,
)
from painnet.training.networks.stages import Stage
from painnet.training.networks.starting import at_starting_rate, starting_weights

_NUMBERS_IN_PREDICTION_BATCH = 200_000


@dataclass(frozen=True)
class StackJob:
    members: list[int]  # as the plan knows them
    folds: list[Fold]
    fitted: list[Arrays]  # each fold's scaling
    recipe: Recipe
    checkpoint: Path
    threads: int | None


class StackTrainer:
    def __init__(self, settings: Settings, problem: Problem, device: torch.device) -> None:
        self.settings, self.task, self.device = settings, problem.task, device
        self.data = make_datamodule(settings, problem, device)
        self.blueprint = Blueprint.of(settings, self.data)
        self.head = self.blueprint.head(device)
        self.augment = Augmenter(settings, self.data) if settings.augment else None
        self.network = self.blueprint.network()
        check_outputs(self.network, self.blueprint)
        self._start = starting_weights(problem.start, self.network, self.blueprint)
        self._started(self.network)
        if problem.start and not has_own_steps(self.network):
            self.blueprint = at_starting_rate(self.blueprint, problem.start, settings.init_rate)
        self.optimization = self.blueprint.optimization
        self.why_lightning = why_lightning(settings, self.network)

    def check_training(self) -> None:
        """Apart from the rest, since predicting loads no loss and no callback."""
        if self.why_lightning:
            refuse_unheeded(self.settings, self.network, self.optimization)
        if has_own_steps(self.network):
            refuse_mixup(self.augment)
        _ = self._objective

    @cached_property
    def stacking(self) -> Stacking | str:
        """How its folds are stacked, or why they are not."""
        return self.why_lightning or find_stacking(self.network, self.data.input_shape)

    @cached_property
    def _objective(self) -> Objective:
        mixes = bool(self.augment and self.augment.strengths.mixup)
        return Objective(self.head, self.optimization, self.device, mixes)

    def train(self, job: StackJob, listener: Listener) -> list[FoldModel] | None:
        """None if the stack does not fit in the device's memory."""
        keep_freed_memory()
        with borrowed(self.device, job.threads):
            try:
                return self._train(job, listener)
            except torch.OutOfMemoryError:
                pass
            gc.collect()  # the exception's frames held the stack's tensors
            torch.cuda.empty_cache()
            return None

    def switch_to(self, features: Features) -> None:
        problem = replace(self.data.problem, features=features)
        self.data = make_datamodule(self.settings, problem, self.device)

    @torch.no_grad()
    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        fitted = group_of(model.arrays, "scaling")
        self.data.use([fitted])
        members = [
            self._outputs(group_of(model.arrays, weights_group(member)), rows)
            for member in range(self.settings.ensemble)
        ]
        if self.task.classes is None:
            mean = np.mean([outputs[:, 0].double().numpy() for outputs in members], axis=0)
            numbers = mean * fitted["target_sd"] + fitted["target_mean"]
            return Predicted(numbers, np.empty((len(rows), 0)))
        probabilities = np.mean([self.head.probabilities(outputs) for outputs in members], axis=0)
        return Predicted(self.head.decide(probabilities), probabilities)

    def _started(self, network: nn.Module) -> nn.Module:
        if self._start:
            network.load_state_dict(self._start, strict=False)
        return network

    def _outputs(self, weights: Arrays, rows: np.ndarray) -> Tensor:
        self._predictor.load_state_dict({name: torch.from_numpy(a) for name, a in weights.items()})
        size = max(1, _NUMBERS_IN_PREDICTION_BATCH // int(np.prod(self.data.input_shape)))
        with without_tf32():
            return (
                torch.cat(
                    [
                        self._predictor(self.data.inputs(batch, training=False))
                        for batch, _ in self.data.padded_batches([rows], size)
                    ]
                )
                .reshape(len(rows), -1)
                .cpu()
            )

    @cached_property
    def _predictor(self) -> nn.Module:
        return unstacked(self.network).to(self.device).eval()

    def _train(self, job: StackJob, listener: Listener) -> list[FoldModel]:
        fit = self._fit_in_lightning if self.why_lightning else self._fit_stack
        network, histories = fit(job, listener)
        weights = fold_weights(network.state_dict(), self.network, len(job.folds))
        marks = {OWN_STEPS: np.array(True)} if has_own_steps(self.network) else {}
        return [
            FoldModel(
                fold.number,
                nest(network=weights[index], scaling=job.fitted[index]) | marks,
                failure=_failure(histories, index, fold),
                left_out=self.data.left_out(job.fitted[index]),
                curve=[
                    {"stage": str(stage), **point}
                    for stage, history in histories.items()
                    if stage is not Stage.ADAPTATION
                    for point in history.curve(index)
                ],
            )
            for index, fold in enumerate(job.folds)
        ]

    def _fit_stack(
        self, job: StackJob, listener: Listener
    ) -> tuple[nn.Module, dict[Stage, History]]:
        count, plain = len(job.folds), self.network
        # Alone, only convolutions gain from the stacked layers, through their memory layout.
        swaps = count > 1 or (has_convolutions(plain) and has_own_layers(plain))
        if swaps and not isinstance(self.stacking, str):
            network = self.stacking(plain, count)
        else:
            network = unstacked(plain)
        for member in {fold.member for fold in job.folds} - {0}:
            state = self._started(self.blueprint.network(member)).state_dict()
            for index in np.flatnonzero([fold.member == member for fold in job.folds]).tolist():
                set_fold_weights(network, count, index, state)
        self.data.use(job.fitted)
        inputs = StackInputs(self.data, self.augment, self._objective, is_graph_safe(plain))
        return network, fit_stack(network, job.folds, inputs, job.recipe, job.checkpoint, listener)

    def _fit_in_lightning(
        self, job: StackJob, listener: Listener
    ) -> tuple[nn.Module, dict[Stage, History]]:
        # Lightning takes longer to import than torch.
        from painnet.datamodules.one_fold import SubjectDataModule
        from painnet.training.networks.lightning_fit import fit_fold
        from painnet.training.networks.module import NetworkModule

        (fold,), (fitted,), settings = job.folds, job.fitted, self.settings
        data = SubjectDataModule(self.data, fold, fitted, settings.batch_size, self.augment)
        if has_own_steps(self.network):
            network = self.blueprint.network(fold.member)
            module: Any = network
        else:
            module = shipped = NetworkModule(self.blueprint.model_dump(), fold.member)
            network = shipped.network
        place = job.checkpoint, self.device, listener
        return self._started(network), fit_fold(module, fold, data, job.recipe, settings, *place)


def _failure(histories: dict[Stage, History], index: int, fold: Fold) -> str | None:
    own = [h for stage, h in histories.items() if stage is not Stage.ADAPTATION or len(fold.adapt)]
    return next(filter(None, (history.failure(index) for history in own)), None)
