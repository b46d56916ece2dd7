"""Columns of time: which they are, and their cells in seconds."""

import re

import numpy as np
import pandas as pd

from painnet.errors import PainnetError
from painnet.formats.signals.units import seconds_in
from painnet.formats.tables.sheet import Sheet, folded

TIME_WORDS = r"t|time|times|time ?stamps?|(?:date|unix|elapsed)[ _]?time|time[ _]elapsed"

_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d?:\d\d.*")
_TIME_OF_DAY = re.compile(r"\d+:\d\d:\d\d([.,]\d+)?")
_UNIX_YEARS = (9e8, 4e9)  # 1998 to 2096


def stated_unit(name: str, words: str = TIME_WORDS) -> float | None:
    """The seconds in one unit of a column so named. NaN if it does not say; None if no time."""
    name = folded(name)
    if re.fullmatch(r"(milli|micro)?(seconds|secs?)|msec|minutes", name):
        return seconds_in(name)
    found = re.fullmatch(rf"(?:{words})(?:[ _(\[/]+(?:in[ _])?(\w+)[)\]]?|([mμun]?s|sec))?", name)
    if not found:
        return None
    return seconds_in(unit) if (unit := found[1] or found[2]) else np.nan


def seconds_of(sheet: Sheet, column: str, fix: str, unit: float = np.nan) -> np.ndarray:
    """Numbers, dates or times of day. A date with no zone counts as UTC. NaN where missing.

    Unix time shows its own unit by its size. Other numbers are seconds unless `unit` says.
    """
    try:
        numbers = sheet.numbers(column, fix)
    except PainnetError:
        cells = pd.Series(sheet.text(column))
        first = next((cell for cell in cells if cell), "")
        if _DATE.fullmatch(first):
            dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
            elapsed = dates - pd.Timestamp(0, tz="UTC")
        elif _TIME_OF_DAY.fullmatch(first):
            times = cells.where(cells.str.fullmatch(_TIME_OF_DAY)).str.replace(",", ".")
            elapsed = pd.to_timedelta(times, errors="coerce")
        else:
            raise
        for row in np.flatnonzero(elapsed.isna() & (cells != ""))[:1].tolist():
            message = f"'{cells[row][:40]}' in column '{column}' is not a time like '{first}'."
            raise sheet.fault(row, message) from None
        return np.array(elapsed / pd.Timedelta(seconds=1), float)
    if np.isnan(unit):
        size = np.fmax.reduce(numbers, initial=0)
        fitting = (u for u in (1e-3, 1e-6, 1e-9) if _UNIX_YEARS[0] < size * u < _UNIX_YEARS[1])
        unit = next(fitting, 1)
    return numbers * unit if unit >= 1 else numbers / round(1 / unit)


def moments_of(sheet: Sheet, column: str | None, unit: float = np.nan) -> np.ndarray:
    """Starts, ends or onsets. Only an empty cell is missing: `#N/A` is a sum that went wrong."""
    if column is None:
        return np.full(len(sheet), np.nan)
    moments = seconds_of(sheet, column, "Write it in seconds.", unit)
    if (unknown := np.isnan(moments)).any():
        cells = sheet.text(column)
        for row in np.flatnonzero(unknown).tolist():
            if cells[row]:
                message = f"'{cells[row]}' in column '{column}' is no time. Write it in seconds"
                raise sheet.fault(row, f"{message}, or leave the cell empty.")
    return moments
