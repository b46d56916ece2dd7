"""Trying a user's network on a small batch, so that a mistake shows before any training."""

import torch
from torch import Tensor, nn

from painnet.errors import PainnetError
from painnet.training.networks.blueprint import Blueprint, has_own_steps


def check_outputs(network: nn.Module, blueprint: Blueprint) -> None:
    name = "model=" if "token" in blueprint.model else blueprint.model["_target_"]
    if not isinstance(network, nn.Module):
        raise PainnetError(f"{name} must give an nn.Module, not {type(network).__name__}.")
    input_shape, task = blueprint.input_shape, blueprint.task
    inputs = torch.rand(2, *input_shape, generator=torch.Generator().manual_seed(0))
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            first, second = (network.eval()(inputs[rows]) for rows in ([0, 1], [0, 0]))
    except NotImplementedError:
        raise PainnetError(f"{name} needs a forward, which gives the raw scores.") from None
    except (RuntimeError, ValueError) as error:
        raise PainnetError(f"{name} does not fit inputs of shape {input_shape}: {error}") from None
    allowed: list[tuple[int, ...]] = [(2, task.outputs)]
    if has_own_steps(network) and task.outputs == 1:
        allowed += [(2,), (2, len(task.classes or [0]))]
    if (shape := tuple(first.shape) if isinstance(first, Tensor) else ()) not in allowed:
        raise PainnetError(
            f"{name} must return (batch, outputs), here {allowed[0]}, but returned {shape}."
        )
    if not torch.allclose(first[0], second[0], rtol=1e-4, atol=1e-6):
        raise PainnetError(
            f"In eval mode, {name} gives a sample an output that depends on the rest of its "
            "batch, or on chance. Use running statistics, and nn.Dropout for dropout."
        )
    last = [*network.children()][-1:] if isinstance(network, nn.Sequential) else []
    if any(isinstance(layer, nn.Sigmoid | nn.Softmax) for layer in last):
        raise PainnetError(f"{name} must return raw scores. Remove its final {last[0]}.")
