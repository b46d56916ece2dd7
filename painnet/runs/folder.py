"""The run folder: the record of a study, from which it resumes. Reading one runs no code."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from painnet.config.settings import Machine, Scoring, Settings, check
from painnet.core.storage import (
    PARTIAL_FILES,
    Arrays,
    DamagedFile,
    broken_seals,
    group_of,
    read_json,
    seal,
    write_atomically,
    write_json,
)
from painnet.corpora.corpus import BOUNDS, RECORDING
from painnet.errors import PainnetError, listed
from painnet.runs import migration
from painnet.runs.claims import Claims, Shard
from painnet.runs.identity import Identity, differences
from painnet.runs.spreadsheets import csv_text, has_rows, read_csv, write_csv
from painnet.training.contract import FoldModel, Predicted

FORMAT = 2
HALF = "half_embeddings"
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
    output: Path | None = None  # where scores on other data were written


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
        """Whether a run has all its results as they were written, and every fold's model."""
        with suppress(DamagedFile):
            self._check_results()
            count = 0 if self.fused else self.result().metrics["folds"]
            return len(self.saved_folds(count)) == count
        return False

    def require_finished(self) -> None:
        command = "fuse" if self.fused else "training"
        if not self.finished and not self._seal_path.exists():
            raise PainnetError(
                f"The run in {self.path} is unfinished. Run its {command} command again."
            )
        self._check_results()

    @property
    def fused(self) -> list[str]:
        """Where the runs lay whose predictions this one averages. Empty for a trained run."""
        return list(self.record().get("fused", {}).values())

    @property
    def embeds_in_half(self) -> bool | None:
        """None until the run has begun. Its models must go on seeing what they learnt from."""
        return self.record().get(HALF, False) if (self.path / "run.json").exists() else None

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
        if not {"format", "folds", "identity"} <= set(record):
            raise DamagedFile(self.path / "run.json")
        if record["format"] > FORMAT:
            raise PainnetError(f"{self.path} was written by a later painnet. Upgrade to open it.")
        return record | {"identity": migration.identity_with_ids(record["identity"])}

    def settings(self) -> dict[str, Any]:
        """As plain data: no interpolation is resolved, and no `_target_` is imported."""
        path = self.path / "config.yaml"
        try:
            text = path.read_bytes()
            settings = migration.settings_with_ids(dict(yaml.safe_load(text)))
        except (FileNotFoundError, yaml.YAMLError, TypeError, ValueError) as error:
            raise DamagedFile(path) from error
        # A file that was cut short may still be YAML.
        if not text.endswith(b"\n") or not (self.fused or "seed" in settings):
            raise DamagedFile(path)
        return settings

    def keep_settings(self, settings: Settings) -> None:
        """Those of a finished run are written again only if they were damaged or changed."""
        elsewhere = {*Machine.model_fields, *Scoring.model_fields}
        with suppress(PainnetError):
            saved = check(Settings, self.settings())
            saved = saved.model_copy(update={"data": saved.data | _root_of(settings)})
            if saved.model_dump(exclude=elsewhere) == settings.model_dump(exclude=elsewhere):
                return
        self._write_settings(settings.model_dump())

    def keep_weights(self, digests: dict[str, str | None]) -> None:
        """Those of each feature set's pretrained network. All folds must see the same."""
        path, found = self.path / "pretrained.json", {k: own for k, own in digests.items() if own}
        with suppress(DamagedFile):
            if read_json(path) != found:
                raise PainnetError(
                    f"The pretrained weights have changed since the run in {self.path} began. "
                    "Name the earlier ones, or choose a new run_dir."
                )
        if found:
            write_json(path, found)

    def keep_metadata(self, samples: pd.DataFrame) -> bool:
        """Bring `samples.csv` up to date from the corpus's samples. Returns whether it changed."""
        path = self.path / "samples.csv"
        own = read_csv(path, ["sample", "label"])["sample"]
        rows = pd.Index(samples["sample"]).get_indexer(own)
        if (text := csv_text(samples.iloc[rows])).encode() == path.read_bytes():
            return False
        with self.claims.turn():
            write_atomically(path, text)
            if self._seal_path.exists():
                seal(self._seal_path, read_json(self._seal_path))
        return True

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
                earlier = self.record() if (self.path / "run.json").exists() else {}
                kept = {key: earlier[key] for key in earlier.keys() & {"libraries"}}
                kept[HALF] = settings.half_embeddings
                self._write_record(folds, identity=identity, **kept)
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
            if not self.is_whole():
                self._write_record(metrics["folds"], identity=identity, fused=sources)
                self.finish(metrics, tables)
            with suppress(DamagedFile):
                self.settings()
                return
            self._write_settings(settings)

    def save_fold(self, fold: TestedFold) -> None:
        tested = {"rows": fold.rows, **vars(fold.predicted)}
        fold.model.save(self._fold_path(fold.model.number), test=tested)

    def load_fold(self, number: int) -> TestedFold:
        model, arrays, _ = FoldModel.load(self._fold_path(number))
        tested = group_of(arrays, "test")
        return TestedFold(replace(model, number=number), tested.pop("rows"), Predicted(**tested))

    @property
    def permutations_path(self) -> Path:
        return self.path / "permutations.json"

    @property
    def final_path(self) -> Path:
        return self.path / "final_model.safetensors"

    def save_final(self, final: FinalModel) -> None:
        model = replace(final.model, left_out=[], curve=[])
        model.save(self.final_path, {"card": final.card}, training=final.training)

    def load_final(self) -> FinalModel:
        model, arrays, about = FoldModel.load(self.final_path)
        if "card" not in about:
            raise DamagedFile(self.final_path)
        return FinalModel(model, about["card"], group_of(arrays, "training"))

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
        self._seal_path.unlink(missing_ok=True)
        write_json(self.path / "metrics.json", metrics)
        # The predictions go last, since they mark the run as finished.
        for name in sorted(tables, key=lambda name: name == "predictions"):
            write_csv(self.path / f"{name}.csv", tables[name])
        seal(self._seal_path, ["metrics.json", *(f"{name}.csv" for name in tables)])

    def result(self) -> Result:
        metrics = read_json(self.path / "metrics.json")
        texts = ["sample", "subject", *(["label", "prediction"] if metrics["classes"] else [])]
        try:
            predictions = read_csv(self.path / "predictions.csv", texts)
        except (FileNotFoundError, KeyError, ValueError) as error:
            raise DamagedFile(self.path / "predictions.csv") from error
        if RECORDING in predictions:
            bounds = predictions[list(BOUNDS)].apply(pd.to_numeric, errors="coerce")
            predictions = predictions.assign(**bounds)
        if "headline" not in metrics:
            metrics = self._migrated(metrics, predictions)
        return Result(self.path, metrics, predictions)

    def _migrated(self, metrics: dict[str, Any], predictions: pd.DataFrame) -> dict[str, Any]:
        samples = predictions
        with suppress(FileNotFoundError, KeyError, ValueError):
            samples = read_csv(self.path / "samples.csv", ["sample", "label"])
        balanced = self.settings().get("class_weight") == "balanced"
        return migration.scored_again(metrics, predictions, samples, balanced)

    @property
    def _seal_path(self) -> Path:
        return self.path / ".results.json"

    def _check_results(self) -> None:
        try:
            broken = broken_seals(self._seal_path)
        except DamagedFile:  # format 1 has no seal, so only what is missing or cut short shows
            metrics = read_json(self.path / "metrics.json")
            if not {"samples", "left_out", "chosen"} <= set(metrics):
                raise DamagedFile(self.path / "metrics.json") from None
            rows = {"predictions": metrics["samples"], "samples": metrics["samples"]}
            rows |= {name: len(metrics[name]) for name in ("left_out", "chosen") if metrics[name]}
            broken = [f"{n}.csv" for n in rows if not has_rows(self.path / f"{n}.csv", rows[n])]
        if broken:
            raise DamagedFile(self.path / broken[0])

    def _check_free_to_fuse(self, sources: dict[str, str]) -> None:
        if not (self.path / "run.json").exists():
            self.check_free_for({})
        elif self.record().get("fused", {}).keys() != sources.keys():
            raise PainnetError(f"run_dir={self.path} holds another run. Choose a new folder.")

    def _write_record(self, folds: int, **facts: object) -> None:
        record = {"format": FORMAT, "folds": folds, "libraries": library_versions()}
        write_json(self.path / "run.json", record | facts)

    def _write_settings(self, settings: dict[str, Any]) -> None:
        config = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        write_atomically(self.path / "config.yaml", config)

    def _fold_path(self, number: int) -> Path:
        return self.path / "folds" / f"{number:03}.safetensors"


def _root_of(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in settings.data.items() if key == "root"}


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # a checkout that was never installed
            versions[name] = metadata.version(name)
    return versions
