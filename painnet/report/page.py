"""A run's `report.html` and `figures/`, made from its folder alone."""

import logging
import os
from contextlib import suppress

from painnet.core.storage import DamagedFile, broken_seals, seal
from painnet.runs.folder import RunFolder

SWITCH = "PAINNET_REPORT"
_SEAL = ".report.json"
_log = logging.getLogger(__name__)


def has_whole_report(run: RunFolder) -> bool:
    """Whether the page and its figures are intact, and show the run's present results."""
    with suppress(DamagedFile):
        return not broken_seals(run.path / _SEAL)
    return False


def write_report(run: RunFolder) -> None:
    """For the end of a study, whose results are saved by then: a failure only warns."""
    wanted = os.environ.get(SWITCH) or "full"
    if wanted not in ("full", "page", "off"):
        _log.warning(f"{SWITCH}={wanted} is unknown, and ignored. Use full, page or off.")
    if wanted == "off":
        return
    try:
        redraw_report(run, files=wanted != "page")
    except Exception as error:
        _log.warning(
            f"The results are saved, but the report is not whole: {error}\n"
            f"To try again: painnet report {run.path}"
        )


def redraw_report(run: RunFolder, files: bool = True) -> None:
    """Write the page and, with `files`, each figure as PNG and PDF. A failure raises."""
    from painnet.report.document import write_document  # matplotlib is slow to import

    seal(run.path / _SEAL, [*write_document(run, files), "metrics.json", "samples.csv"])
