"""From a log of events to labelled spans."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import PositiveFloat

from painnet.config.settings import Checked
from painnet.corpora.sample_rows import label_cells, person_key
from painnet.errors import PainnetError, listed
from painnet.formats.signals.clocks import TIME_WORDS, moments_of, stated_unit
from painnet.formats.signals.contents import Event
from painnet.formats.signals.tables import below_units
from painnet.formats.signals.units import seconds_in
from painnet.formats.tables.numerals import MISSING_WORDS, number_in
from painnet.formats.tables.sheet import Sheet, folded, read_records

_ONSETS = r"onset", r"start([ _]?time)?|begin", TIME_WORDS
_CODES = ["trial_type", "code", "event", "marker", "trigger", "condition", "type", "value"]
_CODES += ["stimulus", "description", "annotation"]
_LEAST_DURATION = 0.25  # seconds; a trigger's pulse only marks a moment

Codes = list[str] | str


class Rule(Checked):
    """Which events give a label, and the span that each gives."""

    code: Codes | None = None  # None for every event
    offset: float = 0
    seconds: PositiveFloat | Literal["next"] | None = None

    @property
    def codes(self) -> list[str]:
        return [self.code] if isinstance(self.code, str) else self.code or []


Rules = Mapping[str, Codes | Rule]  # by label


class Span(NamedTuple):
    start: float
    end: float
    label: str
    event: int  # its place in the log


class Log(NamedTuple):
    events: list[Event]  # in order of time
    details: dict[str, list[str]]  # the table's other columns


def code_key(code: str) -> str:
    """The same for `2` and `2.0`, or `Heat.` and `heat`."""
    number = number_in(code)
    return folded(code).removesuffix(".") if number is None else repr(number + 0.0)


def rules_of(setting: Rules | None) -> dict[str, Rule]:
    return {
        label: own if isinstance(own, Rule) else Rule(code=own)
        for label, own in (setting or {}).items()
    }


def read_log(path: Path, label_column: str, subject_column: str, subject: str) -> Log:
    """A table with a row for each event. One with a column of subjects may serve several."""
    sheet, units = below_units(read_records(path, []))
    if people := sheet.find(subject_column):
        sheet = sheet.take(
            np.array([person_key(n) == person_key(subject) for n in sheet.text(people)])
        )

    def column(*patterns: str) -> tuple[str | None, float]:
        for pattern in patterns:
            for name in sheet.columns:
                if (unit := stated_unit(name, pattern)) is not None:
                    return name, seconds_in(units[name]) or unit
        return None, math.nan

    onset, duration, end = column(*_ONSETS), column("duration"), column(r"(end|stop)([ _]?time)?")
    if onset[0] is None:
        raise PainnetError(
            f"{path} has no column 'onset'; it has {listed(sheet.columns, 12)}. Give each event's "
            "time in one, in seconds."
        )
    onsets = moments_of(sheet, *onset)
    if np.isnan(onsets).any():
        raise sheet.fault(int(np.isnan(onsets).argmax()), f"'{onset[0]}' is empty. Fill it in.")
    durations = moments_of(sheet, *end) - onsets
    if duration[0] not in (None, onset[0]):
        durations = sheet.numbers(str(duration[0])) * np.nan_to_num(duration[1], nan=1)
    if (durations < 0).any():
        raise sheet.fault(int((durations < 0).argmax()), "the event ends before it starts.")
    code = _code_column(sheet, label_column)
    codes = label_cells(sheet, code) if code else [""] * len(sheet)
    order = np.argsort(onsets, kind="stable").tolist()
    others = [n for n in sheet.columns if n not in (onset[0], duration[0], end[0], code, people)]
    return Log(
        [Event(float(onsets[row]), float(durations[row]), codes[row]) for row in order],
        {folded(name): np.array(sheet.text(name), object)[order].tolist() for name in others},
    )


def spans_of(
    events: list[Event], rules: dict[str, Rule], window: float | None, finish: float
) -> Iterator[Span]:
    """With no rules, each code is a label. A span's end is NaN where nothing gives it."""
    keys = {label: set(map(code_key, rule.codes)) for label, rule in rules.items()}
    onsets = np.array([*(event.onset for event in events), np.inf])
    for number, (onset, duration, code) in enumerate(events):
        key = code_key(code)
        own = {n: rule for n, rule in rules.items() if rule.code is None or key in keys[n]}
        if not rules and key not in MISSING_WORDS:
            own = {code: Rule()}
        for label, rule in own.items():
            start = onset + rule.offset
            if rule.seconds == "next":
                end = min(float(onsets[np.searchsorted(onsets, onset, "right")]), finish)
            elif rule.seconds or rule.offset < 0:
                end = start + (rule.seconds or window or -rule.offset)
            else:
                lasting = duration if duration >= _LEAST_DURATION else math.nan
                end = start + float(np.fmax(lasting, window or math.nan))
            yield Span(start, end, label, number)


def _code_column(sheet: Sheet, label_column: str) -> str | None:
    if label_column != "label":
        return sheet.require(label_column, "Correct data.label_column.")
    return next(filter(None, map(sheet.find, (label_column, *_CODES))), None)
