"""Where predictions are written, and what is said about them."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from painnet.errors import PainnetError, listed
from painnet.prediction.flags import describe_flags

_MOST_HEADER_BYTES = 2**20


def check_output(output: Path, inputs: Iterable[Path], plotted: bool) -> None:
    """Only earlier predictions are replaced, so neither an input nor a run's file ever is."""
    if output.suffix.lower() == ".png":
        raise PainnetError(f"output={output} names the CSV file. Its plot goes beside it.")
    header = _header(output)
    is_earlier = header.startswith(b"sample,") and header.endswith(b",flag\n")
    is_earlier &= b",prediction," in header
    if output.exists() and (
        not is_earlier or any(p.exists() and output.samefile(p) for p in inputs)
    ):
        raise PainnetError(
            f"output={output} exists, and is an input or holds no earlier predictions. "
            "Choose another name."
        )
    if plotted and plot_path(output).exists() and b",start,end," not in header:
        raise PainnetError(f"{plot_path(output)} would be overwritten. Choose another output.")


def plot_path(output: Path) -> Path:
    return output.with_suffix(".png")


def describe_predictions(table: pd.DataFrame, classes: list[str] | None) -> list[str]:
    predicted = table["prediction"].dropna()
    if classes:
        found = listed(f"{name} ({(predicted == name).sum():,})" for name in classes)
    else:
        found = f"{predicted.min():.3g} to {predicted.max():.3g}"
    lines = [f"Predicted {len(predicted):,} of {len(table):,} samples: {found}."]
    return lines + describe_flags(table)


def _header(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline(_MOST_HEADER_BYTES)
