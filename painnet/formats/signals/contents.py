"""What every format of signals is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from painnet.formats.tables.sheet import folded

DATED = 1e8  # a clock beyond this many seconds counts from 1970


@dataclass(frozen=True)
class SignalSettings:
    time_column: str | None = "time"
    sampling_rate: float | None = None
    ignore: tuple[str, ...] = ()
    header: tuple[str, ...] = ()  # for a table that has none
    trigger: str | None = None  # the channel that holds events

    def ignores(self, name: str) -> bool:
        return folded(name) in map(folded, self.ignore)

    def is_trigger(self, name: str) -> bool:
        return self.trigger is not None and folded(name) == folded(self.trigger)


@dataclass(frozen=True)
class Signal:
    values: np.ndarray  # float64; NaN where missing
    rate: float  # Hz
    origin: float = 0.0  # seconds at the first value
    unit: str = ""
    kind: str | None = None  # where the format knows better than the name

    @property
    def finish(self) -> float:
        return self.origin + len(self.values) / self.rate


class Event(NamedTuple):
    onset: float  # seconds, on the signals' clock
    duration: float  # NaN for a moment
    code: str


@dataclass(frozen=True)
class SignalFile:
    path: Path
    signals: dict[str, Signal]
    events: list[Event] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # columns that are no channels, and why
    clock: str | None = None  # the column that gave the rate
    # Whether that column was taken for seconds, and would also make sense as milliseconds.
    may_be_milliseconds: bool = False

    @property
    def origin(self) -> float:
        return min(signal.origin for signal in self.signals.values())

    @property
    def bytes(self) -> int:
        return sum(signal.values.nbytes for signal in self.signals.values())


def named_apart(names: Iterable[str]) -> list[str]:
    """Recording programs allow two channels of one name. The second becomes `name 2`."""
    distinct: dict[str, str] = {}
    for name in names:
        own = name = " ".join(name.replace("\0", " ").split()) or "channel"
        count = 1
        while folded(own) in distinct:
            count += 1
            own = f"{name} {count}"
        distinct[folded(own)] = own
    return list(distinct.values())
