"""A rating that was given continuously, as the label of each window."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from painnet.errors import PainnetError, listed
from painnet.formats.signals import SignalSettings, read_signal_file
from painnet.formats.signals.clocks import seconds_of, stated_unit
from painnet.formats.signals.contents import Signal
from painnet.formats.tables.sheet import folded, read_records

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_LEAST_KNOWN = 0.5  # of a window


class Rating(NamedTuple):
    """Each value holds from its time until the next, and the last for good. NaN is unknown."""

    times: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, signal: Signal) -> "Rating":
        values = np.append(signal.values, np.nan)
        changes = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        return cls(signal.origin + changes / signal.rate, values[changes])

    def means(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """NaN for a window that is mostly without it."""
        times = np.append(self.times, max(self.times[-1], ends.max(initial=-np.inf)) + 1)

        def integral(values: np.ndarray) -> np.ndarray:
            sums = np.r_[0, np.cumsum(values * np.diff(times))]
            return np.asarray(np.interp(ends, times, sums) - np.interp(starts, times, sums))

        known = integral(~np.isnan(self.values))
        enough = known > _LEAST_KNOWN * (ends - starts)
        return integral(np.nan_to_num(self.values)) / np.where(enough, known, np.nan)


def read_rating(path: Path, settings: SignalSettings) -> Rating:
    """A table with a clock may have a row only where the rating changes."""
    if path.suffix.lower() in _TABLES and not settings.sampling_rate:
        sheet = read_records(path, [])
        clocks = [name for name in sheet.columns if stated_unit(name) is not None]
        if clocks:
            name = _the_rating(path, [name for name in sheet.columns if name not in clocks])
            unit = stated_unit(clocks[0]) or math.nan
            times = seconds_of(sheet, clocks[0], "Write it in seconds.", unit)
            if (wrong := ~(np.diff(times, prepend=-np.inf) >= 0)).any():
                raise sheet.fault(int(wrong.argmax()), "the time is empty, or goes back.")
            values = sheet.numbers(name)
            steps = np.diff(times)
            if (
                len(steps) > 1 and steps.max() < 2 * steps.min()
            ):  # sampled, so it ends with its rows
                times, values = np.append(times, times[-1] + steps[-1]), np.append(values, np.nan)
            return Rating(times, values)
    signals = read_signal_file(path, settings).signals
    return Rating.of(signals[_the_rating(path, list(signals))])


def _the_rating(path: Path, names: list[str]) -> str:
    named = names if len(names) == 1 else [name for name in names if folded(name) == "rating"]
    if not named:
        raise PainnetError(
            f"{path} has the columns {listed(names) or 'of time alone'}. Keep one beside the time, "
            "or name one 'rating'."
        )
    return named[0]
