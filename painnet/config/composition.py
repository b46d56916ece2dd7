"""From `key=value` overrides to settings, through Hydra."""

import difflib
import os
import pkgutil
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from painnet.config.hydra_conventions import refuse_hydra_key, refuse_ignored
from painnet.config.overrides import dotted, key_of, parse, quote_text, quoted
from painnet.config.parts import CONFIGS, JOINED, import_path, with_id
from painnet.config.settings import FURTHER_TRAINING_KEYS
from painnet.config.trainer import with_trainer_resolved
from painnet.errors import PainnetError, listed

_OPTIONAL_GROUPS = (
    "features",
    "search",
    "augment",
    "adapt",
    "callbacks",
    "trainer",
    "launcher",
    "experiment",
)
GROUPS = ("data", "model", "protocol", "logger", *_OPTIONAL_GROUPS)

# Hydra would ask for a + before each of these, as no file lists them.
_OPEN_KEYS = re.compile(
    r"^(search\.space|data\.(where|kinds|events|min_quality)|trainer|callbacks)\."
    r"|^labels[.=]"
    rf"|^model\.({'|'.join(FURTHER_TRAINING_KEYS)})[.=]"
)
_MOST_OFFERED = 24
_OTHER_NAMES = {"lr": "model.learning_rate", "model.lr": "model.learning_rate"}

# The features that follow from the data's modality and the form that the model takes.
_USUAL_FEATURES = {
    ("signals", "table"): "physio",
    ("signals", "windows"): "raw",
    ("table", "table"): "table",
    ("audio", "table"): "audio",
    ("audio", "sequence"): "spectrogram",
    ("video", "table"): "lbp_top",
    ("video", "sequence"): "frames",
}


def compose_settings(overrides: Sequence[str], config_dir: str | None = None) -> dict[str, Any]:
    if "WANDB_SWEEP_ID" in os.environ:  # its agent writes null as Python does
        overrides = [re.sub(r"^([^=]*)=None$", r"\1=null", override) for override in overrides]
    # The optional groups are in the defaults already, where Hydra's + would add them again.
    overrides = [o.lstrip("+") if key_of(o) in GROUPS else o for o in overrides]
    overrides = [_OPEN_KEYS.sub(r"++\g<0>", override) for override in overrides]
    overrides = [quote_text(override) for override in overrides]
    overrides = [o for o in overrides if o not in [f"{group}=null" for group in _OPTIONAL_GROUPS]]
    for override in overrides:
        if re.match(r"hydra[./]", key_of(override)):
            refuse_hydra_key(key_of(override))
        if key_of(override) in GROUPS and (override[0] == "~" or override.endswith("=null")):
            raise PainnetError(f"{override}: name a choice, or leave `{key_of(override)}` out.")
        if parse(override).is_sweep_override():
            raise PainnetError(f"{override} names several values. Add -m to run each of them.")
    folders = [CONFIGS / "given"] * any(key_of(o).endswith(".token") for o in overrides)
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise PainnetError(f"--config-dir {config_dir}: no such folder.")
        folders.append(Path(config_dir).resolve())
    overrides.append(f"hydra.searchpath=[{','.join(quoted(f'file://{f}') for f in folders)}]")
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            return with_trainer_resolved(_compose_with_features(overrides))
    except MissingConfigException as error:
        choice = (error.missing_cfg_file or "").replace("/", "=", 1)
        raise PainnetError(f"{choice} does not exist. {_offer(choice, error.options)}") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise PainnetError(" ".join(str(error).split())) from None


def _offer(choice: str, options: Sequence[str] | None) -> str:
    if len(options := options or []) <= _MOST_OFFERED:
        return f"Choose from: {', '.join(options)}."
    nearest = difflib.get_close_matches(choice.partition("=")[2], options, len(options), 0)
    return f"Choose from: {listed(nearest, 10)}."


def _compose_with_features(overrides: list[str]) -> dict[str, Any]:
    # The keys under `features` exist only once the data and the model have settled which it is.
    config = _compose(first := [o for o in overrides if not key_of(o).startswith("features.")])
    data, model = config["data"], config["model"]
    modalities = modalities_held(data)
    if "_target_" not in (config.get("features") or {}):
        names_sets = usual_sets(model) or any(key_of(o) == "features.of" for o in overrides)
        choice = "joined" if names_sets else _usual_features(data, model, modalities)
        overrides = [*overrides, f"features={choice}"]
    if (second := [o for o in overrides if not key_of(o).startswith("features.sets.")]) != first:
        config = _compose(second)
    if config["features"].get("_target_") == JOINED:
        config = _compose_joined(config, overrides, modalities)
    elif stray := [key_of(o) for o in overrides if key_of(o).startswith("features.sets.")]:
        raise PainnetError(f"{stray[0]} needs features=joined.")
    else:
        _require_held(config["features"], data, modalities)
    features, model = config["features"], config["model"]
    if model.get("form") not in ("any", features.get("form")):
        raise PainnetError(
            f"model={model['_name_']} takes {model.get('form')} input, but "
            f"features={features['_name_']} gives {features.get('form')} input. "
            "Leave `features` out, or choose another model."
        )
    return config


def usual_sets(model: dict[str, Any]) -> dict[str, Any]:
    """For each modality, the sets that a model joins unless it is told otherwise."""
    sets = model.get("features")
    return sets if isinstance(sets, dict) else {}


