"""The tables that Shimmer's Consensys exports."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.clocks import seconds_of
from painnet.formats.signals.contents import SignalFile, SignalSettings
from painnet.formats.signals.tables import below_units, columns_of, on_clock
from painnet.formats.signals.timestamps import DEVICE_SLACK
from painnet.formats.signals.units import split_unit
from painnet.formats.tables.sheet import read_signal_table

SIGNATURE = re.compile(rb"Timestamp\w*_CAL\b", re.I)

_CLOCK = re.compile(r"(.*?)(System_)?Timestamp\w*_CAL", re.I)
_NO_SIGNAL = re.compile(r".*(Timestamp|GSR_Range|Status|Batt|Event_Marker|Packet|_IBI).*", re.I)
_KINDS = {r".*(Accel|ACC_|Gyro|Mag_)": "motion", r".*(toHR|Temperature)": "level"}


def read(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    """Channels lose the device's name, which differs between people."""
    sheet, units = below_units(read_signal_table(path, data=data))
    bare = {column: re.sub(r" \(.*\)$", "", split_unit(column)[0]) for column in sheet.columns}
    clocks = [(c, found) for c in bare if (found := _CLOCK.fullmatch(bare[c]))]
    if not clocks:
        raise PainnetError(f"{path} has no calibrated timestamp. Export it again with one.")
    clock, found = min(clocks, key=lambda pair: bool(pair[1][2]))
    names = {c: re.sub("(?i)_CAL$", "", bare[c].removeprefix(found[1])) for c in bare if c != clock}
    has_conductance = any("conductance" in name.lower() for name in names.values())
    left_out = {}
    for name in names.values():
        if _NO_SIGNAL.fullmatch(name) and not settings.is_trigger(name):
            left_out[name] = "it reports on the device"
        elif re.search("(?i)_(UNCAL|RAW)$", name) or (has_conductance and _is_resistance(name)):
            left_out[name] = "it repeats another channel"
    kept = [c for c, name in names.items() if name not in left_out and not settings.ignores(name)]
    times = seconds_of(sheet, clock, "Export it again.", 1e-3)
    channels = columns_of(sheet, kept, settings)[0]
    signals = {}
    for column, own in on_clock(sheet, times, channels, units, slack=DEVICE_SLACK).items():
        name = names[column]
        kind = next((kind for start, kind in _KINDS.items() if re.match(start, name, re.I)), None)
        if _is_resistance(name):  # in kilohms
            conductance = 1000 / np.where(own.values > 0, own.values, np.nan)
            name, own = "GSR_Skin_Conductance", replace(own, values=conductance, unit="uS")
        elif "tohr" in name.lower():  # -1 stands for no beat
            own = replace(own, values=np.where(own.values < 0, np.nan, own.values))
        signals[name] = replace(own, kind=kind)
    return SignalFile(path, signals, left_out=left_out, clock=clock)


def _is_resistance(name: str) -> bool:
    return "skin_resistance" in name.lower()
