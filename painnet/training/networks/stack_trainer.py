"""A network and its data on one device: it trains stacks of folds, and predicts fold by fold."""

import gc
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from painnet.config.settings import Settings, bind, take
from painnet.core.devices import borrowed, keep_freed_memory, without_tf32
from painnet.core.storage import Arrays, group_of, nest
from painnet.datamodules.augmentation import Augmenter
from painnet.datamodules.base import FoldDataModule
from painnet.datamodules.branches import BranchDataModule
from painnet.datamodules.schedule import member_seed
from painnet.datamodules.sequences import SequenceDataModule, ViewDataModule
from painnet.datamodules.tables import TableDataModule
from painnet.datamodules.windows import WindowDataModule
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel, Predicted
from painnet.training.networks.ensembles import weights_group
from painnet.training.networks.fold_stack import Listener, Recipe, StackInputs
from painnet.training.networks.footprint import has_convolutions
from painnet.training.networks.heads import head_of
from painnet.training.networks.history import History
from painnet.training.networks.optimizers import Optimization
from painnet.training.networks.stack_fit import fit_stack
from painnet.training.networks.stacking import (
    can_stack,
    fold_weights,
    set_fold_weights,
    stack,
    unstacked,
)
from painnet.training.networks.stages import Stage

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
        self.task, self.device = problem.task, device
        self.optimization, section = take(Optimization, settings.model, "model")
        self._build = build = bind("model", section)
        self._seed, self._ensemble = settings.seed, settings.ensemble
        balance = problem.weighs_classes(settings.class_weight)
        self.takes_groups = getattr(build.func, "takes_groups", False)
        self.data = _datamodule(problem.features, self.takes_groups)(problem, device, balance)
        self.augment = (
            Augmenter(settings, self.data, self.takes_groups) if settings.augment else None
        )
        self.head = head_of(settings, self.task, device)
        with torch.random.fork_rng(devices=[]):
            # Every fold starts from these weights, as it would alone with this seed.
            self.network = self._untrained(member=0)
            self._check_outputs(settings.model["_target_"])

    @cached_property
    def stackable(self) -> bool:
        return can_stack(self.network, self.data.input_shape)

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
        kind = _datamodule(features, self.takes_groups)
        self.data = kind(problem, self.device, self.data.balance_classes)

    @torch.no_grad()
    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        fitted = group_of(model.arrays, "scaling")
        self.data.use([fitted])
        members = [
            self._outputs(group_of(model.arrays, weights_group(member)), rows)
            for member in range(self._ensemble)
        ]
        if self.task.classes is None:
            mean = np.mean([outputs[:, 0].double().numpy() for outputs in members], axis=0)
            numbers = mean * fitted["target_sd"] + fitted["target_mean"]
            return Predicted(numbers, np.empty((len(rows), 0)))
        probabilities = np.mean([self.head.probabilities(outputs) for outputs in members], axis=0)
        return Predicted(self.head.decide(probabilities), probabilities)

    def _untrained(self, member: int) -> nn.Module:
        """Reseeds the CPU's generator, which the caller has borrowed."""
        torch.default_generator.manual_seed(member_seed(self._seed, member))
        return self.data.wrap(lambda shape, **k: self._build(shape, self.task.outputs, **k))

    def _outputs(self, weights: Arrays, rows: np.ndarray) -> Tensor:
        self._predictor.load_state_dict({name: torch.from_numpy(a) for name, a in weights.items()})
        size = max(1, _NUMBERS_IN_PREDICTION_BATCH // int(np.prod(self.data.input_shape)))
        with without_tf32():
            return torch.cat(
                [
                    self._predictor(self.data.inputs(batch, training=False))
                    for batch, _ in self.data.padded_batches([rows], size)
                ]
            ).cpu()

    @cached_property
    def _predictor(self) -> nn.Module:
        return unstacked(self.network).to(self.device).eval()

    def _train(self, job: StackJob, listener: Listener) -> list[FoldModel]:
        count = len(job.folds)
        # Alone, only convolutions gain from the stacked layers, through their memory layout.
        swaps = count > 1 or (has_convolutions(self.network) and self.stackable)
        network = stack(self.network, count) if swaps else unstacked(self.network)
        for member in {fold.member for fold in job.folds} - {0}:
            state = self._untrained(member).state_dict()
            for index in np.flatnonzero([fold.member == member for fold in job.folds]).tolist():
                set_fold_weights(network, count, index, state)
        self.data.use(job.fitted)
        stack_inputs = StackInputs(self.data, self.augment, self.head)
        histories = fit_stack(
            network, job.folds, stack_inputs, job.recipe, job.checkpoint, listener
        )
        weights = fold_weights(network.state_dict(), self.network, count)
        return [
            FoldModel(
                fold.number,
                nest(network=weights[index], scaling=job.fitted[index]),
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

    def _check_outputs(self, name: str) -> None:
        if not isinstance(self.network, nn.Module):
            raise PainnetError(f"{name} must give an nn.Module, not {type(self.network).__name__}.")
        input_shape, expected = self.data.input_shape, (2, self.task.outputs)
        generator = torch.Generator().manual_seed(0)
        inputs = torch.rand(2, *input_shape, generator=generator)
        try:
            with torch.no_grad():
                first, second = (self.network.eval()(inputs[rows]) for rows in ([0, 1], [0, 0]))
        except (RuntimeError, ValueError) as error:
            raise PainnetError(
                f"{name} does not fit inputs of shape {input_shape}: {error}"
            ) from None
        if (shape := tuple(getattr(first, "shape", ()))) != expected:
            raise PainnetError(
                f"{name} must return (batch, outputs), here {expected}, but returned {shape}."
            )
        if not torch.allclose(first[0], second[0], rtol=1e-4, atol=1e-6):
            raise PainnetError(
                f"In eval mode, {name} gives a sample an output that depends on the rest of its "
                "batch, or on chance. Use running statistics, and nn.Dropout for dropout."
            )
        last = [*self.network.children()][-1:] if isinstance(self.network, nn.Sequential) else []
        if any(isinstance(layer, nn.Sigmoid | nn.Softmax) for layer in last):
            raise PainnetError(f"{name} must return raw scores. Remove its final {last[0]}.")


def _failure(histories: dict[Stage, History], index: int, fold: Fold) -> str | None:
    own = [h for stage, h in histories.items() if stage is not Stage.ADAPTATION or len(fold.adapt)]
    return next(filter(None, (history.failure(index) for history in own)), None)


def _datamodule(features: Features, takes_groups: bool) -> type[FoldDataModule]:
    if features.sequence == "pictures":
        from painnet.datamodules.pictures import PictureDataModule  # timm is slow to import

        return PictureDataModule
    if features.sequence:
        return {"embeddings": SequenceDataModule, "views": ViewDataModule}[features.sequence]
    if takes_groups:
        return BranchDataModule
    return TableDataModule if features.values.ndim == 2 else WindowDataModule
