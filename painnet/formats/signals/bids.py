"""A continuous recording of BIDS: a packed table with no header, which a JSON file describes."""

import gzip
import json
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import SignalFile, SignalSettings, named_apart
from painnet.formats.signals.tables import columns_of, on_clock, read_headless
from painnet.formats.signals.timestamps import Grid
from painnet.formats.tables.delimited import text_of
from painnet.formats.tables.sheet import MOST_BYTES, contents_of, folded

ENDINGS = ("_physio.tsv.gz", "_stim.tsv.gz")

_MOST_DEPTH = 4  # the datatype's folder, the session's, the subject's and the top
_NO_SIGNAL = {"trigger": "it holds the scanner's triggers"}
_NO_SIGNAL |= dict.fromkeys(("time", "timestamp"), "it is a second clock")


def entities_of(path: Path) -> dict[str, str]:
    """`sub-01_task-heat_physio.json` gives sub and task."""
    return dict(part.split("-", 1) for part in path.name.split("_")[:-1] if "-" in part)


def inherited(path: Path, suffix: str) -> list[Path]:
    """The files ending in `suffix` that apply to `path`, the most general first."""
    own, found = entities_of(path).items(), []
    for folder in path.absolute().parents[:_MOST_DEPTH]:
        candidates = [*folder.glob(f"[!.]*_{suffix}"), *folder.glob(suffix)]
        fitting = [file for file in candidates if entities_of(file).items() <= own]
        found += sorted(fitting, key=lambda file: (-len(entities_of(file)), file.name))
        if (folder / "dataset_description.json").exists():
            break
    return found[::-1]


def sidecars_of(path: Path) -> list[Path]:
    return inherited(path, path.name.rpartition("_")[2].replace(".tsv.gz", ".json"))


def read(path: Path, settings: SignalSettings) -> SignalFile:
    about: dict[str, Any] = {}
    try:
        for sidecar in sidecars_of(path):
            about |= json.loads(contents_of(sidecar))
        rate, origin = float(about["SamplingFrequency"]), float(about["StartTime"])
        names = named_apart(about["Columns"])
        units = {name: str(about.get(name, {}).get("Units", "")) for name in names}
        assert 0 < rate < np.inf and np.isfinite(origin)
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError):
        raise PainnetError(
            f"{path} needs a JSON file that gives its SamplingFrequency, StartTime and Columns."
        ) from None
    sheet = read_headless(path, text_of(path, _unpacked(path)), names)
    left_out = {n: _NO_SIGNAL[folded(n)] for n in names if folded(n) in _NO_SIGNAL}
    left_out = {name: why for name, why in left_out.items() if not settings.is_trigger(name)}
    kept = [name for name in names if name not in left_out and not settings.ignores(name)]
    rows = np.arange(len(sheet))
    channels = columns_of(sheet, kept, settings)[0]
    signals = on_clock(sheet, origin + rows / rate, channels, units, Grid(rate, origin, rows))
    if pulse := signals.get("cardiac"):  # a pulse wave, unless its description says otherwise
        described = json.dumps(about.get("cardiac", "")).lower()
        is_ecg = "ecg" in described or "electrocardio" in described
        signals["cardiac"] = replace(pulse, kind="ecg" if is_ecg else "bvp")
    return SignalFile(path, signals, left_out=left_out)


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PainnetError(f"{path} cannot be unpacked ({error}). Copy it again.") from None
    if len(data) > MOST_BYTES:
        raise PainnetError(f"{path} unpacks to over the limit of 2 GiB. Split it.")
    return data
