"""What goes to W&B: settings and results, with no recording, subject name or path."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.config.overrides import dotted
from painnet.config.parts import GROUPS_OF_PARTS, is_shipped
from painnet.evaluation.curves import Curves
from painnet.evaluation.held_out import HeldOut
from painnet.evaluation.metrics import scores_by_subject
from painnet.runs.folder import RunFolder

_PRIVATE_KEYS = re.compile(
    r"(data\.(root|subjects|exclude_subjects|where|ignore)|protocol\.subjects"
    r"|run_dir|cache_dir|train_also|init_from|labels|logger|launcher|removed|.*\._about_)(\..*)?"
)
_PATH = re.compile(r"[\\/]|\.\w{2,11}$")
_MOST_POINTS = 5000
_MOST_ROC_POINTS = 200


def public_name(config: dict[str, Any]) -> str:
    return "-".join(config[section].get("_name_", "own") for section in GROUPS_OF_PARTS)


def public_config(config: dict[str, Any]) -> dict[str, Any]:
    """A user's own reader may take names under any key, so its text settings stay here."""
    own_reader = not is_shipped(config["data"])

    def is_private(key: str, value: object) -> bool:
        texts = [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
        if key.endswith(("._target_", "._name_")) or key == "shard":
            return False
        if texts and own_reader and key.startswith("data."):
            return True
        return bool(_PRIVATE_KEYS.fullmatch(key)) or any(map(_PATH.search, texts))

    return {
        key.removesuffix("._name_"): value
        for key, value in dotted(config).items()
        if not is_private(key, value)
    }


def log_results(client: Any, run: RunFolder, models: bool, in_sweep: bool) -> None:
    """In a sweep, held-out scores stay here, where they cannot steer the choice of settings."""
    import wandb

    result = run.result()
    metrics, predictions = result.metrics, result.predictions
    client.summary.update({name: metrics[name] for name in ("samples", "subjects", "folds")})
    client.summary["caveats"] = _public_caveats(metrics)
    if (run.path / "curves.csv").exists():
        curves = pd.read_csv(run.path / "curves.csv")
        kept = curves[curves["kept"] & (curves["stage"] == "prediction")]["validation_loss"]
        if kept.notna().any():
            client.summary["validation_loss"] = float(kept.mean())
    if models:
        artifact = wandb.Artifact(f"models-{client.id}", type="model")
        for number in range(metrics["folds"]):
            # A fold's own file also holds what it predicted for each held-out sample.
            with tempfile.TemporaryDirectory() as folder:
                run.load_fold(number).model.save(file := Path(folder, f"{number:03}.safetensors"))
                artifact.add_file(str(file))
        client.log_artifact(artifact)
    if in_sweep:
        return
    client.summary.update(
        {
            f"held_out/{score}/{name}": value
            for score, figures in metrics["scores"].items()
            for name, value in _figures(figures, metrics["baseline"][score]).items()
        }
    )
    client.summary.update({f"held_out/headline/{k}": v for k, v in _headline(metrics).items()})
    held = HeldOut.of(predictions, metrics)
    plots = _class_plots(held) if metrics["classes"] else _scatter(predictions)
    client.log({"held_out/by_fold": _by_fold(held), **plots})


def _public_caveats(metrics: dict[str, Any]) -> str:
    """Those of no kind come from the checks or a user's code, and may name people and files."""
    caveats = metrics["caveats"]
    public = [caveat for caveat in caveats if caveat in metrics["caveat_kinds"]]
    if withheld := len(caveats) - len(public):
        public.append(f"The run folder has {withheld} more, which may make these scores false.")
    return " ".join(public)


def _figures(figures: dict[str, Any], baseline: dict[str, Any]) -> dict[str, float]:
    low, high = figures["interval"] or (None, None)
    named = {name: figures[name] for name in ("mean", "sd", "pooled")}
    named |= {"low": low, "high": high, "trivial": baseline["mean"]}
    return {name: value for name, value in named.items() if value is not None}


def _headline(metrics: dict[str, Any]) -> dict[str, object]:
    headline = metrics["headline"]
    low, high = headline["interval"] or (None, None)
    named = {name: headline[name] for name in ("name", "value", "chance")}
    named |= {"low": low, "high": high, "p": (metrics["permutations"] or {}).get("p")}
    return {name: value for name, value in named.items() if value is not None}


def _by_fold(held: HeldOut) -> Any:
    import wandb

    # With folds in the place of subjects, each fold gets its own scores.
    by_fold = held.table.assign(subject=held.table["fold"].astype(str))
    scores, sizes = (
        scores_by_subject(replace(held, table=by_fold)),
        by_fold["subject"].value_counts(),
    )
    rows = [[int(fold), int(sizes[fold]), *own.values()] for fold, own in scores.items()]
    return wandb.Table(["fold", "samples", *next(iter(scores.values()))], rows)


def _class_plots(held: HeldOut) -> dict[str, Any]:
    import wandb

    truth, predicted, classes = held.truth, held.predicted, held.task.classes or []
    rows = []
    for position in np.unique(truth) if len(np.unique(truth)) > 1 else ():
        name, curves = classes[position], Curves.of(truth == position, held.evidence[:, position])
        false, true = curves.false_rate, curves.recall
        kept = np.unique(np.linspace(0, len(false) - 1, _MOST_ROC_POINTS).astype(int))
        rows += [
            [name, *point] for point in zip(false[kept].tolist(), true[kept].tolist(), strict=True)
        ]
    roc = wandb.Table(["class", "false positive rate", "true positive rate"], rows)
    return {
        "held_out/confusion": wandb.plot.confusion_matrix(
            y_true=truth.tolist(), preds=predicted.tolist(), class_names=classes
        ),
        "held_out/roc": wandb.plot.line(
            roc, "false positive rate", "true positive rate", stroke="class", title="ROC"
        ),
    }


def _scatter(predictions: pd.DataFrame) -> dict[str, Any]:
    import wandb

    # Shuffled, so that the order of the rows says nothing about whose they are.
    shown = predictions.sample(min(len(predictions), _MOST_POINTS), random_state=0)
    table = wandb.Table(["true", "predicted"], shown[["label", "prediction"]].to_numpy().tolist())
    plot = wandb.plot.scatter(table, "true", "predicted", title="Predicted against true")
    return {"held_out/predicted_against_true": plot}
