"""A user's own recordings, listed in `samples.csv` with a row for each sample."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from painnet.core.file_digests import digests_by_path
from painnet.corpora.channels import named_channels
from painnet.corpora.clips import read_clips
from painnet.corpora.corpus import Corpus, LeftOut, Recording, Signals
from painnet.corpora.faults import SKIP_BAD, BadSamples
from painnet.corpora.locations import existing_root, folder_holding
from painnet.corpora.manifest_signals import Cuts, Device, cut_traces
from painnet.corpora.sample_rows import names_in, read_sample_rows
from painnet.digests import digest
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.channel_kinds import kind_of
from painnet.formats.signals import SignalSettings
from painnet.formats.tables.sheet import Sheet, folded, optional_column, read_records

VERSION = 2  # raise it whenever the same files would load as other signals

_OFFSET = "clock_offset"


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
) -> Corpus:
    """Check the manifest and read its first files. The others are parsed when they are loaded."""
    rows = read_sample_rows(
        _manifest_path(root), subject_column, label_column, sample_column, labelled
    )
    sheet = rows.sheet
    held = _file_columns(sheet, signals_column, audio_column, video_column)
    if not (columns := held[modality]):
        wanted = {"signals": signals_column, "audio": audio_column, "video": video_column}[modality]
        sheet.require(wanted, f"Name the column of {modality} files with data.{modality}_column.")
    start = optional_column(sheet, "start", start_column)
    end = optional_column(sheet, "end", end_column)
    starts, ends = (_seconds(sheet, column) for column in (start, end))
    offset_columns = [sheet.find(f"{_OFFSET}_{name}".rstrip("_")) for name in columns.values()]
    offsets = np.nan_to_num(np.column_stack([_seconds(sheet, name) for name in offset_columns]))

    cells = list(zip(*map(sheet.text, columns), strict=True))
    elsewhere = [sheet.text(column) for of_modality in held.values() for column in of_modality]
    # Rows that have only other modalities are no fault.
    lacking = [
        row for row, own in enumerate(cells) if not any(own) and any(c[row] for c in elsewhere)
    ]
    locate = cache(lambda cell: sheet.path.parent / cell.replace("\\", "/"))
    files = [tuple(map(locate, own)) for own in cells]
    faults = [
        *_file_faults(sheet, list(columns), cells, files, set(lacking), modality == "video"),
        *_bound_faults(starts, ends),
    ]
    reasons = dict.fromkeys(lacking, f"it has no {modality} file")
    reasons |= {fault.row: fault.reason for fault in faults if fault.row not in reasons}
    if len(reasons) == len(sheet) and not faults:
        raise PainnetError(f"{sheet.path} lists no {modality} files. Choose other `features`.")
    if faults and (not skip_bad or len(reasons) == len(sheet)):
        raise _refusal(sheet, faults, skip_bad)

    used = {start, end, *(column for of_modality in held.values() for column in of_modality)}
    metadata = [
        c for c in rows.other_columns if c not in used and not folded(c).startswith(_OFFSET)
    ]
    samples = rows.with_metadata(metadata)
    left_out = [LeftOut("sample", samples["sample"][row], why) for row, why in reasons.items()]
    left_out = rows.left_out + left_out
    kept = np.delete(np.arange(len(sheet)), list(reasons))
    gone = sorted(set(samples["subject"]) - set(samples["subject"][kept]))
    left_out += [LeftOut("subject", name, "none of their samples is usable") for name in gone]
    samples = samples.iloc[kept].reset_index(drop=True)
    files = [files[row] for row in kept]
    if modality != "signals":
        late = offsets[kept, 0]
        clips = read_clips(
            modality, [own[0] for own in files], starts[kept] - late, ends[kept] - late, cache_dir
        )
        return Corpus(samples, clips, left_out)

    rates = _stated_rates(sampling_rate, list(columns))
    devices = [
        Device(paths, SignalSettings(time_column, rate, tuple(names_in(ignore))))
        for paths, rate in zip(zip(*files, strict=True), rates, strict=True)
    ]
    _name_channels_apart(devices, list(columns.values()))
    channels = named_channels(
        {name: d.rates[column] for d in devices for column, name in d.channel_names.items()}, kinds
    )

    groups = defaultdict(list)
    for place, (subject, paths) in enumerate(zip(samples["subject"], files, strict=True)):
        groups[subject, paths, tuple(offsets[kept[place]].tolist())].append(place)
    settings = [(astuple(device.settings), device.channel_names) for device in devices]
    content_of = digests_by_path((path for own in files for path in own), cache_dir)
    recordings = []
    for (_, paths, late_by), group in groups.items():
        places = [f"{sheet.path}, {sheet.place(row)}" for row in kept[group]]
        cuts = Cuts(starts[kept[group]], ends[kept[group]], late_by, places, skip_bad)
        contents = [content_of[file] for file in paths]
        identity = digest(
            "manifest", VERSION, contents, settings, cuts.starts, cuts.ends, late_by, skip_bad
        )
        load = partial(cut_traces, devices, paths, cuts)
        recordings.append(Recording(np.array(group), identity, load, paths))
    return Corpus(samples, Signals(channels, recordings), left_out)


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


def _seconds(sheet: Sheet, column: str | None) -> np.ndarray:
    return sheet.numbers(column, "Write it in seconds.") if column else np.full(len(sheet), np.nan)


def _file_faults(
    sheet: Sheet,
    columns: list[str],
    cells: list[tuple[str, ...]],
    files: list[tuple[Path, ...]],
    lacking: set[int],
    folders_too: bool,
) -> Iterator[_Fault]:
    exists = cache(os.path.exists if folders_too else os.path.isfile)  # `Path` raises on long names
    for row in sorted(set(range(len(sheet))) - lacking):
        for column, cell, path in zip(columns, cells[row], files[row], strict=True):
            if not cell:
                yield _Fault(row, f"'{column}' is empty", f"'{column}' is empty. Name a file.")
            elif not exists(path):
                message = f"{cell} does not exist. Paths start from the manifest's folder."
                yield _Fault(row, "its file does not exist", message)


def _bound_faults(starts: np.ndarray, ends: np.ndarray) -> Iterator[_Fault]:
    for row in np.flatnonzero(ends <= starts).tolist():
        yield _Fault(
            row,
            "its end is not after its start",
            f"end ({ends[row]:.12g}) is not after start ({starts[row]:.12g}). "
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
    setting: float | Mapping[str, float] | None, columns: list[str]
) -> list[float | None]:
    if isinstance(setting, Mapping):
        rates = {folded(str(column)): rate for column, rate in setting.items()}
    else:
        rates = {} if setting is None else dict.fromkeys(map(folded, columns), setting)
    for column, rate in rates.items():
        if column not in map(folded, columns):
            raise PainnetError(f"data.sampling_rate names no column '{column}': {listed(columns)}.")
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate < math.inf:
            raise PainnetError(f"data.sampling_rate={rate} must be a number of Hz above zero.")
    return [float(rates[name]) if name in rates else None for name in map(folded, columns)]


def _name_channels_apart(devices: list[Device], names: list[str]) -> None:
    """Put a device's name before a channel that two have, or whose own name says too little."""
    uses = Counter(folded(column) for device in devices for column in device.channel_names)
    for device, name in zip(devices, names, strict=True):
        for column in device.channel_names:
            vague = len(device.channel_names) == 1 and kind_of(column) == "other"
            if name and name != folded(column) and (vague or uses[folded(column)] > 1):
                device.channel_names[column] = f"{name}_{column}"
    uses = Counter(folded(name) for device in devices for name in device.channel_names.values())
    if twice := [name for name, count in uses.items() if count > 1]:
        raise PainnetError(f"Two signal files of a sample both have {listed(twice)}. Rename one.")
