"""Who, what and which: the subject, label and name of each row in a user's table."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.corpora.corpus import LeftOut
from painnet.errors import PainnetError
from painnet.formats.tables.numerals import ERROR_CELL, MISSING_WORDS, number_in
from painnet.formats.tables.sheet import Sheet, folded, optional_column, read_records

_SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass(frozen=True)
class SampleRows:
    """The labelled rows of a table."""

    sheet: Sheet
    samples: pd.DataFrame  # sample, subject, label
    other_columns: list[str]
    left_out: list[LeftOut]

    def with_metadata(self, columns: Iterable[str]) -> pd.DataFrame:
        metadata = {}
        for column in columns:
            name = folded(column)
            metadata[f"{name} (in file)" if name in self.samples else name] = self.sheet.text(
                column
            )
        return pd.concat([self.samples, pd.DataFrame(metadata)], axis=1)


def read_sample_rows(
    path: Path,
    subject_column: str,
    label_column: str,
    sample_column: str | None,
    labelled: bool = True,
) -> SampleRows:
    sheet = read_records(path, [str(subject_column), str(label_column)])
    return sample_rows_of(sheet, subject_column, label_column, sample_column, labelled)


def sample_rows_of(
    sheet: Sheet, subject_column: str, label_column: str, sample_column: str | None, labelled: bool
) -> SampleRows:
    """Unless `labelled`, no label is read and the subjects may be absent: both are then empty."""
    path = sheet.path
    if not labelled:
        return _unlabelled(sheet, subject_column, label_column, sample_column)
    subject = sheet.require(str(subject_column), "Name the right one with data.subject_column.")
    label = sheet.require(str(label_column), "Name the right one with data.label_column.")
    sample = optional_column(sheet, "sample", sample_column)
    if subject == label:
        raise PainnetError(f"data.subject_column and data.label_column are both '{label}'.")

    has_label = np.array([folded(cell) not in MISSING_WORDS for cell in sheet.text(label)])
    if not has_label.any():
        raise PainnetError(f"{path}: column '{label}' is empty. Give each sample a label.")
    left_out = [
        LeftOut("sample", f"{path.name}, {sheet.place(row)}", "it has no label")
        for row in np.flatnonzero(~has_label).tolist()
    ]
    sheet = sheet.take(has_label)
    subjects = _subjects(sheet, subject)
    names = _names(sheet, sample, subjects)
    samples = pd.DataFrame({"sample": names, "subject": subjects, "label": _labels(sheet, label)})
    others = [name for name in sheet.columns if name not in (subject, label, sample)]
    return SampleRows(sheet, samples, others, left_out)


def _unlabelled(
    sheet: Sheet, subject_column: str, label_column: str, sample_column: str | None
) -> SampleRows:
    subject, label = sheet.find(str(subject_column)), sheet.find(str(label_column))
    subject = subject if subject and any(sheet.text(subject)) else None
    sample = optional_column(sheet, "sample", sample_column)
    subjects = _subjects(sheet, subject) if subject else [""] * len(sheet)
    samples = pd.DataFrame({"sample": _names(sheet, sample, subjects), "subject": subjects})
    others = [name for name in sheet.columns if name not in (subject, label, sample)]
    return SampleRows(sheet, samples.assign(label=""), others, [])


def names_in(setting: Iterable[str] | str | None) -> list[str]:
    """`data.ignore=age` means the same as `data.ignore=[age]`."""
    if isinstance(setting, str | int):
        return [str(setting)]
    return [str(name) for name in setting or ()]


def person_key(name: str) -> str:
    """The same for names that differ only in letter case, spaces or zero-padding."""
    return "".join(re.sub(r"(?<!\d)0+(?=\d)", "", folded(name)).split())


def _subjects(sheet: Sheet, column: str) -> list[str]:
    subjects = sheet.text(column)
    first_rows: dict[str, int] = {}
    for subject, row in sorted(_first_rows(subjects).items(), key=itemgetter(1)):
        if not subject:
            raise sheet.fault(row, f"'{column}' is empty. Name the subject on every row.")
        if ERROR_CELL.fullmatch(subject):
            raise sheet.fault(row, f"'{subject}' is a failed formula, and no subject. Correct it.")
        # One person under two names would be trained on and tested at once.
        first = first_rows.setdefault(re.sub(r"^(\d+)[.,]0$", r"\1", folded(subject)), row)
        if subjects[first] != subject:
            raise sheet.fault(
                row,
                f"subject '{subject}' looks like '{subjects[first]}' on {sheet.place(first)}. "
                "Spell one person one way, or give two people clearly different names.",
            )
    if folded(subjects[-1]).rstrip(":") in _SUMMARY_WORDS and subjects.count(subjects[-1]) == 1:
        raise sheet.fault(len(sheet) - 1, f"'{subjects[-1]}' looks like a summary row. Remove it.")
    return subjects


def _first_rows(cells: list[str]) -> dict[str, int]:
    return dict(zip(reversed(cells), range(len(cells) - 1, -1, -1), strict=True))


def _labels(sheet: Sheet, column: str) -> list[str]:
    return spelt_alike(label_cells(sheet, column))


def label_cells(sheet: Sheet, column: str) -> list[str]:
    cells = sheet.text(column)
    for cell, row in _first_rows(cells).items():
        if ERROR_CELL.fullmatch(cell) and folded(cell) not in MISSING_WORDS:
            raise sheet.fault(row, f"'{cell}' is a failed formula, and no label. Correct it.")
    if all(number_in(cell) is not None for cell in set(cells)):
        sheet.numbers(column)  # refuses a number that could be read in two ways
    return cells


def spelt_alike(cells: list[str]) -> list[str]:
    """Labels that differ only in case, spacing or a number's spelling become the commonest."""
    cells = list(map(cache(lambda cell: " ".join(cell.split())), cells))
    counts = Counter(cells)
    usual: dict[str, str] = {}
    labels = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        if (number := number_in(cell)) is None:
            labels[cell] = usual.setdefault(folded(cell).removesuffix("."), cell)
        else:
            labels[cell] = repr(number + 0.0).removesuffix(".0")  # adding 0 turns -0 into 0
    return [labels[cell] for cell in cells]


def _names(sheet: Sheet, column: str | None, subjects: list[str]) -> list[str]:
    given = sheet.text(column) if column else [""] * len(sheet)
    repeated = len(set(filter(None, given))) < sum(map(bool, given))
    so_far: Counter[str] = Counter()
    rows: dict[str, int] = {}
    for row, (subject, cell) in enumerate(zip(subjects, given, strict=True)):
        so_far[subject] += 1
        # Trials are often numbered afresh for each person.
        own = cell or str(so_far[subject])
        name = own if (cell and not repeated) or not subject else f"{subject}-{own}"
        if (first := rows.setdefault(name, row)) != row:
            raise sheet.fault(
                row,
                f"sample '{cell or name}' is also on {sheet.place(first)}. Remove the repeat, "
                "rename it, or set data.sample_column=null to have samples numbered.",
            )
    return list(rows)
