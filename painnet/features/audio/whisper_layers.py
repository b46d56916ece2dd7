"""Whisper's encoder on sound of any length. Its own `forward` insists on 30 s."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

_PADDED_TO = 100  # frames of 10 ms, so that a GPU meets few shapes


class WhisperLayers(nn.Module):
    """From (mel bands, frames) to (layers + 1, steps, width): the input, then each layer's states.

    With `padded`, it takes what `pad` gives. The padding then changes no step of the sound.
    """

    def __init__(self, encoder: Any, padded: bool) -> None:
        super().__init__()
        self.encoder, self.padded, self.precision = encoder, padded, torch.float32

    def halved(self) -> Self:
        self.precision = torch.float16
        return self.half()

    def forward(self, mels: Tensor) -> Tensor:
        encoder, mels, hidden = self.encoder, mels[None].to(self.precision), None
        heard: Tensor | int = 1
        if self.padded:
            mels, heard = mels[:, :-1], mels[:, -1:]
            hidden = (1 - heard[:, None, :, ::2]) * torch.finfo(self.precision).min
            hidden = hidden.expand(-1, -1, hidden.shape[-1], -1).contiguous()
        first = functional.gelu(encoder.conv1(mels)) * heard
        states = functional.gelu(encoder.conv2(first)).transpose(1, 2)
        each = [states + encoder.embed_positions.weight[: states.shape[1]]]
        for layer in encoder.layers:
            states = layer(each[-1], hidden)
            each.append(states[0] if isinstance(states, tuple) else states)
        return torch.cat(each).float()


def pad(mels: Tensor) -> Tensor:
    """With zeros, and a last row that marks the frames that were heard."""
    marked = functional.pad(mels, (0, 0, 0, 1), value=1)
    return functional.pad(marked, (0, -mels.shape[1] % _PADDED_TO))
