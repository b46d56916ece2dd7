"""Turning one ordinary network into a stack of folds, and checking that this is sound."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from painnet.core.storage import Arrays
from painnet.training.networks.stacked_layers import STACKED, StackedSequential
from painnet.training.networks.stages import stages_of

_PROBE_ROWS = 8


def stack(network: nn.Module, folds: int) -> nn.Module:
    """`folds` copies of the network in one. See `can_stack`."""
    return _swap_layers(unstacked(network), folds)


def unstacked(network: nn.Module) -> nn.Module:
    """A copy of the network as it was written, which serves as a stack of one."""
    network = copy.deepcopy(network)
    for tensor in [*network.parameters(), *network.buffers()]:
        tensor.data = tensor.data.contiguous()
    return network


def by_fold(tensor: Tensor, folds: int) -> Tensor:
    """A view of one of a stack's tensors, with a row for each fold."""
    return tensor.view(folds, -1)


def fold_weights(state: Mapping[str, Tensor], network: nn.Module, folds: int) -> list[Arrays]:
    """Split a stack's state into the state of `network` in each fold."""
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    arrays = {name: t.cpu().reshape(folds, *shapes[name]).numpy() for name, t in state.items()}
    return [{name: a[fold, ...] for name, a in arrays.items()} for fold in range(folds)]


def set_fold_weights(
    network: nn.Module, folds: int, fold: int, state: Mapping[str, Tensor]
) -> None:
    for name, tensor in network.state_dict().items():
        by_fold(tensor, folds)[fold] = state[name].flatten()


def can_stack(network: nn.Module, input_shape: tuple[int, ...]) -> bool:
    """Whether a stacked fold computes what it would alone, untouched by its neighbour.

    That fails for layers with no stacked form, for shared or loose weights, and for a `forward`
    that mixes rows or draws its own random numbers.
    """
    owners = [m for m in network.modules() if [*m.parameters(False), *m.buffers(False)]]
    if any(type(owner) not in STACKED for owner in owners):
        return False
    if len([*network.parameters()]) != len([*network.named_parameters(remove_duplicate=False)]):
        return False
    inputs = torch.randn(_PROBE_ROWS, *input_shape, generator=torch.Generator().manual_seed(0))
    beside_nan = torch.cat([torch.full_like(inputs, torch.nan), inputs])
    for stage in stages_of(network):
        results = []
        for probed, batch in ((unstacked(network), inputs), (stack(network, 2), beside_nan)):
            with torch.random.fork_rng(devices=[]), torch.no_grad():
                torch.default_generator.manual_seed(0)
                try:
                    outputs = stage.run(probed.train(), batch)
                except Exception:  # whatever a user's `forward` raises on stacked layers
                    return False
                results.append((outputs[len(batch) - _PROBE_ROWS :], torch.get_rng_state()))
        (alone, drawn_alone), (together, drawn_together) = results
        if alone.shape != together.shape or not drawn_alone.equal(drawn_together):
            return False
        if not torch.allclose(alone, together, rtol=1e-3, atol=1e-4):
            return False
    return True


def _swap_layers(module: nn.Module, folds: int) -> nn.Module:
    if type(module) in STACKED:
        return STACKED[type(module)](module, folds)
    # Unlike `named_children`, this lists a layer each time that it is used.
    for name, child in list(module._modules.items()):
        if child is not None:
            setattr(module, name, _swap_layers(child, folds))
    if type(module) is nn.Sequential:
        module.__class__ = StackedSequential
    return module
