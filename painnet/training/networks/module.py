"""One network as an ordinary LightningModule, with the loss and schedules of the fold stack."""

from functools import partial
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule
from pytorch_lightning.callbacks import WeightAveraging
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from painnet.datamodules.one_fold import Batch
from painnet.errors import PainnetError
from painnet.training.networks.blueprint import Blueprint
from painnet.training.networks.objective import Objective
from painnet.training.networks.stages import Stage, reconstruction_losses, stages_of


class NetworkModule(LightningModule):
    """Calling it gives the raw scores. It logs `train/loss`, `val/loss` and `test/loss`.

    For classes it also logs `val/acc` and `test/acc`, and for numbers `val/mae` and `test/mae`.
    """

    def __init__(self, blueprint: dict[str, Any], member: int = 0) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.blueprint = Blueprint(**blueprint)
        self.optimization = self.blueprint.optimization
        self.network: nn.Module = self.blueprint.network(member)
        self.stages = stages_of(self.network)  # their losses are added
        self.weights_of_parts: dict[str, Tensor | None] = {}  # where no data module has them
        self._objectives: dict[torch.device, Objective] = {}

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(inputs)
        return outputs

    def training_step(self, batch: Batch, _: int) -> Tensor:
        return self._step(batch, "train")

    def validation_step(self, batch: Batch, _: int) -> Tensor:
        return self._step(batch, "val")

    def test_step(self, batch: Batch, _: int) -> Tensor:
        return self._step(batch, "test")

    def predict_step(self, batch: Batch | Tensor, _: int) -> Tensor:
        return self.forward(batch if isinstance(batch, Tensor) else batch[0])

    def _step(self, batch: Batch, part: str) -> Tensor:
        inputs, labels, *shares = batch
        log = partial(self.log, on_step=False, on_epoch=True, batch_size=len(labels))
        loss = inputs.new_zeros((), dtype=torch.float32)
        if Stage.RECONSTRUCTION in self.stages:
            rebuilt = Stage.RECONSTRUCTION.run(self.network, inputs).float()
            loss = loss + reconstruction_losses(rebuilt, inputs).mean()
        if Stage.PREDICTION in self.stages or part != "train":
            outputs, objective = self(inputs).float(), self._objective
        if Stage.PREDICTION in self.stages:
            name = {"train": "class_weights", "val": "validation_weights"}.get(part, "")
            data = getattr(self.trainer, "datamodule", None)
            weights = getattr(data, name, self.weights_of_parts.get(part))
            weights = None if weights is None else weights.to(self.device)[labels][None]
            loss = loss + objective(outputs, labels[None], weights, part == "train", *shares).mean()
        log(f"{part}/loss", loss, prog_bar=True)
        if part == "val":  # the other spelling that callbacks are told to monitor
            log("val_loss", loss, logger=False)
        if part != "train" and self.blueprint.classes:
            decided = objective.head.decide(objective.head.probabilities(outputs.cpu()))
            log(f"{part}/acc", (decided == labels.cpu().numpy()).mean().item())
        elif part != "train":
            log(f"{part}/mae", (outputs[:, 0] - labels).abs().mean())
        return loss

    @property
    def _objective(self) -> Objective:
        if (device := self.device) not in self._objectives:
            head = self.blueprint.head(device)
            self._objectives[device] = Objective(head, self.optimization, device)
        return self._objectives[device]

    def setup(self, stage: str) -> None:
        """What the Trainer was told itself comes first."""
        trainer: Any = self.trainer
        if trainer.accumulate_grad_batches == 1:
            trainer.accumulate_grad_batches = self.optimization.accumulate
        trainer.gradient_clip_val = trainer.gradient_clip_val or self.optimization.clip_norm

    def configure_callbacks(self) -> list[Callback]:
        if not self.optimization.weight_averaging:
            return []
        return [WeightAveraging(avg_fn=self._averaged)]

    def _averaged(self, average: Tensor, latest: Tensor, count: Tensor) -> Tensor:
        if not average.is_floating_point():
            return latest
        return average.lerp(latest, self.optimization.share_in_average(int(count)))

    def configure_optimizers(self) -> Any:
        own = self.optimization
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        kind: Any = torch.optim.AdamW
        if own.optimizer == "sgd":
            kind = partial(torch.optim.SGD, momentum=own.momentum)
        optimizer = kind(weights, own.learning_rate, weight_decay=own.weight_decay, foreach=True)
        schedulers = []
        if own.schedule == "cosine" or own.warmup_epochs:
            steps, epochs = self.trainer.estimated_stepping_batches, self.trainer.max_epochs
            if not epochs or epochs < 0:
                raise PainnetError("A schedule needs the Trainer's max_epochs.")
            schedulers.append(
                {"scheduler": _Ramp(optimizer, own, steps, epochs), "interval": "step"}
            )
        if own.schedule == "plateau":
            plateau = ReduceLROnPlateau(
                optimizer, factor=own.plateau_factor, patience=own.plateau_patience, threshold=0
            )
            schedulers.append({"scheduler": plateau, "monitor": "val/loss"})
        return [optimizer], schedulers


class _Ramp(LambdaLR):
    """It changes the rate by a ratio, and so keeps what a plateau has taken off."""

    def __init__(self, optimizer: Any, settings: Any, steps: float, epochs: int) -> None:
        super().__init__(
            optimizer, lambda step: settings.share_of_rate(step, steps / epochs, epochs)
        )

    def get_lr(self) -> list[Any]:
        step, share = self.last_epoch, self.lr_lambdas[0]
        ratio = share(step) / (share(step - 1) or 1 if step else 1)
        return [group["lr"] * ratio for group in self.optimizer.param_groups]
