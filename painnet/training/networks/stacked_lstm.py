"""An `nn.LSTM` for several folds. Each time step serves all folds and both directions at once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

State = tuple[Tensor, Tensor]


class StackedLSTM(nn.Module):
    """Takes and returns what `nn.LSTM` does, with folds × batch rows as the batch."""

    def __init__(self, layer: nn.LSTM, folds: int) -> None:
        super().__init__()
        self.folds = folds
        self.training = layer.training
        self.num_layers, self.hidden_size = layer.num_layers, layer.hidden_size
        self.batch_first, self.bidirectional = layer.batch_first, layer.bidirectional
        self.bias, self.dropout, self.proj_size = layer.bias, layer.dropout, layer.proj_size
        self._directions = ["", "_reverse"] if layer.bidirectional else [""]
        for name, parameter in layer.named_parameters():
            repeated = torch.stack([parameter.detach()] * folds)
            self.register_parameter(name, nn.Parameter(repeated, parameter.requires_grad))

    def flatten_parameters(self) -> None:
        """Networks call this for cuDNN, which a stack does not use."""

    def forward(self, inputs: Tensor, hx: State | None = None) -> tuple[Tensor, State]:
        if self.proj_size:
            raise NotImplementedError("An LSTM with projections trains in stacks of one.")
        rows = inputs if self.batch_first else inputs.transpose(0, 1)
        values = rows.unflatten(0, (self.folds, -1))
        _, batch, steps, _ = values.shape
        shape = (self.num_layers, len(self._directions), self.folds, batch, self.hidden_size)
        first = [state.reshape(shape) for state in hx or [values.new_zeros(shape)] * 2]
        last = []
        for layer in range(self.num_layers):
            if layer and self.training and self.dropout:
                # All folds share the mask that `nn.LSTM` draws on a CPU, which is time-major.
                ones = values.new_ones(steps, batch, values.shape[-1])
                values = values * functional.dropout(ones, self.dropout).transpose(0, 1)
            values, state = self._run_layer(layer, values, first[0][layer], first[1][layer])
            last.append(state)
        hidden, cell = (torch.cat(states).flatten(1, 2) for states in zip(*last, strict=True))
        rows = values.flatten(0, 1)
        return (rows if self.batch_first else rows.transpose(0, 1)), (hidden, cell)

    def _run_layer(
        self, layer: int, values: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, State]:
        """`values` is (folds, batch, steps, width); a state is (directions, folds, batch, size)."""

        def both(name: str) -> list[Tensor]:
            return [getattr(self, f"{name}_l{layer}{end}") for end in self._directions]

        weight, recurrent = torch.cat(both("weight_ih"), dim=1), torch.cat(both("weight_hh"))
        bias = weight.new_zeros(weight.shape[:2])
        if self.bias:
            bias = torch.cat(both("bias_ih"), dim=1) + torch.cat(both("bias_hh"), dim=1)
        run = _run_on_gpu if values.is_cuda else _run_on_cpu
        state = hidden.flatten(0, 1), cell.flatten(0, 1)
        outputs, last_cell = run(values, weight, bias, recurrent, state)
        outputs = outputs.unflatten(1, hidden.shape[:2])
        values = torch.cat(_in_reading_order(outputs.unbind(1)), dim=-1).permute(1, 2, 0, 3)
        return values, (outputs[-1], last_cell.view(hidden.shape))


def _in_reading_order(directions: Sequence[Tensor]) -> list[Tensor]:
    """Reverse the steps of the second direction, if there is one."""
    return [directions[0], *(backwards.flip(0) for backwards in directions[1:])]


def _run_on_gpu(
    values: Tensor, weight: Tensor, bias: Tensor, recurrent: Tensor, state: State
) -> State:
    """Two kernels for each step: a product, and the one behind `nn.LSTMCell`.

    Returns every hidden state, (steps, directions × folds, batch, size), and the last cell state.
    """
    gates = torch.baddbmm(bias[:, None], values.flatten(1, 2), weight.mT).float()
    by_direction = gates.view(*values.shape[:3], -1, recurrent.shape[1]).permute(3, 2, 0, 1, 4)
    gates = torch.stack(_in_reading_order(by_direction.unbind()), dim=1).flatten(1, 3)
    hidden, cell, outputs = state[0].float(), state[1].float().flatten(0, 1), []
    with torch.autocast(values.device.type, enabled=False):
        for step in gates:
            from_hidden = torch.bmm(hidden, recurrent.mT).flatten(0, 1)
            hidden, cell, _ = torch.ops.aten._thnn_fused_lstm_cell(step, from_hidden, cell)
            hidden = hidden.view(state[0].shape)
            outputs.append(hidden)
    return torch.stack(outputs), cell


def _run_on_cpu(
    values: Tensor, weight: Tensor, bias: Tensor, recurrent: Tensor, state: State
) -> State:
    # As a convolution, the product runs in oneDNN, which is up to twice as fast as `bmm`.
    gates = [
        functional.conv2d(own[:, None].permute(0, 3, 1, 2), w[..., None, None], b).squeeze(2).mT
        for own, w, b in zip(values.contiguous(), weight, bias, strict=True)
    ]
    with torch.autocast("cpu", enabled=False):
        return _Recurrence.apply(recurrent, *state, *gates)


class _Recurrence(torch.autograd.Function):
    """Backpropagation through time in place, where autograd would copy the gates many times."""

    @staticmethod
    def forward(ctx: Any, recurrent: Tensor, hidden: Tensor, cell: Tensor, *folds: Tensor) -> State:
        """Each fold brings what its inputs add to the gates, (batch, steps, directions × gates)."""
        batch, steps, _ = folds[0].shape
        gates = recurrent.new_empty(steps, len(recurrent), batch, recurrent.shape[1])
        for fold, own in enumerate(folds):
            by_direction = own.transpose(0, 1).split(recurrent.shape[1], dim=-1)
            for direction, part in enumerate(_in_reading_order(by_direction)):
                gates[:, direction * len(folds) + fold] = part
        hiddens, cells, squashed = (gates.new_empty(steps + 1, *cell.shape) for _ in range(3))
        hiddens[0], cells[0] = hidden, cell
        for t, step in enumerate(gates):
            admit, keep, candidate, emit = step.baddbmm_(hiddens[t], recurrent.mT).chunk(4, dim=-1)
            # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is several times faster.
            candidate.mul_(2)
            step.sigmoid_()
            candidate.mul_(2).sub_(1)
            torch.mul(keep, cells[t], out=cells[t + 1]).addcmul_(admit, candidate)
            torch.mul(cells[t + 1], 2, out=squashed[t]).sigmoid_().mul_(2).sub_(1)
            torch.mul(emit, squashed[t], out=hiddens[t + 1])
        ctx.folds = len(folds)
        ctx.save_for_backward(recurrent, gates, hiddens, cells, squashed)
        return hiddens[1:].clone(), cells[-1].clone()

    @staticmethod
    def backward(ctx: Any, by_outputs: Tensor, by_cell: Tensor) -> tuple[Tensor, ...]:
        recurrent, gates, hiddens, cells, squashed = ctx.saved_tensors
        aten = torch.ops.aten
        by_gates, by_recurrent = torch.empty_like(gates), torch.zeros_like(recurrent)
        by_hidden = torch.zeros_like(hiddens[0])
        for t in reversed(range(len(gates))):
            admit, keep, candidate, emit = gates[t].chunk(4, dim=-1)
            by_admit, by_keep, by_candidate, by_emit = by_gates[t].chunk(4, dim=-1)
            by_hidden += by_outputs[t]
            by_cell = aten.tanh_backward(by_hidden * emit, squashed[t]).add_(by_cell)
            aten.sigmoid_backward(by_hidden * squashed[t], emit, grad_input=by_emit)
            aten.sigmoid_backward(by_cell * candidate, admit, grad_input=by_admit)
            aten.sigmoid_backward(by_cell * cells[t], keep, grad_input=by_keep)
            aten.tanh_backward(by_cell * admit, candidate, grad_input=by_candidate)
            by_cell *= keep
            by_hidden = torch.bmm(by_gates[t], recurrent)
            by_recurrent.baddbmm_(by_gates[t].mT, hiddens[t])
        by_folds = [
            torch.cat([part.transpose(0, 1) for part in _in_reading_order(own.unbind(1))], dim=-1)
            for own in by_gates.unflatten(1, (-1, ctx.folds)).unbind(2)
        ]
        return by_recurrent, by_hidden, by_cell, *by_folds
