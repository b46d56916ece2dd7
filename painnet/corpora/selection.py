"""Choosing classes, subjects, channels and window bounds, alike for every corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, StrictBool

from painnet.config.settings import Checked, Section, take
from painnet.config.settings import Share as Quality
from painnet.corpora.corpus import (
    RECORDING,
    Clips,
    Corpus,
    LeftOut,
    Modalities,
    Recording,
    Share,
    Signals,
    Trace,
    shares_of,
)
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.formats.tables.numerals import number_in

OTHER_CLASS = "label not in data.classes"

CheckName = Literal[
    "copies",
    "shared_windows",
    "length",
    "rate",
    "missing",
    "codes",
    "columns",
    "ids",
    "units",
    "subject_zscore",
    "adapt",
]


class Selection(Checked):
    classes: list[str] | None = None
    subjects: list[str] | None = None
    exclude_subjects: list[str] = []
    where: dict[str, list[StrictBool | str] | StrictBool | str] = {}
    channels: list[str] | None = None
    shift: float = 0
    seconds: PositiveFloat | None = None
    min_quality: Quality | dict[str, Quality] | None = None
    skip_bad: bool = False
    allow: list[CheckName] | CheckName = []  # checks whose findings become caveats


def allowed_checks(data: Section) -> list[str]:
    allow = take(Selection, data, "data")[0].allow
    return [allow] if isinstance(allow, str) else list(allow)


def select(corpus: Corpus, selection: Selection) -> Corpus:
    samples = corpus.samples
    left_out = list(corpus.left_out)

    everyone = samples["subject"].unique()
    wanted = _known("data.subjects", selection.subjects, everyone)
    wanted -= _known("data.exclude_subjects", selection.exclude_subjects, everyone)
    reason = "not chosen by data.subjects or data.exclude_subjects"
    left_out += [LeftOut("subject", name, reason) for name in everyone if name not in wanted]
    of_subjects = samples["subject"].isin(wanted).to_numpy()

    for column, values in selection.where.items():
        matching = _matching(samples, column, values if isinstance(values, list) else [values])
        unwanted = samples["sample"][of_subjects & ~matching]
        reason = f"not chosen by data.where.{column}"
        left_out += [LeftOut("sample", name, reason) for name in unwanted]
        of_subjects = of_subjects & matching

    of_classes = in_classes(samples, selection)
    unwanted = samples["sample"][of_subjects & ~of_classes]
    left_out += [LeftOut("sample", name, OTHER_CLASS) for name in unwanted]

    cuts = selection.channels is not None or selection.shift or selection.seconds
    if cuts and "signals" not in shares_of(corpus):
        raise PainnetError(
            "data.channels, data.shift and data.seconds apply to signals. Leave out a table's "
            "columns with data.ignore, and cut clips with a manifest's start and end."
        )
    chosen = only(corpus, of_subjects & of_classes, selection)
    samples = with_bounds(chosen.samples, selection.shift, selection.seconds)
    return replace(chosen, samples=samples, left_out=left_out)


def with_bounds(samples: pd.DataFrame, shift: float, seconds: float | None) -> pd.DataFrame:
    """`start` and `end` follow windows that are moved, or given one length."""
    if RECORDING not in samples or not (shift or seconds):
        return samples
    start = samples["start"] + shift
    end = start + seconds if seconds else samples["end"] + shift
    return samples.assign(start=start.round(6), end=end.round(6))


def only(corpus: Corpus, keep: np.ndarray, cutting: Selection | None = None) -> Corpus:
    """The samples in the mask `keep`. A modality that none of them has is dropped."""
    source = corpus.source
    if isinstance(source, Modalities):
        new_row = np.cumsum(keep) - 1
        source = Modalities(
            {
                name: Share(only(own, keep[rows], cutting), new_row[rows[keep[rows]]])
                for name, (own, rows) in source.shares.items()
                if keep[rows].any()
            }
        )
    elif isinstance(source, Signals):
        source = _select_signals(source, keep, cutting or Selection())
    elif isinstance(source, Clips):
        source = replace(source, clips=list(compress(source.clips, keep)))
    elif not keep.all():
        source = replace(source, values=source.values[keep])
    return replace(corpus, samples=corpus.samples[keep].reset_index(drop=True), source=source)


def in_classes(samples: pd.DataFrame, selection: Selection) -> np.ndarray:
    classes = _known("data.classes", selection.classes, samples["label"].unique())
    return samples["label"].isin(classes).to_numpy()


def with_labels(corpus: Corpus, names: Sequence[str], key: str | None = None) -> np.ndarray:
    """The samples with these labels, by name or by the number that it stands for.

    `key` is the setting to blame for a label that no sample has. Without it, that is no fault.
    """
    labels = corpus.samples["label"]
    present = set(labels.unique())
    aliases: dict[str, str] = {}
    for word, number in corpus.numbers.items():
        aliases |= {word.casefold(): number} if number in present else {number: word}
    names = [aliases.get(name.casefold(), name) for name in names]
    if key is None:
        names = [name for name in names if name.casefold() in set(map(str.casefold, present))]
    return labels.isin(_known(key or "", names, present)).to_numpy()


def _matching(samples: pd.DataFrame, column: str, values: Sequence[str | bool]) -> np.ndarray:
    """The samples whose metadata is one of `values`, whatever the case or a number's spelling."""
    columns = {name.casefold().replace(" ", "_"): name for name in samples.columns}
    if (found := columns.get(column.casefold())) is None:
        raise PainnetError(f"data.where.{column} names no column. Use: {listed(columns, 12)}.")

    def meaning(value: object) -> float | str:
        text = str(value).strip().casefold()
        # Subjects 001 and 1 are two people.
        number = None if found in ("subject", "sample") else number_in(text)
        return text if number is None else number

    codes, cells = pd.factorize(samples[found], use_na_sentinel=False)
    present = [meaning(cell) for cell in cells]
    if absent := [value for value in values if meaning(value) not in present]:
        raise PainnetError(
            f"data.where.{column} names {listed(absent)}, which no sample has. "
            f"The column holds {listed(sorted(map(str, cells)), 12)}."
        )
    wanted = set(map(meaning, values))
    return np.array([cell in wanted for cell in present], dtype=bool)[codes]


