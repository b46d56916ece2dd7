"""Signals whose level is the measurement: action units, posture, temperature, a device's rate.

Their size and their change say more than their waveform, so these stay in the signal's unit.
"""

from collections.abc import Mapping

import numpy as np

from painnet.features.quantiles import quantiles

from .conditioning import smooth
from .traces import Features, Traces, line_slope, parts

SMOOTHING_SECONDS = 0.2  # a tracker's jitter is faster, and an expression slower
PARTS = 5


def features(wave: Traces) -> Features:
    z = smooth(wave.z, wave.rate, SMOOTHING_SECONDS)
    lowest, low, median, high, highest = quantiles(z, [0, 0.1, 0.5, 0.9, 1])
    means = [part.mean(axis=1) for part in parts(z, PARTS)]
    speed = np.abs(np.diff(z, axis=1)) * wave.rate
    levels = {"mean": 0, "low": low, "median": median, "high": high, "peak": highest}
    changes = {
        "range": highest - lowest,
        "rise": (z - np.minimum.accumulate(z, axis=1)).max(axis=1),
        "peak_over_start": highest - means[0],
        "slope": line_slope(z) * wave.rate,
    } | {f"change_{number + 1}": means[number] - means[0] for number in range(1, PARTS)}
    return (
        {name: wave.mean + own * wave.sd for name, own in levels.items()}
        | {name: own * wave.sd for name, own in changes.items()}
        | {
            "log_sd": wave.log_in_units(1),
            "log_speed": wave.log_in_units(speed.mean(axis=1)),
            "log_median_speed": wave.log_in_units(quantiles(speed, [0.5])[0]),
        }
        | wave.unless_flat({"time_of_max": z.argmax(axis=1) / wave.rate})
    )


def pain_intensity(units: Mapping[int, np.ndarray]) -> np.ndarray | None:
    """Prkachin and Solomon's sum, from action units by number. Not every tracker gives AU43."""
    if not {4, 6, 7, 9, 10} <= units.keys():
        return None
    lowered = units[4] + np.maximum(units[6], units[7]) + np.maximum(units[9], units[10])
    return lowered + units.get(43, 0)
