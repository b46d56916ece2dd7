"""EDF and BDF recordings, whose channels each have their own rate."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.tables.sheet import contents_of, folded

SUFFIXES = (".edf", ".bdf")


def read_edf(path: Path, ignore: Collection[str]) -> dict[str, tuple[np.ndarray, float]]:
    """Each channel's physical values and rate in Hz."""
    import edfio

    data = contents_of(path)
    is_bdf = data.startswith(b"\xffBIOSEMI")
    ignored = set(map(folded, ignore))
    channels: dict[str, tuple[np.ndarray, float]] = {}
    try:
        _require_whole(path, data, 3 if is_bdf else 2)
        file = (edfio.read_bdf if is_bdf else edfio.read_edf)(data, header_encoding="latin-1")
        if file.reserved.endswith("+D") and not file.is_continuous:
            raise PainnetError(f"{path} has breaks in time. Export each stretch as its own file.")
        for signal in file.signals:
            name = " ".join(signal.label.split())
            if folded(name) in ignored:
                continue
            if not name or folded(name) in map(folded, channels):
                raise PainnetError(f"{path} has a nameless channel, or two named '{name}'.")
            channels[name] = np.asarray(signal.data, float), float(signal.sampling_frequency)
    except (ValueError, IndexError, ZeroDivisionError):
        raise PainnetError(f"{path} is not an EDF file. Export it again.") from None
    return channels


def _require_whole(path: Path, data: bytes, bytes_in_value: int) -> None:
    """edfio would only warn, and return what is left."""
    records, signals = int(data[236:244]), int(data[252:256])
    counts = range(256 + 216 * signals, 256 + 224 * signals, 8)
    record = bytes_in_value * sum(int(data[at : at + 8]) for at in counts)
    if len(data) < 256 * (1 + signals) + max(records, 1) * record:
        raise PainnetError(f"{path} is shorter than its header says. Copy it again.")
