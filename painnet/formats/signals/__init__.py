"""Evenly sampled signals and their events, from a file in any format or a device's folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from painnet.errors import PainnetError
from painnet.formats.litter import is_litter
from painnet.formats.signals import (
    bids,
    biopac,
    edf,
    empatica,
    faces,
    matlab,
    opensignals,
    physionet,
    polar,
    shimmer,
    tables,
    xdf,
)
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings, named_apart
from painnet.formats.signals.triggers import events_in
from painnet.formats.tables.delimited import text_of
from painnet.formats.tables.sheet import contents_of, read_signal_table, unreadable

__all__ = ["SignalFile", "SignalSettings", "files_of", "is_plain_table", "read_signal_file"]

HEAD_BYTES = 2**16

_BY_SUFFIX = {
    ".edf": edf.read,
    ".bdf": edf.read,
    ".acq": biopac.read_acq,
    ".mat": matlab.read,
    ".xdf": xdf.read,
    ".xdfz": xdf.read,
    ".hea": physionet.read,
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
_BY_SIGNATURE = {
    opensignals.SIGNATURE: opensignals.read,
    biopac.SIGNATURE: biopac.read_text,
    polar.SIGNATURE: polar.read,
    shimmer.SIGNATURE: shimmer.read,
    faces.SIGNATURE: faces.read,
    empatica.SIGNATURE: empatica.read_file,
}
_SIGNATURE_LINES = 12


def read_signal_file(path: Path, settings: SignalSettings, data: bytes | None = None) -> SignalFile:
    """`data` is a part of a table to read instead, under its header."""
    file = _read(path, settings, data)
    signals = {name: own for name, own in file.signals.items() if not settings.ignores(name)}
    if trigger := next(filter(settings.is_trigger, signals), None):
        file = replace(file, events=events_in(signals.pop(trigger)))
    if not signals:
        raise PainnetError(f"{path} has no channels. Export it again, or shorten data.ignore.")
    return replace(file, signals=signals)


def files_of(path: Path) -> list[Path]:
    """All that reading `path` depends on."""
    if path.is_dir():
        files = _files_in(path)
        return [
            own for file in empatica.files_in(files).values() or files for own in files_of(file)
        ]
    if path.name.endswith(bids.ENDINGS):
        return [path, *bids.sidecars_of(path)]
    return physionet.files_of(header) if (header := _wfdb_header(path)) else [path]


def is_plain_table(head: bytes) -> bool:
    """Whether a text that begins so is in no device's own layout."""
    return _device_reader(head) is None


def _read(path: Path, settings: SignalSettings, data: bytes | None = None) -> SignalFile:
    if path.is_dir():
        return _read_folder(path, settings)
    if path.name.endswith(bids.ENDINGS):
        return bids.read(path, settings)
    path = _wfdb_header(path) or path
    if read := _BY_SUFFIX.get(path.suffix.lower()):
        contents_of(path, 1)  # so that every format names a missing file alike
        return read(path, settings)
    data = contents_of(path) if data is None else data
    device = _device_reader(data[:HEAD_BYTES])
    if settings.header and device in (None, empatica.read_file) and _lacks_header(data):
        sheet = tables.read_headless(path, text_of(path, data), settings.header)
    elif device:
        return device(path, data, settings)
    else:
        sheet = read_signal_table(path, data=data)
    return empatica.under_header(sheet, settings) or tables.from_sheet(sheet, settings)


def _device_reader(head: bytes) -> Callable[[Path, bytes, SignalSettings], SignalFile] | None:
    if head.startswith((b"PAR1", b"PK")):
        return None
    # The signatures are ASCII, which UTF-16 only spaces out with zeros.
    top = b"\n".join(head.split(b"\n", _SIGNATURE_LINES)[:_SIGNATURE_LINES]).replace(b"\0", b"")
    return next((read for mark, read in _BY_SIGNATURE.items() if mark.search(top + b"\n")), None)


def _lacks_header(data: bytes) -> bool:
    return data[:256].lstrip(b'\xef\xbb\xbf\xff\xfe\0 \r\n\t,;"+-.')[:1].isdigit()


def _wfdb_header(path: Path) -> Path | None:
    """A record goes by its header, by its file of signals, or by its bare name."""
    if path.suffix not in ("", ".dat", ".hea"):
        return None
    return header if (header := path.with_suffix(".hea")).is_file() else None


def _files_in(folder: Path) -> list[Path]:
    try:
        files = sorted(path for path in folder.iterdir() if not is_litter(path, folder))
    except OSError as error:
        raise unreadable(folder, error) from None
    return [
        path
        for path in files
        if path.suffix.lower() in (*_BY_SUFFIX, *_TABLE_SUFFIXES)
        or path.name.endswith(bids.ENDINGS)
        if path.stem.lower() not in ("readme", "info", "license")
    ]


def _read_folder(folder: Path, settings: SignalSettings) -> SignalFile:
    """One session, in files that share a clock."""
    files = [path for path in _files_in(folder) if not settings.ignores(path.name)]
    if export := empatica.files_in(files):
        return empatica.read_session(folder, export, settings)
    if not files:
        raise PainnetError(f"{folder} holds no file of signals. Name one, or its device's folder.")
    signals: list[tuple[str, Signal]] = []
    events: list[Event] = []
    left_out: dict[str, str] = {}
    for path in files:
        try:
            file = _read(path, settings)
        except PainnetError as error:
            fix = f"If the file holds no signals, put {path.name} in data.ignore."
            raise type(error)(f"{error} {fix}") from None
        signals += file.signals.items()
        events += file.events
        left_out |= file.left_out
    names = [name for name, _ in signals]
    if twice := [name for name, own in zip(names, named_apart(names), strict=True) if own != name]:
        raise PainnetError(
            f"Several files in {folder} have the channel {twice[0]}. Give each session a folder, "
            "or each device a column of the manifest."
        )
    return SignalFile(folder, dict(signals), sorted(events), left_out)
