"""A run's settings may come from a stranger, so the code that they name is checked first."""

from collections.abc import Iterator, Sequence
from typing import Any

from painnet.config.parts import GROUPS_OF_PARTS, shipped
from painnet.config.settings import Machine, Settings, check
from painnet.core.storage import read_json
from painnet.errors import PainnetError, listed
from painnet.runs.folder import HALF, RunFolder


def finished_run(machine: Machine) -> RunFolder:
    """The run whose models a command is about to use."""
    if machine.run_dir is None:
        raise PainnetError("Name the finished run: run_dir=RUN.")
    run = RunFolder(machine.run_dir)
    run.require_models()
    run.require_finished()
    return run


def trusted_settings(
    run: RunFolder, machine: Machine, trusted: Sequence[str], unused: Sequence[str] = ()
) -> Settings:
    """Where to write and compute is the user's to say, never the run's.

    The caller promises not to call the code of the `unused` sections.
    """
    # The run's own task stands, whatever `task=auto` would make of its labels today.
    saved = run.settings()
    if read_json(run.path / "metrics.json")["classes"]:
        saved["task"] = "classification"
    settings = check(Settings, saved | machine.model_dump() | {HALF: bool(run.embeds_in_half)})
    foreign = []
    for group in (*GROUPS_OF_PARTS, "search"):
        if group not in unused:
            # By group: a reader in a model's place would write a cache wherever the run says.
            allowed = {*_shipped(group), *trusted}
            foreign += [n for n in _code_in(getattr(settings, group) or {}) if n not in allowed]
    if foreign:
        raise PainnetError(
            f"This run names code from outside painnet, or out of its place: {listed(foreign)}. "
            f"If you know that code, add trust=[{','.join(foreign)}]."
        )
    return settings


def _shipped(group: str) -> Iterator[str]:
    for name, config in shipped().items():
        if name.partition("/")[0] == group:
            yield from _code_in(config | {"_target_": name})


def _code_in(section: dict[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if key == "_target_" or (key == "modalities" and isinstance(value, str)):
            yield str(value)
        elif isinstance(value, dict) and key != "loss":  # which only training loads
            yield from _code_in(value)
