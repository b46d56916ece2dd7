"""Each preset of the first paper learns a clear effect. `test_unbc.py` has the second paper's."""

import numpy as np
import pytest
import soundfile
import timm
import torch
import toy
from safetensors.torch import save_file

import painnet
from painnet.config.parts import CONFIGS


def presets(table):
    return sorted(path.stem for path in CONFIGS.glob(f"experiment/{table}_*.yaml"))


@pytest.mark.parametrize("preset", presets("physio"))
def test_a_physiology_preset_learns(tmp_path, preset):
    """People differ in level far more than their windows move, as in skin conductance."""
    cohort = toy.cohort(events=40, effect=1.5)
    cohort.signals += 50 * np.arange(4)[:, None, None, None]
    settings = [f"experiment={preset}", "epochs=25", "final_model=false", "protocol=holdout"]
    assert toy.Study(tmp_path, cohort, *settings).train().metrics["headline"]["value"] > 0.8


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("voices"), np.random.default_rng(0)
    rows, times = ["subject,label,audio"], np.arange(6000) / 16_000
    for number in range(144):  # the forest splits no fewer than 40
        pitch = random.uniform(120, 160) * (1 + 2 * (number % 2))
        sound = (times * pitch % 1 - 0.5) / 4 + random.normal(0, 0.01, len(times))
        soundfile.write(folder / f"{number}.wav", sound, 16_000)
        rows.append(f"{number // 72},{number % 2},{number}.wav")
    (folder / "samples.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("preset", presets("voice"))
def test_a_voice_preset_learns(tmp_path, voices, preset):
    settings = [f"experiment={preset}", "data=manifest", f"data.root={voices}", "device=cpu"]
    settings += [f"run_dir={tmp_path}/run", f"cache_dir={voices}/cache", "final_model=false"]
    if "vgg16" in preset:
        torch.manual_seed(0)  # a tiny backbone stands in for VGG16
        save_file(timm.create_model("test_resnet").state_dict(), voices / "weights.safetensors")
        settings += ["features.backbone=test_resnet", "features.size=32", "features.steps=3"]
        settings += [f"features.weights={voices}/weights.safetensors", "batch_size=4"]
    assert painnet.train(*settings, quiet=True).metrics["headline"]["value"] > 0.8