def _usual_features(data: dict[str, Any], model: dict[str, Any], modalities: list[str]) -> str:
    forms = ["windows", "sequence", "table"] if model.get("form") == "any" else [model.get("form")]
    usual = [_USUAL_FEATURES.get((m, str(form))) for m in modalities for form in forms]
    if not any(usual):
        raise PainnetError(
            f"model={model['_name_']} takes {model.get('form')} input, which "
            f"data={data['_name_']} does not provide. Choose another model, such as model=mlp."
        )
    return next(filter(None, usual))


def _compose_joined(
    config: dict[str, Any], overrides: list[str], modalities: list[str]
) -> dict[str, Any]:
    """With each set's whole section under `features.sets`, just as it is when used alone."""
    # The simulator takes minutes to render voices and faces, so a model gets them only on request.
    unasked = config["data"]["_name_"] == "simulated" and "data.modalities" not in map(
        key_of, overrides
    )
    names = _sets_to_join(
        config, modalities[: 1 if unasked and usual_sets(config["model"]) else None]
    )
    for key in map(key_of, overrides):
        if key.startswith("features.sets.") and key.split(".")[2] not in names:
            raise PainnetError(f"{key} names none of the joined sets: {listed(names)}.")
    preset = dotted({n: own for n, own in config["features"]["sets"].items() if n in names})
    config = _compose([*overrides, *(f"+features@features.sets.{n}={n}" for n in names)])
    # Hydra puts the sets in last, over what an experiment says of them.
    sets, typed = OmegaConf.create(config["features"]["sets"]), set(map(key_of, overrides))
    for key, value in preset.items():
        if key and f"features.sets.{key}" not in typed:
            OmegaConf.update(sets, key, value)
    merged: Any = OmegaConf.to_container(sets)
    sections = {name: with_id({"_name_": name, **merged[name]}) for name in names}
    config["features"] |= {"of": names, "sets": sections}
    for name, own in config["features"]["sets"].items():
        if own.get("form") != "table" or own.get("_target_") == JOINED:
            raise PainnetError(
                f"features.of names {name}, but only sets that give one table can be joined, "
                "such as physio, audio, lbp_top and frames_embeddings."
            )
        _require_held(own, config["data"], modalities, "Take it out of features.of.")
    return config


def _sets_to_join(config: dict[str, Any], modalities: list[str]) -> list[str]:
    names = config["features"]["of"]
    if names is None:
        usual = {m: [name] for (m, form), name in _USUAL_FEATURES.items() if form == "table"}
        by_modality = usual_sets(config["model"]) or usual
        names = [name for m in modalities for name in _as_list(by_modality.get(m) or [])]
    names = list(dict.fromkeys(map(str, _as_list(names))))
    if not names or not all(re.fullmatch(r"[\w-]+", name) for name in names):
        raise PainnetError(
            f"features.of must name feature sets for {listed(modalities)}, as in [physio,audio]."
        )
    return names


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _require_held(
    features: dict[str, Any],
    data: dict[str, Any],
    modalities: list[str],
    fix: str = "Leave `features` out.",
) -> None:
    if features.get("modality") not in modalities:
        raise PainnetError(
            f"features={features['_name_']} needs {features.get('modality')} data, but "
            f"data={data['_name_']} holds {listed(modalities)}. {fix}"
        )


def modalities_held(data: dict[str, Any]) -> list[str]:
    """What a corpus holds, in order of preference. Where that depends on its files, they say."""
    stated = data.get("modalities", ["signals"])
    if isinstance(stated, list) and stated:
        return _those_with_files(stated, data)
    if not isinstance(stated, str) or "." not in stated:
        raise PainnetError("data.modalities must be a list, as in [signals] or [signals,audio].")
    if data.get("root") in ("???", None):
        return ["signals", "audio", "video"]
    return list(pkgutil.resolve_name(stated)(**data))


def _those_with_files(stated: list[str], data: dict[str, Any]) -> list[str]:
    """A reader's module may have `modalities(**settings)`, to say which of several are there."""
    if len(stated) > 1 and data.get("root") not in ("???", None):
        module = import_path(data.get("_target_")).replace(":", ".").rpartition(".")[0]
        try:
            ask = pkgutil.resolve_name(f"{module}:modalities")
        except (ImportError, AttributeError, ValueError):
            return stated
        found = ask(**data) if callable(ask) else stated
        return [name for name in stated if name in found] or stated
    return stated


def _compose(overrides: list[str]) -> dict[str, Any]:
    try:
        composed = compose("config", overrides, return_hydra_config=True)
    except HydraException as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            raise _unknown_key(unknown[1], overrides) from None
        raise
    refuse_ignored(composed.hydra)
    choices = composed.hydra.runtime.choices
    job = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    config: Any = OmegaConf.to_container(job, resolve=True)
    for group in GROUPS:
        if isinstance(config.get(group), dict) and choices.get(group):
            config[group] = with_id({"_name_": choices[group], **config[group]})
    return dict(config)


def _unknown_key(key: str, overrides: list[str]) -> PainnetError:
    groups = [o for o in overrides if key_of(o).split("@")[0] in (*GROUPS, "hydra.searchpath")]
    known = [name for name in dotted(_compose(groups)) if "._" not in name]
    if key == "data.root":
        return PainnetError(
            "data.root needs a corpus that has files: add data=manifest, or another."
        )
    close = [_OTHER_NAMES[key]] if key in _OTHER_NAMES else []
    close = close or [name for name in known if name.endswith(f".{key}")]
    close = close or difflib.get_close_matches(key, [*known, *GROUPS], n=1, cutoff=0.75)
    advice = f"Did you mean {close[0]}?" if close else "`--cfg job` lists the settings."
    return PainnetError(f"Unknown setting {key}. {advice}")
