"""Run every row of a paper's table, and print the results beside the published ones."""

from collections.abc import Sequence

from painnet.cli.commands import settings_parser
from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser(
        "table NAME",
        __doc__,
        "example:\n  painnet table physio data=heat_pain data.root=DIR\n\n"
        "NAME is physio, voice or face. The same command again resumes.\n\n"
        "settings:\n"
        "  data=NAME data.root=PATH   the corpus; left out, a simulated one\n"
        "  run_dir=FOLDER             holds a run for each row, and table.csv\n"
        "  any other setting of `painnet train`, such as epochs=10, applies to every row",
    )
    parser.add_argument("--rows", metavar="A,B", help="only these experiment presets")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_intermixed_args(arguments)
    if not options.settings or "=" in options.settings[0]:
        parser.error("name the table first: physio, voice or face")
    name, *overrides = options.settings

    from painnet.cli.papers.table import run_table

    rows = options.rows.split(",") if options.rows else None
    run_table(name, overrides, Terminal(), options.config_dir, rows)
