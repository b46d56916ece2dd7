"""A run's figures, one or two journal columns wide. Call them inside `style.drawing()`."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from painnet.evaluation.curves import Curves
from painnet.report.breakdowns import Group
from painnet.report.diagnostics import Diagnostics
from painnet.report.record import Record
from painnet.report.style import COLOURS, DASHES, GREY, note_caveats, short

MOST_NAMED_SUBJECTS = 150
_COLUMN, PAGE = 3.5, 7.2  # inches
_ROW = 0.14
_MOST_NUMBERED_CLASSES = 12
_MOST_NAMED_CLASSES = 50
_MOST_VECTOR_POINTS = 2000
_MOST_BREAKDOWN_ROWS = 60
_BLUE, _RED = COLOURS[:2]


def subjects(record: Record) -> Figure:
    overall = record.metrics["headline"]
    metric = overall["name"]
    scale, measure = measure_of(record)
    scores = pd.Series({n: s[metric] for n, s in record.metrics["by_subject"].items()}) * scale
    scores = scores.sort_values(ascending=not record.classes, kind="stable")
    named = len(scores) <= MOST_NAMED_SUBJECTS
    across = 1 if len(scores) <= 20 or not named else 2 if len(scores) <= 70 else 3
    down = math.ceil(len(scores) / across)
    figure = sheet(record, PAGE, 0.9 + _ROW * (max(down, 5) if named else 25))
    trivial = scale * overall["chance"]
    ends = scale * np.array(overall["interval"] or [])
    lowest, highest = min(*scores, trivial, *ends), max(*scores, trivial, *ends)
    margin = 0.05 * (highest - lowest) or 1
    panels = figure.subplots(1, across, squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for number, axes in enumerate(panels):
        own = scores.iloc[number * down : (number + 1) * down]
        rows = np.arange(1, len(own) + 1)
        axes.plot(own.to_numpy(), rows, "o", color=_BLUE, ms=4 if named else 2, label="Subject")
        axes.axvline(scale * overall["value"], color=_BLUE, lw=1, label="Study")
        if len(ends):
            axes.axvspan(*ends, color=_BLUE, alpha=0.15, lw=0, label="95% interval")
        axes.axvline(trivial, color=_RED, ls="--", lw=1, label="Chance")
        axes.set(xlim=(lowest - margin, highest + margin), ylim=(down + 0.7, 0.3), xlabel=measure)
        if named:
            _name_rows(axes, rows, [short(name, 6 + 36 // across) for name in own.index])
        else:
            axes.set_ylabel("Subjects, best first")
        if not number:
            figure.legend(loc="outside lower center", ncols=4)
    return figure


def confusion(record: Record, found: Diagnostics) -> Figure:
    counts, count = found.confusion, len(record.classes)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shown = range(0, count, math.ceil(count / _MOST_NAMED_CLASSES))
    names = [short(record.classes[number], 20) for number in shown]
    letters = max(map(len, names))
    side = min(PAGE, max(_COLUMN, 0.8 + 0.45 * count + 0.07 * letters))
    figure = sheet(record, side, side - 0.3)
    axes = figure.add_subplot()
    many = count > _MOST_NAMED_CLASSES
    mesh = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, rasterized=many)
    if count <= _MOST_NUMBERED_CLASSES:
        for (row, column), share in np.ndenumerate(shares):
            text = f"{share:.0f}%\n{counts[row, column]:,}" if counts[row].any() else "–"
            ink = "white" if share > 60 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", c=ink, size=8)
    else:
        figure.colorbar(mesh, ax=axes, label="Share of the true class (%)", shrink=0.6)
    places, size = np.array(shown) + 0.5, 9 if count <= _MOST_NUMBERED_CLASSES else 7
    upright = letters * len(names) > 7 * side
    axes.set_xticks(places, names, size=size, rotation=90 * upright)
    axes.set_yticks(places, names, size=size)
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(count, 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def roc(record: Record, found: Diagnostics) -> Figure:
    shown = _shown_curves(record, found)
    lines = {name: (c.false_rate, c.recall, c.auroc) for name, c in shown.items()}
    figure, axes = _curves(record, lines, "AUROC", diagonal=True)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    return figure


def precision_recall(record: Record, found: Diagnostics) -> Figure:
    shown = _shown_curves(record, found)
    lines = {
        name: (c.recall.repeat(2)[1:-1], c.precision.repeat(2), c.average_precision)
        for name, c in shown.items()
    }
    figure, axes = _curves(record, lines, "average", diagonal=False)
    if len(shown) <= len(COLOURS):
        for curves, colour in zip(shown.values(), COLOURS, strict=False):
            axes.axhline(curves.precision[-1], color=colour, ls=":", lw=1)
    axes.set(xlabel="Recall", ylabel="Precision")
    return figure


def _shown_curves(record: Record, found: Diagnostics) -> dict[str, Curves]:
    positive = record.metrics["positive"]
    return {positive: found.curves[positive]} if len(record.classes) == 2 else found.curves


def _curves(
    record: Record,
    curves: dict[str, tuple[np.ndarray, np.ndarray, float]],
    area: str,
    diagonal: bool,
) -> tuple[Figure, Axes]:
    """Each class's x, y and area, or past a few classes, all in grey beneath their mean."""
    few = len(curves) <= len(COLOURS)
    figure, axes = _unit_square(record, 0.17 * (len(curves) if few else 2), diagonal)
    if few:
        lines: list[Artist] = [
            axes.plot(x, y, color=colour, ls=dashes)[0]
            for (x, y, _), colour, dashes in zip(curves.values(), COLOURS, cycle(DASHES))
        ]
        names = [f"Class {short(name, 20)}: {area} {c[2]:.3f}" for name, c in curves.items()]
    else:
        points = [np.column_stack([x, y]) for x, y, _ in curves.values()]
        each = axes.add_collection(LineCollection(points, colors=GREY, alpha=0.35, lw=0.6))
        grid = np.linspace(0, 1, 201)
        mean = np.mean([np.interp(grid, *own.T) for own in points], axis=0)
        lines = [each, *axes.plot(grid, mean, lw=2)]
        overall = np.mean([own[2] for own in curves.values()])
        names = [f"Each of {len(curves)} classes", f"Their mean ({area} {overall:.3f})"]
    figure.legend(lines, names, loc="outside lower center", fontsize=8)
    return figure, axes


