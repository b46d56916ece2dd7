"""The run folder: the record of a study, from which it resumes. Reading one runs no code."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from painnet.errors import PainnetError, listed
from painnet.runs.claims import Claims, Shard
from painnet.runs.identity import Identity, differences
from painnet.runs.spreadsheets import read_csv, write_csv
from painnet.settings import Settings
from painnet.storage import (
    PARTIAL_FILES,
    Arrays,
    DamagedFile,
    group_of,
    nest,
    read_arrays,
    read_json,
    write_arrays,
    write_atomically,
    write_json,
)
from painnet.training.contract import FoldModel, Predicted

FORMAT = 2
_LIBRARIES = ["painnet", "torch", "pytorch-lightning", "numpy", "scipy", "scikit-learn", "numba"]
_LIBRARIES += ["lightgbm", "optuna", "timm", "torchaudio", "torchvision"]


@dataclass(frozen=True)
class TestedFold:
    model: FoldModel
    rows: np.ndarray
    predicted: Predicted


@dataclass(frozen=True)
class FinalModel:
    """Fitted on all subjects. `card` and `training` describe the input that it knows."""

    model: FoldModel
    card: dict[str, Any]
    training: Arrays

    def part(self, name: str) -> Arrays:
        return group_of(self.training, name)


@dataclass(frozen=True)
class Result:
    """A finished study. `metrics` is what `metrics.json` holds."""

    run_dir: Path
    metrics: dict[str, Any]
    predictions: pd.DataFrame


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser()
        self.claims = Claims(self.path)

    def workspace(self, shard: Shard) -> Path:
        return self.path / "checkpoints" / (shard.name if shard.count > 1 else "")

    @property
    def finished(self) -> bool:
        return all((self.path / name).exists() for name in ("metrics.json", "predictions.csv"))

    def is_whole(self) -> bool:
        """Whether a finished run still has its metrics and every fold's model."""
        with suppress(DamagedFile):
            count = read_json(self.path / "metrics.json")["folds"]
            return len(self.saved_folds(count)) == count
        return False

    def require_finished(self) -> None:
        command = "fuse" if self.fused else "training"
        if not self.finished:
            raise PainnetError(
                f"The run in {self.path} is unfinished. Run its {command} command again."
            )

    @property
    def fused(self) -> list[str]:
        """Where the runs lay whose predictions this one averages. Empty for a trained run."""
        return list(self.record().get("fused", {}).values())

    def require_models(self) -> None:
        if runs := self.fused:
            raise PainnetError(
                f"{self.path} averages other runs' predictions, and holds no model. "
                f"Use this command on those runs: {listed(runs)}."
            )

    def record(self) -> dict[str, Any]:
        if not (self.path / "run.json").exists():
            raise PainnetError(f"run_dir={self.path} holds no run: it has no run.json.")
        record: dict[str, Any] = read_json(self.path / "run.json")
        if record["format"] > FORMAT:
            raise PainnetError(f"{self.path} was written by a later painnet. Upgrade to open it.")
        return record

    def settings(self) -> dict[str, Any]:
        """As plain data: no interpolation is resolved, and no `_target_` is imported."""
        try:
            return dict(yaml.safe_load((self.path / "config.yaml").read_bytes()))
        except (FileNotFoundError, yaml.YAMLError, TypeError, ValueError) as error:
            raise DamagedFile(self.path / "config.yaml") from error

    def check_free_for(self, identity: Identity) -> None:
        """Refuse a folder that holds another run, or anything that is not a run."""
        if (self.path / "run.json").exists():
            if self.fused:
                raise PainnetError(f"run_dir={self.path} holds a fused run. Choose another.")
            if changes := differences(self.record()["identity"], identity):
                raise PainnetError(
                    f"run_dir={self.path} holds another run, which differs in {listed(changes)}. "
                    "Choose another run_dir, or leave it out."
                )
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise PainnetError(
                f"run_dir={self.path} is in use, and holds no run. Choose a new or empty folder."
            )

    @contextmanager
    def claimed(
        self, shard: Shard, identity: Identity, settings: Settings, folds: int
    ) -> Iterator[None]:
        """Hold a share of the folds for training, starting the folder if this is the first."""
        with ExitStack() as claim:
            with self.claims.turn():
                self.check_free_for(identity)
                alone = not self.claims.running()
                claim.enter_context(self.claims.held(shard))
                for abandoned in self.path.rglob(PARTIAL_FILES) if alone else ():
                    abandoned.unlink()
                if not (self.path / "run.json").exists():
                    self._write_record(folds, identity=identity)
                self._write_settings(settings.model_dump())
            yield

    def save_fused(
        self,
        identity: Identity,
        sources: dict[str, str],
        settings: dict[str, Any],
        metrics: dict[str, Any],
        tables: dict[str, pd.DataFrame],
    ) -> None:
        """`sources` has each run's path, by a digest of its results. The same ones may go again."""
        self._check_free_to_fuse(sources)  # before the lock, which would leave a file behind
        with self.claims.turn():
            self._check_free_to_fuse(sources)
            if not self.finished:
                self._write_record(metrics["folds"], identity=identity, fused=sources)
                self._write_settings(settings)
                self.finish(metrics, tables)

    def save_fold(self, fold: TestedFold) -> None:
        model = fold.model
        tested = {"rows": fold.rows, **vars(fold.predicted)}
        arrays = nest(model=model.arrays, test=tested)
        write_arrays(self._fold_path(model.number), arrays, model.facts())

    def load_fold(self, number: int) -> TestedFold:
        arrays, facts = read_arrays(self._fold_path(number))
        tested = group_of(arrays, "test")
        rows = tested.pop("rows")
        model = FoldModel.restored(facts, number=number, arrays=group_of(arrays, "model"))
        return TestedFold(model, rows, Predicted(**tested))

    @property
    def permutations_path(self) -> Path:
        return self.path / "permutations.json"

    @property
    def final_path(self) -> Path:
        return self.path / "final_model.safetensors"

    def save_final(self, final: FinalModel) -> None:
        model = final.model
        facts = {"number": model.number, "failure": model.failure, "chosen": model.chosen}
        arrays = nest(model=model.arrays, training=final.training)
        write_arrays(self.final_path, arrays, {"model": facts, "card": final.card})

    def load_final(self) -> FinalModel:
        arrays, facts = read_arrays(self.final_path)
        try:
            model = FoldModel(arrays=group_of(arrays, "model"), **facts["model"])
            return FinalModel(model, facts["card"], group_of(arrays, "training"))
        except (KeyError, TypeError) as error:
            raise DamagedFile(self.final_path) from error

    def has_final(self) -> bool:
        with suppress(DamagedFile):
            return self.load_final() is not None
        return False

    def saved_folds(self, count: int) -> set[int]:
        whole = set()
        for number in range(count):
            with suppress(DamagedFile):
                whole.add(self.load_fold(number).model.number)
        return whole

    def finish(self, metrics: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
        """Call during a turn."""
        write_json(self.path / "metrics.json", metrics)
        # The predictions go last, since they mark the run as finished.
        for name in sorted(tables, key=lambda name: name == "predictions"):
            write_csv(self.path / f"{name}.csv", tables[name])

    def result(self) -> Result:
        metrics = read_json(self.path / "metrics.json")
        texts = ["sample", "subject", *(["label", "prediction"] if metrics["classes"] else [])]
        try:
            predictions = read_csv(self.path / "predictions.csv", texts)
        except (KeyError, ValueError) as error:
            raise PainnetError(
                f"{self.path / 'predictions.csv'} was changed. Delete it, and run the training "
                "command again to restore it."
            ) from error
        if "headline" not in metrics:
            metrics = self._migrated(metrics, predictions)
        return Result(self.path, metrics, predictions)

    def _migrated(self, metrics: dict[str, Any], predictions: pd.DataFrame) -> dict[str, Any]:
        from painnet.runs.migration import scored_again

        samples = predictions
        with suppress(FileNotFoundError, KeyError, ValueError):
            samples = read_csv(self.path / "samples.csv", ["sample", "label"])
        balanced = self.settings().get("class_weight") == "balanced"
        return scored_again(metrics, predictions, samples, balanced)

    def _check_free_to_fuse(self, sources: dict[str, str]) -> None:
        if not (self.path / "run.json").exists():
            self.check_free_for({})
        elif self.record().get("fused", {}).keys() != sources.keys():
            raise PainnetError(f"run_dir={self.path} holds another run. Choose a new folder.")

    def _write_record(self, folds: int, **facts: object) -> None:
        record = {"format": FORMAT, "folds": folds, "libraries": _library_versions()}
        write_json(self.path / "run.json", record | facts)

    def _write_settings(self, settings: dict[str, Any]) -> None:
        config = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        write_atomically(self.path / "config.yaml", config)

    def _fold_path(self, number: int) -> Path:
        return self.path / "folds" / f"{number:03}.safetensors"


def _library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # a checkout that was never installed
            versions[name] = metadata.version(name)
    return versions
