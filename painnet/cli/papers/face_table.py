"""The rest of `painnet table face`: the paper's sweep over grids, and its two figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.report.style import COLOURS, drawing, note_caveats, save
from painnet.report.terminal import aligned
from painnet.runs.folder import Result
from painnet.runs.spreadsheets import write_csv
from painnet.study import run_study

NESTED = "nested"


@dataclass(frozen=True)
class Sweep:
    title: str
    family: str
    preset: str  # gives every setting but the grid
    grids: list[str]


def _lbp_grids(fifth: str) -> list[str]:
    return ["6x6x5", "7x7x4", "7x9x6", "8x6x4", fifth, "8x10x6", "9x6x4", "9x9x6", "10x7x5"]


_SIFT_GRIDS = [f"{bins}x{bins}x{segments}" for segments in (4, 6, 10) for bins in (2, 3, 4)]
SWEEPS = [
    Sweep("LBP", "LBP", "face_lbp_8x7x5", _lbp_grids("8x7x5")),
    Sweep("LBP-TOP", "LBP", "face_lbp_top_8x6x6", _lbp_grids("8x6x6")),
    Sweep("Dense SIFT", "SIFT", "face_dsift_4x4x6", _SIFT_GRIDS),
    Sweep("3D-SIFT", "SIFT", "face_sift3d_3x3x10", _SIFT_GRIDS),
]


def finish(
    overrides: Sequence[str], config_dir: str | None, folder: Path, reporter: Reporter
) -> None:
    rows, caveats = [], []
    for sweep in SWEEPS:
        lists = [f"[{grid.replace('x', ',')}]" for grid in sweep.grids]
        studies = {g: [f"features.grid={own}"] for g, own in zip(sweep.grids, lists, strict=True)}
        studies[NESTED] = ["search=grid", f"++search.space.features.grid=[{','.join(lists)}]"]
        with reporter.progress(f"{sweep.title} grids", len(studies)) as advance:
            for grid, own in studies.items():
                run_dir = folder / "grids" / f"{sweep.title.lower().replace(' ', '-')}-{grid}"
                settings = [f"experiment={sweep.preset}", *overrides, *own, f"run_dir={run_dir}"]
                study = check(Settings, compose_settings(settings, config_dir))
                if result := run_study(study, Reporter()):
                    rows.append(_row(sweep, grid, result))
                    caveats = result.metrics["caveats"]
                advance(1)
    if len(rows) < sum(len(sweep.grids) + 1 for sweep in SWEEPS):
        reporter.say("Other shards still owe folds of the grids. The last to finish draws them.")
        return
    table = pd.DataFrame(rows)
    table["notes"] = " ".join(caveats)
    for metric in ("mse", "pcc"):
        best = [_best(own, metric).name for _, own in table.groupby("descriptor")]
        table.loc[best, "notes"] += f" Best {metric.upper()}: optimistic."
        with drawing():
            save(_draw(table, metric, caveats), folder / f"grids_{metric}")
    write_csv(folder / "grids.csv", table.assign(notes=table["notes"].str.strip()))
    reporter.say(_describe(table, caveats))
    reporter.say(f"grids.csv, grids_mse.png and grids_pcc.png (also as PDF) are in {folder}")


def _row(sweep: Sweep, grid: str, result: Result) -> dict[str, object]:
    row: dict[str, object] = {"descriptor": sweep.title, "grid": grid}
    for metric in ("mse", "pcc", "mae", "icc"):
        figures = result.metrics["scores"][metric]
        values = [figures["pooled"], *(figures["pooled_interval"] or (None, None))]
        for end, value in zip(("", "_low", "_high"), values, strict=True):
            row[metric + end] = float("nan") if value is None else value
    trivial = result.metrics["baseline"]["mse"]["pooled"]
    return row | {"trivial_mse": trivial, "run_dir": str(result.run_dir)}


def _best(own: pd.DataFrame, metric: str) -> pd.Series:
    cells = own[own["grid"] != NESTED]
    return cells.sort_values(metric, ascending=metric == "mse", kind="stable").iloc[0]


def _describe(table: pd.DataFrame, caveats: Sequence[str]) -> str:
    headings = ["Nested MSE (95%)", "Nested PCC (95%)", "Best MSE", "Best PCC"]
    lines = [["", "", "", "Optimistic", "Optimistic"], ["", *headings]]
    for title, own in table.groupby("descriptor", sort=False):
        nested, line = own[own["grid"] == NESTED].iloc[0], [str(title)]
        for m in ("mse", "pcc"):
            line.append(f"{nested[m]:.2f} ({nested[f'{m}_low']:.2f} to {nested[f'{m}_high']:.2f})")
        line += [f"{_best(own, m)[m]:.2f} at {_best(own, m)['grid']}" for m in ("mse", "pcc")]
        lines.append([cell.replace("nan", "-") for cell in line])
    lines.append(["Trivial baseline", f"{table['trivial_mse'].iloc[0]:.2f}", "-", "", ""])
    reading = [
        "Nested is the result: each fold chose its grid on its own training subjects.",
        "The best grid is picked on the held-out subjects, as in the paper, so it is optimistic.",
    ]
    return "\n".join(["", *aligned(lines), "", *reading, *(f"Note: {c}" for c in caveats)])


def _draw(table: pd.DataFrame, metric: str, caveats: Sequence[str]) -> Figure:
    figure = Figure((11, 4.6), layout="constrained")
    families = list(dict.fromkeys(sweep.family for sweep in SWEEPS))
    panels = figure.subplots(1, len(families), sharey=True, squeeze=False)[0]
    marker = "v" if metric == "mse" else "^"
    for axes, family in zip(panels, families, strict=True):
        sweeps = [sweep for sweep in SWEEPS if sweep.family == family]
        for sweep, colour in zip(sweeps, COLOURS, strict=False):
            own = table[table["descriptor"] == sweep.title].set_index("grid", drop=False)
            best = _best(own, metric)
            values = own.loc[sweep.grids, metric].to_numpy()
            axes.plot(values, "o-", color=colour, markersize=4, label=sweep.title)
            axes.plot(sweep.grids.index(best["grid"]), best[metric], marker, color=colour, ms=11)
            axes.axhline(own.loc[NESTED, metric], color=colour, linestyle="--", linewidth=1)
        if metric == "mse":
            axes.axhline(table["trivial_mse"].iloc[0], color="grey", linestyle=":")
        places = zip(*(sweep.grids for sweep in sweeps), strict=True)
        ticks = ["\n".join(dict.fromkeys(grids)).replace("x", "×") for grids in places]
        axes.set_xticks(range(len(ticks)), ticks, fontsize=8)
        axes.set_xlabel("Rows × columns × time segments")
        axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    panels[0].set_ylabel(f"{metric.upper()}, pooled over held-out subjects")
    key = [
        Line2D([], [], color="black", linestyle="--", linewidth=1, label="Nested estimate"),
        Line2D([], [], color="black", linestyle="", marker=marker, label="Best grid: optimistic"),
        Line2D([], [], color="grey", linestyle=":", label="Predicting the training mean"),
    ]
    shown = key if metric == "mse" else key[:2]
    figure.legend(handles=shown, loc="outside lower center", ncols=3, frameon=False)
    note_caveats(figure, caveats)
    return figure
