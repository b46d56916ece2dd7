"""Tables with a row for each moment and a column for each channel."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError, listed
from painnet.formats.channel_kinds import kind_of
from painnet.formats.signals.clocks import seconds_of, stated_unit
from painnet.formats.signals.contents import DATED, Event, Signal, SignalFile, SignalSettings
from painnet.formats.signals.timestamps import TABLE_SLACK, Grid, even_grid
from painnet.formats.signals.units import is_unit, seconds_in, split_unit
from painnet.formats.tables.numerals import looks_like_a_value, number_in
from painnet.formats.tables.sheet import Sheet, ignore_setting, optional_column, read_signal_table

RATE_TOLERANCE = 0.01
# Milliseconds taken for seconds turn 2,000 Hz into 2 Hz, and minutes 100 Hz into 6,000.
LEAST_UNCONFIRMED_RATE, MOST_RATE_FROM_MILLISECONDS, LEAST_RATE_FROM_MINUTES = 3.0, 20.0, 1500.0

_UNITS_OF_TIME = (1, 1e-3, 1e-6, 1e-9, 60, 3600)
_LEAST_RATES = {"ecg": 9, "emg": 9, "bvp": 9}  # Hz, below which there is no such signal
_LEAST_OWN_RATE = 0.9  # Hz; a sparser column holds markers


def from_sheet(sheet: Sheet, settings: SignalSettings) -> SignalFile:
    sheet, units = below_units(sheet)
    names = [name for name in sheet.columns if not settings.ignores(name)]
    clocks = _clock_columns(sheet, names, settings.time_column)
    clock, left_out = next(iter(clocks), None), dict.fromkeys(clocks[1:], "it is a second clock")
    channels, marks = columns_of(sheet, [n for n in names if n not in clocks], settings)
    if clock is None and (rate := settings.sampling_rate):
        times, doubtful = np.arange(len(sheet)) / rate, False
        signals = on_clock(sheet, times, channels, units, Grid(rate, 0.0, np.arange(len(sheet))))
    elif clock is None:
        raise PainnetError(
            f"{sheet.path} has no time column. Set data.sampling_rate in Hz, or name the column "
            "with data.time_column."
        )
    else:
        unit = seconds_in(units.get(clock, "")) or stated_unit(clock) or math.nan
        fix = f"Write the time in seconds, or set {ignore_setting([clock])} and data.sampling_rate."
        times = seconds_of(sheet, clock, fix, unit)
        signals = on_clock(sheet, times, channels, units)
        is_sure = not math.isnan(unit) or bool(np.nanmin(times) > DATED)
        scale, doubtful = _true_unit(sheet, clock, signals, is_sure, settings.sampling_rate)
        if scale != 1:
            signals = on_clock(sheet, times := times * scale, channels, units)
    events = [Event(times[row], math.nan, code) for row, code in marks.items()]
    return SignalFile(sheet.path, signals, events, left_out, clock, doubtful)


def read_headless(path: Path, text: str, names: Sequence[str], lines_above: int = 0) -> Sheet:
    """Rows of numbers, whose columns are named elsewhere."""
    first = text.lstrip("\n").partition("\n")[0]
    mark = next((mark for mark in "\t;|," if mark in first), "\t")
    if len(names) == 1 and number_in(first) is not None:  # its comma is a decimal mark
        mark = "\t"
    width = first.count(mark) + 1
    header = mark.join(f"c{place}" for place in range(width))
    sheet = read_signal_table(path, data=f"{header}\n{text}".encode()).moved_down(lines_above - 1)
    spare = list(sheet.columns)[len(names) :]  # as after a closing separator
    if width < len(names) or not all(np.isnan(sheet.numbers(name)).all() for name in spare):
        raise PainnetError(
            f"{path} has {len(first.rstrip(mark).split(mark))} columns, but {len(names)} names "
            f"for them: {listed(names, 12)}."
        )
    return replace(sheet, columns=dict(zip(names, sheet.columns.values(), strict=False)))


def below_units(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """The table without its row of units, and each column's unit from there or from its name."""
    units = {name: split_unit(name)[1] for name in sheet.columns}
    first = {name: str(cells[0].as_py()).strip(" ()[]") for name, cells in sheet.columns.items()}
    filled = [cell for cell in first.values() if cell]
    if len(sheet) < 2 or any(map(looks_like_a_value, filled)) or not any(map(is_unit, filled)):
        return sheet, units
    return sheet.take(np.arange(len(sheet)) > 0), {n: first[n] or units[n] for n in units}


