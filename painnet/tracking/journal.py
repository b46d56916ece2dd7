"""The rows of a W&B run's history, kept in the run folder. A row's place is its step.

An epoch that is trained twice, before and after a crash, is written once. So a resumed study
sends just the rows that W&B lacks.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from painnet.core.progress import CurvePoint
from painnet.core.storage import DamagedFile
from painnet.runs.claims import Shard
from painnet.runs.folder import RunFolder

Row = dict[str, Any]


def tracking_folder(run_dir: Path, shard: Shard) -> Path:
    return run_dir / "tracking" / (shard.name if shard.count > 1 else "study")


def sent_marker(run_dir: Path) -> Path:
    return run_dir / "tracking" / "sent"


def follow_rows(run_dir: Path, shard: Shard) -> Iterator[Row | None]:
    """Each whole row, and None whenever there is no more for now."""
    with (tracking_folder(run_dir, shard) / "history.jsonl").open("rb") as file:
        line = b""
        while True:
            line += file.readline()
            if line.endswith(b"\n"):
                yield json.loads(line)
                line = b""
            else:
                yield None


class Journal:
    def __init__(self, run_dir: Path, shard: Shard) -> None:
        self._shard = shard
        self._path = tracking_folder(run_dir, shard) / "history.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._written: set[tuple[int, str]] = set()
        with self._path.open("a+b") as file:
            file.seek(0)
            whole = 0
            with suppress(ValueError):  # a crash may have torn the last row
                for line in file:
                    if line.endswith(b"\n"):
                        row = json.loads(line)
                        self._written |= {(row["epoch"], name) for name in row}
                        whole += len(line)
            file.truncate(whole)

    def add(self, points: list[CurvePoint]) -> None:
        self._write({key: value for point in points for key, value in _entries(point)})

    def add_saved_folds(self, run: RunFolder) -> None:
        """Add what was trained with no logger, and once all is trained, the mean curves."""
        entries: dict[tuple[int, str], float] = {}
        for number in range(run.record()["folds"]):
            with suppress(DamagedFile):
                model = run.load_fold(number).model
                if run.finished or self._shard.holds(number):
                    entries.update(e for p in model.curve for e in _entries(p | {"fold": number}))
        curves = defaultdict(list)
        for (epoch, name), value in entries.items() if run.finished else ():
            curves[epoch, f"{name.partition('/')[0]}/mean"].append(value)
        self._write(entries | {key: fmean(values) for key, values in curves.items()})

    def _write(self, entries: dict[tuple[int, str], float]) -> None:
        rows: dict[int, Row] = {}
        for (epoch, name), value in entries.items():
            if (epoch, name) not in self._written:
                self._written.add((epoch, name))
                rows.setdefault(epoch, {"epoch": epoch})[name] = value
        with self._path.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(rows[epoch])}\n" for epoch in sorted(rows))


def _entries(point: CurvePoint) -> Iterator[tuple[tuple[int, str], float]]:
    stage = "" if point["stage"] == "prediction" else f"{point['stage']}_"
    for name in (
        "training_loss",
        "validation_loss",
        "learning_rate",
        "gpu_percent",
        "gpu_gigabytes",
    ):
        if abs(point.get(name, math.inf)) < math.inf:
            yield (point["epoch"], f"{stage}{name}_by_epoch/fold_{point['fold']:02}"), point[name]
