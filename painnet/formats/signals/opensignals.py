"""The text files of OpenSignals, from BITalino and biosignalsplux devices."""

import json
import re
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import SignalFile, SignalSettings, named_apart
from painnet.formats.signals.tables import columns_of, read_headless
from painnet.formats.signals.timestamps import MOST_GAP_SHARE, Grid
from painnet.formats.tables.delimited import text_of

SIGNATURE = re.compile(rb"# OpenSignals Text File Format", re.I)

_HEADER = re.compile(r"# *(\{.*\}).*\n+.*EndOfHeader.*\n", re.I)
# How a sensor's name begins, as in EDABITREV.
_KINDS = {"EDA": "eda", "ECG": "ecg", "EMG": "emg", "RESP": "rsp", "PZT": "rsp", "RIP": "rsp"}
_KINDS |= {"BVP": "bvp", "PPG": "bvp", "XYZ": "motion", "ACC": "motion", "TEMP": "level"}


def read(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    """Each device has a row counter, its digital lines, and then a column for each sensor."""
    text = text_of(path, data)
    header = _HEADER.search(text)
    try:
        stated = json.loads(header[1] if header else "").values()
        devices = sorted(stated, key=lambda device: device.get("position", 0))
        rate = float(devices[0]["sampling rate"])
        names = named_apart(name for device in devices for name in device["column"])
        sensors = [
            sensor
            for device in devices
            for sensor in [None] * (len(device["column"]) - len(device["sensor"]))
            + device["sensor"]
        ]
        assert header and rate > 0 and len(sensors) == len(names)
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError):
        raise PainnetError(f"{path} has lost a part of its header. Export it again.") from None
    rows = re.sub(r"(?m)^\s+\Z", "", text[header.end() :])
    sheet = read_headless(path, rows, names, text.count("\n", 0, header.end()))
    kinds = {
        name: next(
            (kind for start, kind in _KINDS.items() if f"{own}".upper().startswith(start)), None
        )
        for name, own in zip(names, sensors, strict=True)
        if (own is not None or settings.is_trigger(name)) and not settings.ignores(name)
    }
    grid = Grid(rate, 0.0, _places(sheet.numbers(names[0])))
    channels = columns_of(sheet, kinds, settings)[0]
    signals = {name: grid.signal(values, kind=kinds[name]) for name, values in channels.items()}
    left_out = {n: "it is a counter or a digital line" for n in names if n not in kinds}
    return SignalFile(path, signals, left_out=left_out)


def _places(counter: np.ndarray) -> np.ndarray:
    """The counter wraps round at a power of two, and skips what the radio lost."""
    period = 2 ** np.ceil(np.log2(np.fmax.reduce(counter, initial=1) + 1))
    steps = np.nan_to_num((np.diff(counter) - 1) % period + 1, nan=1)
    if np.mean(steps == 1) < 0.95 or steps.sum() > len(counter) / (1 - MOST_GAP_SHARE):
        steps[:] = 1
    return np.r_[0, np.cumsum(steps)].astype(np.int64)
