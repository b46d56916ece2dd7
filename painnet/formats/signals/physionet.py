"""PhysioNet's WFDB records: a header, files of signals, and annotations."""

import math
import re
from pathlib import Path

from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings, named_apart
from painnet.formats.signals.libraries import reading
from painnet.formats.tables.sheet import contents_of

_LEAD = re.compile(r"(ML)?I{1,3}|a?V[RLF1-6]?", re.I)
_KINDS = {"pleth": "bvp"}


def files_of(header: Path) -> list[Path]:
    """Below its first, each line of a header names a file of signals, or a segment's header."""
    lines = contents_of(header).decode("latin-1").splitlines() if header.is_file() else []
    names = [line.split()[0] for line in lines if line.strip() and line.lstrip()[0] != "#"]
    files = [
        header.parent / f"{Path(n).name}{end}" for n in names[1:] for end in ("", ".hea", ".dat")
    ]
    return [
        header,
        *sorted({f for f in [*files, header.with_suffix(".atr")] if f.is_file()} - {header}),
    ]


def read(path: Path, settings: SignalSettings) -> SignalFile:
    name, events = str(path.absolute().with_suffix("")), []
    with reading(path, "a WFDB", "wfdb") as wfdb:
        record = wfdb.read_record(name, layout="expanded")
        facts = record.metadata
        labels = named_apart(own.name or "" for own in facts.signals)
        signals = {
            # A channel may have several values in each frame.
            label: Signal(v, facts.fs * len(v) / facts.n_frames, 0, own.units or "", _kind(label))
            for label, v, own in zip(labels, record.signals.values, facts.signals, strict=True)
        }
        if path.with_suffix(".atr").is_file():
            marks = wfdb.read_annotations(name, annotator="atr")
            events = [
                Event(at / (marks.fs or facts.fs), math.nan, note.strip("\0 ") or symbol)
                for at, symbol, note in zip(
                    marks.sample.tolist(), marks.symbol, marks.aux_note, strict=True
                )
            ]
    return SignalFile(path, signals, events)


def _kind(name: str) -> str | None:
    return "ecg" if _LEAD.fullmatch(name) else _KINDS.get(name.lower())
