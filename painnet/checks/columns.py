"""Columns of a user's table that count the rows, tell the time, or give the class away."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammaln

from painnet.checks.findings import Finding
from painnet.checks.giveaways import sides_of
from painnet.corpora.corpus import Table
from painnet.errors import listed
from painnet.formats.tables.sheet import ignore_setting

_FEWEST_ROWS = 6  # of a person, for their order to show
_FEWEST_NUMBERED = 8
_MOST_ROWS = 500
_SKIN = ((20, 45), (68, 113))  # °C and °F
_MOST_CODES = 32
_LUCK = 0.01  # the chance that any column of noise is refused


def is_like_skin(values: np.ndarray) -> np.ndarray:
    """Along the first axis. Skin warms up under a sensor, as steadily as any clock."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.any([(a <= low) & (high <= b) & (high - low < 10) for a, b in _SKIN], axis=0)


def find_counters(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """For each column, whether it numbers the people, or counts up in four of five of them."""
    people = [*pd.Series(subjects).groupby(subjects, sort=False).indices.values()]
    numbering = _numbers_rows(values[[rows[0] for rows in people[:_MOST_ROWS]]])
    for column in np.flatnonzero(numbering):
        numbering[column] = all(np.ptp(values[rows, column]) == 0 for rows in people)
    runs = [rows for rows in people if len(rows) >= _FEWEST_ROWS]
    if sum(map(len, runs)) < len(values) / 2:  # too few rows of each, so the table is one run
        return numbering | _numbers_rows(values[:_MOST_ROWS])
    misses = np.zeros(values.shape[1], int)
    for rows in runs:
        if not len(open_columns := np.flatnonzero(misses <= len(runs) / 5)):
            break
        misses[open_columns] += ~_counts(values[np.ix_(rows[:_MOST_ROWS], open_columns)])
    return numbering | (misses <= len(runs) / 5)


def find_separating_columns(
    samples: pd.DataFrame, table: Table, regression: bool
) -> Iterator[Finding]:
    """No bodily response parts the classes of several people with no overlap at all."""
    sides = list(sides_of(samples, regression))
    sides = sides[:1] if len(sides) == 2 and not regression else sides
    subjects, values = pd.factorize(samples["subject"])[0], table.values
    few_valued = _few_valued(values)
    found: dict[str, str] = {}
    for name, side in sides:
        if side.all() or not side.any():
            continue
        (low, high), (other_low, other_high) = _range(values, side), _range(values, ~side)
        apart = (low > other_high) | (high < other_low)
        for column in np.flatnonzero(apart | few_valued):
            known = ~np.isnan(values[:, column])
            own, inside = values[known, column], side[known]
            # A cut can lie either way round. Codes can be dealt to the sides in many ways.
            ways = 2.0 if apart[column] else 2.0 ** len(np.unique(own))
            if known.mean() < 0.5 or np.isin(own[inside], own[~inside]).any():
                continue
            tries = ways * values.shape[1] * len(sides)
            if np.log(tries) - _log_arrangements(inside, subjects[known]) <= np.log(_LUCK):
                found.setdefault(table.names[column], name)
    if found:
        names = listed(map(repr, found))
        yield Finding(
            "fault",
            "columns",
            f"{names} separate{'s' * (len(found) == 1)} {next(iter(found.values()))} from the "
            "other samples with no overlap, as a rating or a code of the stimulus would.",
            f"Leave {'it' if len(found) == 1 else 'them'} out of the table, or add to "
            f"{ignore_setting(list(found)[:20])}.",
        )


def _numbers_rows(values: np.ndarray) -> np.ndarray:
    """Whether each row, which may be a person, has its own number in a series."""
    if len(values) < _FEWEST_NUMBERED:
        return np.zeros(values.shape[1], bool)
    youngest, oldest = np.fmin.reduce(values), np.fmax.reduce(values)
    ages = (youngest > 1) & (youngest < 100) & (oldest < 110)
    distinct = (np.diff(np.sort(values, axis=0), axis=0) != 0).all(axis=0)
    return _counts(values) & distinct & ~ages


def _counts(values: np.ndarray) -> np.ndarray:
    """Of one run of rows. Counters may repeat each number, start again, or be shuffled."""
    with warnings.catch_warnings(action="ignore"):  # a column may have no step at all
        steps, gaps = np.diff(values, axis=0), np.diff(np.sort(values, axis=0), axis=0)
        known = np.maximum(np.isfinite(steps).sum(axis=0), 1)
        rising = np.maximum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) / known >= 0.9
        shuffled = _are_even(gaps) & (gaps != 0).all(axis=0)
        counting = _are_even(np.where(steps == 0, np.nan, steps))
    whole = ((values == values.round()) | np.isnan(values)).all(axis=0)
    warming = is_like_skin(values) & ~(whole & shuffled)
    return (rising | shuffled | counting) & (known >= _FEWEST_ROWS - 1) & ~warming


def _are_even(steps: np.ndarray) -> np.ndarray:
    known = np.isfinite(steps).sum(axis=0)
    usual = np.take_along_axis(np.sort(steps, axis=0), known[None] // 2 % len(steps), axis=0)
    return (np.isclose(steps, usual, rtol=0.02, atol=0).sum(axis=0) >= 0.8 * known) & (known >= 4)


def _range(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chosen = {"axis": 0, "where": rows[:, None], "initial": np.nan}
    return np.fmin.reduce(values, **chosen), np.fmax.reduce(values, **chosen)  # type: ignore[call-overload]


def _few_valued(values: np.ndarray) -> np.ndarray:
    """Columns that may be codes, going by some of the rows. Two values are parted by a cut."""
    some = np.sort(values[:: 1 + len(values) // _MOST_ROWS], axis=0)
    distinct = 1 + (np.diff(some, axis=0) > 0).sum(axis=0)
    return (distinct > 2) & (distinct <= min(_MOST_CODES, len(some) / 4))


def _log_arrangements(side: np.ndarray, subjects: np.ndarray) -> float:
    """How many ways the labels could lie: within each person, and among people with one side."""
    sizes, inside = np.bincount(subjects), np.bincount(subjects, side)
    alone = (sizes > 0) & ((inside == 0) | (inside == sizes))
    total = np.r_[sizes[~alone], alone.sum()]
    chosen = np.r_[inside[~alone], (inside[alone] > 0).sum()]
    return float((gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)).sum())
