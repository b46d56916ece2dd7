"""Telling input that lies far outside what a model was trained on, as in other units."""

import warnings
from collections.abc import Sequence

import numpy as np

from painnet.core.storage import Arrays
from painnet.corpora.corpus import Channel
from painnet.errors import listed
from painnet.features.extraction import Features

# People differ by a few times, and units by a hundred or a thousand.
_MARGIN = 10
_MOST_COLUMNS = 4096
# Among many features, a few are far out in anyone.
_SHARE_OF_COLUMNS = {"signals": 0.02, "table": 0.02, "audio": 0.02, "video": 0.1}
_FEWEST_SAMPLES = 5


def fit_ranges(features: Features, channels: Sequence[Channel]) -> Arrays:
    """The bounds past which each measure counts as far out."""
    measures, _, are_sizes = _measures(features, channels)
    if not measures.size:
        return {}
    with warnings.catch_warnings(action="ignore"):  # a column may be missing throughout
        if are_sizes:
            low, high = np.nanquantile(measures, [0.02, 0.98], axis=0)
            return {"low": low / _MARGIN, "high": np.where(high > 0, high * _MARGIN, np.inf)}
        low, high = np.nanmin(measures, axis=0), np.nanmax(measures, axis=0)
    reach = np.where(high > low, _MARGIN * (high - low), np.inf)
    # A column that keeps well away from zero is also far out when it is far smaller.
    positive = (high > low) & (low > high / 100)
    return {"low": np.where(positive, low / _MARGIN, low - reach), "high": high + reach}


def far_outside(
    features: Features, channels: Sequence[Channel], modality: str, ranges: Arrays
) -> dict[int, str]:
    """The rows that are far out, and in what."""
    if not ranges:
        return {}
    measures, names, are_sizes = _measures(features, channels)
    out = (measures < ranges["low"]) | (measures > ranges["high"])
    share = 0 if are_sizes else _SHARE_OF_COLUMNS[modality]
    flagged = out.sum(axis=1) > share * len(names)
    if modality == "table" and len(out) >= _FEWEST_SAMPLES:  # one column in other units
        flagged |= out[:, out.mean(axis=0) > 0.5].any(axis=1)
    return {
        row: f"far outside the training range in {listed(np.array(names)[out[row]], 4)}"
        for row in np.flatnonzero(flagged).tolist()
    }


def _measures(
    features: Features, channels: Sequence[Channel]
) -> tuple[np.ndarray, list[str], bool]:
    """Each channel's root mean square where the features hold it, or else the features."""
    values, names = features.values, features.names
    own = [channel.name for channel in channels]
    if own and values.ndim == 3 and names == own:
        squares = np.einsum("ijk,ijk->ij", values, values, dtype=float)
        return np.sqrt(squares / values.shape[2]), own, True
    parts = [[f"{name}.{part}" for name in own] for part in ("mean", "log_sd")]
    if own and {*parts[0], *parts[1]} <= set(names):
        mean, log_sd = (values[:, [names.index(name) for name in part]] for part in parts)
        return np.hypot(mean, np.nan_to_num(10.0**log_sd)), own, True
    if len(names) != values.shape[-1]:  # pictures, whose range is fixed
        return np.empty((len(values), 0)), [], False
    step = -(-len(names) // _MOST_COLUMNS)
    columns = values[..., ::step]
    return columns.mean(axis=tuple(range(1, values.ndim - 1)), dtype=float), names[::step], False
