"""The loop that trains many folds at once, through one stage.

It needs nothing of a Trainer, and importing Lightning would take a sixth of a short study.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from painnet.core.cuda_graphs import NotReplayable
from painnet.core.interruption import Stop
from painnet.core.storage import Arrays, nest
from painnet.datamodules.schedule import micro_batches
from painnet.protocol.splits import Fold
from painnet.training.networks.graphed_step import GraphedStep, Step
from painnet.training.networks.history import History
from painnet.training.networks.optimizers import StackOptimizer
from painnet.training.networks.recipe import Listener, Recipe, StackInputs
from painnet.training.networks.stacked_layers import StackedBatchNorm
from painnet.training.networks.stacking import by_fold
from painnet.training.networks.stages import Stage, reconstruction_losses

# Without gradients, this many batches take no more memory than one training step.
_BATCHES_IN_EVALUATION = 2


class FoldStack:
    """The loss is the sum of the folds' mean losses, so each gets the gradient it would alone."""

    def __init__(
        self,
        network: nn.Module,
        stage: Stage,
        folds: Sequence[Fold],
        stack_inputs: StackInputs,
        recipe: Recipe,
        stop: Stop,
        listener: Listener,
    ) -> None:
        data, self.augment = stack_inputs.data, stack_inputs.augment
        self.objective = stack_inputs.objective
        self.network = network.to(data.device).train()
        self.stage, self.folds, self.data, self.recipe = stage, folds, data, recipe
        self.stop, self.listener = stop, listener
        self._graphed = data.device.type == "cuda" and stack_inputs.graph_safe
        trainable = [p for p in network.parameters() if p.requires_grad]
        self.optimizer = StackOptimizer(trainable, len(folds), recipe.optimization)
        self.steps_done = 0
        self.history = History(len(folds), recipe.patience)
        self.loss_sum = torch.zeros(len(folds), device=data.device)
        # A stopped fold goes on moving with its stack, so its best weights are kept aside.
        self.best: dict[str, Tensor] = {}
        self.average: dict[str, Tensor] = {}
        self._newest_share = torch.ones((), device=data.device)
        if recipe.optimization.weight_averaging:
            state = network.state_dict()
            self.average = {name: t.clone() for name, t in state.items() if t.is_floating_point()}
        if recipe.patience is not None or stage is Stage.ADAPTATION or self.average:
            self.best = {name: t.clone() for name, t in network.state_dict().items()}
        if stage is Stage.ADAPTATION:
            _freeze_statistics(network)

    @property
    def finished(self) -> bool:
        epochs_done = len(self.history.losses)
        return epochs_done == self.recipe.schedule.epochs or not self.history.active.any()

    @torch.enable_grad()
    def train(self, after_epoch: Callable[[], None]) -> None:
        """From the step that it is on, until it has finished or is asked to stop."""
        step, schedule = None, self.recipe.schedule
        while not (self.finished or self.stop.requested):
            rows = [schedule.rows_of(fold, len(self.history.losses)) for fold in self.folds]
            batches = torch.from_numpy(np.stack(rows, axis=1)).to(self.data.device)
            step = step or self._fastest_step(batches)
            self._train_epoch(step, batches)
            after_epoch()

    def _train_epoch(self, step: Step, batches: Tensor) -> None:
        """`batches` is (steps, folds, batch)."""
        generator = default_generator(self.data.device)
        schedule, settings = self.recipe.schedule, self.recipe.optimization
        if settings.schedule == "plateau":
            lowered = settings.plateau_factor ** self.history.plateaus(settings.plateau_patience)
            self.optimizer.lowered.copy_(torch.from_numpy(lowered)[:, None])
        first = self.steps_done % schedule.steps
        seeds = schedule.dropout_seeds(len(self.history.losses)).tolist()
        for rows, seed in zip(batches[first:], seeds[first:], strict=True):
            if self.stop.requested:
                break
            generator.manual_seed(seed)
            self.optimizer.set_rate(
                settings.share_of_rate(self.steps_done, schedule.steps, schedule.epochs)
            )
            if self.average:
                self._newest_share.fill_(settings.share_in_average(self.steps_done))
            step(rows)
            self.steps_done += 1
            self.listener.advance(len(self.folds))
        else:
            with self._averaged():
                self._finish_epoch()

    def _fastest_step(self, batches: Tensor) -> Step:
        try:
            if self._graphed:
                state = self._tensors().values()
                return GraphedStep(self._take_step, batches, state, self.loss_sum)
        except NotReplayable as reason:
            self.listener.say(f"Training without a CUDA graph, which is slower: {reason}.")
        return self._take_step

    def _take_step(self, rows: Tensor) -> None:
        parts = micro_batches(rows, self.recipe.batches_in_step)

        def loss_of(part: Tensor) -> Tensor:
            losses = self._losses(part, training=True).mean(dim=1)
            losses = losses / len(parts) if len(parts) > 1 else losses
            self.loss_sum += losses.detach()
            return losses.sum()

        self.optimizer.step(map(loss_of, parts))
        state = self.network.state_dict() if self.average else {}
        for name, average in self.average.items():
            average.lerp_(state[name], self._newest_share)

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        """With the averaged weights in the network, if there are any."""
        state = self.network.state_dict()
        latest = {name: state[name].clone() for name in self.average}
        for name, average in self.average.items():
            state[name].copy_(average)
        yield
        for name, weights in latest.items():
            state[name].copy_(weights)

    def _losses(self, rows: Tensor, training: bool) -> Tensor:
        inputs, shares = self.data.inputs(rows, training), None
        if training and self.augment:
            inputs, shares = self.augment(inputs.unflatten(0, rows.shape))
            inputs = inputs.flatten(0, 1)
        with torch.autocast(
            inputs.device.type, torch.bfloat16, self.recipe.bf16, cache_enabled=False
        ):
            outputs = self.stage.run(self.network, inputs).float()
        if self.stage is Stage.RECONSTRUCTION:
            return reconstruction_losses(outputs, inputs).view(rows.shape)
        return self.objective(outputs, *self.data.labels(rows, training), training, shares)

    def _finish_epoch(self) -> None:
        training = self.loss_sum / self.recipe.schedule.steps
        losses = torch.stack([training, self._validation_loss()])
        active = np.flatnonzero(self.history.active).tolist()
        improved = self.history.record(losses.cpu().numpy())
        if self.stage is Stage.ADAPTATION:  # any other fold keeps the weights that it came with
            improved &= [len(fold.adapt) > 0 for fold in self.folds]
        elif shown := [i for i in active if not (self.folds[i].final or self.folds[i].member)]:
            rates = self.optimizer.rates()
            self.listener.epoch(
                [
                    {"fold": self.folds[index].number, "stage": str(self.stage)}
                    | {"learning_rate": rates[index]}
                    | self.history.point(index, len(self.history.losses))
                    for index in shown
                ]
            )
        self.loss_sum.zero_()
        if self.best and improved.any():
            chosen = torch.from_numpy(improved).to(self.data.device)[:, None]
            for name, tensor in self.network.state_dict().items():
                best, now = (by_fold(t, len(self.folds)) for t in (self.best[name], tensor))
                torch.where(chosen, now, best, out=best)

    @torch.no_grad()
    def _validation_loss(self) -> Tensor:
        rows_of_folds = [fold.validation for fold in self.folds]
        if not len(rows_of_folds[0]) or self.stage is Stage.ADAPTATION:
            return torch.full_like(self.loss_sum, torch.nan)
        self.network.eval()
        total, count = torch.zeros_like(self.loss_sum), torch.zeros_like(self.loss_sum)
        size = _BATCHES_IN_EVALUATION * self.recipe.schedule.batch_size
        for rows, real in self.data.padded_batches(rows_of_folds, size):
            total += self._losses(rows, training=False).where(real, 0).sum(dim=1)
            count += real.sum(dim=1)
        self.network.train()
        return total / count

    def keep_best_weights(self) -> None:
        if self.best:
            self.network.load_state_dict(self.best)

    def snapshot(self) -> Arrays:
        """With the history's losses, all that is needed to go on from this step, on any device."""
        arrays = {
            name: tensor.to("cpu", copy=True).numpy() for name, tensor in self._tensors().items()
        }
        return arrays | {"steps_done": np.array(self.steps_done)}

    def restore(self, arrays: Arrays, losses: np.ndarray) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]).view(tensor.shape))
        self.steps_done = int(arrays["steps_done"])
        self.history = History(len(self.folds), self.recipe.patience, losses)

    def _tensors(self) -> dict[str, Tensor]:
        network, optimizer = self.network.state_dict(), self.optimizer.state()
        groups = nest(network=network, best=self.best, average=self.average, optimizer=optimizer)
        return groups | {"loss": self.loss_sum}


def _freeze_statistics(network: nn.Module) -> None:
    """A few samples of one person, many times over, must not stand for everyone's."""
    for module in network.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm | StackedBatchNorm):
            module.eval()


def default_generator(device: torch.device) -> torch.Generator:
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index]
    return torch.default_generator
