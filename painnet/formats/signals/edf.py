"""EDF and BDF recordings, whose channels each have their own rate."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings, named_apart
from painnet.formats.tables.sheet import contents_of

_TRIGGER_BITS = 0xFFFF  # of BioSemi's Status; the others report on the amplifier


def read(path: Path, settings: SignalSettings) -> SignalFile:
    import edfio

    data = contents_of(path)
    is_bdf = data.startswith(b"\xffBIOSEMI")
    signals = {}
    try:
        _require_whole(path, data, 3 if is_bdf else 2)
        file: Any = (edfio.read_bdf if is_bdf else edfio.read_edf)(
            _with_decimal_points(data), header_encoding="latin-1"
        )
        if file.reserved.endswith("+D") and not file.is_continuous:
            raise PainnetError(f"{path} has breaks in time. Export each stretch as its own file.")
        names = named_apart(signal.label for signal in file.signals)
        for name, signal in zip(names, file.signals, strict=True):
            if settings.ignores(name):
                continue
            if is_bdf and name == "Status" and settings.is_trigger(name):
                values = signal.digital & _TRIGGER_BITS
            # edfio would return the converter's counts, as if they were in the stated unit.
            elif signal.physical_range.min == signal.physical_range.max:
                raise PainnetError(f"{path} gives no range for '{name}'. Put it in data.ignore.")
            elif signal.digital_range.min == signal.digital_range.max:
                raise ValueError
            else:
                values = signal.data
            rate, unit = float(signal.sampling_frequency), signal.physical_dimension.strip()
            signals[name] = Signal(np.asarray(values, float), rate, unit=unit)
        events = [Event(a.onset, a.duration or math.nan, a.text) for a in file.annotations]
    except (ValueError, IndexError, ZeroDivisionError):
        raise PainnetError(f"{path} is not an EDF file. Export it again.") from None
    return SignalFile(path, signals, events)


def _with_decimal_points(data: bytes) -> bytes:
    """Some programs write a record's duration and the signals' limits with decimal commas."""
    signals = int(data[252:256])
    for first, last in ((244, 252), (256 + 104 * signals, 256 + 136 * signals)):
        if b"," in (numbers := data[first:last]):
            data = data[:first] + numbers.replace(b",", b".") + data[last:]
    return data


def _require_whole(path: Path, data: bytes, bytes_in_value: int) -> None:
    """edfio would only warn, and return what is left."""
    records, signals = int(data[236:244]), int(data[252:256])
    counts = range(256 + 216 * signals, 256 + 224 * signals, 8)
    record = bytes_in_value * sum(int(data[at : at + 8]) for at in counts)
    if len(data) < 256 * (1 + signals) + max(records, 1) * record:
        raise PainnetError(f"{path} is shorter than its header says. Copy it again.")
