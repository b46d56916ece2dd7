"""From a column of timestamps to an even grid: its rate, and each row's place on it."""

from dataclasses import dataclass

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.tables.sheet import Sheet

MOST_GRID_LENGTH = 2**28
MOST_GAP_SHARE = 0.99
_JITTER_SECONDS = 0.02


@dataclass(frozen=True)
class Grid:
    rate: float  # Hz
    origin: float  # seconds at place 0
    places: np.ndarray  # of each row; a gap in time skips places


def even_grid(sheet: Sheet, times: np.ndarray) -> Grid:
    """`times` has a value in seconds for each row of `sheet`. They may be rounded."""
    steps = np.diff(times)
    if len(steps) and 0 < steps.max() < 1.4 * steps.min():  # no gap or repeat, as in most files
        return _fitted(sheet, times, np.arange(len(times)), 0.0)
    if not (steps > 0).any():
        raise PainnetError(f"{sheet.path}: the time never advances. Write it in seconds.")
    usual = float(np.median(steps[steps > 0], overwrite_input=True))
    multiples = np.rint(steps / usual)
    backwards = steps < 0
    if not _due_to_rounding(steps == 0, usual):
        backwards |= steps == 0
    if backwards.any():
        row = int(backwards.argmax()) + 1
        raise sheet.fault(
            row,
            f"the time goes from {times[row - 1]:.15g} to {times[row]:.15g}. "
            "Sort the rows by time, with one row for each moment.",
        )

    gaps = multiples > (2 if _due_to_rounding(multiples == 2, usual) else 1)
    advances = np.ones(len(steps))
    if gaps.any():
        advances[gaps] = np.rint(steps[gaps] / steps[~gaps].mean())
    if advances.sum() > min(MOST_GRID_LENGTH, len(times) / (1 - MOST_GAP_SHARE)):
        row = int(steps.argmax()) + 1
        raise sheet.fault(
            row, f"the time jumps by {steps[row - 1]:g} s. Correct it, or split the file there."
        )
    places = np.concatenate([[0], np.cumsum(advances.astype(np.int64))])
    return _fitted(sheet, times, places, usual)


def _fitted(sheet: Sheet, times: np.ndarray, places: np.ndarray, usual: float) -> Grid:
    elapsed = times - times[0]
    centred = places - places.mean()
    step = float((centred * elapsed).sum() / (centred * centred).sum())
    errors = np.subtract(elapsed, elapsed.mean(), out=elapsed)
    errors -= np.multiply(centred, step, out=centred)
    least, most = errors.min(), errors.max()
    if max(most, -least) > max(2 * step, usual, _JITTER_SECONDS):
        raise sheet.fault(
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
