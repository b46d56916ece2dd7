"""Measured figures beside a paper's."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from painnet.config.settings import Checked
from painnet.report.terminal import aligned
from painnet.runs.folder import Result

_TITLES = {"accuracy": "Accuracy (%)"}
_IN_PERCENT = ("accuracy", "balanced_accuracy", "f1")


class Published(Checked):
    """A preset's `published` section. `sd` among the figures is that of the accuracy."""

    table: str
    order: float
    row: str
    source: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Row:
    preset: str
    published: Published
    result: Result | None
    skipped: str | None = None  # why there is no result

    def measured(self, figure: str, part: str = "scores") -> float | None:
        """As the papers report it: classes by the mean over subjects, and numbers pooled."""
        if self.result is None:
            return None
        metrics = self.result.metrics
        name, statistic = figure, "mean" if metrics["classes"] else "pooled"
        if figure == "sd":
            name, statistic = "accuracy", "sd"
        value = metrics[part].get(name, {}).get(statistic)
        return value if value is None else value * (100 if name in _IN_PERCENT else 1)

    @property
    def caveats(self) -> list[str]:
        return self.result.metrics["caveats"] if self.result else [f"Not run: {self.skipped}"]


def tabulate(rows: Sequence[Row], changes: Sequence[str]) -> pd.DataFrame:
    published, figures = _figures(rows)
    return pd.DataFrame(
        {
            "row": row.published.row,
            "experiment": row.preset,
            **{name: row.measured(name) for name in figures},
            f"trivial_{figures[0]}": row.measured(figures[0], "baseline"),
            **{f"published_{name}": row.published.figures.get(name) for name in published},
            "published_source": row.published.source,
            "changed_settings": " ".join(changes),
            "notes": " ".join(row.caveats),
            "run_dir": str(row.result.run_dir) if row.result else "",
        }
        for row in rows
    )


def describe_table(rows: Sequence[Row], changes: Sequence[str]) -> str:
    published, figures = _figures(rows)
    lines = [
        ["", "Measured", *[""] * (len(figures) - 1), "Published", *[""] * (len(published) - 1)],
        ["", *(_TITLES.get(name, name.upper()) for name in (*figures, *published))],
    ]
    for row in rows:
        values = [*map(row.measured, figures), *map(row.published.figures.get, published)]
        lines.append([row.published.row, *map(_shown, values)])
    ran = [row for row in rows if row.result]
    trivial = [_shown(ran[0].measured(name, "baseline")) for name in figures]
    lines.append(["Trivial baseline", *trivial, *[""] * len(published)])
    notes = []
    for caveat in dict.fromkeys(caveat for row in rows for caveat in row.caveats):
        whom = [row.published.row for row in rows if caveat in row.caveats]
        everyone = all(caveat in row.caveats for row in ran)
        notes.append(f"Note: {caveat}" if everyone else f"Note on {', '.join(whom)}: {caveat}")
    if changes:
        notes.append(f"Note: these settings differ from the presets: {' '.join(changes)}.")
    sources = "; ".join(dict.fromkeys(row.published.source for row in rows))
    origin = f"Published: the paper's own figures, on its corpus ({sources})."
    return "\n".join(["", *aligned(lines), "", "Measured: by this command.", origin, *notes])


def _figures(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """Those that the paper gives, and those measured: the same, unless the task differs."""
    published = list(dict.fromkeys(name for row in rows for name in row.published.figures))
    if any(row.measured(name) is not None for row in rows for name in published):
        return published, published
    classifies = any(row.result and row.result.metrics["classes"] for row in rows)
    return published, ["accuracy", "sd"] if classifies else ["mse", "pcc"]


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
