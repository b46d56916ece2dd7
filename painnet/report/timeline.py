"""Held-out people's predictions through a recording, against the truth."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from painnet.corpora.corpus import RECORDING
from painnet.report.figures import PAGE, sheet
from painnet.report.record import Record
from painnet.report.style import COLOURS, GREY, short, time_unit

_FEWEST_WINDOWS = 4
_MOST_MARKED = 150


def shown_recordings(record: Record) -> dict[str, pd.DataFrame]:
    """The longest recording of the best, the median and the worst subject, under their titles."""
    if RECORDING not in record.predictions:
        return {}
    bounds = record.predictions[["start", "end"]].apply(pd.to_numeric, errors="coerce")
    timed = record.predictions.assign(**bounds).dropna(subset=["start", "end"])
    sizes = timed.groupby(["subject", RECORDING]).size()
    sizes = sizes[sizes >= _FEWEST_WINDOWS]
    if sizes.empty:
        return {}
    longest = dict(sizes.groupby("subject").idxmax().tolist())
    scores = record.held.headline_by_subject()[list(longest)]
    ranked = scores.sort_values(ascending=not record.classes, kind="stable").index
    ranks = {ranked[len(ranked) // 2]: "median", ranked[-1]: "worst", ranked[0]: "best"}
    return {
        f"{short(name)} ({ranks[name]} score)": timed[
            (timed["subject"] == name) & (timed[RECORDING] == longest[name])
        ].sort_values("start")
        for name in ranked
        if name in ranks
    }


def timeline(record: Record, recordings: dict[str, pd.DataFrame]) -> Figure:
    figure = sheet(record, PAGE, 0.5 + 1.6 * len(recordings))
    panels = figure.subplots(len(recordings), 1, squeeze=False, sharey=True)[:, 0]
    unit, seconds = time_unit(
        max(own["end"].max() - own["start"].min() for own in recordings.values())
    )
    for axes, (title, table) in zip(panels, recordings.items(), strict=True):
        starts, ends = (
            (table[n].to_numpy() - table["start"].min()) / seconds for n in ("start", "end")
        )
        draw = _of_two_classes if len(record.classes) == 2 else _of_levels
        handles = draw(axes, record, table, starts, ends)
        axes.set_title(title, loc="left", size=9)
    panels[-1].set_xlabel(f"Time since the first window ({unit})")
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _of_two_classes(
    axes: Axes, record: Record, table: pd.DataFrame, starts: np.ndarray, ends: np.ndarray
) -> list[Artist]:
    positive = record.metrics["positive"]
    handles = [_line(axes, starts, ends, table[f"p_{positive}"], label="Prediction")]
    for name in sorted(record.classes, key=lambda name: name != positive):
        colour = "#f6cfb0" if name == positive else "#e6e6e6"
        own = (table["label"] == name).to_numpy()
        bars = list(zip(starts[own], (ends - starts)[own], strict=True))
        axes.broken_barh(
            bars, (-0.05, 1.1), color=colour, lw=0, antialiased=False, rasterized=len(bars) > 500
        )
        handles.append(Patch(color=colour, label=f"True class {short(name, 20)}"))
    axes.axhline(0.5, color=GREY, ls=":", lw=0.8)
    axes.set(
        ylim=(-0.05, 1.05), yticks=[0, 0.5, 1], ylabel=f"Probability\nof {short(positive, 14)}"
    )
    return handles


def _of_levels(
    axes: Axes, record: Record, table: pd.DataFrame, starts: np.ndarray, ends: np.ndarray
) -> list[Artist]:
    truth, predicted = (record.held.task.encode(table[name]) for name in ("label", "prediction"))
    if record.classes:
        shown = range(0, len(record.classes), -(-len(record.classes) // 8))
        axes.set_yticks(shown, [short(record.classes[number], 14) for number in shown])
    axes.set_ylabel("Class" if record.classes else "Rating")
    return [
        _line(axes, starts, ends, truth, label="Truth", color="#f0b183", lw=4, ms=8, zorder=1),
        _line(
            axes,
            starts,
            ends,
            predicted,
            label="Prediction",
            ls="" if record.classes else "-",
            marker=".",
        ),
    ]


def _line(
    axes: Axes, starts: np.ndarray, ends: np.ndarray, values: np.ndarray, **style: Any
) -> Artist:
    """Through the windows' middles, and broken where a window or more lies between two."""
    breaks = np.flatnonzero(starts[1:] - ends[:-1] > 0.5 * (ends - starts)[1:]) + 1
    points = (
        np.insert(np.asarray(own, float), breaks, np.nan) for own in ((starts + ends) / 2, values)
    )
    usual: dict[str, Any] = {
        "color": COLOURS[0],
        "lw": 1.2,
        "ms": 5,
        "ls": "-",
        "marker": "." * (len(starts) < _MOST_MARKED or len(breaks) > 10),
    }
    return axes.plot(*points, **usual | style)[0]