def calibration(record: Record, found: Diagnostics) -> Figure:
    figure, axes = _unit_square(record)
    axes.plot(*found.calibration[["stated", "observed"]].to_numpy().T, "o-", ms=4)
    if len(record.classes) == 2:
        name = f"class {short(record.metrics['positive'], 14)}"
        axes.set(xlabel=f"Predicted probability of {name}", ylabel=f"Observed share of {name}")
    else:
        axes.set(xlabel="Probability of the predicted class", ylabel="Share that was right")
    return figure


def predicted_against_true(record: Record) -> Figure:
    truth, predicted = record.predictions[["label", "prediction"]].to_numpy(float).T
    figure = sheet(record, _COLUMN, _COLUMN + 0.2)
    axes = figure.add_subplot()
    opacity = np.clip(15 / math.sqrt(len(truth)), 0.03, 0.7)
    many = len(truth) > _MOST_VECTOR_POINTS
    axes.plot(truth, predicted, "o", ms=3, mew=0, alpha=opacity, rasterized=many)
    levels = truth if len(np.unique(truth)) <= 12 else pd.qcut(truth, 10, duplicates="drop")
    means = record.predictions[["label", "prediction"]].groupby(levels, observed=True).mean()
    axes.plot(*means.to_numpy().T, "D-", color=_RED, ms=4, lw=1, label="Mean prediction")
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    axes.plot(ends, ends, ":", color=GREY, lw=1, label="Perfect")
    axes.set(xlabel="True label", ylabel="Prediction")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def learning_curves(record: Record, curves: pd.DataFrame) -> Figure:
    numbers = ["fold", "epoch", "training_loss", "validation_loss"]
    values = curves[numbers].apply(pd.to_numeric, errors="coerce")
    stages = values.where(np.isfinite(values)).groupby(curves["stage"], sort=False)
    figure = sheet(record, min(PAGE, _COLUMN * len(stages)), 3.2)
    panels = figure.subplots(1, len(stages), squeeze=False)[0]
    for axes, (stage, points) in zip(panels, stages, strict=True):
        highest = 0.0
        for part, colour, dashes in (("training", _BLUE, "-"), ("validation", _RED, "--")):
            losses = points.pivot(index="epoch", columns="fold", values=f"{part}_loss")
            median = losses.dropna(how="all").median(axis=1)
            if median.empty:
                continue
            folds = [np.column_stack([losses.index, fold]) for fold in losses.to_numpy().T]
            axes.add_collection(LineCollection(folds, colors=colour, alpha=0.2, lw=0.5))
            marker = "o" if len(median) == 1 else ""
            axes.plot(median, color=colour, ls=dashes, marker=marker, label=part.capitalize())
            highest = max(highest, median.max())
        if 0 < 3 * highest < axes.get_ylim()[1]:  # one diverged fold would flatten the rest
            axes.set_ylim(0, 3 * highest)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set(xlabel="Epoch", ylabel=f"{short(stage).capitalize()} loss")
        axes.legend(loc="upper right")
    return figure


