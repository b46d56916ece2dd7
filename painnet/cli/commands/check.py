"""Describe the data, draw each class's mean response, and find what would make a result false."""

from collections.abc import Sequence

from painnet.cli.commands import settings_parser
from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser(
        "check",
        __doc__,
        "example:\n  painnet check data=manifest data.root=DIR\n\n"
        "settings:\n"
        "  output=FILE.png    where the picture goes; by default under runs/\n"
        "  any setting of train\n\n"
        "The exit status is 1 if train would refuse the data.",
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_intermixed_args(arguments)
    outputs = [o.removeprefix("output=") for o in options.settings if o.startswith("output=")]
    overrides = [o for o in options.settings if not o.startswith("output=")]

    from painnet.checks.inspection import inspect_data

    inspect_data(overrides, options.config_dir, outputs[-1] if outputs else None, Terminal())
