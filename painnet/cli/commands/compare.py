"""Compare finished runs, with paired differences and tests over subjects."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="painnet compare", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run folder, or a folder of them")
    parser.add_argument("--metric", help="any score of the runs; left out, their headline")
    parser.add_argument(
        "--common", action="store_true", help="where samples differ, compare those in common"
    )
    parser.add_argument(
        "--against-first", action="store_true", help="test each run against the first alone"
    )
    parser.add_argument(
        "--name", action="append", dest="names", help="a row's name; give one for each row"
    )
    parser.add_argument(
        "--output",
        "-o",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write the table as .md, .tex or .csv; may be repeated",
    )
    options = vars(parser.parse_intermixed_args(arguments))
    runs, outputs = options.pop("runs"), options.pop("output")

    from painnet.analysis.comparison import compare

    comparison, terminal = compare(*runs, **options), Terminal()
    terminal.say(str(comparison))
    for path in outputs:
        comparison.save(path)
        terminal.say(f"Wrote {path}")
