"""A user's own recordings, listed in `samples.csv` with a row for each sample or session."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat

from painnet.corpora.corpus import Corpus, LeftOut
from painnet.corpora.faults import SKIP_BAD, BadSamples
from painnet.corpora.locations import existing_root, folder_holding
from painnet.corpora.sample_rows import names_in, sample_rows_of
from painnet.corpora.sessions import Reading, read_sessions, with_lost_subjects
from painnet.corpora.sessions.events import Rules, rules_of
from painnet.corpora.sessions.session import Session, Source
from painnet.corpora.sessions.windows import Windowing
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.signals import SignalSettings
from painnet.formats.signals.clocks import moments_of
from painnet.formats.tables.sheet import Sheet, folded, optional_column, read_records

_OFFSET = "clock_offset"
_NO_LABELS = (
    "Name the right one with data.label_column. Or take labels from events, with a column "
    "'events', data.events or data.trigger, or from a rating, with data.rating."
)


@dataclass(frozen=True)
class _Fault:
    row: int
    reason: str  # the same words for the same cause
    message: str


def read(
    root: str,
    subject_column: str = "subject",
    label_column: str = "label",
    sample_column: str | None = "sample",
    signals_column: str = "signals",
    audio_column: str = "audio",
    video_column: str = "video",
    start_column: str | None = "start",
    end_column: str | None = "end",
    time_column: str | None = "time",
    sampling_rate: float | Mapping[str, float] | None = None,
    kinds: Mapping[str, str] | None = None,
    ignore: Sequence[str] | str = (),
    modality: str = "signals",
    skip_bad: bool = False,
    cache_dir: str | None = None,
    labelled: bool = True,
    header: Sequence[str] | None = None,
    window: PositiveFloat | None = None,
    step: PositiveFloat | None = None,
    events: Rules | None = None,
    trigger: str | None = None,
    rating: str | None = None,
) -> Corpus:
    """Check the manifest and read its first files. The others are parsed when they are loaded."""
    sheet = read_records(_manifest_path(root), [str(subject_column), str(label_column)])
    has_labels, log = sheet.find(str(label_column)) is not None, sheet.find("events")
    by_events = bool(events or trigger or (log and not has_labels))
    log = log if by_events else None
    if labelled and (by_events or rating):
        sheet.require(str(subject_column), "Name the right one with data.subject_column.")
    elif labelled:
        sheet.require(str(label_column), _NO_LABELS)
    by_rows = labelled and not (by_events or rating)
    rows = sample_rows_of(sheet, subject_column, label_column, sample_column, by_rows)
    sheet = rows.sheet
    held = _file_columns(sheet, signals_column, audio_column, video_column)
    if not held[modality]:
        wanted = {"signals": signals_column, "audio": audio_column, "video": video_column}[modality]
        sheet.require(wanted, f"Name the column of {modality} files with data.{modality}_column.")
    bounds = (
        optional_column(sheet, "start", start_column),
        optional_column(sheet, "end", end_column),
    )
    ratings = sheet.find(rating) if rating else None
    windowing = Windowing(
        window, step, rules_of(events), by_events, trigger, rating, label_column, subject_column
    )
    sessions = _sessions(sheet, held, bounds, log, ratings if labelled else None)

    # All modalities are cut alike, so windows depend on every file of a row.
    needed = held if windowing.cuts else {modality: held[modality]}
    extras = [
        column for column in (None if trigger else log, ratings if labelled else None) if column
    ]
    faults = [*_file_faults(sheet, sessions, needed, extras), *_bound_faults(sessions)]
    reasons = {fault.row: fault.reason for fault in faults}
    kept = [row for row in range(len(sheet)) if row not in reasons]
    is_empty = not any(sessions[row].of(modality) for row in kept)
    if is_empty and not faults:
        raise PainnetError(f"{sheet.path} lists no {modality} files. Choose other `features`.")
    if faults and (is_empty or not skip_bad):
        raise _refusal(sheet, faults, skip_bad)

    used = {*bounds, log, ratings, *(column for own in held.values() for column in own)}
    metadata = [
        c for c in rows.other_columns if c not in used and not folded(c).startswith(_OFFSET)
    ]
    samples = rows.with_metadata(metadata)
    left_out = [LeftOut("sample", samples["sample"][row], why) for row, why in reasons.items()]
    settings = SignalSettings(
        time_column, None, tuple(names_in(ignore)), tuple(header or ()), trigger
    )
    rates = _stated_rates(
        sampling_rate, held["signals"], {ratings: rating} if ratings and rating else {}
    )
    corpus = read_sessions(
        samples.iloc[kept].reset_index(drop=True),
        [sessions[row] for row in kept],
        modality,
        Reading(settings, rates, kinds, skip_bad, cache_dir),
        windowing if labelled else replace(windowing, rating=None),
    )
    return with_lost_subjects(corpus, samples["subject"], rows.left_out + left_out)


def modalities(
    root: str,
    subject_column: str,
    label_column: str,
    signals_column: str,
    audio_column: str,
    video_column: str,
    **_: object,
) -> list[str]:
    """Those that the manifest lists files for. With none, reading it as signals says why."""
    sheet = read_records(_manifest_path(str(root)), [str(subject_column), str(label_column)])
    held = _file_columns(sheet, str(signals_column), str(audio_column), str(video_column))
    filled = [name for name, columns in held.items() if any(map(any, map(sheet.text, columns)))]
    return filled or ["signals"]


def _manifest_path(root: str) -> Path:
    path = existing_root(root)
    if not path.is_dir():
        return path
    fix = "Write one, or point data.root at the manifest's own file."
    try:
        return folder_holding(root, "samples.csv", fix) / "samples.csv"
    except PainnetError as no_csv:
        try:
            return folder_holding(root, "samples.xlsx", fix) / "samples.xlsx"
        except PainnetError:
            raise no_csv from None


def _file_columns(sheet: Sheet, signals: str, audio: str, video: str) -> dict[str, dict[str, str]]:
    """For each modality, its columns of files, each with its device's name."""
    prefix = f"{folded(signals)}_".replace(" ", "_")
    held = {
        "signals": {
            column: folded(column)[len(prefix) :]
            for column in sorted(sheet.columns, key=folded)
            if f"{folded(column)}_".replace(" ", "_").startswith(prefix)
        }
    }
    for modality, setting in (("audio", audio), ("video", video)):
        column = optional_column(sheet, modality, setting)
        held[modality] = {column: modality} if column else {}
    return held


