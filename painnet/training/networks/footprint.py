"""What one fold of a network costs, and from that how to share folds among stacks and devices."""

import math
import os
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from painnet.datamodules.schedule import Schedule
from painnet.training.networks.stacking import unstacked
from painnet.training.networks.stages import stages_of

# Fixed, so that two runs on a CPU stack alike. A stack that outgrows the caches is slower.
_CPU_STACK_BYTES = 96 * 2**20
_CPU_BATCH_BYTES = 24 * 2**20  # a much larger tensor comes fresh from the kernel at every step
_MOST_STACKED_CONVOLUTIONS = 2e7  # operations; with more, one fold already fills a CPU
_FEWEST_BF16_OPERATIONS = 1e9
_SHARE_OF_GPU = 0.4
# Rough rates, which only decide whether a study is long enough to repay starting workers.
_OPERATIONS_A_SECOND = {"cpu": 2e11, "cuda": 3e13}
_BYTES_A_SECOND = {"cpu": 2e10, "cuda": 3e11}
_SECONDS_WORTH_WORKERS = 20
_MOST_CPU_WORKERS = 16
_BYTES_OF_IDLE_WORKER = 600 * 2**20


def has_convolutions(network: nn.Module) -> bool:
    return any(isinstance(module, nn.modules.conv._ConvNd) for module in network.modules())


@dataclass(frozen=True)
class Footprint:
    """Of one fold's training step."""

    bytes: int
    operations: int
    convolves: bool
    batch_bytes: int

    @classmethod
    def of(cls, network: nn.Module, input_shape: tuple[int, ...], batch_size: int) -> "Footprint":
        network = unstacked(network).eval()
        activations, products = [math.prod(input_shape)], [0]

        def count(module: nn.Module, inputs: object, outputs: object) -> None:
            first = outputs[0] if isinstance(outputs, tuple) else outputs
            attends = isinstance(module, nn.MultiheadAttention)
            if isinstance(first, Tensor) and (attends or not [*module.children()]):
                activations.append(first.numel() // 2)
                matrices = [p for p in module.parameters() if p.ndim > 1]
                places = activations[-1] // len(matrices[0]) if len(matrices) == 1 else 1
                products.append(places * sum(matrix.numel() for matrix in matrices))
                if isinstance(module, nn.MultiheadAttention):  # each step weighs every other
                    steps = activations[-1] // module.embed_dim
                    activations.append(2 * module.num_heads * steps**2)
                    products[-1] *= steps
                if isinstance(module, nn.RNNBase):  # each step keeps its gates and its cell
                    activations.append(6 * activations[-1])
                    products[-1] *= first.shape[1 if module.batch_first else 0]

        for module in network.modules():
            module.register_forward_hook(count)
        with torch.no_grad():
            stages_of(network)[0].run(network, torch.zeros(2, *input_shape))
        weights = sum(parameter.numel() for parameter in network.parameters())
        # Each weight has a gradient, two moments and a best copy. Each activation has a gradient.
        numbers = 5 * weights + 2 * batch_size * sum(activations)
        operations, batch = 6 * batch_size * sum(products), batch_size * activations[0]
        return cls(4 * numbers, operations, has_convolutions(network), 4 * batch)

    def stack_size(self, device: torch.device) -> int:
        if device.type == "cuda":
            return max(1, int(_SHARE_OF_GPU * torch.cuda.mem_get_info(device)[0] / self.bytes))
        if self.convolves and self.operations > _MOST_STACKED_CONVOLUTIONS:
            return 1
        return max(1, min(_CPU_STACK_BYTES // self.bytes, _CPU_BATCH_BYTES // self.batch_bytes))

    def repays_bf16(self, device: torch.device) -> bool:
        if device.type == "cuda":
            return self.convolves and torch.cuda.is_bf16_supported(False)
        # Without instructions for it, or on small tensors, converting costs more than it saves.
        if not self.convolves or self.operations < _FEWEST_BF16_OPERATIONS:
            return False
        return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))

    def repays_workers(
        self, device: torch.device, folds: int, schedule: Schedule, overhead: float
    ) -> bool:
        step = overhead + self.operations / _OPERATIONS_A_SECOND[device.type]
        step += self.bytes / _BYTES_A_SECOND[device.type]
        return folds * schedule.epochs * schedule.steps * step > _SECONDS_WORTH_WORKERS

    def cpu_workers(self, cores: int, stack_size: int) -> int:
        """A core to each stack beats all cores on one, as far as half the memory allows."""
        if not hasattr(os, "sysconf"):
            return 1
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fitting = memory // 2 // (_BYTES_OF_IDLE_WORKER + 2 * stack_size * self.bytes)
        return max(1, min(cores, _MOST_CPU_WORKERS, fitting))
