"""The most that this machine's cores can compute and copy in a second."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from timeit import repeat

import numpy as np

from painnet.core.threads import count_cores

_SIDE, _COPIED_BYTES = 1536, 2**28


@cache
def operations_a_second() -> float:
    """In float32, by the faster of torch's and NumPy's matrix product."""
    import torch

    square = np.ones((_SIDE, _SIDE), np.float32)
    matrices = square, torch.from_numpy(square)
    return 2 * _SIDE**3 / min(min(repeat(lambda m=m: m @ m, number=1)) for m in matrices)


@cache
def bytes_a_second() -> float:
    """Read and written."""
    cores = count_cores(None)
    sources, targets = np.ones((2, cores, _COPIED_BYTES // cores), np.uint8)
    with ThreadPoolExecutor(cores) as pool:
        seconds = min(repeat(lambda: list(pool.map(np.copyto, targets, sources)), number=1))
    return 2 * _COPIED_BYTES / seconds


def least_seconds(operations: float, moved_bytes: float) -> float:
    return max(operations / operations_a_second(), moved_bytes / bytes_a_second())


def operations_of(job: Callable[[], object]) -> float:
    """Those of torch's matrix products and convolutions."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    # oneDNN would hide an LSTM's products from the counter.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        job()
    return counter.get_total_flops()
