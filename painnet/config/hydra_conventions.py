"""What Hydra's users write by habit: it works here, or is refused, and is never ignored."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose
from omegaconf import DictConfig, OmegaConf

from painnet.config.overrides import dotted
from painnet.config.parts import CONFIGS
from painnet.errors import PainnetError

_INSTEAD = {
    "run.dir": "Set run_dir, which the same command finds again to resume",
    "sweep.dir": "Set run_dir, in which each study of the sweep gets a folder",
    "sweep.subdir": "Set run_dir, in which each study of the sweep gets a folder",
    "sweeper": "List the values on the command line, as in -m seed=0,1,2, or use search=grid",
    "mode": "Add -m to the command",
    "launcher": "Use launcher=slurm",
}
_ACTING = (*_INSTEAD, "job.chdir", "job.env_set", "callbacks")


def refuse_hydra_key(key: str) -> None:
    own = key.removeprefix("hydra")[1:]
    instead = next((text for start, text in _INSTEAD.items() if own.startswith(start)), "")
    raise PainnetError(
        f"{key} would have no effect, since painnet starts its own studies. "
        f"{instead or 'Leave it out'}."
    )


def refuse_ignored(hydra: DictConfig) -> None:
    """What a user's own files say, and Hydra would pass over."""
    folders = [Path(own.removeprefix("file://")) for own in hydra.searchpath]
    for folder in folders:
        _refuse_shadowed(hydra.runtime.choices, folder)
    for key, value in _acting(hydra).items() if folders else ():
        if _usual().get(key) != value:
            refuse_hydra_key(f"hydra.{key}")


def _acting(hydra: DictConfig) -> dict[str, Any]:
    whole: Any = OmegaConf.to_container(hydra)
    return {key: value for key, value in dotted(whole).items() if key.startswith(_ACTING)}


@cache
def _usual() -> dict[str, Any]:
    return _acting(compose(return_hydra_config=True).hydra)


def _refuse_shadowed(choices: Mapping[str, str | None], config_dir: Path) -> None:
    """Hydra would take painnet's file, and pass over the user's."""
    for key, choice in choices.items():
        name = f"{key.partition('@')[0]}/{choice}.yaml"
        theirs, ours = config_dir / name, CONFIGS / name
        if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes():
            raise PainnetError(
                f"{theirs} has the name of one of painnet's own files. Rename it, as to "
                f"my_{choice}.yaml. To build on painnet's, start it with "
                f"`defaults: [{choice}, _self_]`."
            )
