"""The units that recording programs write, and channels matched across them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from painnet.formats.tables.sheet import folded

_PREFIXES = {"": 1, "k": 1e3, "c": 1e-2, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9}
_PREFIXES |= {"kilo": 1e3, "mega": 1e6, "centi": 1e-2, "milli": 1e-3, "micro": 1e-6, "nano": 1e-9}
# Letter case is not to be trusted, so siemens and seconds share `s`. Their prefixes scale alike.
_BASES = {
    "v": ("v", "volt", "volts"),
    "s": ("s", "siemens", "mho", "mhos", "sec", "secs", "second", "seconds"),
    "ohm": ("ohm", "ohms", "ω"),
    "m": ("m", "metre", "meter", "metres", "meters"),
    "g": ("g",),
}
_UNITS = {
    prefix + spelling: (base, size)
    for base, spellings in _BASES.items()
    for spelling in spellings
    for prefix, size in _PREFIXES.items()
}
_UNITS |= {f"m{spelling}": ("ohm", 1e6) for spelling in _BASES["ohm"]}
_UNITS |= dict.fromkeys(("min", "mins", "minute", "minutes"), ("s", 60))
_UNITS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), ("s", 3600))
_UNITS |= dict.fromkeys(("m/s^2", "m/(s^2)", "m/s2"), ("g", 1 / 9.80665))
_UNITS |= {"rad": ("rad", 1), "deg": ("rad", 0.017453292519943295)}
_IN_NAME = re.compile(r"(.+?) ?[(\[]([^][]+)[)\]]|(.+?)[ _]([mμun][vs]|microsiemens)", re.I)


def _parsed(unit: str) -> tuple[str, float] | None:
    return _UNITS.get(folded(unit).replace(" ", "").replace("-", ""))


def is_unit(text: str) -> bool:
    return _parsed(text) is not None


def seconds_in(unit: str) -> float | None:
    base, size = _parsed(unit) or ("", 0)
    return size if base == "s" else None


def factor_between(unit: str, wanted: str) -> float | None:
    """1 where either is unknown, and None where they measure different things."""
    own, other = _parsed(unit), _parsed(wanted)
    if own is None or other is None:
        return 1.0
    return own[1] / other[1] if own[0] == other[0] else None


@lru_cache(maxsize=1024)
def split_unit(name: str) -> tuple[str, str]:
    """`EDA (µS)` gives `EDA` and `µS`."""
    found = _IN_NAME.fullmatch(name.replace("µ", "μ"))
    if found and is_unit(unit := found[2] or found[4]):
        return found[1] or found[3], unit
    return name, ""


def match_channels(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is present, its spelling there, in any case and any unit."""
    exact = {folded(name): name for name in present}
    matches = {name: exact.get(folded(name)) for name in wanted}
    bare = {folded(split_unit(name)[0]): name for name in present if name not in matches.values()}
    matches = {n: own or bare.pop(folded(split_unit(n)[0]), None) for n, own in matches.items()}
    return {name: own for name, own in matches.items() if own}
