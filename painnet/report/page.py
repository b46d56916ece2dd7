"""A run's `report.html` and `figures/`, made from its folder alone."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from painnet.core.storage import DamagedFile, broken_seals, seal, write_atomically, write_json
from painnet.errors import PainnetError
from painnet.report.record import Record
from painnet.runs.folder import RunFolder
from painnet.runs.results import left_out_table
from painnet.runs.spreadsheets import write_csv

SWITCH = "PAINNET_REPORT"
_SEAL = ".report.json"
_OF_SCORES = ".scores"  # marks a folder whose files may be replaced
_log = logging.getLogger(__name__)


def has_whole_report(run: RunFolder) -> bool:
    """Whether the page and its figures are intact, and show the run's present results."""
    with suppress(DamagedFile):
        return not broken_seals(run.path / _SEAL)
    return False


def write_report(run: RunFolder) -> None:
    """For the end of a study, whose results are saved by then: a failure only warns."""
    _as_wanted(partial(redraw_report, run), f"\nTo try again: painnet report {run.path}")


def check_free_for_scores(folder: Path) -> None:
    if (
        folder.exists()
        and not (folder / _OF_SCORES).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise PainnetError(f"output={folder} is in use. Choose a new or empty folder.")


def write_scores(record: Record, folder: Path) -> None:
    """A final model's predictions on other data, with their scores and their report."""

    def draw(files: bool) -> None:
        from painnet.report.document import write_document

        write_document(record, folder, files)

    check_free_for_scores(folder)
    write_atomically(folder / _OF_SCORES, "")
    write_json(folder / "metrics.json", record.metrics)
    write_csv(folder / "left_out.csv", left_out_table(record.metrics))
    write_csv(folder / "predictions.csv", record.predictions)
    _as_wanted(draw, "")


def _as_wanted(draw: Callable[[bool], None], advice: str) -> None:
    wanted = os.environ.get(SWITCH) or "full"
    if wanted not in ("full", "page", "off"):
        _log.warning(f"{SWITCH}={wanted} is unknown, and ignored. Use full, page or off.")
    if wanted == "off":
        return
    try:
        draw(wanted != "page")
    except Exception as error:
        _log.warning(f"The results are saved, but the report is not whole: {error}{advice}")


def redraw_report(run: RunFolder, files: bool = True) -> None:
    """Write the page and, with `files`, each figure as PNG and PDF. A failure raises."""
    from painnet.report.document import write_document  # matplotlib is slow to import

    seal(
        run.path / _SEAL,
        [*write_document(Record.of(run), run.path, files), "metrics.json", "samples.csv"],
    )
