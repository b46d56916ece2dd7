"""The tests' short cut past Hydra gives what Hydra gives."""

import hydra

from painnet.config.composition import compose_settings

COMMANDS = [
    ["model=mlp", "epochs=3", "model.hidden=[8,4]", "data.classes=[T0,T3]", "run_dir=a/b"],
    ["model=mlp", "seed=2", "seed=1", "features.filter_over=past"],
    ["model=mlp"],
    ["model=auto", "data.people=3", "+data.where.sex=f", "class_weight=null"],
    ["experiment=physio_svm_rbf", "model.C=0.5"],
    ["experiment=physio_svm_rbf"],
]


def test_reused_compositions_are_hydras(monkeypatch):
    quick = [compose_settings(command) for command in COMMANDS]
    monkeypatch.setattr("painnet.config.composition.compose", hydra.compose)
    assert quick == [compose_settings(command) for command in COMMANDS]
