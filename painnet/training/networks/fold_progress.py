"""The callback that follows a fold under Lightning's loop: curve, best weights and checkpoint."""

import math
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from painnet.core.interruption import Stop
from painnet.core.storage import write_arrays, writing
from painnet.errors import PainnetError
from painnet.protocol.splits import Fold
from painnet.training.networks.checkpoints import lightning_checkpoint
from painnet.training.networks.history import History
from painnet.training.networks.recipe import Listener, Recipe
from painnet.training.networks.stages import Stage

_KEY = "painnet"
Weights = dict[str, Tensor]


class Stopped(Exception):
    """Leaves Lightning's loop at once. The fold goes on from the start of an epoch."""


def read_progress(
    path: Path, patience: int | None, say: Callable[[str], None]
) -> dict[Stage, History]:
    """Of each stage that has begun. No code in the file is run."""
    if not (file := lightning_checkpoint(path)).exists():
        return {}
    try:
        saved = torch.load(file, "cpu", weights_only=True)[_KEY]["losses"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError):
        say(f"{file} is damaged, or holds more than plain data, so its fold starts again.")
        return {}
    return {Stage(stage): History(1, patience, losses.numpy()) for stage, losses in saved.items()}


class FoldProgress(Callback):
    def __init__(
        self,
        fold: Fold,
        stage: Stage,
        stages: list[Stage],
        histories: dict[Stage, History],
        recipe: Recipe,
        path: Path,
        stop: Stop,
        listener: Listener,
    ) -> None:
        self.resumed_from = lightning_checkpoint(path) if stage in histories else None
        self._history = histories.setdefault(stage, History(1, recipe.patience))
        self._fold, self._stage, self._stages, self._histories = fold, stage, stages, histories
        self._recipe, self._path, self._stop, self._listener = recipe, path, stop, listener
        self._due, self._saving = time.monotonic() + recipe.checkpoint_seconds, False
        self._losses: list[Tensor] = []
        self._respells = False
        self._validated: Weights = {}
        self._best: Weights = {}
        self._best_score: float | None = None
        self._best_epoch = 0

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        """Only here have all schedulers and callbacks finished with the epoch before."""
        self._follow_checkpoints(trainer)
        if time.monotonic() < self._due or not len(self._history.losses):
            return
        file, self._saving = lightning_checkpoint(self._path), True
        with writing(file):
            trainer.save_checkpoint(file, weights_only=False)
        self._saving = False
        stages = self._stages.index(self._stage) + trainer.current_epoch / self._epochs
        facts = {"share": stages / len(self._stages), "folds": [self._fold.number]}
        write_arrays(self._path, {}, facts)
        self._due = time.monotonic() + self._recipe.checkpoint_seconds

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        if isinstance(outputs, dict) and "loss" in outputs:
            self._losses.append(outputs["loss"].detach() * trainer.accumulate_grad_batches)
        if self._stop.requested:
            raise Stopped

    def on_validation_batch_start(
        self, trainer: Trainer, module: LightningModule, batch: Any, place: int, *_: Any
    ) -> None:
        """Here, a callback that averages weights has swapped its own in."""
        self._follow_checkpoints(trainer)
        if not place and (self._recipe.patience or _monitors(trainer)):
            self._validated = {name: own.clone() for name, own in module.state_dict().items()}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        """painnet's callbacks watch `val/loss`, which many modules spell otherwise."""
        metrics = trainer.callback_metrics
        self._respells |= "val/loss" not in metrics and "val_loss" in metrics
        if self._respells:
            metrics["val/loss"] = metrics["val_loss"]

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        validation = _logged_loss(trainer, "val")
        if validation is None and self._recipe.patience:
            raise PainnetError("`patience` needs val/loss or val_loss, logged in every epoch.")
        # A module that optimises by hand need return no loss.
        training = (
            float(torch.stack(self._losses).mean())
            if self._losses
            else _logged_loss(trainer, "train") or 0.0
        )
        losses = np.array([[training], [math.nan if validation is None else validation]])
        self._losses.clear()
        if self._history.record(losses)[0] and self._recipe.patience:
            self._best = self._validated
        trainer.should_stop |= not self._history.active[0]
        self._listener.advance(self._recipe.schedule.steps)
        if not (self._fold.final or self._fold.member):
            point = self._history.point(0, len(self._history.losses))
            for optimizer in trainer.optimizers[:1]:
                point["learning_rate"] = float(optimizer.param_groups[0]["lr"])
            self._listener.epoch([{"fold": self._fold.number, "stage": str(self._stage)} | point])

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        """After every other callback has had its say on the weights."""
        self._follow_checkpoints(trainer)
        if self._best:
            module.load_state_dict(self._best)
        if self._best_epoch:
            self._history.best_epoch[0] = self._best_epoch
        left = self._epochs - len(self._history.losses)
        self._listener.advance(left * self._recipe.schedule.steps)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        if self._saving:  # and not for a callback of the user's
            checkpoint.pop("hyper_parameters", None)  # which may hold any object
            # Or Lightning would take the last epoch's batches for this one's, and skip it.
            for name, progress in checkpoint["loops"]["fit_loop"].items():
                if name.endswith("batch_progress"):
                    progress["current"] = dict.fromkeys(progress["current"], 0)
                    progress["is_last_batch"] = False
            losses = {str(s): torch.from_numpy(h.losses) for s, h in self._histories.items()}
            best = self._best, self._best_score, self._best_epoch
            checkpoint[_KEY] = {"losses": losses, "best": best}

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        self._best, self._best_score, self._best_epoch = checkpoint[_KEY]["best"]

    @property
    def _epochs(self) -> int:
        return self._recipe.schedule.epochs

    def _follow_checkpoints(self, trainer: Trainer) -> None:
        """Without `patience`, the weights that a ModelCheckpoint finds best are the fold's."""
        scores = [own.best_model_score for own in _monitors(trainer)][:1]
        best = None if not scores or scores[0] is None else float(scores[0])
        if best != self._best_score and self._validated and not self._recipe.patience:
            self._best, self._best_score = self._validated, best
            self._best_epoch = len(self._history.losses)


def _logged_loss(trainer: Trainer, part: str) -> float | None:
    logged = [trainer.callback_metrics.get(f"{part}{joint}loss") for joint in "/_"]
    return next((float(own) for own in logged if own is not None), None)


def _monitors(trainer: Trainer) -> list[Any]:
    return [own for own in trainer.checkpoint_callbacks if getattr(own, "monitor", None)]
