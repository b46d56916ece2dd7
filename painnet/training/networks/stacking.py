"""Turning one ordinary network into a stack of folds, and checking that this is sound."""

import copy
import itertools
import warnings
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from painnet.core.storage import Arrays
from painnet.training.networks.mapped import Mapped
from painnet.training.networks.stacked_layers import STACKED, StackedSequential
from painnet.training.networks.stages import Stage, stages_of

Stacking = Callable[[nn.Module, int], nn.Module]

_PROBE_ROWS = 8
# These look inside their own layers.
_MAPPED_WHOLE = (nn.TransformerEncoder, nn.TransformerEncoderLayer)


def stack(network: nn.Module, folds: int) -> nn.Module:
    """`folds` copies of the network in one, layer by layer. See `find_stacking`."""
    return _swap_layers(unstacked(network), folds, {})


def stack_whole(network: nn.Module, folds: int) -> nn.Module:
    """Slower, but its `forward` may mix rows, draw random numbers and read its layers' weights."""
    return Mapped(unstacked(network), folds, whole=True)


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


def find_stacking(network: nn.Module, input_shape: tuple[int, ...]) -> Stacking | str:
    """The fastest way in which a stacked fold computes what it would alone, or why none does."""
    obstacle = ""
    for stacking in (stack, stack_whole):
        if not (obstacle := _obstacle(stacking, network, input_shape)):
            return stacking
    return obstacle


def has_own_layers(network: nn.Module) -> bool:
    """Whether it needs no `vmap`."""
    return all(type(module) in STACKED for module in network.modules() if _holds_tensors(module))


def _obstacle(stacking: Stacking, network: nn.Module, input_shape: tuple[int, ...]) -> str:
    inputs = torch.randn(_PROBE_ROWS, *input_shape, generator=torch.Generator().manual_seed(0))
    try:
        # Under vmap, a dropout mask may fall on other places, so values are compared without.
        found = _difference(stacking, _without_dropout(network), inputs, of_values=True)
        return found or _difference(stacking, unstacked(network), inputs, of_values=False)
    except Exception as error:  # whatever a user's `forward` raises on stacked layers
        if "data-dependent" in str(error) or ".item()" in str(error):
            return "its forward reads the values of a tensor, as `if` and `.item()` do"
        return f"torch.vmap cannot run it ({str(error).partition('. ')[0][:200]})"


def _difference(stacking: Stacking, plain: nn.Module, inputs: Tensor, of_values: bool) -> str:
    """Tried beside a fold whose inputs and weights are NaN, which would spread if any mixed."""
    stacked, beside_nan = stacking(plain, 2), torch.cat([inputs * torch.nan, inputs])
    if len([*stacked.parameters()]) != len([*plain.parameters()]):
        return "it shares weights between layers"
    for parameter in stacked.parameters():
        by_fold(parameter.data, 2)[0] = torch.nan
    for stage, training in itertools.product(stages_of(plain), (False, True)[not of_values :]):
        alone, drawn_alone = _probe(plain, stage, inputs, training)
        together, drawn_together = _probe(stacked, stage, beside_nan, training)
        together = together[_PROBE_ROWS:]
        if not drawn_alone.equal(drawn_together):
            return "a stack would change its random numbers"
        alike = alone.shape == together.shape and together.isfinite().all()
        if not alike or (of_values and not alone.allclose(together, 1e-3, 1e-4)):
            return "a stack would change its outputs"
    return ""


def _without_dropout(network: nn.Module) -> nn.Module:
    network = unstacked(network)
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
        elif isinstance(module, nn.MultiheadAttention):
            module.dropout = 0
    return network


def _probe(
    network: nn.Module, stage: Stage, inputs: Tensor, training: bool
) -> tuple[Tensor, Tensor]:
    """The outputs, and the random state after them."""
    with (
        torch.random.fork_rng(devices=[]),
        torch.set_grad_enabled(training),
        warnings.catch_warnings(action="ignore"),
    ):
        torch.default_generator.manual_seed(0)
        outputs = stage.run(network.train(training), inputs.clone())
        if outputs.requires_grad:
            outputs.sum().backward()
        return outputs.detach(), torch.get_rng_state()


def _holds_tensors(module: nn.Module) -> bool:
    return bool([*module.parameters(False), *module.buffers(False)])


def _swap_layers(module: nn.Module, folds: int, swapped: dict[nn.Module, nn.Module]) -> nn.Module:
    """`swapped` keeps a layer that is used twice as one."""
    if module in swapped:
        return swapped[module]
    if type(module) in STACKED:
        swapped[module] = STACKED[type(module)](module, folds)
    elif _holds_tensors(module) or isinstance(module, _MAPPED_WHOLE):
        swapped[module] = Mapped(module, folds)
    else:
        # Unlike `named_children`, this lists a layer each time that it is used.
        for name, child in list(module._modules.items()):
            if child is not None:
                setattr(module, name, _swap_layers(child, folds, swapped))
        if type(module) is nn.Sequential:
            module.__class__ = StackedSequential
    return swapped.setdefault(module, module)
