"""A user's own features: one table, with a row for each sample."""

from collections.abc import Sequence

import numpy as np

from painnet.core.file_digests import THREADS
from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import Corpus, LeftOut, Table
from painnet.corpora.label_copies import restates_label
from painnet.corpora.locations import existing_root
from painnet.corpora.sample_rows import names_in, read_sample_rows
from painnet.errors import PainnetError, listed
from painnet.formats.tables.sheet import ignore_setting

_COLUMNS_AT_ONCE = 32  # one at a time would touch a new cache line for each number


def read(
    root: str,
    subject_column: str = "subject",
    label_column: str = "label",
    sample_column: str | None = "sample",
    ignore: Sequence[str] | str = (),
    labelled: bool = True,
    columns: Sequence[str] | None = None,
    allow: Sequence[str] = (),
) -> Corpus:
    """Every column is a feature but those named here. The ignored ones become metadata.

    A trained model asks for its own `columns`, and the others are then passed over.
    """
    path = existing_root(root)
    if path.is_dir():
        raise PainnetError(f"data.root={root} is a folder. Point it at the table's file.")
    rows = read_sample_rows(path, subject_column, label_column, sample_column, labelled)
    sheet = rows.sheet
    ignored = [sheet.require(name, "Correct data.ignore.") for name in names_in(ignore)]
    names = [name for name in rows.other_columns if name not in ignored]
    if columns is not None:
        names = [sheet.require(name, "The model was trained on it.") for name in columns]
    if not names:
        raise PainnetError(f"{path} has no feature columns. Add some, or shorten data.ignore.")

    def numbers(name: str) -> np.ndarray:
        fix = f"Correct it, or leave the column out with {ignore_setting([*ignored, name])}."
        return sheet.numbers(name, fix)

    values = np.empty((len(sheet), len(names)))

    def fill(first: int) -> None:
        some = slice(first, first + _COLUMNS_AT_ONCE)
        values[:, some] = np.array([*map(numbers, names[some])]).T

    list(map_in_threads(fill, range(0, len(names), _COLUMNS_AT_ONCE), THREADS))
    is_checked = columns is None and "columns" not in allow
    restating = np.flatnonzero(is_checked and restates_label(values, rows.samples))
    if copies := [names[place] for place in restating]:
        raise PainnetError(
            f"{path}: the label can be read off {listed(map(repr, copies))}, so any score would "
            f"be false. Set {ignore_setting(ignored + copies)}."
        )

    numbering = [
        LeftOut("column", name, "it only numbers the rows") for name in sheet.row_numbering
    ]
    samples = rows.with_metadata(name for name in rows.other_columns if name in ignored)
    return Corpus(samples, Table(names, values), rows.left_out + numbering)
