"""The one place where tables are read: CSV, TSV, TXT, Parquet and workbooks."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from painnet.errors import PainnetError, listed
from painnet.formats.tables.delimited import Delimited, open_delimited, require_readable_width
from painnet.formats.tables.numerals import BadNumberError, decimal_marks, parse_numbers
from painnet.formats.tables.plain_tables import count_plain_rows, read_plain_table
from painnet.formats.tables.workbooks import SIGNATURES, workbook_as_csv

MOST_BYTES = 2 * 2**30
MOST_CELLS = 2**29

_NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")  # as pandas writes an index


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """What two spellings of one name share, whatever their case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def ignore_setting(columns: Sequence[str]) -> str:
    """The override that leaves out these columns, quoted so that it can be pasted in a shell."""
    names = [
        name if re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.A) else f'"{name}"' for name in columns
    ]
    return shlex.quote(f"data.ignore=[{','.join(names)}]")


def unreadable(path: Path, error: OSError) -> PainnetError:
    return PainnetError(
        f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
    )


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are converted on demand, so that `001` can stay text."""

    path: Path
    columns: dict[str, pa.ChunkedArray]
    source: Delimited | None  # None for Parquet, and for a plain table of numbers
    file_rows: np.ndarray  # each row's place in the file
    row_numbering: list[str] = field(default_factory=list)  # nameless columns that were set aside
    first_line: int | None = None  # of a plain table, where each line from there on is a row

    def __len__(self) -> int:
        return len(self.file_rows)

    def find(self, name: str) -> str | None:
        """The header's own spelling of `name`."""
        return self._spellings.get(folded(name))

    def require(self, name: str, fix: str) -> str:
        found = self.find(name)
        if found is None:
            raise PainnetError(
                f"{self.path} has no column '{name}'; it has {listed(self.columns, 12)}. {fix}"
            )
        return found

    def text(self, name: str) -> list[str]:
        """Cells without outer spaces. Only an empty cell is empty: `NA` is text."""
        return pc.utf8_trim_whitespace(self._strings(name)).to_pylist()

    def numbers(self, name: str, fix: str = "Write a number, or leave it empty.") -> np.ndarray:
        """Cells as float64, with NaN for any that is missing or infinite."""
        column = self.columns[name]
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = column.cast(pa.float64(), safe=False).to_numpy()
        elif pa.types.is_duration(column.type):
            values = column.to_numpy() / np.timedelta64(1, "s")
        else:
            try:
                values = parse_numbers(self._strings(name), self._decimal_marks)
            except BadNumberError as bad:
                cell = f"'{self.text(name)[bad.row][:40]}' in column '{name}'"
                problem = (
                    "could hold a decimal mark or a thousands separator. Save the table with "
                    "decimal points and no thousands separators."
                    if bad.ambiguous
                    else f"is not a number. {fix}"
                )
                raise self.fault(bad.row, f"{cell} {problem}") from None
        values = values.astype(np.float64)  # Arrow's own memory is read-only
        values[np.isinf(values)] = np.nan
        return values

    def filled_rows(self) -> np.ndarray:
        filled = np.zeros(len(self), dtype=bool)
        for name in self.columns:
            filled |= _filled(self._strings(name))
            if filled.all():
                break
        return filled

    def take(self, keep: np.ndarray) -> "Sheet":
        """The rows where `keep` is true. Messages still name their lines in the file."""
        if keep.all():
            return self
        mask = pa.array(keep)
        columns = {name: column.filter(mask) for name, column in self.columns.items()}
        return replace(self, columns=columns, file_rows=self.file_rows[keep])

    def moved_down(self, lines: int) -> "Sheet":
        """For a table that was read apart from the lines above it in its file."""
        if self.source:
            return replace(
                self, source=replace(self.source, header_line=self.source.header_line + lines)
            )
        return replace(self, first_line=(self.first_line or 0) + lines)

    def place(self, row: int) -> str:
        row = int(self.file_rows[row])
        if self.first_line:
            return f"line {self.first_line + row}"
        return f"line {self.source.row_lines[row]}" if self.source else f"row {row + 1}"

    def fault(self, row: int, message: str) -> PainnetError:
        return PainnetError(f"{self.path}, {self.place(row)}: {message}")

    def _strings(self, name: str) -> pa.ChunkedArray:
        try:
            return self.columns[name].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            raise PainnetError(
                f"{self.path}: column '{name}' holds {self.columns[name].type}. "
                "Store one number or one text in each cell."
            ) from None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(name): name for name in self.columns}

    @cached_property
    def _decimal_marks(self) -> set[str]:
        if self.source and self.source.may_hold_decimal_commas():
            return decimal_marks(self.columns.values())
        return set()


