"""AI4Pain: a table for each subject and channel, with a column for each trial."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from painnet.core.storage import Arrays
from painnet.corpora.corpus import Corpus, Trace
from painnet.corpora.locations import existing_folder, files_like, wrong_layout
from painnet.corpora.public.inventory import Inspected, Inventory, lone_window
from painnet.errors import BadSample, listed
from painnet.formats.tables.numeric_files import read_numbers

RATE = 100.0
CHANNELS = ("Bvp", "Eda", "Resp", "SpO2")
CLASSES = ("Baseline", "REST", "ARM", "HAND", "LOW", "HIGH")
PAINLESS = ("Baseline", "REST")
STIMULUS = 1000  # values: 10 s

_FILE = r"(train|validation)/(bvp|eda|resp|spo2)/(\w+)\.csv"
_TRIAL = re.compile(rf"(.+)_({'|'.join(CLASSES)})_(\d{{1,9}})", re.IGNORECASE)
_FIX = "Point it at the folder that holds train and validation."

Trials = dict[tuple[int, int], np.ndarray]  # by class and number: (channels, time)


def read(
    root: str,
    target: Literal["trial", "stimulus", "pain"] = "trial",
    trial_seconds: Annotated[float, Field(ge=0.1)] | None = None,
    cache_dir: str | None = None,
    skip_bad: bool = False,
) -> Corpus:
    """Every trial is cut to one length, so that neither length nor padding tells its class."""
    files = files_like(
        existing_folder(root, _FIX), _FILE, lambda m: (m[1].lower(), m[2].lower(), m[3])
    )
    if not files:
        raise wrong_layout(root, "{train,validation}/{Bvp,Eda,Resp,SpO2}/<subject>.csv", _FIX)
    inventory = Inventory(cache_dir, skip_bad)
    channels = [name for name in CHANNELS if any(key[1] == name.lower() for key in files)]
    groups, missing = {}, {}
    for split, subject in sorted({(split, subject) for split, _, subject in files}):
        run = f"{split}/{subject}"
        if absent := [name for name in channels if (split, name.lower(), subject) not in files]:
            missing[run] = f"{root} has no {split}/{absent[0]}/{subject}.csv."
        else:
            groups[run] = [files[split, name.lower(), subject] for name in channels]
    inventory.refuse("run", missing)
    runs = inventory.inspect("run", groups, _lengths)
    _drop_repeats(runs, inventory)

    length = round(trial_seconds * RATE) if trial_seconds else _common_length(runs)
    trials_in = lru_cache(maxsize=16)(_trials)
    for run, found in runs.items():
        split, subject = run.split("/")
        for kind, number, usable in found.facts["trials"].tolist():
            name = f"{run}_{CLASSES[kind]}_{number}"
            if usable < length:
                inventory.leave_out("trial", name, f"it is shorter than {length / RATE:g} s")
                continue
            label = CLASSES[kind]
            if target == "pain":
                label = "no_pain" if label in PAINLESS else "pain"
            elif target == "stimulus" and label in PAINLESS:
                label = PAINLESS[0]
            # A rest follows a stimulus, and begins with the response to it.
            first = usable - length if CLASSES[kind] == "REST" else 0
            span = slice(first, first + length)
            inventory.add(
                [{"sample": name, "subject": subject, "label": label, "split": split}],
                f"{found.digest}:{kind}:{number}:{length}" + f":{first}" * bool(first),
                partial(_traces, trials_in, tuple(found.paths), channels, (kind, number), span),
                found.paths,
            )
    return inventory.corpus(root, channels, RATE)


def _drop_repeats(runs: dict[str, Inspected], inventory: Inventory) -> None:
    first: dict[tuple[str, str], str] = {}
    for run, found in list(runs.items()):
        if first.setdefault((run.split("/")[1], found.digest), run) != run:
            inventory.leave_out("run", run, "it repeats the subject's files in train")
            del runs[run]


def _trials(paths: tuple[str, ...]) -> Trials:
    tables = [_columns(path) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if odd := sorted(table.keys() ^ tables[0].keys()):
            names = listed(f"{CLASSES[kind]}_{number}" for kind, number in odd)
            raise BadSample(f"Only one of {path} and {paths[0]} has {names}. Unpack them again.")
    rows = [len(next(iter(table.values()))) for table in tables]
    if min(rows) < 0.9 * max(rows):
        raise BadSample(
            f"{paths[np.argmin(rows)]} has {min(rows):,} rows, but {paths[np.argmax(rows)]} has "
            f"{max(rows):,}. Unpack it again."
        )
    return {key: np.stack([t[key][: min(rows)] for t in tables]) for key in sorted(tables[0])}


def _columns(path: str) -> Trials:
    kinds = [name.lower() for name in CLASSES]
    columns, subject = {}, Path(path).stem
    for name, values in read_numbers(path).items():
        match = _TRIAL.fullmatch(name)
        if match is None or match[1].lstrip("0") != subject.lstrip("0"):
            raise BadSample(
                f"{path}: column '{name}' is not named {subject}_<class>_<n>, with a class "
                f"of {', '.join(CLASSES)}. Unpack the file again."
            )
        columns[kinds.index(match[2].lower()), int(match[3])] = values
    return columns


def _lengths(paths: list[str]) -> Arrays:
    trials = _trials(tuple(paths))
    return {"trials": np.array([(*key, _unpadded(values)) for key, values in trials.items()])}


def _unpadded(trial: np.ndarray) -> int:
    """The length without what fills the column: empty cells, zeros, or the last row again."""
    trial = np.where(np.isnan(trial), 0, trial)
    measured = trial != 0
    alive = measured.any(axis=1)
    if not alive.any():
        return 0
    length = trial.shape[1] - int(measured[alive, ::-1].argmax(axis=1).max())
    changes = np.flatnonzero(np.diff(trial[:, :length]).any(axis=0))
    return int(changes[-1]) + 2 if len(changes) else length


def _common_length(runs: dict[str, Inspected]) -> int:
    """What 99% of trials reach, up to 10 s. A trial that broke off early does not count."""
    trials = pd.DataFrame(
        [row for found in runs.values() for row in found.facts["trials"].tolist()],
        columns=["kind", "number", "length"],
    )
    lengths = trials["length"].clip(upper=STIMULUS)
    usual = lengths.groupby(trials["kind"]).transform("median")
    whole = sorted(lengths[(lengths >= 0.5 * usual) & (lengths > 1)])
    return int(whole[len(whole) // 100]) if whole else STIMULUS


def _traces(
    trials_in: Callable[[tuple[str, ...]], Trials],
    paths: tuple[str, ...],
    channels: list[str],
    trial: tuple[int, int],
    span: slice,
) -> dict[str, Trace]:
    return lone_window(dict(zip(channels, trials_in(paths)[trial][:, span], strict=True)), RATE)
