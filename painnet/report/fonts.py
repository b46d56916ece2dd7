"""Installed fonts, for scripts that matplotlib's own lacks."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font

USUAL_FONT = "DejaVu Sans"


def fonts_for(text: str) -> list[str]:
    """The families that `text` needs besides the usual one."""
    families = (_family_with(letter) for letter in text if not letter.isascii())
    return [family for family in dict.fromkeys(families) if family and family != USUAL_FONT]


def legible(text: str) -> str:
    """A letter that no installed font has becomes its code, so that names still differ."""
    return "".join(
        " "
        if letter.isspace()
        else letter
        if letter.isprintable() and (letter.isascii() or _family_with(letter))
        else letter.encode("unicode_escape").decode()
        for letter in text
    )


@cache
def _family_with(letter: str) -> str | None:
    plain = [
        font
        for font in fontManager.ttflist
        # The Last Resort font has a box for every letter.
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    plain.sort(key=lambda font: (font.name != USUAL_FONT, "Sans" not in font.name, font.name))
    return next((font.name for font in plain if ord(letter) in _letters_in(font.fname)), None)


@cache
def _letters_in(file: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # removed since matplotlib listed it
        font = FT2Font(file)
        return frozenset(font.get_charmap() if font.scalable else ())
    return frozenset()
