"""Scaling within each person, which uses the held-out person's own recordings."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from painnet.config.settings import Settings
from painnet.core.caveats import Caveat, CaveatKind
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.features.joined import lacks

_CAVEAT = Caveat.of(
    CaveatKind.SUBJECT_ZSCORE,
    "Features were z-scored within each person, the held-out one included. "
    "A new person would need unlabelled recordings like these.",
)
_BASELINE_CAVEAT = Caveat.of(
    CaveatKind.BASELINE,
    "Features were scaled by each person's own baseline samples, the held-out one's included, "
    "and those samples were not scored. A new person would need such baseline recordings.",
)
_LEAST_SPREAD = 0.01  # of a channel's level, so that a flat baseline does not blow it up
NO_BASELINE = "its person has no usable baseline sample"


class Baseline(NamedTuple):
    """One person's, for each column or channel. NaN where their baseline has no value."""

    centre: np.ndarray
    scale: np.ndarray


def scaled_by_person(
    features: Features, subjects: pd.Series, settings: Settings, baselines: Mapping[str, Baseline]
) -> Features:
    """As the settings ask, in training and in prediction alike."""
    if settings.subject_zscore:
        return zscore_each_subject(features, subjects)
    return scale_by_baselines(features, subjects, baselines) if settings.baseline else features


def zscore_each_subject(features: Features, subjects: pd.Series) -> Features:
    """Scale each column of a table, or each channel of windows."""
    _require_arrays(features, "subject_zscore")
    values = features.values.copy()
    unusable = dict(features.unusable)
    axes = (0, *range(2, values.ndim))
    for rows in subjects.groupby(subjects).indices.values():
        rows = np.setdiff1d(rows, list(features.unusable)).astype(int)
        if len(rows) == 1:
            unusable[int(rows[0])] = "a person's only sample cannot be z-scored"
        own = values[rows].astype(float)
        with warnings.catch_warnings(action="ignore"):  # a column may be missing throughout
            mean, sd = (f(own, axis=axes, keepdims=True) for f in (np.nanmean, np.nanstd))
        values[rows] = (own - mean) / np.where(sd > 1e-12 * np.abs(mean), sd, np.inf)
    return replace(
        features,
        values=values,
        unusable=unusable,
        standardise=True,
        blocks=[replace(block, standardise=True) for block in features.blocks],
        caveats=[*features.caveats, _CAVEAT],
    )


def fit_baselines(features: Features, subjects: pd.Series, rows: np.ndarray) -> dict[str, Baseline]:
    """Each person's from their own `rows`, and from nobody else's."""
    _require_arrays(features, "baseline")
    rows = np.setdiff1d(rows, list(features.unusable)).astype(int)
    names = subjects.to_numpy()[rows]
    return {
        str(name): _baseline_of(features.values[rows[places]].astype(float))
        for name, places in pd.Series(names).groupby(names).indices.items()
    }


def _baseline_of(own: np.ndarray) -> Baseline:
    """A few rows give a column no usable SD, so tables are left to each fold's standardising."""
    with warnings.catch_warnings(action="ignore"):  # a column may be missing throughout
        centre = np.nanmean(own, axis=(0, *range(2, own.ndim)), keepdims=True)
        if own.ndim == 2:
            return Baseline(centre, np.ones(1))
        variance = np.nanvar(own, axis=-1, keepdims=True).mean(axis=0, keepdims=True)
    spread = np.sqrt(variance + (_LEAST_SPREAD * centre) ** 2)
    return Baseline(centre, np.where(spread > 0, spread, np.inf))


def scale_by_baselines(
    features: Features, subjects: pd.Series, baselines: Mapping[str, Baseline]
) -> Features:
    values = np.zeros(features.values.shape, np.result_type(features.values, np.float32))
    unusable: dict[int, str] = {}
    for name, rows in subjects.groupby(subjects).indices.items():
        if own := baselines.get(str(name)):
            values[rows] = (features.values[rows] - own.centre) / own.scale
        else:
            unusable |= dict.fromkeys(rows.tolist(), NO_BASELINE)
    scaled = replace(features, values=values, caveats=[*features.caveats, _BASELINE_CAVEAT])
    gaps, lacking = {}, [lacks(scaled, block) for block in scaled.blocks]
    for block, absent in zip(scaled.blocks, lacking, strict=True):
        lost = dict.fromkeys(np.flatnonzero(absent).tolist(), "its person's baseline lacks it")
        gaps[block.name] = lost | features.gaps.get(block.name, {})
    if lacking:
        unusable |= dict.fromkeys(np.flatnonzero(np.all(lacking, axis=0)).tolist(), NO_BASELINE)
    return replace(scaled, gaps=gaps, unusable=unusable | features.unusable)


def _require_arrays(features: Features, key: str) -> None:
    if features.sequence:
        raise PainnetError(f"{key} applies to feature tables and raw windows. Turn it off.")
