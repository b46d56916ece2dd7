"""Choosing the device, and preparing it for a study."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import torch

from painnet.errors import PainnetError

_DEVICE_ORDER = "CUDA_DEVICE_ORDER"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_devices(names: str | list[str]) -> list[torch.device]:
    """`auto` is every visible GPU, or else the CPU."""
    if names == "auto" and torch.cuda.is_available():
        return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    return [choose_device(name) for name in ([names] if isinstance(names, str) else names)]


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if not torch.cuda.is_available() or index >= torch.cuda.device_count():
        raise PainnetError(f"device={name}, but torch sees no such GPU. Use device=auto.")
    return torch.device("cuda", index)


@contextmanager
def borrowed(device: torch.device, workers: int | None) -> Iterator[None]:
    """Compute on `device`, and leave the caller's random state and thread count as they were."""
    with ExitStack() as restore:
        on_gpu = device.type == "cuda"
        restore.enter_context(torch.random.fork_rng(devices=[device.index] if on_gpu else []))
        if on_gpu:
            restore.enter_context(torch.cuda.device(device))
            restore.enter_context(without_tf32())
            # Lightning sets this, which would renumber the GPUs for workers that start later.
            if (order := os.environ.get(_DEVICE_ORDER)) is None:
                restore.callback(os.environ.pop, _DEVICE_ORDER, None)
            else:
                restore.callback(os.environ.update, {_DEVICE_ORDER: order})
        if workers is not None:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(workers)
        yield


def without_tf32() -> AbstractContextManager[None]:
    """So that float32 on a GPU agrees with a CPU. It holds for every thread."""
    cudnn = torch.backends.cudnn
    return cudnn.flags(
        cudnn.enabled, cudnn.benchmark, deterministic=cudnn.deterministic, allow_tf32=False
    )


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
