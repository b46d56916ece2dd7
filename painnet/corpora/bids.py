"""Physiology in the Brain Imaging Data Structure (BIDS), with its events and participants."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from pydantic import PositiveFloat

from painnet.corpora.corpus import Corpus, LeftOut
from painnet.corpora.locations import folder_holding, wrong_layout
from painnet.corpora.sample_rows import names_in, spelt_alike
from painnet.corpora.sessions import Reading, read_sessions, with_lost_subjects
from painnet.corpora.sessions.events import Rules, rules_of
from painnet.corpora.sessions.session import Session, Source
from painnet.corpora.sessions.windows import Windowing
from painnet.errors import PainnetError, listed
from painnet.formats.litter import is_litter
from painnet.formats.signals import SignalSettings
from painnet.formats.signals.bids import entities_of, inherited
from painnet.formats.tables.numerals import MISSING_WORDS
from painnet.formats.tables.sheet import folded, read_records

_FIX = "Point it at the folder that holds the sub-* folders."
_ENDING = "_physio.tsv.gz"
_METADATA = {"ses": "session", "task": "task", "acq": "acquisition", "run": "run"}

Runs = dict[str, dict[str, Path]]  # each run's files, by their `recording` label


def read(
    root: str,
    task: Sequence[str] | str | None = None,
    label_column: str = "label",
    window: PositiveFloat | None = None,
    step: PositiveFloat | None = None,
    events: Rules | None = None,
    trigger: str | None = None,
    rating: str | None = None,
    kinds: Mapping[str, str] | None = None,
    ignore: Sequence[str] | str = (),
    skip_bad: bool = False,
    cache_dir: str | None = None,
    labelled: bool = True,
) -> Corpus:
    """Labels come from each run's events, from a rating, or from a column of the participants."""
    folder = folder_holding(root, "sub-*", _FIX)
    runs, people = _runs(root, folder, names_in(task), names_in(ignore)), _participants(folder)
    by_person = folded(label_column) in people
    has_rules = bool(events or trigger)
    by_events = has_rules or not (by_person or rating or (window and not labelled))
    devices = sorted({device for files in runs.values() for device in files})
    rows, sessions, left_out = [], [], []
    for run, files in runs.items():
        first = next(iter(files.values()))
        entities, log = entities_of(first), inherited(first, "events.tsv")[-1:]
        subject = f"sub-{entities['sub']}"
        known = people.loc[subject].to_dict() if subject in people.index else {}
        label = known.get(folded(label_column), "")
        if absent := [device or "physio" for device in devices if device not in files]:
            reason = f"it lacks the recording {listed(absent)}"
        elif not all(path.is_file() for path in [*files.values(), *log]):
            reason = "a file is a link to something that was never downloaded"
        elif by_events and not (log or trigger):
            reason = "it has no file of events"
        elif by_person and labelled and folded(label) in MISSING_WORDS:
            reason = "its person has no label"
        else:
            metadata = {name: entities[key] for key, name in _METADATA.items() if key in entities}
            rows.append(known | metadata | {"sample": run, "subject": subject, "label": label})
            sources = tuple(Source("signals", device, files[device]) for device in devices)
            sessions.append(Session(sources, run, str(first), events=next(iter(log), None)))
            continue
        left_out.append(LeftOut("run", run, reason))
    if not rows:
        reasons = listed(dict.fromkeys(item.reason for item in left_out))
        raise PainnetError(f"data.root={root} has no usable run: {reasons}.")

    table = pd.DataFrame(rows).fillna("")
    table = table[
        ["sample", "subject", "label", *table.columns.drop(["sample", "subject", "label"])]
    ]
    if by_person and label_column != "label":
        table = table.drop(columns=folded(label_column))
    table["label"] = spelt_alike(table["label"].tolist())
    settings = SignalSettings(ignore=tuple(names_in(ignore)), trigger=trigger)
    column = "label" if by_person else label_column
    windowing = Windowing(window, step, rules_of(events), by_events, trigger, rating, column)
    reading = Reading(settings, {}, kinds, skip_bad, cache_dir)
    corpus = read_sessions(table, sessions, "signals", reading, windowing)
    return with_lost_subjects(corpus, pd.Series([run.split("_")[0] for run in runs]), left_out)


def _runs(root: str, folder: Path, tasks: list[str], ignored: list[str]) -> Runs:
    found = [*folder.glob(f"sub-*/*/sub-*{_ENDING}"), *folder.glob(f"sub-*/ses-*/*/sub-*{_ENDING}")]
    found = sorted(path for path in found if not is_litter(path, folder))
    if not found:
        raise wrong_layout(root, f"sub-*/[ses-*/]*/*{_ENDING}", _FIX)
    held = sorted({entities_of(path).get("task", "") for path in found})
    if absent := [name for name in tasks if folded(name) not in map(folded, held)]:
        raise PainnetError(f"data.task names {listed(absent)}. The tasks are {listed(held, 12)}.")
    runs: Runs = defaultdict(dict)
    for path in found:
        entities = entities_of(path)
        device = entities.pop("recording", "")
        is_wanted = not tasks or folded(entities.get("task", "")) in map(folded, tasks)
        if is_wanted and folded(device) not in map(folded, ignored):
            runs["_".join(map("-".join, entities.items()))][device] = path
    return runs


def _participants(folder: Path) -> pd.DataFrame:
    """As text, by subject. BIDS writes `n/a` for what is unknown."""
    if not (path := folder / "participants.tsv").is_file():
        return pd.DataFrame()
    sheet = read_records(path, ["participant_id"])
    key = sheet.require("participant_id", "BIDS requires it.")
    names = [f"sub-{name.removeprefix('sub-')}" for name in sheet.text(key)]
    people = pd.DataFrame({folded(n): sheet.text(n) for n in sheet.columns if n != key}, names)
    return people[~people.index.duplicated()].replace("n/a", "")
