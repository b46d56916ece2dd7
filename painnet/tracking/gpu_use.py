"""How busy and how full the GPUs are. These are bare numbers, which name no machine."""

from functools import cache
from typing import Any

import pynvml


def gpu_use() -> dict[str, float]:
    """Of the busiest. Empty where there is none."""
    try:
        found = [
            (
                pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu,
                pynvml.nvmlDeviceGetMemoryInfo(gpu).used,
            )
            for gpu in _gpus()
        ]
    except pynvml.NVMLError:
        return {}
    percent, used = max(found, default=(0, 0))
    return {"gpu_percent": float(percent), "gpu_gigabytes": used / 1e9} if found else {}


@cache
def _gpus() -> list[Any]:
    try:
        pynvml.nvmlInit()
        return [*map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))]
    except pynvml.NVMLError:
        return []