def _sessions(
    sheet: Sheet,
    held: dict[str, dict[str, str]],
    bounds: tuple[str | None, str | None],
    log: str | None,
    ratings: str | None,
) -> list[Session]:
    locate = cache(lambda cell: sheet.path.parent / cell.replace("\\", "/"))

    def sources(modality: str, column: str | None, name: str) -> list[Source | None]:
        offsets = moments_of(sheet, sheet.find(f"{_OFFSET}_{name}".rstrip("_")))
        cells = sheet.text(column) if column else [""] * len(sheet)
        return [
            Source(modality, name, locate(cell), offset) if cell else None
            for cell, offset in zip(cells, np.nan_to_num(offsets).tolist(), strict=True)
        ]

    columns = [(modality, *pair) for modality, own in held.items() for pair in own.items()]
    files = zip(*(sources(*column) for column in columns), strict=True)
    cells = zip(*(sheet.text(column) for _, column, _ in columns), strict=True)
    starts, ends = (moments_of(sheet, column).tolist() for column in bounds)
    logs, rated = sources("events", log, "events"), sources("rating", ratings, ratings or "rating")
    return [
        Session(
            tuple(filter(None, own)),
            next(filter(None, names), ""),
            f"{sheet.path}, {sheet.place(row)}",
            starts[row],
            ends[row],
            source.path if (source := logs[row]) else None,
            rated[row],
        )
        for row, (own, names) in enumerate(zip(files, cells, strict=True))
    ]


def _file_faults(
    sheet: Sheet, sessions: list[Session], held: dict[str, dict[str, str]], extras: list[str]
) -> Iterator[_Fault]:
    """A row that has only other modalities is no fault."""
    exists = cache(os.path.exists)  # `Path` raises on long names
    columns = [(column, modality) for modality, own in held.items() for column in own]
    for column, modality in [*columns, *((column, None) for column in extras)]:
        for row, (cell, session) in enumerate(zip(sheet.text(column), sessions, strict=True)):
            if cell and not exists(sheet.path.parent / cell.replace("\\", "/")):
                message = f"{cell} does not exist. Paths start from the manifest's folder."
                yield _Fault(row, "its file does not exist", message)
            elif not cell and (modality is None or session.of(modality) or not session.sources):
                yield _Fault(row, f"'{column}' is empty", f"'{column}' is empty. Name a file.")


def _bound_faults(sessions: list[Session]) -> Iterator[_Fault]:
    for row, session in enumerate(sessions):
        if session.end <= session.start:
            yield _Fault(
                row,
                "its end is not after its start",
                f"end ({session.end:.12g}) is not after start ({session.start:.12g}). "
                "Give both as moments in seconds, not as a duration.",
            )


def _refusal(sheet: Sheet, faults: list[_Fault], skip_bad: bool) -> BadSample:
    """A file that many rows name is one fault."""
    rows = defaultdict(list)
    for fault in sorted(faults, key=lambda fault: fault.row):
        rows[fault.message].append(fault.row)
    lines = [
        f"{sheet.path}, {listed(map(sheet.place, where), 3)}: {message}"
        for message, where in rows.items()
    ]
    return BadSamples(lines, "No sample is left." if skip_bad else SKIP_BAD)


def _stated_rates(
    setting: float | Mapping[str, float] | None, signals: dict[str, str], others: dict[str, str]
) -> dict[str, float]:
    """By device. `signals` and `others` give each column's. A single rate is that of signals."""
    devices = {folded(column): device for column, device in (signals | others).items()}
    if isinstance(setting, Mapping):
        rates = {folded(str(column)): rate for column, rate in setting.items()}
    else:
        rates = {} if setting is None else dict.fromkeys(map(folded, signals), setting)
    for column, rate in rates.items():
        if column not in devices:
            raise PainnetError(f"data.sampling_rate names no column '{column}': {listed(devices)}.")
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate < math.inf:
            raise PainnetError(f"data.sampling_rate={rate} must be a number of Hz above zero.")
    return {devices[column]: float(rate) for column, rate in rates.items()}
