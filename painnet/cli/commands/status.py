"""Show which folds of a run are done, running and left."""

import argparse
from collections.abc import Sequence

from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="painnet status", description=__doc__)
    parser.add_argument("run_dir", metavar="RUN")
    run_dir = parser.parse_args(arguments).run_dir.removeprefix("run_dir=")

    from painnet.runs.folder import RunFolder
    from painnet.runs.status import describe_status

    folder = RunFolder(run_dir)
    if not folder.fused:
        Terminal().say(describe_status(folder))
        return
    state = "The run is finished." if folder.finished else "Run the same command again to go on."
    runs = [f"  {path}" for path in folder.fused]
    Terminal().say("\n".join([f"{folder.path}: a fusion of {len(runs)} runs", *runs, state]))
