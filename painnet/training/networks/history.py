"""Each fold's losses by epoch, and what follows from them: its best epoch, a stop, divergence."""

import numpy as np

# Targets and inputs are scaled, so a network that has learnt nothing has a loss near one.
_DIVERGED_ABOVE = 100


class History:
    def __init__(self, folds: int, patience: int | None, losses: np.ndarray | None = None) -> None:
        """`losses` is (epochs, training and validation, folds), as `self.losses` was."""
        self.patience = patience
        self.losses = np.empty((0, 2, folds))
        self.epochs = np.zeros(folds, int)  # that each fold trained before it stopped
        self.best_epoch = np.zeros(folds, int)  # counted from one
        self.active = np.ones(folds, bool)
        self._best_loss = np.full(folds, np.inf)
        self._finite = np.ones(folds, bool)
        for epoch in [] if losses is None else losses:
            self.record(epoch)

    def record(self, losses: np.ndarray) -> np.ndarray:
        """Add an epoch, and return the folds for which it is the best so far."""
        training, validation = losses
        self.losses = np.concatenate([self.losses, losses[None]])
        self.epochs += self.active
        self._finite &= np.isfinite(training) | ~self.active
        self.active &= self._finite
        improved = self.active.copy()
        if self.patience is not None:
            improved &= (validation < self._best_loss) | (self.best_epoch == 0)
        self._best_loss[improved] = validation[improved]
        self.best_epoch[improved] = self.epochs[improved]
        if self.patience is not None:
            self.active &= self.epochs - self.best_epoch < self.patience
        return improved

    def plateaus(self, patience: int) -> np.ndarray:
        """How often each fold has gone over `patience` epochs with no better validation loss."""
        count, waited = np.zeros((2, len(self.active)), int)
        best = np.full(len(count), np.inf)
        for validation in self.losses[:, 1]:
            waited = np.where(validation < best, 0, waited + 1)
            best = np.fmin(best, validation)
            count += waited > patience
            waited[waited > patience] = 0
        return count

    def failure(self, fold: int) -> str | None:
        """Why the fold's weights are worthless, if they are."""
        if not self._finite[fold]:
            return "its loss diverged"
        exploded = self.losses[self.best_epoch[fold] - 1, 0, fold] > _DIVERGED_ABOVE
        return "its loss diverged" if exploded else None

    def point(self, fold: int, epoch: int) -> dict[str, object]:
        training, validation = self.losses[epoch - 1, :, fold].tolist()
        return {"epoch": epoch, "training_loss": training, "validation_loss": validation}

    def curve(self, fold: int) -> list[dict[str, object]]:
        if not np.nan_to_num(self.losses[:, :, fold], nan=0).any() and self._finite[fold]:
            return []  # a module that optimises by hand, and logs no loss
        return [
            self.point(fold, epoch) | {"kept": bool(epoch == self.best_epoch[fold])}
            for epoch in range(1, self.epochs[fold] + 1)
        ]
