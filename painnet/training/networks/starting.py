"""Which of another run's weights a network starts from, and how fast it leaves them."""

import torch
from torch import Tensor, nn

from painnet.errors import PainnetError, listed
from painnet.protocol.problem import Start
from painnet.training.networks.blueprint import Blueprint

_KEEPING_SHARE = 0.1  # at its full learning rate, a network forgets where it began


def at_starting_rate(blueprint: Blueprint, start: Start, share: float | None) -> Blueprint:
    share = share or (1 if start.new_head else _KEEPING_SHARE)
    model = blueprint.model | {"learning_rate": share * blueprint.optimization.learning_rate}
    return blueprint.changed(model=model)


def starting_weights(
    start: Start | None, network: nn.Module, blueprint: Blueprint
) -> dict[str, Tensor]:
    if start is None:
        return {}
    shapes = {name: tuple(own.shape) for name, own in network.state_dict().items()}
    head = _head(network, blueprint)
    misfits = [
        name
        for name in shapes | start.weights
        if name not in head and shapes.get(name) != getattr(start.weights.get(name), "shape", None)
    ]
    if misfits:
        raise PainnetError(
            f"init_from is a run of model={start.model}, whose weights do not fit this network "
            f"({listed(misfits, 3)}). Give this study the same model, sizes and window length."
        )
    fits = all(shapes[name] == getattr(start.weights.get(name), "shape", None) for name in head)
    kept = shapes.keys() - (head if start.new_head or not fits else set())
    return {name: torch.from_numpy(start.weights[name].copy()) for name in kept}


def _head(network: nn.Module, blueprint: Blueprint) -> set[str]:
    """The weights whose shape follows from the classes, or else those of the last layer."""
    more = [str(number) for number in range(blueprint.task.outputs + 3)]
    state, wider = network.state_dict(), blueprint.changed(classes=more)
    other = wider.network().state_dict()
    head = {name for name, own in state.items() if name in other and own.shape != other[name].shape}
    names = [name for name, _ in network.named_parameters()]
    return head or {name for name in names if _layer_of(name) == _layer_of(names[-1])}


def _layer_of(weight: str) -> str:
    return weight.rpartition(".")[0]
