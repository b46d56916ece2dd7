"""torch's recurrent layers, one time step at a time, since `vmap` cannot run their kernels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def with_plain_steps(network: nn.Module) -> nn.Module:
    for module in network.modules():
        module.__class__ = _PLAIN.get(type(module), type(module))
    return network


class _Stepwise(nn.RNNBase):
    def flatten_parameters(self) -> None:
        """Networks call this for cuDNN, which a stack does not use."""

    def forward(self, inputs: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
        values = inputs.transpose(0, 1) if self.batch_first else inputs
        ends = ["", "_reverse"][: 1 + self.bidirectional]
        if hx is None:
            sizes = [self.proj_size or self.hidden_size, self.hidden_size]
            shape = self.num_layers * len(ends), values.shape[1]
            hx = [values.new_zeros(*shape, size) for size in sizes[: 1 + (self.mode == "LSTM")]]
        firsts = zip(*([hx] if isinstance(hx, Tensor) else hx), strict=True)
        lasts = []
        for layer in range(self.num_layers):
            values = functional.dropout(values, self.dropout, self.training and layer > 0)
            runs = [self._read(values, next(firsts), f"l{layer}{end}", bool(end)) for end in ends]
            values = torch.cat([run for run, _ in runs], dim=-1) if len(runs) > 1 else runs[0][0]
            lasts += [last for _, last in runs]
        last = tuple(map(torch.stack, zip(*lasts, strict=True)))
        outputs = values.transpose(0, 1) if self.batch_first else values
        return outputs, last if len(last) > 1 else last[0]

    def _read(
        self, values: Tensor, state: tuple[Tensor, ...], name: str, backwards: bool
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """With the batch as the last axis, where each gate lies together in memory."""
        own = {
            key: getattr(self, f"{key}_{name}", None)
            for key in ("weight_ih", "weight_hh", "weight_hr", "bias_ih", "bias_hh")
        }
        state, outputs = tuple(part.T for part in state), []
        steps = values.permute(0, 2, 1).contiguous().unbind()
        for step in steps[::-1] if backwards else steps:
            given = _linear(own["weight_ih"], step, own["bias_ih"])
            state = self._step(given, _linear(own["weight_hh"], state[0], own["bias_hh"]), state)
            if self.proj_size:
                state = _linear(own["weight_hr"], state[0], None), state[1]
            outputs.append(state[0])
        stacked = torch.stack(outputs[::-1] if backwards else outputs)
        return stacked.permute(0, 2, 1), tuple(part.T for part in state)

    def _step(self, given: Tensor, held: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if self.mode == "GRU":
            (reset, keep, new), (held_reset, held_keep, held_new) = given.chunk(3), held.chunk(3)
            new = (new + (reset + held_reset).sigmoid() * held_new).tanh()
            return (new + (keep + held_keep).sigmoid() * (state[0] - new),)
        if self.mode == "LSTM":
            admit, keep, new, show = (given + held).chunk(4)
            cell = keep.sigmoid() * state[1] + admit.sigmoid() * new.tanh()
            return show.sigmoid() * cell.tanh(), cell
        return ((given + held).tanh() if self.mode == "RNN_TANH" else (given + held).relu(),)


def _linear(weight: Any, columns: Tensor, bias: Tensor | None) -> Tensor:
    product: Tensor = weight @ columns
    return product if bias is None else product + bias[:, None]


_PLAIN: dict[type[nn.Module], type[nn.Module]] = {
    kind: type(kind.__name__, (_Stepwise, kind), {}) for kind in (nn.RNN, nn.GRU, nn.LSTM)
}
