"""The channel and the family of each of `features=physio`'s columns."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from painnet.features.extraction import Membership
from painnet.features.physio import describe, general, similarity
from painnet.features.physio.traces import Traces

_OWN_FAMILIES = {
    "eda": "skin conductance",
    "ecg": "heartbeats",
    "bvp": "heartbeats",
    "rsp": "breathing",
    "emg": "muscle activity",
    "level": "level",
}
_PAIRS = "between channels"


def has_physio_names(names: Sequence[str]) -> bool:
    return any(_families().get(n.rpartition(".")[2], "level") != "level" for n in names if "." in n)


def physio_groups(names: Sequence[str]) -> Iterator[Membership]:
    parts = [name.rpartition(".")[::2] for name in names]
    families = [_families().get(feature, "other") for _, feature in parts]
    channels = {part[0] for part, family in zip(parts, families, strict=True) if family != _PAIRS}
    for column, ((source, _), family) in enumerate(zip(parts, families, strict=True)):
        yield "family", family, column
        sources = [source] if source else []
        if family == _PAIRS:  # it draws on both channels, so it goes with either
            splits = [(source[:i], source[i + 1 :]) for i, c in enumerate(source) if c == "~"]
            sources = next((list(pair) for pair in splits if set(pair) <= channels), sources)
        yield from (("channel", channel, column) for channel in sources)


@cache
def _families() -> dict[str, str]:
    """Read off the code that computes the features, so that a new one finds its family."""
    rate, nothing = 20.0, np.empty((0, 2))
    families = dict.fromkeys(similarity(nothing, rate, nothing, rate), _PAIRS)
    for kind, family in _OWN_FAMILIES.items():
        families |= dict.fromkeys(describe(nothing, rate, kind), family)
    traces = Traces.of(np.sin(np.arange(100.0))[None], rate)
    for name in ("amplitude", "variability", "time_course", "stationarity", "entropy", "spectrum"):
        with np.errstate(all="ignore"):
            families |= dict.fromkeys(
                getattr(general, name).features(traces), name.replace("_", " ")
            )
    return families