def breakdowns(record: Record, columns: dict[str, list[Group]]) -> Figure:
    scale, measure = measure_of(record)
    groups: list[Group] = []
    rows, names = [], []
    for number, (column, own) in enumerate(columns.items()):
        if len(groups) + len(own) > _MOST_BREAKDOWN_ROWS:
            break
        rows += [len(groups) + place + 0.7 * number for place in range(len(own))]
        groups += own
        names += [f"{short(column, 18)}: {short(g.name, 24)} (n = {len(g.scores)})" for g in own]
    figure = sheet(record, PAGE, 1.1 + 0.2 * rows[-1])
    axes = figure.add_subplot()
    heights = np.repeat(rows, [len(group.scores) for group in groups])
    everyone = scale * np.concatenate([group.scores for group in groups])
    axes.plot(everyone, heights, "|", color=GREY, alpha=0.5, ms=6, label="Subject")
    ends = scale * np.array([group.interval or [np.nan, np.nan] for group in groups])
    axes.hlines(rows, *ends.T, color=_BLUE, lw=2, label="95% interval", zorder=3)
    means = [scale * group.value for group in groups]
    axes.plot(means, rows, "o", color=_BLUE, ms=5, label="Group", zorder=3)
    overall = scale * record.metrics["headline"]["value"]
    axes.axvline(overall, color="black", ls=":", lw=1, label="Study")
    axes.set(xlabel=measure, ylim=(rows[-1] + 0.7, -0.7))
    _name_rows(axes, np.array(rows), names, size=8)
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def sheet(record: Record, width: float, height: float) -> Figure:
    figure = Figure((width, height), layout="constrained")
    caveats = [record.without_paths(caveat) for caveat in record.metrics["caveats"]]
    figure.set_figheight(height + note_caveats(figure, caveats))
    return figure


def _unit_square(record: Record, taller: float = 0, diagonal: bool = True) -> tuple[Figure, Axes]:
    figure = sheet(record, _COLUMN, 3.2 + taller)
    axes = figure.add_subplot()
    if diagonal:
        axes.plot([0, 1], [0, 1], linestyle=":", color=GREY, lw=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure, axes


def measure_of(record: Record) -> tuple[int, str]:
    return (100, "Mean recall (%)") if record.classes else (1, "Squared error, against trivial")


def _name_rows(axes: Axes, rows: np.ndarray, names: list[str], size: int = 7) -> None:
    """Plain text and one set of rules, which draw several times faster than ticks."""
    beside = axes.get_yaxis_transform()
    axes.set_yticks([])
    axes.hlines(rows, 0, 1, transform=beside, color="#e4e4e4", lw=0.5, zorder=0)
    for row, name in zip(rows, names, strict=True):
        axes.text(-0.015, row, name, transform=beside, ha="right", va="center_baseline", size=size)
