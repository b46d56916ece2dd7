"""From timestamps to an even grid: its rate, and each row's place on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import Signal

MOST_GRID_LENGTH = 2**28
MOST_GAP_SHARE = 0.99
TABLE_SLACK = 0.02  # seconds by which a row may lie off the grid
DEVICE_SLACK = 0.25  # the same for a wireless device, whose clock is corrected as it runs

_PHASE_ROWS, _LEVEL_ROWS = 128, 11
_LEAST_COHERENCE = 0.25

Fault = Callable[[int, str], PainnetError]  # of a row


@dataclass(frozen=True)
class Grid:
    rate: float  # Hz
    origin: float  # seconds at place 0
    places: np.ndarray  # of each row; a gap in time skips places

    def signal(self, values: np.ndarray, unit: str = "", kind: str | None = None) -> Signal:
        placed = values
        if self.places[-1] + 1 != len(values):
            placed = np.full(self.places[-1] + 1, np.nan)
            placed[self.places] = values
        return Signal(placed, self.rate, self.origin, unit, kind)


def even_grid(times: np.ndarray, fault: Fault, slack: float = TABLE_SLACK) -> Grid:
    """`times` are in seconds. They may be rounded, or jitter."""
    steps = np.diff(times)
    if len(steps) and 0 < steps.max() < 1.4 * steps.min():  # no gap or repeat, as in most files
        return _fitted(times, np.arange(len(times)), fault, slack)
    if not (steps > 0).any():
        raise fault(len(times) - 1, "the time never advances. Write it in seconds.")
    usual = float(np.median(steps[steps > 0], overwrite_input=True))
    jitters = np.mean(np.abs(steps / usual - np.rint(steps / usual)) > 0.05) > 0.05
    backwards = steps < -usual if jitters else steps < 0
    if not (jitters and np.mean(steps == 0) < 0.05) and not _due_to_rounding(steps == 0, usual):
        backwards |= steps == 0
    if backwards.any():
        row = int(backwards.argmax()) + 1
        raise fault(
            row,
            f"the time goes from {times[row - 1]:.15g} to {times[row]:.15g}. "
            "Sort the rows by time, with one row for each moment.",
        )
    advances = _through_jitter(times, usual) if jitters else _by_steps(steps, usual)
    if advances.sum() > min(MOST_GRID_LENGTH, len(times) / (1 - MOST_GAP_SHARE)):
        row = int(steps.argmax()) + 1
        raise fault(
            row, f"the time jumps by {steps[row - 1]:g} s. Correct it, or split the file there."
        )
    places = np.concatenate([[0], np.cumsum(advances.astype(np.int64))])
    return _fitted(times, places, fault, max(slack, usual))


def _by_steps(steps: np.ndarray, usual: float) -> np.ndarray:
    """How many places each row lies after the one before."""
    multiples = np.rint(steps / usual)
    gaps = multiples > (2 if _due_to_rounding(multiples == 2, usual) else 1)
    return np.where(gaps, np.rint(steps / steps[~gaps].mean()), 1)


def _through_jitter(times: np.ndarray, usual: float) -> np.ndarray:
    """One late row is jitter. Rows were lost only where all that follow stay late."""
    from scipy.ndimage import median_filter, uniform_filter1d

    elapsed, rows, step = times - times[0], np.arange(len(times)), usual
    for lag in (4, 32):  # longer spans average the jitter out, and more of them hold a gap
        spans = elapsed[lag:] - elapsed[:-lag]
        if len(spans):
            counts = np.maximum(np.rint(spans / step), lag) if lag > 4 else lag
            step = float(np.median(spans / counts))
    # The phase on the grid is the same after a gap, and follows whatever error the step has.
    phases = uniform_filter1d(np.exp(2j * np.pi * elapsed / step), _PHASE_ROWS)
    if np.quantile(np.abs(phases), 0.1) < _LEAST_COHERENCE:
        steps = np.diff(times)
        gaps = steps > 3 * np.quantile(steps, 0.9)
        return np.where(gaps, np.rint(steps / steps[~gaps].mean()), 1)
    late = elapsed / step - np.unwrap(np.angle(phases)) / (2 * np.pi) - rows
    lost = np.rint(median_filter(late, _LEVEL_ROWS, mode="mirror"))
    return 1 + np.diff(np.maximum.accumulate(lost))


def _fitted(times: np.ndarray, places: np.ndarray, fault: Fault, slack: float) -> Grid:
    elapsed = times - times[0]
    centred = places - places.mean()
    step = float((centred * elapsed).sum() / (centred * centred).sum())
    errors = np.subtract(elapsed, elapsed.mean(), out=elapsed)
    errors -= np.multiply(centred, step, out=centred)
    least, most = errors.min(), errors.max()
    if max(most, -least) > max(2 * step, slack):
        raise fault(
            int(np.abs(errors).argmax()),
            "the rows are not evenly spaced in time. Resample the signal to one rate.",
        )
    return Grid(_simplest_rate(step, places[-1], most - least), float(times[0]), places)


def _due_to_rounding(odd_steps: np.ndarray, usual: float) -> bool:
    """Times cut to few decimals repeat or skip in a steady rhythm; lost rows do not."""
    spacings = np.diff(np.flatnonzero(odd_steps))
    if len(spacings) < 2 or abs(np.log10(usual) - np.rint(np.log10(usual))) > 1e-3:
        return False
    return bool(np.mean(np.abs(spacings - np.median(spacings)) <= 1) >= 0.9)


def _simplest_rate(step: float, length: int, slack: float) -> float:
    """256 rather than 255.9993, wherever the timestamps cannot tell the two apart."""
    for decimals in range(7):
        rate = round(1 / step, decimals)
        if rate and abs(1 / rate - step) * length <= slack + 1e-9:
            return rate
    return 1 / step
