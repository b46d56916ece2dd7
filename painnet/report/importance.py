"""Permutation importance, as text and as one figure for each level."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painnet.report import style
from painnet.report.terminal import aligned

_MEASURES = {
    "mean_recall": ("Fall in mean recall (points)", 100),
    "accuracy": ("Fall in accuracy (points)", 100),
    "balanced_accuracy": ("Fall in balanced accuracy (points)", 100),
    "log_loss": ("Rise in log loss", 1),
    "mae": ("Rise in MAE", 1),
    "mse": ("Rise in MSE", 1),
}
_MOST_LINES, _MOST_BARS = 12, 25
_WIDTH = 5.5


def describe_importance(table: pd.DataFrame) -> str:
    measure, scaled = _in_units(table)
    largest = scaled["importance"].abs().max() or 1
    digits = f".{max(0, 2 - int(np.floor(np.log10(largest))))}f"  # three for the largest
    rows = []
    for level, own in scaled.groupby("level", sort=False):
        shown = _largest(own, _MOST_LINES)
        rows += [["", "", ""], [_heading(str(level), shown, own), "Mean", "95% interval"]]
        for row in shown.to_dict("records"):
            ends = (
                "-" if np.isnan(row["low"]) else f"{row['low']:{digits}} to {row['high']:{digits}}"
            )
            rows.append(
                [f"  {style.short(row['name'], 60)}", f"{row['importance']:{digits}}", ends]
            )
    subjects = int(table["subjects"].max())
    opening = f"\n{measure} when shuffled, over {subjects} held-out subject{'s' * (subjects > 1)}:"
    return "\n".join([opening, *aligned(rows), ""])


def draw_importance(table: pd.DataFrame, caveats: Sequence[str], folder: Path) -> None:
    """Writes importance_LEVEL.png and .pdf, and removes those of levels that the table lacks."""
    measure, scaled = _in_units(table)
    with style.drawing():
        for level, own in scaled.groupby("level", sort=False):
            figure = Figure((_WIDTH, 3), layout="constrained")
            draw = _DRAWERS.get(str(level), _bars)
            height = draw(figure.subplots(), own, measure)
            figure.set_figheight(height + style.note_caveats(figure, caveats))
            style.save(figure, folder / f"importance_{level}")
    for level in _LEVELS - set(table["level"]):
        for suffix in ("png", "pdf"):
            (folder / f"importance_{level}.{suffix}").unlink(missing_ok=True)


def _in_units(table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    measure, factor = _MEASURES[table["metric"].iloc[0]]
    return measure, table.assign(**{k: table[k] * factor for k in ("importance", "low", "high")})


def _largest(own: pd.DataFrame, most: int) -> pd.DataFrame:
    return own.loc[own["importance"].nlargest(most).index.sort_values()]


def _heading(level: str, shown: pd.DataFrame, own: pd.DataFrame) -> str:
    heading = f"By {level.replace('_', ' and ')}"
    return heading if len(shown) == len(own) else f"{heading}: top {len(shown)} of {len(own):,}"


def _bars(axes: Axes, own: pd.DataFrame, measure: str) -> float:
    shown = _largest(own, _MOST_BARS)
    places, reach = np.arange(len(shown)), (shown["high"] - shown["importance"]).fillna(0)
    axes.barh(places, shown["importance"], 0.7, xerr=reach, error_kw={"linewidth": 0.8})
    axes.axvline(0, color=style.GREY, linewidth=0.8)
    axes.set_yticks(places, [style.short(name, 36) for name in shown["name"]])
    axes.set(ylim=(len(shown) - 0.4, -0.6), title=_heading(own["level"].iloc[0], shown, own))
    axes.set_xlabel(f"{measure},\nwith its 95% interval over subjects")
    return 1.1 + 0.19 * len(shown)


def _course(axes: Axes, own: pd.DataFrame, measure: str) -> float:
    level, reach = own["level"].iloc[0], (own["high"] - own["importance"]).fillna(0)
    middles = (own["start"] + own["stop"]) / 2 + 0.5 * (level == "step")  # steps count from one
    widths = 0.9 * (own["stop"] - own["start"])
    axes.bar(middles, own["importance"], widths, yerr=reach, error_kw={"linewidth": 0.8})
    axes.axhline(0, color=style.GREY, linewidth=0.8)
    axes.locator_params("x", integer=level == "step")
    axes.set(xlabel="Step" if level == "step" else _time_label(own), title=f"By {level}")
    axes.set_ylabel(f"{measure},\nwith its 95% interval")
    return 3


def _channels_in_time(axes: Axes, own: pd.DataFrame, measure: str) -> float:
    grid = own.pivot_table("importance", "channel", "start", sort=False)
    edges = [*grid.columns, own["stop"].max()]
    _shade(axes, edges, grid, measure)
    axes.set_yticks(np.arange(len(grid)), [style.short(name, 20) for name in grid.index])
    axes.set(xlabel=_time_label(own), title="By channel and moment")
    return max(2.6, 1 + 0.25 * len(grid))


def _face_regions(axes: Axes, own: pd.DataFrame, measure: str) -> float:
    places = own["name"].str.extract(r"row(?P<row>\d+)_column(?P<column>\d+)").astype(int)
    grid = own.join(places).pivot_table("importance", "row", "column")
    _shade(axes, list(np.arange(grid.shape[1] + 1) - 0.5), grid, measure)
    axes.locator_params(integer=True)
    axes.set(xlabel="Column", ylabel="Row", title="By region of the face", box_aspect=1)
    return 4


def _shade(axes: Axes, edges: list[float], grid: pd.DataFrame, measure: str) -> None:
    most = float(np.nanmax(np.abs(grid.to_numpy()))) or 1
    rows = np.arange(len(grid) + 1) - 0.5
    mesh = axes.pcolormesh(edges, rows, grid.to_numpy(), cmap="RdBu", vmin=-most, vmax=most)
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, label=measure)


def _time_label(own: pd.DataFrame) -> str:
    return f"Time in the window ({own['name'].iloc[0].split()[-1]})"


_DRAWERS = {
    "moment": _course,
    "step": _course,
    "channel_moment": _channels_in_time,
    "region": _face_regions,
}
_LEVELS = {
    *_DRAWERS,
    "group",
    "block",
    "channel",
    "family",
    "feature",
    "descriptor",
    "functional",
    "segment",
}
