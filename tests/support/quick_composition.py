"""Hydra takes as long to compose settings as a tiny study takes to run, so tests reuse its work.

Commands that differ only in plain values of known keys share one composition. Tests in new
processes, and any other override, still go through Hydra whole.
"""

import re
from pathlib import Path

import hydra
from omegaconf import OmegaConf

from painnet.config.composition import GROUPS
from painnet.config.overrides import dotted, parse

_PLAIN = re.compile(r"(?!hydra)(\w+(?:\.[a-z_]\w*)*)=['\w./,\[\]-]+", re.IGNORECASE)
_composed = {}


def compose(name, overrides, return_hydra_config):
    plain = [
        own for own in overrides if (found := _PLAIN.fullmatch(own)) and found[1] not in GROUPS
    ]
    values = {own.partition("=")[0]: parse(own).value() for own in plain}
    others = [own for own in overrides if own not in plain]
    # A later override of the same key, or of its section, must keep its turn.
    keys = {own.lstrip("+~").partition("=")[0] for own in others} - set(GROUPS)
    if any(own.startswith(tuple(keys)) for own in values):
        return hydra.compose(name, overrides, return_hydra_config)
    folders = re.findall(r"file://([^']+)", " ".join(others))
    files = [(path, path.read_bytes()) for top in folders for path in Path(top).rglob("*.yaml")]
    if (key := (name, *others, *files)) not in _composed:
        config = hydra.compose(name, others, return_hydra_config)
        _composed[key] = config, dotted(OmegaConf.to_container(config)), []
    config, usual, changed = _composed[key]
    if values.keys() - usual.keys():
        return hydra.compose(name, overrides, return_hydra_config)
    for own, value in ({own: usual[own] for own in changed} | values).items():
        OmegaConf.update(config, own, value, merge=False)
    changed[:] = values
    return config
