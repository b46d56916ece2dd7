"""A long recording's predictions over time."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from painnet.core.storage import write_atomically
from painnet.report.style import COLOURS, GREY, drawing, note_caveats, png, short, time_unit

_MOST_LINES = 8
_MOST_POINTS = 600


def save_pain_curve(
    table: pd.DataFrame,
    classes: list[str] | None,
    positive: str | None,
    caveats: Sequence[str],
    path: Path,
) -> None:
    """Past some hundreds of windows, a line is the mean of neighbours and a band their range."""
    middles = (table["start"] + table["end"]) / 2
    unit, seconds = time_unit(middles.max())
    curves = {"Prediction": table["prediction"]}
    if classes:
        likeliest = set(table["prediction"].value_counts().index[:_MOST_LINES])
        shown = [name for name in classes if len(classes) <= _MOST_LINES or name in likeliest]
        if len(classes) == 2 and positive:  # one mirrors the other
            shown = [positive]
        curves = {short(name): table[f"p_{name}"] for name in shown}
    merged = -(-len(table) // _MOST_POINTS)
    bins = table.index // merged
    times = middles.groupby(bins).mean() / seconds
    with drawing():
        figure = Figure((8, 3.2), layout="constrained")
        axes = figure.subplots()
        legend = {}
        for name, values in curves.items():
            groups = values.astype(float).groupby(bins)
            (line,) = axes.plot(times, groups.mean(), lw=1.2, marker="." if len(table) < 60 else "")
            if merged > 1:
                low, high = groups.min(), groups.max()
                axes.fill_between(times, low, high, color=line.get_color(), alpha=0.15, lw=0)
            if len(curves) > 1:
                legend[name] = line
        unusable = table["prediction"].isna()
        marks = [
            ("Flagged", (table["flag"] != "") & ~unusable, COLOURS[4]),
            ("Unusable", unusable, GREY),
        ]
        for name, rows, colour in marks:
            if len(at := times[rows.groupby(bins).any()]):
                place = axes.get_xaxis_transform()
                (legend[name],) = axes.plot(at, [0.02] * len(at), "|", c=colour, transform=place)
        if legend:
            figure.legend(list(legend.values()), list(legend), loc="outside right center")
        merging = f"; mean and range of {merged} windows" * (merged > 1)
        axes.set_xlabel(f"Time ({unit}){merging}")
        axes.set_ylabel("Prediction")
        if classes:
            axes.set_ylabel("Probability" + f" of {next(iter(curves))}" * (len(curves) == 1))
            axes.set_ylim(-0.06, 1.03)
        note_caveats(figure, caveats)
        write_atomically(path, png(figure, 200))