def optional_column(sheet: Sheet, role: str, setting: str | None) -> str | None:
    """A column may be absent under its usual name, but not under one that the user chose."""
    if setting is None:
        return None
    if setting == role:
        return sheet.find(role)
    return sheet.require(str(setting), f"Correct data.{role}_column.")


def read_records(path: Path, expected: Sequence[str]) -> Sheet:
    """Read a table of samples or events, where an empty row means nothing."""
    sheet = _read(path, contents_of(path), expected)
    return _with_rows(sheet.take(sheet.filled_rows()))


def read_signal_table(path: Path, expected: Sequence[str] = (), data: bytes | None = None) -> Sheet:
    """Read a table of signals, where a row of empty cells is a moment that was not measured."""
    data = contents_of(path) if data is None else data
    if plain := read_plain_table(data):
        columns = {name: pa.chunked_array([values]) for name, values in plain.items()}
        rows = np.arange(len(next(iter(columns.values()))))
        return Sheet(path, columns, None, rows, first_line=2)
    sheet = _with_rows(_read(path, data, expected))
    if len(sheet.columns) == 1 and sheet.source and (line := sheet.source.first_blank_line()):
        raise PainnetError(
            f"{path}, line {line} is blank, which in a single column may or may not be a missing "
            "value. Write NaN there, or remove the line."
        )
    return sheet


def read_columns(
    path: Path, data: bytes, expected: Sequence[str], wanted: Callable[[str], bool]
) -> Sheet:
    """Some columns of a wide text table, whose others may be nameless or differ only in case."""
    source = open_delimited(path, data, expected)
    kept = [pair for pair in zip(*source.columns(), strict=True) if wanted(pair[0])]
    sheet = _named(path, [name for name, _ in kept], [cells for _, cells in kept], source)
    return _with_rows(sheet.take(sheet.filled_rows()))


def count_signal_rows(path: Path, expected: Sequence[str]) -> int:
    """The length of `read_signal_table`, which may yet refuse a cell."""
    data = contents_of(path)
    return count_plain_rows(data) or len(read_signal_table(path, expected, data))


def _with_rows(sheet: Sheet) -> Sheet:
    if not len(sheet) or not sheet.columns:
        raise PainnetError(f"{sheet.path} has no rows below its header. Export it again.")
    return sheet


def _read(path: Path, data: bytes, expected: Sequence[str]) -> Sheet:
    if data.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return _named(path, *_parquet_columns(path, data), source=None)
    if data.startswith(SIGNATURES):
        data = workbook_as_csv(path, data, expected)
    source = open_delimited(path, data, expected)
    return _named(path, *source.columns(), source=source)


def contents_of(path: Path, most: int = -1) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise PainnetError(f"{path} is over the limit of {MOST_BYTES // 2**30} GiB. Split it.")
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise unreadable(path, error) from None


def _parquet_columns(path: Path, data: bytes) -> tuple[list[str], list[pa.ChunkedArray]]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        require_readable_width(path, file.metadata.num_columns)
        if file.metadata.num_columns * file.metadata.num_rows > MOST_CELLS:
            raise PainnetError(f"{path} is over the limit of {MOST_CELLS:,} cells. Split it.")
        table = file.read()
    except (pa.ArrowException, OSError):
        raise PainnetError(f"{path} is not a whole Parquet file. Export it again.") from None
    return table.column_names, table.columns


def _named(
    path: Path, header: list[str], cells: list[pa.ChunkedArray], source: Delimited | None
) -> Sheet:
    columns: dict[str, pa.ChunkedArray] = {}
    places: dict[str, int] = {}
    row_numbering = []
    for place, (name, column) in enumerate(zip(header, cells, strict=True), 1):
        name = " ".join(name.split())
        if not _NAMELESS.fullmatch(name):
            if (first := places.setdefault(folded(name), place)) != place:
                raise PainnetError(
                    f"{path}: columns {first} and {place} are both named '{name}'. Rename one."
                )
            columns[name] = column
        elif (filled := _filled(column)).any():
            if (columns and not name) or not _counts_rows(column.filter(filled)):
                raise PainnetError(
                    f"{path}: column {place} has values but no name. Name it, or delete it."
                )
            row_numbering.append(name or f"column {place}")
    return Sheet(path, columns, source, np.arange(len(cells[0]) if cells else 0), row_numbering)


def _filled(column: pa.ChunkedArray) -> np.ndarray:
    cells = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    return pc.not_equal(cells, "").to_numpy()


def _counts_rows(column: pa.ChunkedArray) -> bool:
    """Whole numbers that are distinct, as after a shuffle, or count up, as after joining tables."""
    try:
        numbers = pc.utf8_trim_whitespace(column.cast(pa.string())).cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return False
    return len(np.unique(numbers)) == len(numbers) or bool(np.mean(np.diff(numbers) == 1) >= 0.5)