def _known(key: str, chosen: Sequence[str] | None, present: Iterable[str]) -> set[str]:
    """The chosen names as the corpus spells them, or all of them where none were chosen."""
    spelling = {name.casefold(): name for name in present}
    if chosen is None:
        return set(spelling.values())
    if absent := [name for name in chosen if name.casefold() not in spelling]:
        raise PainnetError(
            f"{key} names {listed(absent)}, which the corpus does not have. "
            f"It has {listed(sorted(spelling.values()), 12)}."
        )
    return {spelling[name.casefold()] for name in chosen}


def _select_signals(signals: Signals, keep: np.ndarray, selection: Selection) -> Signals:
    names = _known("data.channels", selection.channels, (c.name for c in signals.channels))
    if not names:
        raise PainnetError("data.channels is empty. Name a channel, or leave it out for all.")
    uncut = not selection.shift and selection.seconds is None
    if uncut and keep.all() and len(names) == len(signals.channels):
        return signals
    new_row = np.cumsum(keep) - 1
    recordings = []
    for recording in signals.recordings:
        windows = np.flatnonzero(keep[recording.rows])
        if len(windows):
            recordings.append(
                replace(
                    recording,
                    rows=new_row[recording.rows[windows]],
                    digest=digest(
                        recording.digest, windows, sorted(names), selection.shift, selection.seconds
                    ),
                    load=partial(_load_selected, recording, windows, names, selection),
                )
            )
    return Signals([c for c in signals.channels if c.name in names], recordings)


def _load_selected(
    recording: Recording, windows: np.ndarray, names: set[str], selection: Selection
) -> dict[str, Trace]:
    traces = {}
    for name, trace in recording.load().items():
        if name in names:
            shift = round(selection.shift * trace.rate)
            starts, stops = trace.starts[windows] + shift, trace.stops[windows] + shift
            if selection.seconds is not None:
                stops = starts + round(selection.seconds * trace.rate)
            traces[name] = replace(trace, starts=starts, stops=stops)
    return traces
