"""Windows that share a stretch of their recording, and so may not lie on two sides of a split."""

import numpy as np
import pandas as pd

from painnet.corpora.corpus import RECORDING

OVERLAPS = "it overlaps a window that was set aside"
_SLACK = 1e-5  # seconds; windows that only touch share nothing


def spans_of(samples: pd.DataFrame) -> np.ndarray | None:
    """(samples, 2): starts and ends, with all recordings on one axis. None if none overlap."""
    if RECORDING not in samples:
        return None
    starts = np.nan_to_num(samples["start"].to_numpy(float), nan=-np.inf) + _SLACK
    ends = np.nan_to_num(samples["end"].to_numpy(float), nan=np.inf) - _SLACK
    ranks = np.unique(np.c_[starts, ends], return_inverse=True)[1].reshape(-1, 2)
    recordings = samples.groupby(["subject", RECORDING], dropna=False).ngroup().to_numpy()
    spans = ranks + recordings[:, None] * (ranks.max() + 1)
    return spans if _chains(spans).max() + 1 < len(spans) else None


def overlapping(spans: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    """The other rows whose windows overlap one of these."""
    if spans is None or not len(rows):
        return np.empty(0, np.int64)
    starts, ends = spans[rows[np.argsort(spans[rows, 0])]].T
    earlier = np.searchsorted(starts, spans[:, 1])
    reach = np.r_[-1, np.maximum.accumulate(ends)][earlier]
    return np.setdiff1d(np.flatnonzero(reach > spans[:, 0]), rows)


def stretches(spans: np.ndarray, parts: int) -> np.ndarray:
    """A number for each run of overlapping windows. One that fills a recording is cut in `parts`.

    Its pieces are long enough that most of their windows overlap no other piece.
    """
    chains, order = _chains(spans), np.argsort(spans[:, 0], kind="stable")
    starts, ends = spans[order].T
    sizes = np.bincount(chains)[chains[order]]
    reach = pd.Series(np.searchsorted(starts, ends) - np.arange(len(order)))
    longest = reach.groupby(chains[order]).transform("max").to_numpy()
    pieces = np.clip(sizes // (6 * longest), 1, parts)
    places = np.arange(len(order)) - np.searchsorted(chains[order], chains[order])
    numbers = np.empty(len(order), np.int64)
    numbers[order] = chains[order] * parts + places * pieces // sizes
    return pd.factorize(numbers)[0]


def _chains(spans: np.ndarray) -> np.ndarray:
    order = np.argsort(spans[:, 0], kind="stable")
    starts, ends = spans[order].T
    chains = np.empty(len(spans), np.int64)
    chains[order] = np.r_[0, np.cumsum(starts[1:] >= np.maximum.accumulate(ends)[:-1])]
    return chains
