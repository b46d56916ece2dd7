"""Hydra takes as long to compose settings as a tiny study takes to run, so tests reuse its work.

Commands that differ only in plain values share one composition. Tests in new processes, and any
value with punctuation, still go through Hydra whole.
"""

import re
from pathlib import Path

import hydra
from omegaconf import OmegaConf

from painnet.config.composition import GROUPS
from painnet.config.overrides import parse

_PLAIN = re.compile(r"(?!hydra)([\w.]+)='?[\w./-]+'?")
_composed = {}


def compose(name, overrides, return_hydra_config):
    plain = [
        own for own in overrides if (found := _PLAIN.fullmatch(own)) and found[1] not in GROUPS
    ]
    names = [own.partition("=")[0] for own in plain]
    others = [own for own in overrides if own not in plain]
    # A later override of the same key, or of its section, must keep its turn.
    keys = {own.lstrip("+~").partition("=")[0] for own in others} - set(GROUPS)
    if any(own.startswith(tuple(keys)) for own in names):
        return hydra.compose(name, overrides, return_hydra_config)
    folders = re.findall(r"file://([^']+)", " ".join(others))
    files = [(path, path.read_bytes()) for top in folders for path in Path(top).rglob("*.yaml")]
    key = name, frozenset(names), *others, *files
    if key not in _composed:
        _composed[key] = hydra.compose(name, overrides, return_hydra_config)
    for own in plain:
        OmegaConf.update(_composed[key], own.partition("=")[0], parse(own).value(), merge=False)
    return _composed[key]
