"""What a network is trained to do: reproduce its input first, if it can, and then predict."""

from enum import StrEnum

from torch import Tensor, nn
from torch.nn import functional


class Stage(StrEnum):
    RECONSTRUCTION = "reconstruction"
    PREDICTION = "prediction"
    ADAPTATION = "adaptation"  # to the held-out person, if the study asks for it

    def run(self, network: nn.Module, inputs: Tensor) -> Tensor:
        method = network.reconstruct if self is Stage.RECONSTRUCTION else network
        assert callable(method)
        return method(inputs)


def stages_of(network: nn.Module) -> list[Stage]:
    return [Stage.RECONSTRUCTION] * hasattr(network, "reconstruct") + [Stage.PREDICTION]


def reconstruction_losses(outputs: Tensor, inputs: Tensor) -> Tensor:
    return functional.mse_loss(outputs, inputs, reduction="none").flatten(1).mean(1)
