"""How every figure looks, and how it is saved. Draw and save inside `with drawing():`."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unicodedata import east_asian_width

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from painnet.core.storage import write_atomically
from painnet.report.fonts import USUAL_FONT, fonts_for, legible

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#6b6b6b"
DASHES = ["-", "--", "-.", ":"]
_NOTE_POINTS = 8
_RULES = {
    "text.parse_math": False,  # names come from users' files, so `$` means nothing
    "font.family": USUAL_FONT,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(linestyle=DASHES) * cycler(color=COLOURS),
    "legend.frameon": False,
}


@contextmanager
def drawing() -> Iterator[None]:
    """Painnet's style, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", _RULES]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def short(name: object, most: int = 32) -> str:
    """A user's name as a label. It is cut in the middle, since names often differ at the end."""
    text = legible(str(name))
    if any(east_asian_width(letter) in "WF" for letter in text):
        most = most * 3 // 5
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def time_unit(longest: float) -> tuple[str, int]:
    """The name and the seconds of the unit in which to show so many seconds."""
    return ("h", 3600) if longest >= 3 * 3600 else ("min", 60) if longest >= 180 else ("s", 1)


def note_caveats(figure: Figure, caveats: Sequence[str]) -> float:
    """Write a run's caveats along the top. Returns the inches that they take."""
    if not caveats:
        return 0
    letters = int(figure.get_figwidth() * 72 / (0.58 * _NOTE_POINTS))
    lines = textwrap.wrap(legible(" ".join(caveats)), letters)
    figure.suptitle("\n".join(lines), fontsize=_NOTE_POINTS, color=GREY)
    return 0.08 + len(lines) * 1.25 * _NOTE_POINTS / 72


def png(figure: Figure, dpi: int = 300) -> bytes:
    _add_fonts(figure)
    _settle_layout(figure, dpi)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return file.getvalue()


def pdf(figure: Figure) -> bytes:
    # Many journals refuse Type 3, but only it embeds every kind of font that other scripts need.
    font_type = 3 if _add_fonts(figure) else 42
    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": font_type}):
        figure.savefig(file, format="pdf", dpi=300, metadata={"CreationDate": None})
    return file.getvalue()


def save(figure: Figure, stem: Path) -> bytes:
    """Write STEM.png and STEM.pdf, and return the first."""
    picture = png(figure)
    write_atomically(stem.with_name(f"{stem.name}.png"), picture)
    write_atomically(stem.with_name(f"{stem.name}.pdf"), pdf(figure))
    return picture


def _settle_layout(figure: Figure, dpi: int) -> None:
    """Once: while a figure has a layout engine, each saving lays it out and draws it twice."""
    if engine := figure.get_layout_engine():
        figure.set_dpi(dpi)
        FigureCanvasAgg(figure)
        engine.execute(figure)
        figure.set_layout_engine(None)


def _add_fonts(figure: Figure) -> bool:
    """Give text in other scripts the fonts that it needs. Returns whether any did."""
    added = False
    for text in figure.findobj(Text):
        if fonts := fonts_for(text.get_text()):
            text.set_fontfamily([USUAL_FONT, *fonts])
            added = True
    return added
