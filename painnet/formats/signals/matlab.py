"""MATLAB files: the exports of AcqKnowledge, bioread and LabChart, or plain variables."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from painnet.errors import PainnetError, listed
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings, named_apart
from painnet.formats.signals.libraries import reading
from painnet.formats.signals.tables import from_sheet
from painnet.formats.signals.units import seconds_in
from painnet.formats.tables.sheet import Sheet

_RATE = re.compile(r"fs|sf|sr|srate|sfreq|fsample|rate|samp(le|ling)_?(rate|freq(uency)?)", re.I)
_LABELS = re.compile(r"labels?|(ch|chan|channel)_?(names|labels)|channels|names|columns", re.I)

Variables = dict[str, Any]


def read(path: Path, settings: SignalSettings) -> SignalFile:
    with reading(path, "a MATLAB", "pymatreader") as pymatreader:
        found = pymatreader.read_mat(path)
        if {"data", "isi", "isi_units", "labels"} <= found.keys():
            return _of_acqknowledge(path, found)
        if {"data", "datastart", "dataend", "titles", "samplerate"} <= found.keys():
            return _of_labchart(path, found)
        if {"channels", "samples_per_second"} <= found.keys():
            return _of_bioread(path, found)
        return _of_variables(path, dict(_leaves(found)), settings)


def _texts(value: object) -> list[str]:
    return [str(text).strip() for text in np.atleast_1d(np.asarray(value, object))]


def _of_acqknowledge(path: Path, found: Variables) -> SignalFile:
    names = named_apart(_texts(found["labels"]))
    units = _texts(found.get("units", [""] * len(names)))
    rate = round(1 / (float(found["isi"]) * (seconds_in(found["isi_units"]) or 1)), 6)
    columns = np.asarray(found["data"], float).reshape(-1, len(names)).T
    each = zip(names, columns, units, strict=True)
    return SignalFile(path, {n: Signal(own.copy(), rate, unit=unit) for n, own, unit in each})


def _of_bioread(path: Path, found: Variables) -> SignalFile:
    def records(value: Any) -> list[Variables]:
        return [value] if isinstance(value, dict) else list(value)

    channels, rate = records(found["channels"]), found["samples_per_second"]
    signals = {
        name: Signal(own["data"].astype(float), own["samples_per_second"], unit=str(own["units"]))
        for name, own in zip(named_apart(own["name"] for own in channels), channels, strict=True)
    }
    marks = records(found.get("event_markers", []))
    events = [Event(own["sample_index"] / rate, math.nan, str(own["label"])) for own in marks]
    return SignalFile(path, signals, events)


def _of_labchart(path: Path, found: Variables) -> SignalFile:
    """All channels lie end to end in `data`. Places count from 1, and -1 marks an empty one."""
    names, units = named_apart(_texts(found["titles"])), _texts(found.get("unittext", ""))
    if np.size(found["datastart"]) != len(names):
        raise PainnetError(f"{path} holds several blocks. Export each as its own file.")
    keys = ("datastart", "dataend", "samplerate", "unittextmap")
    signals = {
        name: Signal(
            np.asarray(found["data"][int(first) - 1 : int(last)], float),
            float(rate),
            unit=units[int(unit) - 1] if unit > 0 else "",
        )
        for name, first, last, rate, unit in zip(
            names, *(np.atleast_1d(found[key]) for key in keys), strict=True
        )
        if first > 0
    }
    if "scaleunits" in found:
        raise PainnetError(f"{path} holds 16-bit counts. Export it as 32-bit floating point.")
    events = [
        Event(tick / float(found["tickrate"]), math.nan, _texts(found["comtext"])[int(text) - 1])
        for _, _, tick, _, text in np.reshape(found.get("com", []), (-1, 5))
    ]
    return SignalFile(path, signals, events)


def _leaves(variables: Variables, above: str = "") -> Iterator[tuple[str, Any]]:
    """A struct's fields, as `struct.field`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{above}{name}.")
        elif not name.startswith("__"):
            yield f"{above}{name}", value


def _of_variables(path: Path, found: Variables, settings: SignalSettings) -> SignalFile:
    """Vectors of one length, and matrices of that length with a list of their columns' names."""
    short = dict(zip(found, named_apart(key.rpartition(".")[2] for key in found), strict=True))
    arrays = {
        short[key]: value if value.ndim == 1 or len(value) > value.shape[1] else value.T
        for key, value in found.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > 1
        if not settings.ignores(short[key])
    }
    if (
        not arrays
        or len({len(own) for own in arrays.values()}) > 1
        or max(map(np.ndim, arrays.values())) > 2
    ):
        shapes = listed((f"{name} {own.shape}" for name, own in arrays.items()), 12) or "no array"
        raise PainnetError(
            f"{path} must hold signals of one length, but has {shapes}. List whatever is no "
            "signal in data.ignore, and save signals of another rate in a file of their own."
        )
    labels = [_texts(found[key]) for key in found if _LABELS.fullmatch(short[key])]
    names, columns = [], []
    for name, values in arrays.items():
        own = values.reshape(len(values), -1).T
        numbered = [f"{name}{n + 1}" for n in range(len(own))]
        stated = (list(n) for n in (settings.header, *labels) if len(n) == len(own))
        names += [name] if values.ndim == 1 else next(stated, numbered)
        columns += [pa.chunked_array([column.astype(float)]) for column in own]
    rates = [v for k, v in found.items() if _RATE.fullmatch(short[k]) and np.ndim(v) == 0]
    if rates and float(rates[0]) > 0:
        settings = replace(settings, sampling_rate=float(rates[0]))
    rows = np.arange(len(columns[0]))
    return from_sheet(
        Sheet(path, dict(zip(named_apart(names), columns, strict=True)), None, rows), settings
    )
