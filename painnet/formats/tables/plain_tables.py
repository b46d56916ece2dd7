"""Tables of one plain header line over plain numbers, which need no search for a dialect."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.csv

from painnet.formats.tables.numerals import looks_like_a_value

_LEAST_SHARED_BYTES = 2**23  # among threads
_MOST_HEADER_BYTES = 2**16
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w\[\]().-]*( [\w\[\]().-]+)*", re.ASCII)
_DECIMAL_COMMA = re.compile(rb",(\d\d?(?!\d)|\d{4})")  # `1,234` may hold a thousands separator
_FIRST_NUMBER = re.compile(rb"-?[\d.]+(e[-+]?\d+)?[\t;,\n]")


def read_plain_table(data: bytes) -> dict[str, np.ndarray] | None:
    """Columns of float64, with NaN for an empty cell. None if anything is not plain."""
    start = data.find(b"\n", 0, _MOST_HEADER_BYTES) + 1
    if (header := _plain_header(data[:start])) is None:
        return None
    delimiter, names = header
    commas = delimiter != "," and data.find(b",", start) >= 0
    if commas and not _DECIMAL_COMMA.search(data, start):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=len(data) > _LEAST_SHARED_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.float64()),
                null_values=[""],
                decimal_point="," if commas else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    values = np.array([column.to_numpy() for column in table.columns])
    # A blank line may or may not be a missing value.
    if not values.size or np.isnan(values).all(axis=0).any():
        return None
    values[np.isinf(values)] = np.nan
    return dict(zip(names, values, strict=True))


def count_plain_rows(data: bytes) -> int | None:
    """Without reading the cells. None unless each line below the first is surely a row."""
    start = data.find(b"\n", 0, _MOST_HEADER_BYTES) + 1
    if not (_plain_header(data[:start]) and _FIRST_NUMBER.match(data, start)):
        return None
    if not data.endswith(b"\n") or any(data.find(mark, start) >= 0 for mark in b'\r "\x1a'):
        return None
    ends = np.frombuffer(data, np.uint8, offset=start) == ord("\n")
    return None if (ends[1:] & ends[:-1]).any() else int(np.count_nonzero(ends))


@lru_cache(maxsize=64)
def _plain_header(line: bytes) -> tuple[str, list[str]] | None:
    text = line.decode("latin-1").removesuffix("\n").removesuffix("\r")
    for delimiter in "\t;,":
        names = text.split(delimiter)
        plain = all(_PLAIN_NAME.fullmatch(name) and not looks_like_a_value(name) for name in names)
        if plain and len(names) == len({name.lower() for name in names}):
            return delimiter, names
    return None
