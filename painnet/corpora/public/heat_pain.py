"""OpenNeuro ds004926: skin conductance and pupil size before and after brief painful heat."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.corpora.channels import named_channels
from painnet.corpora.corpus import RECORDING, Corpus, LeftOut, Recording, Signals, Trace
from painnet.corpora.locations import folder_holding
from painnet.digests import digest, file_digest
from painnet.errors import PainnetError, listed
from painnet.formats.litter import is_litter
from painnet.formats.tables.sheet import count_signal_rows, read_records, read_signal_table

RATE = 100.0
WINDOW = 500  # values: 5 s
LEAST_MEDIAN_GAP = 1000  # values: 10 s. With less, a trial's windows would overlap the next's.

_FIX = "Point it at a clone of https://github.com/OpenNeuroDatasets/ds004926."


@dataclass(frozen=True)
class _Source:
    """Where a channel and its onsets are: the ends of the files' names, and their columns."""

    trace_file: str
    trace_column: str
    onset_file: str
    onset_column: str


_SOURCES = {
    "scr": _Source("scr", "scr", "events", "onset_scr"),
    "pupil": _Source("eyetrack", "pupil_size", "eyetrack_events", "onset_eyetrackfile"),
}
_FOLDERS = {
    "eyetrack_events": "derivatives/sub-*/ses-*/physio",
    "eyetrack": "derivatives/sub-*/ses-*/physio",
    "scr": "derivatives/sub-*/ses-*/physio",
    "events": "sub-*/ses-*/func",
}


def read(root: str) -> Corpus:
    """Each trial gives the 5 s before its onset (label 0) and the 5 s from it (label 1)."""
    folder = folder_holding(root, "derivatives/sub-*/ses-*/physio", _FIX)
    runs = _files_by_run(folder)
    samples: list[dict[str, object]] = []
    recordings = []
    left_out: list[LeftOut] = []
    for run, files in sorted(runs.items()):
        onsets = _usable_onsets(run, files, left_out)
        if onsets is None:
            continue
        trials = _trials_inside(run, files, onsets, left_out)
        if not len(trials):
            continue
        starts = {
            channel: (onsets[channel][trials, None] + [-WINDOW, 0]).ravel().astype(np.int64)
            for channel in _SOURCES
        }
        contents = [file_digest(files[source.trace_file]) for source in _SOURCES.values()]
        recordings.append(
            Recording(
                rows=len(samples) + np.arange(2 * len(trials)),
                digest=digest("heat_pain", WINDOW, contents, *starts.values()),
                load=partial(_traces, files, starts),
            )
        )
        samples += _samples(run, trials, starts["scr"] / RATE)
    if not samples:
        reasons = listed(sorted({item.reason for item in left_out})) or "none was found"
        raise PainnetError(f"data.root={root} has no usable run: {reasons}. {_FIX}")

    table = _with_demographics(pd.DataFrame(samples), folder / "participants.tsv")
    lost = sorted({run.split("_")[0] for run in runs} - set(table["subject"]))
    left_out += [LeftOut("subject", subject, "none of their runs is usable") for subject in lost]
    channels = named_channels(dict.fromkeys(_SOURCES, RATE))
    return Corpus(table, Signals(channels, recordings), left_out)


def _files_by_run(folder: Path) -> dict[str, dict[str, Path]]:
    runs: dict[str, dict[str, Path]] = defaultdict(dict)
    for ending, place in _FOLDERS.items():
        for path in folder.glob(f"{place}/sub-*_ses-*_{ending}.tsv"):
            if not is_litter(path, folder):
                runs[path.name.removesuffix(f"_{ending}.tsv")][ending] = path
    # One run's signals are named for another scan setting than its events: count it once.
    with_events = {_run_number(run) for run, files in runs.items() if "events" in files}
    return {
        run: files
        for run, files in runs.items()
        if "events" in files or _run_number(run) not in with_events
    }


def _run_number(run: str) -> str:
    return re.sub(r"_acq-[^_]*", "", run)


def _usable_onsets(
    run: str, files: dict[str, Path], left_out: list[LeftOut]
) -> dict[str, np.ndarray] | None:
    # `is_file` is false for a link to something that was never downloaded.
    if not all(ending in files and files[ending].is_file() for ending in _FOLDERS):
        left_out.append(LeftOut("run", run, "a signal file or its onsets are missing"))
        return None
    onsets = {}
    for channel, source in _SOURCES.items():
        sheet = read_records(files[source.onset_file], [source.onset_column])
        column = sheet.require(source.onset_column, "Download the file again.")
        onsets[channel] = sheet.numbers(column)
    if any(_median_gap(values) < LEAST_MEDIAN_GAP for values in onsets.values()):
        reason = "its onsets are corrupt (typically under 10 s apart)"
    elif len({len(values) for values in onsets.values()}) > 1:
        reason = "its two files of onsets list different numbers of trials"
    else:
        return {channel: np.rint(values) for channel, values in onsets.items()}
    left_out.append(LeftOut("run", run, reason))
    return None


def _median_gap(onsets: np.ndarray) -> float:
    gaps = np.diff(onsets[~np.isnan(onsets)])
    return float(np.median(gaps)) if len(gaps) else np.inf


def _trials_inside(
    run: str, files: dict[str, Path], onsets: dict[str, np.ndarray], left_out: list[LeftOut]
) -> np.ndarray:
    inside = np.ones(len(onsets["scr"]), dtype=bool)
    for channel, source in _SOURCES.items():
        length = count_signal_rows(files[source.trace_file], [source.trace_column])
        inside &= (onsets[channel] >= WINDOW) & (onsets[channel] + WINDOW <= length)
    left_out += [
        LeftOut("trial", _trial_name(run, trial), "it does not lie inside both traces")
        for trial in np.flatnonzero(~inside).tolist()
    ]
    return np.flatnonzero(inside)


def _trial_name(run: str, trial: int) -> str:
    return f"{run}_trial-{trial + 1:02d}"


def _samples(run: str, trials: np.ndarray, starts: np.ndarray) -> list[dict[str, object]]:
    """`starts` are on the clock of the skin conductance."""
    subject, session = run.split("_")[:2]
    shared = {"session": session, "run": run.split("_")[-1], RECORDING: run}
    parts = product(trials, (("0", "rest"), ("1", "heat")))
    return [
        {"sample": f"{_trial_name(run, trial)}_{part}", "subject": subject, "label": label}
        | shared
        | {"start": start, "end": round(start + WINDOW / RATE, 6)}
        for start, (trial, (label, part)) in zip(starts.tolist(), parts, strict=True)
    ]


def _with_demographics(samples: pd.DataFrame, path: Path) -> pd.DataFrame:
    if path.is_file():
        sheet = read_records(path, ["participant_id"])
        people = sheet.text(sheet.require("participant_id", "Download the file again."))
        for name, cells in (("sex", sheet.text), ("age", sheet.numbers)):
            if column := sheet.find(name):
                by_person = dict(zip(people, cells(column), strict=True))
                samples[name] = samples["subject"].map(by_person)
    return samples


def _traces(files: dict[str, Path], starts: dict[str, np.ndarray]) -> dict[str, Trace]:
    traces = {}
    for channel, source in _SOURCES.items():
        sheet = read_signal_table(files[source.trace_file], [source.trace_column])
        values = sheet.numbers(sheet.require(source.trace_column, "Download the file again."))
        traces[channel] = Trace(values, RATE, starts[channel], starts[channel] + WINDOW)
    return traces
