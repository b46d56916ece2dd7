"""Versions of the code behind a result, so that edited code never inherits an old score.

Released parts of painnet have a number in `released.json`, which survives changes that leave
results alone. Any other code is known by a digest of its source. After changing a released part:

    python -m painnet.runs.versions [MODULE_WHOSE_RESULTS_CHANGED ...]
"""

import sys
from pathlib import Path

from painnet.composition import CONFIGS
from painnet.sources import module_of, source_digest
from painnet.storage import read_json, write_json
from painnet.training.learners import LEARNERS

RELEASED = Path(__file__).parents[1] / "released.json"
# These take part in every study, though no setting names them.
SHARED_CODE = {"preparing": "painnet.preparation", "scoring": "painnet.evaluation.metrics"}
BALANCING_CODE = "painnet.protocol.balancing"
SEQUENCE_CODE = ("painnet.datamodules.sequences", "painnet.datamodules.pictures")


def shipped_targets() -> set[str]:
    lines = (
        line for path in CONFIGS.rglob("*.yaml") for line in path.read_text("utf-8").split("\n")
    )
    return {line.split()[1] for line in lines if line.startswith("_target_:")}


def code_version(target: str) -> str:
    module = module_of(target)
    source = source_digest(module)
    released = read_json(RELEASED).get(module)
    if released and released["source"] == source:
        return f"version {released['version']}"
    return f"source {source[:12]}"


def released_modules() -> set[str]:
    named = [*shipped_targets(), *LEARNERS.values(), *SHARED_CODE.values(), *SEQUENCE_CODE]
    named.append(BALANCING_CODE)
    return {module_of(target) for target in named}


def _record_release(changed: list[str]) -> None:
    earlier = read_json(RELEASED)
    table = {
        module: {
            "version": earlier.get(module, {"version": 1})["version"] + (module in changed),
            "source": source_digest(module),
        }
        for module in sorted(released_modules())
    }
    write_json(RELEASED, table)


if __name__ == "__main__":
    _record_release(sys.argv[1:])
