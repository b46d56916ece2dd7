"""From the bytes of a CSV, TSV or TXT file to a header and columns of text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from painnet.errors import PainnetError
from painnet.formats.tables.numerals import looks_like_a_value

MOST_COLUMNS = 100_000
MOST_TITLE_LINES = 100

_BLOCKS, _LEAST_BLOCK_BYTES = 4, 2**23  # each is parsed in a thread, and must hold a whole row
_DELIMITERS = "\t;,|"
_LINE = re.compile(r"([^\n]*)\n")
_BLANK_LINE = re.compile(r"\n *\n")


@dataclass(frozen=True)
class Delimited:
    """A text table, from its header down. Blank lines are not rows."""

    path: Path
    text: str
    header_line: int
    delimiter: str

    def columns(self) -> tuple[list[str], list[pa.ChunkedArray]]:
        text = self.text
        # Arrow is fast, but takes an unclosed quote in silence and cannot explain a ragged row.
        if '"' not in text and not (" " in text and _BLANK_LINE.search(text)):
            try:
                return self._parse(text, _BLOCKS)
            except (pa.ArrowInvalid, csv.Error):
                pass
        return self._parse(self._squared())

    @cached_property
    def row_lines(self) -> list[int]:
        return [line for line, _ in self._numbered_rows()][1:]

    def first_blank_line(self) -> int | None:
        blank = _BLANK_LINE.search(self.text)
        return self.header_line + self.text.count("\n", 0, blank.end() - 1) if blank else None

    def may_hold_decimal_commas(self) -> bool:
        return "," in self.text and (self.delimiter != "," or '"' in self.text)

    def _parse(self, text: str, blocks: int = 1) -> tuple[list[str], list[pa.ChunkedArray]]:
        lines = (line[0] for line in _LINE.finditer(text))
        places = [str(i) for i, _ in enumerate(next(csv.reader(lines, delimiter=self.delimiter)))]
        data = text.encode()
        block = int(min(max(len(data) / blocks + 1, _LEAST_BLOCK_BYTES), 2**28))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=places,
                use_threads=len(data) > block,
                block_size=min(block, len(data) + 1),
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), check_utf8=False
            ),
        )
        return [column[0].as_py() for column in table.columns], table.slice(1).columns

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(self.text), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        blank = {n for n, line in enumerate(self.text.split("\n")) if not line.strip(" ")}
        done = 0
        try:
            for cells in reader:
                if done not in blank:
                    yield self.header_line + done, cells
                done = reader.line_num
        except csv.Error as error:
            raise PainnetError(
                f"{self.path}, line {self.header_line + done}: a quoted cell does not end where "
                f'it should ({error}). Close the quote, and write any quote inside it as "".'
            ) from None

    def _squared(self) -> str:
        """Give every row the header's width, where that adds or drops only nameless blanks."""
        rows = self._numbered_rows()
        header = next(rows)[1]
        named = max(place for place, name in enumerate(header, 1) if name.strip() or place == 1)
        squared = io.StringIO()
        writer = csv.writer(squared, delimiter=self.delimiter, lineterminator="\n")
        writer.writerow(header)
        for line, cells in rows:
            cut_short = len(cells) < named and "".join(cells).strip()
            if cut_short or "".join(cells[len(header) :]).strip():
                raise PainnetError(
                    f"{self.path}, line {line} has {len(cells)} cells, but the header on line "
                    f"{self.header_line} has {named}: '{self.delimiter.join(cells)[:60]}'. "
                    "Complete or remove the line, and put quotes around a cell that holds "
                    f"{self.delimiter!r}."
                )
            writer.writerow((cells + [""] * len(header))[: len(header)])
        return squared.getvalue()


