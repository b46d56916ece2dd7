"""Redraw a finished run's report.html and figures."""

import argparse
from collections.abc import Sequence

from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="painnet report", description=__doc__)
    parser.add_argument("run_dirs", metavar="RUN", nargs="+")
    parser.add_argument("--page-only", action="store_true", help="save no PDF or PNG files")
    options = parser.parse_args(arguments)

    from painnet.report.page import redraw_report
    from painnet.runs.folder import RunFolder

    for run_dir in options.run_dirs:
        folder = RunFolder(run_dir.removeprefix("run_dir="))
        redraw_report(folder, files=not options.page_only)
        Terminal().say(f"The report is {folder.path / 'report.html'}")
