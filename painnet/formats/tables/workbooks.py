"""A spreadsheet's one table as CSV, so that it is read by the same rules as text."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from painnet.errors import PainnetError, listed

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MOST_UNPACKED_BYTES = 2**30
MOST_CELLS = 2**25

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_ERROR = re.compile(rb'(<c [^>]*\bt=")e(")')
# A formula with no stored value, as a script leaves it. One that gives empty text has `t="str"`.
_UNCALCULATED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?(r="\w+")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def workbook_as_csv(path: Path, data: bytes, expected: Sequence[str]) -> bytes:
    """The only sheet with cells, or the only one that has the `expected` column names."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            _require_readable_size(path, data)
            data = _with_errors_as_text(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: rows
            for name in book.sheet_names
            if (
                rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            )
        }
    except (CalamineError, zipfile.BadZipFile):
        raise PainnetError(
            f"{path} is not a whole workbook, or has a password. Save it again as .xlsx or CSV."
        ) from None
    wanted = {name.strip().casefold() for name in expected}
    fitting = [
        name
        for name, rows in sheets.items()
        if any(wanted <= {_text(cell).casefold() for cell in row} for row in rows[:101])
    ]
    names = fitting or list(sheets)
    if len(names) > 1:
        raise PainnetError(f"{path} has several tables: {listed(names)}. Keep one sheet in it.")
    text = io.StringIO()
    for name in names:
        csv.writer(text, lineterminator="\n").writerows(map(_text, row) for row in sheets[name])
    return text.getvalue().encode()


def _with_errors_as_text(data: bytes) -> bytes:
    """calamine gives a failed or uncalculated formula as an empty cell, which has a meaning."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changes = 0
    for name in [name for name in members if name.startswith("xl/worksheets/")]:
        text, errors = _ERROR.subn(rb"\1str\2", members[name])
        members[name], formulas = _UNCALCULATED.subn(
            rb'<c \1 t="str"><v>#UNCALCULATED_FORMULA!</v></c>', text
        )
        changes += errors + formulas
    if not changes:
        return data
    with zipfile.ZipFile(mended := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return mended.getvalue()


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return " ".join(str(cell).strip().splitlines())
    text = repr(cell).removesuffix(".0")
    # A stored 1.234 is certain, and must not look as if it had a thousands separator.
    return f"{text}0" if re.fullmatch(r"-?\d+\.\d{3}", text) else text


def _require_readable_size(path: Path, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise PainnetError(f"{path} unpacks to over the limit of 1 GiB. Save it as CSV.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    extent = _EXTENT.search(sheet.read(4096))
                if extent and _column_number(extent[1]) * int(extent[2]) > MOST_CELLS:
                    raise PainnetError(
                        f"{path} reaches to cell {extent[1].decode()}{int(extent[2])}, over the "
                        f"limit of {MOST_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