def columns_of(
    sheet: Sheet, names: Iterable[str], settings: SignalSettings
) -> tuple[dict[str, np.ndarray], dict[int, str]]:
    """The columns as numbers, and by row the markers of a trigger column that holds words."""
    channels, marks = {}, {}
    for name in names:
        fix = (
            "Keep one header line above the numbers, and write NaN for a missing value. "
            f"If the column is no signal, set {ignore_setting([*settings.ignore, name])}."
        )
        try:
            channels[name] = sheet.numbers(name, fix)
        except PainnetError:
            if not settings.is_trigger(name):
                raise
            cells = np.array(["", *sheet.text(name)], object)
            rows = np.flatnonzero((cells[1:] != cells[:-1]) & (cells[1:] != "")).tolist()
            marks = {row: cells[row + 1] for row in rows}
    if not channels:
        raise PainnetError(f"{sheet.path} has no channels. Give each signal a named column.")
    return channels, marks


def on_clock(
    sheet: Sheet,
    times: np.ndarray,
    channels: dict[str, np.ndarray],
    units: dict[str, str],
    grid: Grid | None = None,
    slack: float = TABLE_SLACK,
) -> dict[str, Signal]:
    """A channel that fills only some of the rows, at even times, has a rate of its own."""
    timed = ~np.isnan(times)
    if not timed.all():
        for values in channels.values():
            if (untimed := ~timed & ~np.isnan(values)).any():
                raise sheet.fault(int(untimed.argmax()), "the time is empty. Fill it in.")
        sheet, times = sheet.take(timed), times[timed]
        channels = {name: values[timed] for name, values in channels.items()}
    signals = {}
    for name, values in channels.items():
        unit = units.get(name, "")
        if slower := _at_own_rate(sheet, times, values, unit, slack):
            signals[name] = slower
        else:
            grid = grid or even_grid(times, sheet.fault, slack)
            signals[name] = grid.signal(values, unit)
    return signals


def padded(signal: Signal, origin: float, finish: float) -> Signal:
    """With missing values, so that it runs at least from `origin` to `finish`."""
    before = max(math.floor((signal.origin - origin) * signal.rate + 1e-6), 0)
    after = max(math.floor((finish - signal.finish) * signal.rate + 0.5), 0)
    values = np.pad(signal.values, (before, after), constant_values=np.nan)
    return replace(signal, values=values, origin=signal.origin - before / signal.rate)


def _at_own_rate(
    sheet: Sheet, times: np.ndarray, values: np.ndarray, unit: str, slack: float
) -> Signal | None:
    filled = ~np.isnan(values)
    if filled.all() or filled.sum() < 3 or np.mean(np.diff(np.flatnonzero(filled)) > 1) < 0.05:
        return None
    with suppress(PainnetError):
        grid = even_grid(times[filled], sheet.fault, slack)
        if grid.rate >= _LEAST_OWN_RATE:
            return padded(grid.signal(values[filled], unit), times[0], times[-1])
    return None


def _clock_columns(sheet: Sheet, names: list[str], setting: str | None) -> list[str]:
    """The one to use comes first. A clock as a channel would tell the order of the stimuli."""
    clocks = [name for name in names if stated_unit(name) is not None]
    if setting != "time":
        chosen = optional_column(sheet, "time", setting)
        return [chosen, *(name for name in clocks if name != chosen)] if chosen else []
    if len(clocks) > 1:
        raise PainnetError(
            f"{sheet.path}: both '{clocks[0]}' and '{clocks[1]}' look like time columns. "
            "Name one in data.time_column."
        )
    return clocks


def _true_unit(
    sheet: Sheet, clock: str, signals: dict[str, Signal], is_sure: bool, stated: float | None
) -> tuple[float, bool]:
    """What to multiply a clock by that was read as seconds, and whether that is in doubt."""
    rate = max(signal.rate for signal in signals.values())
    found = f"{sheet.path}: '{clock}'{', read as seconds,' * (not is_sure)} gives {rate:.6g} Hz"
    if stated:
        for unit in (1,) if is_sure else _UNITS_OF_TIME:
            if math.isclose(rate / unit, stated, rel_tol=RATE_TOLERANCE):
                return unit, False
        raise PainnetError(
            f"{found}, but data.sampling_rate={stated:g}. Correct the setting, or, if the "
            f"column is wrong, set {ignore_setting([clock])}."
        )
    if is_sure or re.search(":", str(sheet.columns[clock][0])):
        return 1, False
    kinds = set(map(kind_of, signals))
    other = None
    if rate < max(_LEAST_RATES.get(kind, LEAST_UNCONFIRMED_RATE) for kind in kinds):
        other = "milliseconds", rate * 1000
    elif rate >= LEAST_RATE_FROM_MINUTES and ("emg" not in kinds or rate >= 60 * 99):
        per_minute = math.isclose(rate / 60, round(rate / 60), rel_tol=1e-3)
        other = ("minutes", rate / 60) if per_minute else None
    if other:
        raise PainnetError(
            f"{found}. If that is right, confirm it with data.sampling_rate={rate:.6g}. "
            f"If the column holds {other[0]}, set data.sampling_rate={other[1]:.6g}."
        )
    return 1, rate <= MOST_RATE_FROM_MILLISECONDS
