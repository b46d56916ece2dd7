"""Building blocks that several networks share."""

from torch import nn


def dense_block(inputs: int, outputs: int) -> list[nn.Module]:
    """A He-initialised linear layer, batch normalisation and ELU."""
    linear = nn.Linear(inputs, outputs, bias=False)  # the normalisation supplies the bias
    nn.init.kaiming_normal_(linear.weight)
    return [linear, nn.BatchNorm1d(outputs), nn.ELU()]
