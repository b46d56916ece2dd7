"""`trainer` and `callbacks` settings, of which some are other names for painnet's own."""

from typing import Any

from painnet.config.parts import TARGET
from painnet.errors import PainnetError, listed

_SAME_AS = {
    "max_epochs": "epochs",
    "gradient_clip_val": "model.clip_norm",
    "accumulate_grad_batches": "model.accumulate",
}
_PRECISIONS = {"32": "float32", "32-true": "float32", "bf16": "bf16", "bf16-mixed": "bf16"}
_ACCELERATORS = {"auto": "auto", "cpu": "cpu", "gpu": "cuda", "cuda": "cuda"}
_ONE_PROCESS = "Each fold trains on one device. Share the folds out with device=[cuda:0,cuda:1]"
_REFUSED = {
    "strategy": _ONE_PROCESS,
    "num_nodes": _ONE_PROCESS,
    "default_root_dir": "Lightning's files go to the run's folder. Set run_dir",
    "callbacks": "Name them under `callbacks`",
}


def with_trainer_resolved(config: dict[str, Any]) -> dict[str, Any]:
    """Leaves under `trainer` and `callbacks` only what a stack of folds cannot do."""
    trainer, callbacks = (_entries(config, group) for group in ("trainer", "callbacks"))
    trainer.pop(TARGET, None)
    if (trainer or callbacks) and config["model"].get("family", "network") != "network":
        raise PainnetError(
            f"`{'trainer' if trainer else 'callbacks'}` is for networks, and "
            f"model={config['model'].get('_name_')} is none. Leave it out."
        )
    for key in _REFUSED.keys() & trainer.keys():
        raise PainnetError(f"trainer.{key} cannot be set. {_REFUSED[key]}.")
    own = {_SAME_AS[key]: trainer.pop(key) or None for key in _SAME_AS.keys() & trainer.keys()}
    if str(trainer.get("precision")) in _PRECISIONS:
        own["precision"] = _PRECISIONS[str(trainer.pop("precision"))]
    if trainer.keys() & {"accelerator", "devices"}:
        own["device"] = _device(trainer.pop("accelerator", "auto"), trainer.pop("devices", 1))
    for key, value in own.items():
        section = config["model"] if key.startswith("model.") else config
        name = key.removeprefix("model.")
        if value != "auto":
            if section.get(name) not in (None, "auto", value):
                raise PainnetError(f"{key}={section[name]}, but `trainer` says {value}. Keep one.")
            section[name] = value
    for name, callback in callbacks.items():
        if not isinstance(callback, dict) or TARGET not in callback:
            raise PainnetError(f"callbacks.{name} needs a _target_, which names its class.")
    return config | {"trainer": trainer or None, "callbacks": callbacks or None}


def _entries(config: dict[str, Any], group: str) -> dict[str, Any]:
    section = config.get(group) or {}
    if not isinstance(section, dict):
        raise PainnetError(f"{group}={section}: name a choice, or set keys under `{group}`.")
    return {key: own for key, own in section.items() if own is not None and key != "_name_"}


def _device(accelerator: str, devices: object) -> str | list[str]:
    if accelerator not in _ACCELERATORS:
        raise PainnetError(f"trainer.accelerator={accelerator}: use {listed(_ACCELERATORS)}.")
    kind = _ACCELERATORS[accelerator]
    if devices in (1, -1, "auto"):
        return kind if devices == 1 or kind == "cpu" else "auto"
    numbers = range(devices) if isinstance(devices, int) else devices
    if not isinstance(numbers, range | list):
        raise PainnetError(f"trainer.devices={devices}: give a count, or a list such as [0,1].")
    return ["cpu" if kind == "cpu" else f"cuda:{number}" for number in numbers]
