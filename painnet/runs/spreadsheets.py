"""CSV files in which users' text stays text."""

import re
from pathlib import Path

import pandas as pd

from painnet.core.storage import write_atomically

# Spreadsheets run a cell that starts like this. Plain numbers such as -1 are harmless.
_FORMULA = r"^(?![-+]?[\d.]+(?:[eE][-+]?\d+)?$)('*[-+=@\t\r])"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, csv_text(table))


def csv_text(table: pd.DataFrame) -> str:
    """A cell that would run as a formula gets an apostrophe before it."""
    texts = {name: _replace(table[name], _FORMULA, r"'\1") for name in _text_columns(table)}
    return str(table.assign(**texts).to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path, text_columns: list[str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
    )
    texts = {name: _replace(table[name], r"^'('*[-+=@\t\r])", r"\1") for name in text_columns}
    return table.assign(**texts)


def has_rows(path: Path, count: int) -> bool:
    """At least so many, the last of them whole."""
    try:
        return len(pd.read_csv(path, dtype=str)) >= count and path.read_bytes().endswith(b"\n")
    except (FileNotFoundError, ValueError):
        return False


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def _replace(column: pd.Series, pattern: str, replacement: str) -> pd.Series:
    changed = {text: re.sub(pattern, replacement, str(text)) for text in column.dropna().unique()}
    return column.map(changed)
