"""From run folders to the methods that they tried: seeds grouped, and named by what differs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from painnet.config.overrides import dotted
from painnet.config.parts import ABOUT
from painnet.config.settings import Machine, Scoring, Techniques
from painnet.core.ordering import natural_order
from painnet.errors import PainnetError
from painnet.runs.folder import Result, RunFolder
from painnet.runs.identity import differences

_TOKEN_LENGTH = 8


@dataclass
class Method:
    """Runs that differ by seed alone."""

    identity: dict[str, Any]
    settings: dict[str, Any]
    by_seed: dict[int | str, Result] = field(default_factory=dict)
    name: str = ""

    @property
    def results(self) -> list[Result]:
        return list(self.by_seed.values())


def methods_of(runs: Sequence[Result | str | Path]) -> list[Method]:
    """In the order given. A run that is named twice, or copied, counts once."""
    methods: list[Method] = []
    for result in results_of(runs, "compare"):
        folder = RunFolder(result.run_dir)
        identity = dict(folder.record()["identity"])
        seed = identity.pop("seed")
        if "fold" not in result.predictions:  # the final model on other data: no seed of the study
            identity["tested on"] = sorted(result.predictions["sample"])
        alike = [method for method in methods if not differences(method.identity, identity)]
        twins = [method.by_seed[seed] for method in alike if seed in method.by_seed]
        if any(twin.predictions.equals(result.predictions) for twin in twins):
            continue
        if len(twins) == len(alike):
            methods.append(Method(identity, _study_settings(folder)))
            alike.append(methods[-1])
        next(method for method in alike if seed not in method.by_seed).by_seed[seed] = result
    if sum(len(method.by_seed) for method in methods) < 2:
        raise PainnetError("Name at least two different runs to compare.")
    _name(methods)
    return methods


def results_of(
    runs: Sequence[Result | str | Path], command: str, passed_over: Path | None = None
) -> Iterator[Result]:
    """`passed_over` is left out where it lies in a folder of runs."""
    for run in runs:
        if isinstance(run, Result):
            yield run
            continue
        if not isinstance(run, str | Path):
            raise PainnetError(
                f"{command} takes results or run folders, one by one: {command}(*runs)."
            )
        path = Path(run).expanduser()
        inside = [] if (path / "run.json").exists() else [f.parent for f in path.glob("*/run.json")]
        inside = [
            own for own in inside if not passed_over or own.resolve() != passed_over.resolve()
        ]
        for own in sorted(inside, key=lambda own: natural_order(own.name)) or [path]:
            folder = RunFolder(own)
            folder.require_finished()
            yield folder.result()


def _study_settings(folder: RunFolder) -> dict[str, Any]:
    settings = folder.settings()
    # A run from before a technique existed went without it.
    settings |= {k: v for k, v in Techniques().model_dump().items() if k not in settings}
    others = {*Machine.model_fields, *Scoring.model_fields, "removed"}
    values = dotted({k: v for k, v in settings.items() if k not in others})
    return {k: v for k, v in values.items() if k not in ("seed", "data.root") and ABOUT not in k}


def _name(methods: list[Method]) -> None:
    trained = [method for method in methods if "the fused runs" not in method.identity]
    for method in methods:
        model = method.settings.get("model._name_", "own")
        if "the fused runs" in method.identity:
            method.name = f"{model} on {method.settings['features._name_']}"
        elif len(trained) == 1:
            method.name = f"model={model}"
        else:
            method.name = " ".join(_distinctions(method, trained))
    counts = Counter(method.name for method in methods)
    for method in methods:
        if counts[method.name] > 1 or not method.name:  # other data or code, the same settings
            method.name = f"{method.name} ({method.results[0].run_dir})".strip()
    repeats: Counter[str] = Counter()
    for method in methods:  # one folder, scored on two corpora
        repeats[method.name] += 1
        if repeats[method.name] > 1:
            method.name += f" #{repeats[method.name]}"


def _distinctions(method: Method, methods: list[Method]) -> Iterator[str]:
    """`model=NAME` where the choices differ, and `model.C=2` among those with the same choice."""
    for key, value in method.settings.items():
        section, _, rest = key.partition(".")
        choice = f"{section}._name_"
        peers = methods
        if rest and key != choice:
            peers = [m for m in methods if m.settings.get(choice) == method.settings.get(choice)]
        if key.startswith("features.sets."):  # `features.of` already tells which sets there are
            joined = f"features.sets.{key.split('.')[2]}._name_"
            peers = [m for m in peers if joined in m.settings]
        chosen_by_others = not rest and any(choice in peer.settings for peer in peers)
        if chosen_by_others or any(peer.settings.get(key) != value for peer in peers):
            shown = str(value)[:_TOKEN_LENGTH] if rest == "token" else _as_typed(value)
            yield f"{key.removesuffix('._name_')}={shown}"


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)
