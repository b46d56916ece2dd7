"""What the report reads from a run folder."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.errors import PainnetError
from painnet.evaluation.headline import Headline
from painnet.evaluation.held_out import HeldOut
from painnet.runs.folder import RunFolder
from painnet.runs.spreadsheets import read_csv

_FOLDERS = re.compile(r"""(?<![^\s("'=\[])(?:[A-Za-z]:|[~.]*)[/\\](?:[^\s/\\]*[/\\])*(?=\S)""")


@dataclass(frozen=True)
class Record:
    settings: dict[str, Any]
    metrics: dict[str, Any]
    libraries: dict[str, str]
    predictions: pd.DataFrame
    curves: pd.DataFrame | None
    samples: pd.DataFrame | None  # with every cell as text
    quality: pd.DataFrame | None = None  # likewise

    @classmethod
    def of(cls, run: RunFolder) -> "Record":
        run.require_finished()
        result = run.result()
        return cls(
            run.settings(),
            result.metrics,
            run.record()["libraries"],
            result.predictions,
            _table(run.path / "curves.csv", "fold", "stage", "epoch"),
            _table(run.path / "samples.csv", "sample"),
            _table(run.path / "quality.csv", "sample"),
        )

    @property
    def classes(self) -> list[str]:
        return self.metrics["classes"] or []

    @cached_property
    def held(self) -> HeldOut:
        return HeldOut.of(self.predictions, self.metrics)

    def headline_among(self, rows: np.ndarray | pd.Series) -> Headline:
        return replace(self.held.only(rows).headline, retrained=self.held.headline.retrained)

    def without_paths(self, text: str) -> str:
        """A page gets passed around, and folders name people and machines. File names stay."""
        root = str(self.settings["data"].get("root") or "")
        for folder in (root, root[: max(root.rfind("/"), root.rfind("\\"), 0)]):
            if len(folder) > 1:
                text = re.sub(rf"{re.escape(folder)}[/\\]", "", text)
        return _FOLDERS.sub("", text)


def _table(path: Path, *needed: str) -> pd.DataFrame | None:
    if not path.exists():
        return None
    try:
        return read_csv(path, list({*needed, *pd.read_csv(path, nrows=0).columns}))
    except (KeyError, ValueError) as error:
        raise PainnetError(f"{path} was changed. Restore it, or delete it.") from error
