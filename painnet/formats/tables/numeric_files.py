"""A corpus's tables that hold numbers alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from painnet.errors import BadSample, PainnetError
from painnet.formats.tables.plain_tables import read_plain_table
from painnet.formats.tables.sheet import contents_of, read_signal_table


def read_numbers(path: str | Path, columns: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """The named columns, or all, as float64 with NaN where missing. Raises `BadSample`."""
    fix = "Unpack the file again."
    try:
        data = contents_of(Path(path))
        if (plain := read_plain_table(data)) and plain.keys() >= set(columns or ()):
            return {name: plain[name] for name in columns or plain}
        sheet = read_signal_table(Path(path), columns or (), data)
        return {
            name: sheet.numbers(sheet.require(name, fix), fix) for name in columns or sheet.columns
        }
    except PainnetError as error:
        raise BadSample(str(error)) from None


def require_rate(path: str | Path, seconds: float, rows: int, rate: float) -> None:
    """Refuse a file whose clock, which ran for `seconds`, shows lost rows or another rate."""
    if not abs(seconds * rate - (rows - 1)) <= 1 + 0.01 * rows:
        raise BadSample(
            f"{path} has {rows:,} rows over {seconds:.6g} s, which is not {rate:g} Hz. "
            "Unpack the file again, or read resampled files with data=manifest."
        )
