"""The headline against the quality of each channel."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painnet.report.figures import PAGE, measure_of, sheet
from painnet.report.record import Record
from painnet.report.style import COLOURS, GREY, short

_MOST_CHANNELS = 6
_EDGES = (0.2, 0.4, 0.6, 0.8)
_FEWEST_SAMPLES = 10


def scores_by_quality(record: Record) -> dict[str, pd.DataFrame]:
    """For the worst channels that vary: each band's quality, samples, score and interval."""
    if record.quality is None:
        return {}
    quality = record.quality.set_index("sample").apply(pd.to_numeric, errors="coerce")
    quality = quality.reindex(record.predictions["sample"])
    channels: dict[str, pd.DataFrame] = {}
    classes = record.predictions["label"].nunique() if record.classes else 1
    for name in quality.mean().sort_values(kind="stable").index:
        values, bands = quality[name].to_numpy(), []
        numbers = np.where(np.isnan(values), -1, np.searchsorted(_EDGES, values))
        for own in (numbers == number for number in range(len(_EDGES) + 1)):
            # With a class missing, the mean recall would be that of other classes.
            if (
                own.sum() >= _FEWEST_SAMPLES
                and record.predictions["label"][own].nunique() >= classes
            ):
                headline = record.headline_among(own)
                ends = headline.interval or [np.nan, np.nan]
                bands.append([values[own].mean(), own.sum(), headline.value, *ends])
        if len(bands) > 1 and len(channels) < _MOST_CHANNELS:
            channels[name] = pd.DataFrame(
                bands, columns=["quality", "samples", "score", "low", "high"]
            )
    return channels


def against_quality(record: Record, channels: dict[str, pd.DataFrame]) -> Figure:
    scale, measure = measure_of(record)
    across = min(len(channels), 3)
    down = math.ceil(len(channels) / across)
    figure = sheet(record, min(PAGE, 1.2 + 2.3 * across), 0.4 + 2.1 * down)
    panels = figure.subplots(down, across, squeeze=False, sharey=True)
    for axes, (name, bands) in zip(panels.flat, channels.items(), strict=False):
        axes.vlines(
            bands["quality"],
            *scale * bands[["low", "high"]].to_numpy().T,
            color=COLOURS[0],
            alpha=0.35,
            lw=3,
        )
        axes.plot(bands["quality"], scale * bands["score"], "o-", ms=4, lw=1)
        axes.axhline(scale * record.metrics["headline"]["chance"], color=COLOURS[1], ls="--", lw=1)
        for quality, count in zip(bands["quality"], bands["samples"], strict=True):
            axes.text(
                quality,
                1.01,
                f"{count:,}",
                transform=axes.get_xaxis_transform(),
                ha="center",
                size=7,
                c=GREY,
            )
        axes.set(xlim=(-0.05, 1.05), xlabel=f"Quality of {short(name, 20)}")
    for axes in panels.flat[len(channels) :]:
        axes.remove()
    for axes in panels[:, 0]:
        axes.set_ylabel(measure)
    return figure
