"""Any module as a stack of folds: `torch.vmap` runs it once, over every fold's weights."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from painnet.training.networks.recurrence import with_plain_steps


class Mapped(nn.Module):
    """Takes and returns what its module does, with folds × batch rows as the batch.

    Its tensors keep the module's names, and gain a leading fold axis.
    """

    def __init__(self, module: nn.Module, folds: int, whole: bool = False) -> None:
        """The `whole` network has the batch first. A layer may have it elsewhere."""
        super().__init__()
        for tensor in [*module.parameters(), *module.buffers()]:
            tensor.data = torch.stack([tensor.data] * folds)
        self.folds, self.training = folds, module.training
        self._parameters, self._buffers = module._parameters, module._buffers
        self._non_persistent_buffers_set = module._non_persistent_buffers_set
        self._modules = module._modules
        # In a tuple, so that its tensors are not listed twice.
        self._caller = (_Caller(with_plain_steps(module)),)
        self._axis = 0 if whole else _batch_axis(module)
        is_recurrent = isinstance(module, nn.RNNBase)
        self._output_axes: Any = self._axis
        if is_recurrent or isinstance(module, nn.MultiheadAttention):
            self._output_axes = self._axis, int(is_recurrent)  # the last state, or the weights
        if hasattr(module, "reconstruct"):
            self.reconstruct = partial(self._run, "reconstruct")

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self._run("__call__", *inputs, **options)

    def _run(self, method: str, *inputs: Tensor, **options: Any) -> Any:
        others = [*inputs[1:], *options.values()]
        if any(isinstance(own, Tensor) and own.ndim != inputs[0].ndim for own in others):
            raise NotImplementedError("A mask may belong to each row, or to all of them.")
        (caller,) = self._caller
        caller.module.training = self.training

        def of_one_fold(state: dict[str, Tensor], *own: Tensor) -> Any:
            outputs = torch.func.functional_call(caller, state, (method, *own), options)
            if isinstance(outputs, tuple):  # vmap returns tensors alone
                return tuple(() if part is None else part for part in outputs)
            return outputs

        state = dict(caller.named_parameters()) | dict(caller.named_buffers())
        by_fold = [rows.unflatten(self._axis, (self.folds, -1)) for rows in inputs]
        # All folds share the random numbers that each would have drawn alone.
        run = torch.vmap(
            of_one_fold, (0, *[self._axis] * len(inputs)), self._output_axes, randomness="same"
        )
        # Attention's fused kernels would take the folds one at a time.
        fast_path = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)
        try:
            with sdpa_kernel(SDPBackend.MATH):
                return _as_rows(run(state, *by_fold), self._output_axes)
        finally:
            torch.backends.mha.set_fastpath_enabled(fast_path)


class _Caller(nn.Module):
    """`functional_call` reaches no method but `forward`."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, method: str, *inputs: Tensor, **options: Any) -> Any:
        return getattr(self.module, method)(*inputs, **options)


def _batch_axis(module: nn.Module) -> int:
    return int(any(getattr(own, "batch_first", True) is False for own in module.modules()))


def _as_rows(outputs: Any, axes: Any) -> Any:
    if isinstance(outputs, Tensor):
        return outputs.flatten(axes, axes + 1)
    each = axes if isinstance(axes, tuple) else [axes] * len(outputs)
    return tuple(map(_as_rows, outputs, each)) or None
