"""A row of results, and the table of them."""

import math
from dataclasses import asdict, dataclass

import pandas as pd

FAULTS = ("FAILED", "NO CASE", "DISAGREES")


@dataclass(frozen=True)
class Row:
    kind: str
    part: str
    size: str = ""
    interface: str = ""
    state: str = ""  # cold or cached
    seconds: float = math.nan
    cpu_seconds: float = math.nan
    peak_mb: float = math.nan
    peer: str = ""
    ratio: float = math.nan  # the fastest peer's time over painnet's
    gap: float = math.nan  # between their outputs
    times_limit: float = math.nan  # painnet's time over the least that the machine allows
    fault: str = ""  # one of `FAULTS`
    note: str = ""


def table_of(rows: list[Row]) -> pd.DataFrame:
    """Worst first."""
    table = pd.DataFrame([asdict(row) for row in rows])
    return table.sort_values(["fault", "ratio", "seconds"], ascending=[False, True, False])


def as_text(table: pd.DataFrame) -> str:
    shown = table.drop(columns=["cpu_seconds", "gap", "note"]).round({"peak_mb": 0})
    return shown.to_string(index=False, na_rep="", float_format=_figure)


def as_markdown(table: pd.DataFrame) -> str:
    """Each part's range of ratios, with an empty cache."""
    cold = table[table["state"] != "cached"].dropna(subset="ratio")
    ranges = cold.groupby(["kind", "part"])["ratio"].agg(["min", "max"])
    lines = [
        f"| `{part}` | {low:.3g}–{high:.3g}× |" for (_, part), low, high in ranges.itertuples()
    ]
    return "\n".join(["| Part | Ratio |", "| --- | --- |", *lines])


def _figure(number: float) -> str:
    return f"{number:.3g}" if number < 1000 else f"{number:,.0f}"
