"""Average finished runs' held-out predictions into a new run, with no training."""

import argparse
from collections.abc import Sequence

from painnet.errors import PainnetError


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="painnet fuse",
        usage="painnet fuse RUN RUN ... run_dir=OUT",
        description=__doc__,
        epilog="settings:\n"
        "  run_dir=OUT      a new folder for the fused run\n"
        "  same_data=true   runs that read different files give one event the same name",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run folder, or a folder of them")
    words = parser.parse_intermixed_args(arguments).runs
    # A sweep's folders are named like settings, so only these two keys are taken for one.
    settings = [word for word in words if word.startswith(("run_dir=", "same_data="))]
    if sum(word.startswith("run_dir=") for word in settings) > 1:
        raise PainnetError("run_dir= names the one new folder. Name the runs to fuse without it.")

    from painnet.analysis.fusion import fuse
    from painnet.config.overrides import override_values

    values = override_values(settings)
    if not values.get("run_dir"):
        raise PainnetError("Name a new folder for the fused run: run_dir=OUT.")
    if not isinstance(values.get("same_data", False), bool):
        raise PainnetError("same_data is true or false.")
    fuse(*(word for word in words if word not in settings), **values)
