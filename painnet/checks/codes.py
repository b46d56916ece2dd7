"""Channels that no body produced: clocks, counters and trigger codes, known by their shape."""

import numpy as np
import pandas as pd

from painnet.checks.columns import find_counters, is_like_skin
from painnet.checks.giveaways import sides_of
from painnet.corpora.corpus import Trace

# Of a window. `pace` is a steady rise per second. The others are known only where the window
# consists of plateaus: how many edges part them, the seconds to the first edge and from there to
# the last, the median value, and the value furthest from it.
SHAPE = ("pace", "edges", "onset", "width", "usual", "peak")

_STEPS_GLANCED_AT = 2000
_MOST_EDGES = 8
_FEWEST_POINTS_TO_LOCK = 16
_MOST_CODES = 256


def measure_shapes(trace: Trace) -> np.ndarray:
    """(windows, `SHAPE`), NaN where the trace has no such shape."""
    shapes = np.full((len(trace.starts), len(SHAPE)), np.nan)
    steps = np.diff(trace.values)
    glance = steps[:: 1 + 2 * (len(steps) // _STEPS_GLANCED_AT // 2)]
    glance = glance[np.isfinite(glance)]
    if len(glance) < 3:
        return shapes
    if max(np.mean(glance >= 0), np.mean(glance <= 0)) > 0.8:
        shapes[:, 0] = _pace(trace.values[np.isfinite(trace.values)], trace.rate)
    # An analogue trigger carries noise, which is small beside its jumps.
    noise = 8 * np.median(np.abs(glance))
    if np.fmax.reduce(np.abs(steps)) >= 5 * noise:
        for row, (start, stop) in enumerate(zip(trace.starts, trace.stops, strict=True)):
            if 0 <= start < stop - 1 < len(trace.values):
                shapes[row, 1:] = _plateaus(trace.values[start:stop], noise, trace.rate)
    return shapes


def kind_of_code(
    shapes: np.ndarray,
    rates: np.ndarray,
    points: np.ndarray,
    samples: pd.DataFrame,
    regression: bool,
) -> str | None:
    """What one channel is, if it is no measurement. `shapes` is (samples, `SHAPE`)."""
    read = np.isfinite(points)
    if not read.any():
        return None
    windows = pd.DataFrame(shapes[read], columns=SHAPE).assign(rate=rates[read])
    samples = samples[read]
    for pace in (windows["pace"], windows["pace"] / windows["rate"]):
        if pace.notna().any() and np.isclose(pace, pace.median(), rtol=0.05, atol=0).mean() >= 0.8:
            return "a clock or a counter"
    sides = [side for _, side in sides_of(samples, regression)]
    timed = np.median(points[read]) >= _FEWEST_POINTS_TO_LOCK
    if timed and any(side.sum() >= 4 and _is_locked(windows[side]) for side in sides):
        return "a channel of trigger codes"
    if windows["edges"].notna().mean() < 0.9:
        return None
    if find_counters(windows[["usual"]].to_numpy(), samples["subject"].to_numpy())[0]:
        return "a clock or a counter"
    # An action unit is 0 or 1 too, but comes and goes at any moment.
    comes_and_goes = windows["peak"].isin([0, 1]).all() and (windows["edges"] > 0).mean() > 0.1
    codes = [] if comes_and_goes else [windows["usual"], windows["peak"]]
    if any(_tells(own.to_numpy(), side, samples["subject"]) for own in codes for side in sides):
        return "a channel of trigger codes"
    return None


def _pace(values: np.ndarray, rate: float) -> float:
    """Steps of one size at even gaps. A counter may wrap round, and a clock may jitter."""
    steps = np.diff(values)
    places = np.flatnonzero(steps)
    if len(places) < 3:
        return np.nan
    sizes, gaps = steps[places], np.diff(places)
    size, gap = np.median(sizes), np.median(gaps)
    if np.mean(np.abs(sizes - size) <= 0.6 * abs(size)) < 0.8 or not size:
        return np.nan
    if np.mean(np.abs(gaps - gap) <= max(0.2 * gap, 1)) < 0.8:
        return np.nan
    pace = float(size / np.mean(gaps[gaps <= 2 * gap]) * rate)
    return np.nan if abs(pace) < 0.5 and is_like_skin(values) else pace


def _plateaus(window: np.ndarray, noise: float, rate: float) -> np.ndarray | float:
    jumps = np.flatnonzero(np.abs(np.diff(window)) > noise) + 1
    edges = np.count_nonzero(np.diff(jumps, prepend=-2) > 1)  # a filter spreads one over points
    if edges > _MOST_EDGES or len(jumps) > len(window) / 2:
        return np.nan
    firsts = np.r_[0, jumps]
    if not (
        np.maximum.reduceat(window, firsts) - np.minimum.reduceat(window, firsts) <= 2 * noise
    ).all():
        return np.nan
    usual = np.median(window)
    levels = np.array([usual, window[np.abs(window - usual).argmax()] if edges else usual])
    if noise:
        grain = 2 ** np.ceil(np.log2(4 * noise))
        levels = np.round(levels / grain) * grain
    timing = [jumps[0] / rate, (jumps[-1] - jumps[0]) / rate] if edges else [np.nan, np.nan]
    return np.array([edges, *timing, *levels])


def _is_locked(windows: pd.DataFrame) -> bool:
    """Whether nearly every window has the same pulse, at the same moment or of the same width."""

    def mostly_one(name: str, slack: object = 0) -> bool:
        values = windows[name]
        return bool(((values - values.quantile(0.5, "lower")).abs() <= slack).mean() >= 0.8)

    if (windows["edges"] > 0).mean() < 0.9:
        return False
    slack = 1.5 / windows["rate"]
    timed = mostly_one("onset", slack) or mostly_one("width", slack)
    return timed and mostly_one("edges") and (mostly_one("usual") or mostly_one("peak"))


def _tells(values: np.ndarray, side: np.ndarray, subjects: pd.Series) -> bool:
    """Whether a few values, which people have in common, say which side a sample is on."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if not 1 < len(distinct) <= _MOST_CODES or not 4 <= side.sum() <= len(side) - 4:
        return False
    shared = subjects.groupby(codes).nunique().to_numpy() > 1  # an age is one person's own
    shares = [np.bincount(codes[own], minlength=len(distinct)) / own.sum() for own in (side, ~side)]
    return bool(np.maximum(*shares)[shared].sum() / 2 >= 0.98)
