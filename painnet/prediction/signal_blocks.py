"""A long table of signals, read a block of lines at a time by the reader of whole files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals import SignalFile, SignalSettings, is_plain_table, read_signal_file

BLOCK_BYTES = 2**22
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
# One line of names, with values right below it. Any other layout is read whole.
_VALUE = rb'(?:\xef\xbb\xbf)?[ "]*[-+.]?\d'
_HEADER = re.compile(rb"(?!%b)[^\r\n]+\r?\n(?=[,;\t]*(?:%b|(?i:nan)\b))" % (_VALUE, _VALUE))
_LONGEST_BREAK_SECONDS = 3600


def signal_blocks(path: Path, settings: SignalSettings) -> Iterator[SignalFile]:
    """Stretches that follow one another with no break. A short or binary file is one stretch."""
    previous = None
    for line, data in _texts(path):
        try:
            block = read_signal_file(path, settings, data)
        except PainnetError as error:
            if not line:
                raise
            raise PainnetError(f"{error} Add {line:,} to any line number here.") from None
        yield _after(previous, block) if previous and block.clock else block
        previous = block


def _texts(path: Path) -> Iterator[tuple[int, bytes | None]]:
    """Each block under the file's header, with how many lines were skipped to reach it."""
    size = path.stat().st_size
    if size < 2 * BLOCK_BYTES or path.suffix.lower() not in _TEXT_SUFFIXES or path.is_dir():
        yield 0, None
        return
    with path.open("rb") as file:
        start = file.read(2**16)
        names = _HEADER.match(start)
        if b"\0" in start or not names or not is_plain_table(start):
            yield 0, None
            return
        header, skipped = start[: file.seek(names.end())], 0
        while left := size - file.tell():
            # The last block takes the rest, since a few lines would give no rate.
            lines = (
                file.read(BLOCK_BYTES) + file.readline()
                if left > 2 * BLOCK_BYTES
                else file.read(left)
            )
            yield skipped, header + lines
            skipped += lines.count(b"\n")
            size = max(size, file.tell())


def _after(previous: SignalFile, block: SignalFile) -> SignalFile:
    """Fill a break in the clock that falls between two blocks."""
    signals = {}
    for name, own in block.signals.items():
        before = previous.signals[name]
        seconds = own.origin - before.finish
        gap = round(seconds * own.rate)
        if gap < -1 or seconds > _LONGEST_BREAK_SECONDS or abs(own.rate / before.rate - 1) > 0.01:
            raise PainnetError(
                f"{block.path}: the clock jumps, or changes its rate, near {block.origin:.12g} s. "
                "Split the file there."
            )
        signals[name] = replace(own, values=np.r_[np.full(max(gap, 0), np.nan), own.values])
    return replace(block, signals=signals)
