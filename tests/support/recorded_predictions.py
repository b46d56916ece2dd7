"""The predictions of every shipped model and feature set, on a small simulated cohort.

    python tests/support/recorded_predictions.py

records the studies that are new, or whose parts have a new version. It overwrites no other.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np

import painnet
from painnet.config.composition import compose_settings
from painnet.config.parts import CONFIGS
from painnet.config.settings import Settings, check
from painnet.runs.folder import RunFolder
from painnet.runs.identity import code_versions

RECORDED = Path(__file__).with_suffix(".json")
COHORT = ["data.people=4", "data.events=4"]
RARE = np.arange(120) % 5 == 0
LABELS = {
    "classes": np.arange(120) % 3,
    "rare": 1 * RARE,
    "groups": np.arange(120) // 20 % 2,
    "ratings": np.arange(120) * 7 % 10,
}
_FOR_FORM = {"table": "ridge", "windows": "cnn1d", "sequence": "vgg16_bilstm"}


def _shipped(group):
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def _with_model(features):
    data = ["data=feature_table"] * (features == "table")
    for model in _FOR_FORM.values():
        try:
            compose_settings([*data, f"features={features}", f"model={model}"])
        except painnet.PainnetError:
            continue
        more = {"joined": " features.of=[physio,course]", "table": " labels=classes"}
        return f"features={features} model={model}{more.get(features, '')}"


def studies():
    """Each as its settings. `labels=` stands for a table with those labels."""
    return [
        *(f"model={name}" + " task=regression" * (name == "svr") for name in _shipped("model")),
        *map(_with_model, _shipped("features")),
        *(f"model=ridge protocol={name} labels=groups" for name in _shipped("protocol")),
        *(f"model={m} labels={own}" for m in ("auto", "svm_rbf", "mlp") for own in LABELS),
        "model=boosted_trees labels=classes",
        "model=mlp patience=1 labels=classes",
        "model=mlp ensemble=2 ordinal=true augment=table labels=classes",
        "model=svm_rbf search=random search.trials=3 labels=rare",
        "model=logistic_regression late_fusion=channel",
        "model=naive_bayes calibrate=true subject_zscore=true",
        "model=ridge adapt=fine_tune labels=classes",
    ]


def run(study, folder):
    """`folder` may be shared, and then keeps the features and the stand-ins for backbones."""
    settings = [word for word in study.split() if not word.startswith("labels=")]
    given = {}
    if labels := study.partition("labels=")[2]:
        values = np.random.default_rng(0).normal(size=(120, 6)) + LABELS[labels][:, None] / 3
        given = {"data": painnet.corpus_from_table(values, np.arange(120) // 20, LABELS[labels])}
    else:
        features = compose_settings(settings)["features"]
        few = features["modality"] in ("audio", "video")
        settings += ["data.people=3", "data.events=2"] if few else COHORT
        settings += _stand_ins(features, folder)
    settings += ["epochs=2", "device=cpu", "workers=1", "final_model=false"]
    settings += [f"cache_dir={folder}/cache", f"run_dir={tempfile.mkdtemp(dir=folder)}"]
    return painnet.train(*settings, **given, quiet=True)


def record_of(result):
    versions = code_versions(check(Settings, RunFolder(result.run_dir).settings()))
    outputs = result.predictions.iloc[:40, -1].round(5).tolist()
    return {"versions": " ".join(own.split()[1] for own in versions.values()), "outputs": outputs}


def _stand_ins(features, folder):
    """Tiny backbones and encoders. NumPy draws their weights, which thus never change."""
    if "backbone" in features:
        import timm
        from safetensors.torch import save_file

        name = "test_convnext" if features["_name_"] == "face_maps" else "test_resnet"
        path = folder / f"{name}.safetensors"
        save_file(_drawn(timm.create_model(name, num_classes=0)).state_dict(), path)
        small = [f"backbone={name}", f"weights='{path}'", "size=64", "steps=2"]
        return [f"features.{setting}" for setting in small]
    if "encoder" in features:
        import transformers

        sizes = {"num_attention_heads": 2, "conv_dim": [8] * 7, "intermediate_size": 16}
        config = transformers.Wav2Vec2Config(hidden_size=16, num_hidden_layers=2, **sizes)
        _drawn(transformers.AutoModel.from_config(config)).save_pretrained(folder / "encoder")
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder / "encoder")
        return [f"features.encoder='{folder}/encoder'"]
    return []


def _drawn(network):
    random = np.random.RandomState(0)
    for _, weights in sorted(network.named_parameters()):
        drawn = random.normal(weights.ndim == 1, weights[0].numel() ** -0.5, weights.shape)
        weights.data.copy_(weights.new_tensor(drawn))
    return network


if __name__ == "__main__":
    os.environ["PAINNET_REPORT"] = "off"
    earlier, lines = json.loads(RECORDED.read_bytes()), []
    with tempfile.TemporaryDirectory() as scratch:
        for study in studies():
            record = record_of(run(study, Path(scratch)))
            if earlier.get(study, {}).get("versions") == record["versions"]:
                record = earlier[study]
            lines.append(f" {json.dumps(study)}: {json.dumps(record)}")
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
