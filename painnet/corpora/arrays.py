"""A corpus from arrays."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from painnet.corpora.channels import named_channels
from painnet.corpora.corpus import Corpus, Recording, Signals, Table, Trace
from painnet.corpora.label_copies import restates_label
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.formats.tables.sheet import folded


def corpus_from_windows(
    windows: ArrayLike,
    subjects: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    rate: float,
    channels: Sequence[str],
    kinds: Mapping[str, str] | None = None,
    metadata: Mapping[str, ArrayLike] | pd.DataFrame | None = None,
) -> Corpus:
    """`windows` is (samples, channels, time) at `rate` Hz, with NaN where a value is missing.

    A channel's kind follows from its name, such as `eda` or `ecg`, or from `kinds`.
    `labels` may be left out for prediction.
    """
    values = _numbers("windows", windows, "(samples, channels, time)")
    names = _distinct("channels", channels, values.shape[1])
    if not 0 < rate < np.inf:
        raise PainnetError(f"rate={rate} must be a number of Hz above zero.")
    starts, stops = np.array([0]), np.array([values.shape[2]])

    def load(window: np.ndarray) -> dict[str, Trace]:
        traces = (Trace(own.astype(float), float(rate), starts, stops) for own in window)
        return dict(zip(names, traces, strict=True))

    recordings = [
        Recording(np.array([row]), digest(window, names, float(rate)), partial(load, window))
        for row, window in enumerate(values)
    ]
    signals = Signals(named_channels(dict.fromkeys(names, float(rate)), kinds), recordings)
    return Corpus(_samples(len(values), subjects, labels, metadata), signals)


def corpus_from_table(
    features: ArrayLike | pd.DataFrame,
    subjects: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    metadata: Mapping[str, ArrayLike] | pd.DataFrame | None = None,
) -> Corpus:
    """`features` is (samples, columns), with NaN where a value is missing."""
    values = _numbers("features", features, "(samples, columns)").astype(float, copy=False)
    if names is None:
        names = getattr(features, "columns", [f"feature{n}" for n in range(values.shape[1])])
    names = _distinct("names", names, values.shape[1])
    samples = _samples(len(values), subjects, labels, metadata)
    if labels is not None and (copies := restates_label(values, samples)).any():
        raise PainnetError(
            f"The label can be read off {listed(np.array(names)[copies])}, so any score would be "
            "false. Leave that out of the features."
        )
    return Corpus(samples, Table(names, values))


def _numbers(name: str, given: object, axes: str) -> np.ndarray:
    """A copy, since the corpus's digests would not follow a later change to the array."""
    try:
        if isinstance(given, pd.DataFrame):
            given = given.to_numpy(float, na_value=np.nan)
        values = np.asarray(given)
        values = values.astype(np.float32 if values.dtype == np.float32 else float)
    except (TypeError, ValueError) as error:
        raise PainnetError(f"{name} must be numbers of shape {axes}: {error}") from None
    if values.ndim != axes.count(",") + 1 or not values.size:
        raise PainnetError(f"{name} must have the shape {axes}, not {values.shape}.")
    values[np.isinf(values)] = np.nan
    return values


def _distinct(name: str, given: Sequence[str], count: int) -> list[str]:
    names = [given] if isinstance(given, str) else [str(item) for item in given]
    if len({folded(item) for item in names}) != count or len(names) != count:
        raise PainnetError(f"{name} must be {count} different names, but is {listed(names)}.")
    return names


def _samples(
    count: int,
    subjects: ArrayLike,
    labels: ArrayLike | None,
    metadata: Mapping[str, ArrayLike] | pd.DataFrame | None,
) -> pd.DataFrame:
    given = {**({} if metadata is None else dict(metadata.items())), "subject": subjects}
    given["label"] = [""] * count if labels is None else labels
    columns = {}
    for name, column in given.items():
        cells = np.asarray(column, object)
        if cells.shape != (count,):
            raise PainnetError(f"{name} has the shape {cells.shape}, for {count:,} samples.")
        if name in ("subject", "label") and (absent := np.flatnonzero(pd.isna(cells))).size:
            raise PainnetError(f"{name} is missing in rows {listed(absent)}. Drop those rows.")
        columns[str(name)] = [_text(cell) for cell in cells]
    for name in ("subject", "label"):
        spellings: dict[str, str] = {}
        for text in dict.fromkeys(columns[name]):
            if (other := spellings.setdefault(folded(text), text)) != text:
                raise PainnetError(f"{name} '{text}' looks like '{other}'. Spell it one way.")
    names = columns.pop("sample", [str(row) for row in range(count)])
    return pd.DataFrame({"sample": _distinct("sample", names, count), **columns})


def _text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else repr(float(cell) + 0.0).removesuffix(".0")
    return "" if cell is None else str(cell).strip()