def text_of(path: Path, data: bytes) -> str:
    """With line ends of one kind, and exactly one after the last line."""
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf"), steps=1
    )
    # Valid UTF-8 is no accident, however odd its symbols look beside their Windows reading.
    decoded = min(readings, key=lambda r: "utf_8" not in r.could_be_from_charset, default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise PainnetError(f"{path} is not a text table. Save it as CSV in UTF-8, or as Parquet.")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff")
    if not text.endswith("\n") or text[-2:-1] in " \n\x1a":
        text = text.rstrip(" \n\x1a") + "\n"
    return text


def open_delimited(path: Path, data: bytes, expected: Sequence[str]) -> Delimited:
    """Find the header and the delimiter. `expected` are names that mark the header."""
    text = text_of(path, data)
    lines = [line[1] for line in islice(_LINE.finditer(text), MOST_TITLE_LINES + 1)]
    require_readable_width(path, 1 + max(map(max(lines, key=len).count, _DELIMITERS)))
    wanted = {name.strip().casefold() for name in expected}
    header = _header_index(path, lines, wanted)
    start = sum(len(line) + 1 for line in lines[:header])
    return Delimited(path, text[start:], header + 1, _delimiter(path, lines[header:], wanted))


def require_readable_width(path: Path, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise PainnetError(
            f"{path} has {columns:,} columns; the limit is {MOST_COLUMNS:,}. "
            "Give each sample or moment a row of its own, or keep fewer columns."
        )


def _header_index(path: Path, lines: list[str], wanted: set[str]) -> int:
    """The first line with the expected names; failing that, the names just above the numbers."""
    widths: list[int] = []  # of the lines above the first numbers
    numbers_began = False
    for index, line in enumerate(lines):
        cells = _filled_cells(line, _DELIMITERS)
        if wanted and wanted <= set(cells):
            return index
        if not numbers_began:
            values = [looks_like_a_value(cell) for cell in cells[:20]]
            numbers_began = bool(values) and (values[0] or 2 * sum(values) > len(values))
        if not numbers_began:
            widths.append(len(cells))
        elif not wanted:
            break
    if not any(widths):
        if not numbers_began:
            raise PainnetError(f"{path} is empty. It needs a header and at least one row.")
        raise PainnetError(
            f"{path} has no header. Add a first line that names each column, or for signals "
            "name them as in data.header=[time,eda]."
        )
    if not numbers_began:
        return widths.index(max(widths))
    header = max(index for index, width in enumerate(widths) if width)
    # A line as wide as the one above may be units or a bad first row, and must not pass for names.
    while header and widths[header - 1] == widths[header]:
        if lines[header - 1].startswith(("#", "sep=")):
            break
        header -= 1
    return header


def _filled_cells(line: str, marks: str) -> list[str]:
    """A rough split that ignores quoting, for use before the dialect is known."""
    cells = (cell.strip().strip("\"'").strip() for cell in re.split(f"[{marks}]", line))
    return [cell.casefold() for cell in cells if cell]


def _delimiter(path: Path, lines: list[str], wanted: set[str]) -> str:
    # Only a mark in the header can divide columns: "4,5" under "eda" is one number.
    candidates = "".join(mark for mark in _DELIMITERS if mark in lines[0])
    # Shape alone cannot tell "subject;mean, raw" over "S1;0,5" from two columns split at commas.
    fitting = "".join(mark for mark in candidates if wanted <= set(_filled_cells(lines[0], mark)))
    candidates = fitting or candidates
    if len(candidates) < 2:
        return candidates or "\t"
    delimiter = _sniff(re.sub(r"\d+", "1", "\n".join(lines[:10])[:4000]), candidates)
    if not delimiter:
        raise PainnetError(
            f"{path}: cannot tell which of {candidates!r} divides the columns of "
            f"'{lines[0][:60]}'. Keep one of these marks in the header."
        )
    return delimiter


@lru_cache(maxsize=256)
def _sniff(sample: str, candidates: str) -> str | None:
    from clevercsv import Detector  # slow to import, and most headers leave no doubt

    dialect = Detector().detect(sample, delimiters=candidates)
    return dialect.delimiter if dialect else None
