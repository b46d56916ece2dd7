"""Training one fold under Lightning's own loop: for a user's steps, callbacks or Trainer."""

import random
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities.seed import isolate_rng

from painnet.config.objects import build
from painnet.config.settings import Settings
from painnet.core.interruption import deferred_stop
from painnet.datamodules.one_fold import Batch, SubjectDataModule
from painnet.datamodules.schedule import Schedule, micro_batches
from painnet.errors import PainnetError
from painnet.protocol.splits import Fold
from painnet.training.contract import LIGHTNING_FILES
from painnet.training.networks.fold_progress import FoldProgress, Stopped, read_progress
from painnet.training.networks.fold_stack import default_generator
from painnet.training.networks.history import History
from painnet.training.networks.lightning_packages import named_for, package_of, quiet_lightning
from painnet.training.networks.lightning_settings import build_callbacks
from painnet.training.networks.module import NetworkModule
from painnet.training.networks.recipe import Listener, Recipe
from painnet.training.networks.stages import Stage


def fit_fold(
    module: LightningModule,
    fold: Fold,
    data: SubjectDataModule,
    recipe: Recipe,
    settings: Settings,
    path: Path,
    device: torch.device,
    listener: Listener,
) -> dict[Stage, History]:
    """Leave the fold's final weights in `module`, saving beside `path` on the way."""
    stages = module.stages if isinstance(module, NetworkModule) else [Stage.PREDICTION]
    package = package_of(module)
    errors = package.utilities.exceptions
    histories = read_progress(path, recipe.patience, listener.say)
    name = ("final" if fold.final else f"fold-{fold.number}") + f"-{fold.member}" * bool(
        fold.member
    )
    for stage in stages[max(len(histories) - 1, 0) :]:
        if isinstance(module, NetworkModule):
            module.stages = [stage]
            module.weights_of_parts = {"train": data.class_weights, "val": data.validation_weights}
        folder = path.parent / LIGHTNING_FILES / name / (stage if stage != stages[-1] else "")
        with deferred_stop() as stop, quiet_lightning(), isolate_rng(include_cuda=False):
            following = type("FoldProgress", (FoldProgress, package.Callback), {})
            progress = following(fold, stage, stages, histories, recipe, path, stop, listener)
            _seed(recipe.schedule.seed)
            try:
                trainer = _trainer(package, settings, recipe, progress, folder, name, device)
                batches = _Batches(data, fold, recipe, trainer, device)
                with suppress(Stopped, errors.SIGTERMException):
                    resumed = progress.resumed_from
                    trainer.fit(
                        module.train(),
                        batches,
                        data.val_dataloader(),
                        ckpt_path=resumed,
                        weights_only=True,
                    )
            except errors.MisconfigurationException as error:
                raise PainnetError(f"Lightning refuses these settings: {error}") from None
    return histories


def _trainer(
    package: Any,
    settings: Settings,
    recipe: Recipe,
    progress: Callback,
    folder: Path,
    name: str,
    device: torch.device,
) -> Trainer:
    callbacks, kinds = build_callbacks(settings, package), package.callbacks
    given = build("trainer", named_for(package, settings.trainer or {}))
    for callback in callbacks:
        if isinstance(callback, kinds.ModelCheckpoint):  # no fold may find another's best
            callback.dirpath = str(Path(callback.dirpath, name) if callback.dirpath else folder)

    def has(kind: type) -> bool:
        return any(isinstance(callback, kind) for callback in callbacks)

    usual = {
        "precision": "bf16-mixed" if recipe.bf16 else "32-true",
        "logger": package.loggers.CSVLogger(folder, name=""),
        "enable_checkpointing": has(kinds.ModelCheckpoint),
        "enable_progress_bar": has(kinds.ProgressBar),
        "enable_model_summary": has(kinds.ModelSummary),
        "num_sanity_val_steps": 0,
        "plugins": [
            import_module(f"{package.__name__}.plugins.environments").LightningEnvironment()
        ],
    }
    schedule: Schedule = recipe.schedule
    trainer: Trainer = package.Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" else 1,
        max_epochs=schedule.epochs,
        gradient_clip_val=recipe.optimization.clip_norm,
        accumulate_grad_batches=recipe.batches_in_step,
        callbacks=[progress, *callbacks],
        default_root_dir=folder,
        **usual | given,
    )
    return trainer


class _Batches:
    """Those of the fold stack, with its seeds. So an epoch repeats exactly after a resume."""

    def __init__(
        self,
        data: SubjectDataModule,
        fold: Fold,
        recipe: Recipe,
        trainer: Trainer,
        device: torch.device,
    ) -> None:
        self._data, self._fold, self._recipe, self._trainer = data, fold, recipe, trainer
        self._generator = default_generator(device)

    def __len__(self) -> int:
        return self._recipe.schedule.steps * self._recipe.batches_in_step

    def __iter__(self) -> Iterator[Batch]:
        schedule, epoch = self._recipe.schedule, self._trainer.current_epoch
        seeds: list[Any] = schedule.dropout_seeds(epoch).tolist()
        _seed(seeds[0])
        for rows, seed in zip(schedule.rows_of(self._fold, epoch), seeds, strict=True):
            self._generator.manual_seed(seed)
            for own in micro_batches(torch.from_numpy(rows), self._recipe.batches_in_step):
                yield self._data.batch(own, training=True)


def _seed(seed: int) -> None:
    """A user's steps may draw from any of these."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
