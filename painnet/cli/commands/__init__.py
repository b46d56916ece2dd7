"""One module for each command. They import libraries late, so that `--help` answers at once."""

import argparse


def settings_parser(command: str, description: str | None, epilog: str) -> argparse.ArgumentParser:
    """A parser for a command that takes `key=value` settings."""
    parser = argparse.ArgumentParser(
        prog=f"painnet {command}",
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("settings", nargs="*", metavar="key=value", help="as listed below")
    return parser
