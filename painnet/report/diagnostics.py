"""How a classifier errs, pooled over all held-out samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from painnet.evaluation.curves import Curves
from painnet.protocol.balancing import class_weights
from painnet.report.record import Record

_BINS = 10
_FEWEST_IN_A_BIN = 10


@dataclass(frozen=True)
class Diagnostics:
    confusion: np.ndarray  # true classes down, predicted classes across
    curves: dict[str, Curves]  # each class against the rest, where both were tested
    calibration: pd.DataFrame  # for each bin: stated, observed and samples

    @property
    def calibration_error(self) -> float:
        gaps = (self.calibration["stated"] - self.calibration["observed"]).abs()
        return float(np.average(gaps, weights=self.calibration["samples"]))


def diagnose(record: Record) -> Diagnostics:
    classes, held = record.classes, record.held
    truth, predicted = held.truth, held.predicted
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, predicted), 1)
    curves = {
        name: Curves.of(truth == number, held.evidence[:, number])
        for number, name in enumerate(classes)
        if 0 < confusion[number].sum() < len(truth)
    }
    claimed = np.full_like(truth, held.detected[0]) if len(classes) == 2 else predicted
    stated = held.probabilities[np.arange(len(truth)), claimed]
    # A model that weighed the classes alike states its probabilities for equally common ones.
    weights = class_weights(truth)[truth] if held.priors is None else np.ones(len(truth))
    return Diagnostics(confusion, curves, _calibration(stated, truth == claimed, weights))


def _calibration(stated: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Bins hold equal numbers of samples, so none rests on a handful."""
    count = np.clip(len(stated) // _FEWEST_IN_A_BIN, 1, _BINS)
    bins = np.searchsorted(np.quantile(stated, np.linspace(0, 1, count + 1))[1:-1], stated)
    terms = {"stated": weights * stated, "observed": weights * happened, "samples": weights}
    sums = pd.DataFrame(terms).groupby(bins).sum()
    return sums.div(sums["samples"], axis=0).assign(samples=sums["samples"])
