"""Putting the page together: its figures, its tables and its template."""

import base64
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from painnet.config.parts import GROUPS_OF_PARTS
from painnet.core.storage import write_atomically
from painnet.errors import PainnetError, listed
from painnet.report import figures, style, tables
from painnet.report.breakdowns import break_down
from painnet.report.citations import cited_in
from painnet.report.diagnostics import diagnose
from painnet.report.learning_curve import against_subjects
from painnet.report.methods import methods_paragraph
from painnet.report.quality import against_quality, scores_by_quality
from painnet.report.record import Record
from painnet.report.terminal import explain_scores, score_rows
from painnet.report.timeline import shown_recordings, timeline

_PRINT_DPI, _SCREEN_DPI = 300, 150
_PIXELS_AN_INCH = 115  # on the page


@dataclass(frozen=True)
class Picture:
    source: str
    width: int

    @classmethod
    def of(cls, png: bytes, dpi: int) -> "Picture":
        width = struct.unpack(">I", png[16:20])[0] * _PIXELS_AN_INCH // dpi
        return cls(f"data:image/png;base64,{base64.b64encode(png).decode()}", width)


def write_document(record: Record, folder: Path, files: bool) -> list[str]:
    """Returns the files that it wrote."""
    columns, skipped = break_down(record)
    drawings: dict[str, Callable[[], Figure]] = {"subjects": partial(figures.subjects, record)}
    found = diagnose(record) if record.classes else None
    if found:
        drawings["confusion"] = partial(figures.confusion, record, found)
        if found.curves:
            drawings["roc"] = partial(figures.roc, record, found)
            drawings["precision_recall"] = partial(figures.precision_recall, record, found)
        drawings["calibration"] = partial(figures.calibration, record, found)
    else:
        drawings["predicted_against_true"] = partial(figures.predicted_against_true, record)
    if recordings := shown_recordings(record):
        drawings["timeline"] = partial(timeline, record, recordings)
    if bands := scores_by_quality(record):
        drawings["quality"] = partial(against_quality, record, bands)
    if record.metrics.get("learning_curve"):
        drawings["training_subjects"] = partial(against_subjects, record)
    if record.curves is not None:
        drawings["learning_curves"] = partial(figures.learning_curves, record, record.curves)
    if columns:
        drawings["breakdowns"] = partial(figures.breakdowns, record, columns)
    pictures, failures = {}, {}
    for name, draw in drawings.items():
        try:
            pictures[name] = _render(draw, folder / "figures" / name if files else None)
        except Exception as error:  # the page is still worth having
            failures[name] = error
    methods = methods_paragraph(record)
    page = _template().render(
        record=record,
        names={part: record.settings[part].get("_name_", "own") for part in GROUPS_OF_PARTS},
        tables=tables,
        scores=score_rows(record.metrics),
        about_scores=explain_scores(record.metrics),
        found=found,
        columns=columns,
        skipped=skipped,
        pictures=pictures,
        failures=failures,
        importance=_importance(folder),
        has_importance_table=(folder / "importance.csv").exists(),
        methods=methods,
        references=cited_in(methods),
        files=files,
    )
    write_atomically(folder / "report.html", page)
    if failures:
        first = next(iter(failures.values()))
        raise PainnetError(f"report.html lacks figures ({listed(failures)}): {first}") from first
    saved = [f"figures/{name}.{kind}" for name in pictures for kind in ("png", "pdf") if files]
    return ["report.html", *saved]


def _render(draw: Callable[[], Figure], stem: Path | None) -> Picture:
    with style.drawing():
        figure = draw()
        if stem is None:
            return Picture.of(style.png(figure, _SCREEN_DPI), _SCREEN_DPI)
        return Picture.of(style.save(figure, stem), _PRINT_DPI)


def _importance(folder: Path) -> dict[str, Picture]:
    """A link could lead to any picture on this machine, so none is followed."""
    paths = [p for p in sorted(folder.glob("figures/importance*.png")) if not p.is_symlink()]
    contents = {path.stem.replace("_", " "): path.read_bytes() for path in paths}
    return {
        name: Picture.of(png, _PRINT_DPI)
        for name, png in contents.items()
        if png.startswith(b"\x89PNG") and len(png) > 24
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
