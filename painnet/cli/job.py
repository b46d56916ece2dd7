"""The process that a launcher's job starts: one study, from its settings as JSON."""

import json
import sys
from collections.abc import Sequence

from painnet.cli.program import guarded
from painnet.core.progress import Terminal


def _run(arguments: Sequence[str]) -> None:
    from painnet.launching.sweep import run_sweep  # slow, so only once `guarded` handles signals

    run_sweep([[]], [json.loads(arguments[0])], Terminal())


if __name__ == "__main__":
    sys.exit(guarded(_run, sys.argv[1:]))
