"""Numbers as people write them: decimal commas, stray spaces, and many words for "missing"."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = ("", "na", "n/a", "nan", "-nan", "<na>", "null", "#n/a", "#div/0!", "#num!")
# What a spreadsheet shows where a formula failed.
ERROR_CELL = re.compile(r"#(N/A|NV|[A-Z/0_]+[!?])|Err:\d{3}", re.IGNORECASE)

_NUMBER = r"^[-+]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
_MINUS_SIGN = "\N{MINUS SIGN}"
# A thousands separator, and what must follow for it to be nothing else: 1,234.5  1.234,5  1 234
_THOUSANDS = ((",", r"\.[0-9]+"), (r"\.", ",[0-9]+"), ("[\u00a0\u202f’']", "([.,][0-9]+)?"))


class BadNumberError(Exception):
    def __init__(self, row: int, ambiguous: bool = False) -> None:
        self.row = row
        self.ambiguous = ambiguous


def number_in(cell: str) -> float | None:
    cell = cell.strip().lower().replace(_MINUS_SIGN, "-")
    return float(cell.replace(",", ".")) if re.match(_NUMBER, cell) else None


def looks_like_a_value(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS or number_in(cell) is not None


def decimal_marks(columns: Iterable[pa.ChunkedArray]) -> set[str]:
    """The marks that some cell uses in a way that cannot be a thousands separator."""
    marks: set[str] = set()
    for column in columns:
        cells = _tidied(column)
        numbers = cells.filter(pc.match_substring_regex(cells, _NUMBER))
        marks.update(mark for mark in ".," if mark not in marks and _is_decimal(numbers, mark))
    return marks


def parse_numbers(column: pa.ChunkedArray, table_marks: set[str]) -> np.ndarray:
    """Text to float64. The table's other cells decide what `1,234` and `1.234` mean."""
    if "," not in table_marks:
        try:
            return column.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            pass
    cells = _tidied(column)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_WORDS)), None, cells)
    for word, digit in (("false", "0"), ("true", "1")):
        cells = pc.if_else(pc.equal(cells, word), digit, cells)
    if (row := pc.index(pc.match_substring_regex(cells, _NUMBER), False).as_py()) >= 0:
        raise BadNumberError(row)
    for mark in ".,":
        row = pc.index(pc.match_substring(cells, mark), True).as_py()
        if row >= 0 and (table_marks or {"."}) != {mark} and not _is_decimal(cells, mark):
            raise BadNumberError(row, ambiguous=True)
    return pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy()


def _tidied(column: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(column)), _MINUS_SIGN, "-")
    for separator, decimals in _THOUSANDS:
        pattern = rf"^[-+]?[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+{decimals}$"
        if pc.any(grouped := pc.match_substring_regex(cells, pattern)).as_py():
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, separator, ""), cells)
    return cells


def _is_decimal(numbers: pa.ChunkedArray, mark: str) -> bool:
    marked = numbers.filter(pc.match_substring(numbers, mark))
    thousands = pc.match_substring_regex(marked, r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$")
    return not pc.all(thousands, min_count=0).as_py()
