"""The folder of a study that was given no `run_dir`."""

import re
from contextlib import suppress
from pathlib import Path

from painnet.config.parts import GROUPS_OF_PARTS
from painnet.config.settings import Settings
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.runs.folder import RunFolder
from painnet.runs.identity import Identity, differences


def default_run(settings: Settings, identity: Identity) -> RunFolder:
    """Under `runs/`, by its identity. An earlier release may have named the same run otherwise."""
    names = [getattr(settings, group).get("_name_", "own") for group in GROUPS_OF_PARTS]
    stem = re.sub(r"[^\w-]", "_", "-".join(names))
    own = RunFolder(Path("runs", f"{stem}-{digest(identity)[:8]}"))
    for run in map(RunFolder, () if own.path.exists() else sorted(Path("runs").glob(f"{stem}-*"))):
        with suppress(PainnetError):
            if not differences(run.record()["identity"], identity):
                return run
    return own
