"""`course`, `rocket`, `spectrum` and `face_maps`, against direct computations."""

import librosa
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import painnet
from painnet.corpora.corpus import Channel
from painnet.features.audio import spectrum
from painnet.features.backbones.face_maps import StageBackbone
from painnet.features.physio import course, rocket


def described(windows, rate, kind="eda"):
    names = course._names(Channel("x", kind, rate))
    return dict(zip(names, course.course(windows, rate, kind).T, strict=True))


@pytest.mark.parametrize("rate", [20, 100, 512])
def test_the_course_of_a_parabola_is_its_calculus_at_any_rate(rate):
    time = np.arange(5 * rate) / rate
    columns = described((1.5 * time**2 - 4 * time + 9)[None], rate)
    for segment in (8, 10, 13):
        middle = (segment - 0.5) / 20 * 5
        assert columns[f"medium_slope_{segment}"] == pytest.approx(
            3 * middle - 4, rel=0.04, abs=0.1
        )
        assert columns[f"medium_bend_{segment}"] == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_shapes_ignore_a_windows_level_and_gain(seed):
    windows = np.random.default_rng(seed).normal(size=(3, 137)).cumsum(axis=1)
    plain, changed = described(windows, 25), described(1000 * windows - 77, 25)
    for name, values in plain.items():
        if name.endswith("_size"):
            expected = values + 3
        else:
            expected = values if "_shape" in name or "_size" in name else 1000 * values
        np.testing.assert_allclose(changed[name], expected, rtol=1e-6, atol=1e-6)


def test_a_burst_of_emg_shows_in_its_segment_and_a_flat_window_is_undefined():
    windows = np.random.default_rng(0).normal(size=(2, 2000))
    windows[0, 1200:1400] *= 10
    windows[1] = 3.3
    columns = described(windows, 400, "emg")
    assert columns["native_slope_size_7"][0] == pytest.approx(0.9, abs=0.1)
    assert np.isnan([values[1] for values in columns.values()]).all()
    assert course.course(windows[:, :2], 1, "eda").shape == (2, 308)


@pytest.mark.parametrize("length", [2, 50, 333])
def test_rocket_equals_direct_convolutions(length):
    windows = np.random.default_rng(0).normal(size=(4, length)).cumsum(axis=1)
    shares = rocket.rocket(5 * windows + 3, 30, 2, [7]).reshape(4, 30, 2)
    kernels = zip(*rocket.random_kernels(30, length, [7]), strict=True)
    for kernel, (weights, dilation, bias) in enumerate(kernels):
        spread = np.kron(weights, np.eye(dilation)[0])[: 8 * dilation + 1]
        for row, window in enumerate(windows):
            output = np.correlate(np.pad(window, 4 * dilation, "edge"), spread)
            above = output > bias * np.sqrt(np.mean(output**2))
            expected = [above[: length // 2].mean(), above[length // 2 :].mean()]
            np.testing.assert_allclose(shares[row, kernel], expected, atol=1e-6)


def test_the_spectrum_is_librosas_over_the_loud_frames_and_ignores_pauses():
    random = np.random.default_rng(0)
    sound = (random.normal(size=16_000) * np.linspace(0.01, 0.3, 16_000)).astype(np.float32)
    # librosa centres the 400 samples of the taper in 512.
    framing = {"n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}
    bands = {"n_mels": 64, "fmax": 7200, "norm": None}
    powers = (
        librosa.feature.melspectrogram(y=np.pad(sound, 56), sr=16_000, **framing, **bands) / 150
    )
    loud = powers[:, powers.sum(axis=0) >= powers.sum(axis=0).max() / 10**1.5]
    expected = np.percentile(10 * np.log10(loud), spectrum.PERCENTILES, axis=1)
    np.testing.assert_allclose(spectrum.loud_spectrum(sound, 16_000), expected, atol=0.01)
    paused = np.pad(sound, (32_000, 0))
    np.testing.assert_allclose(spectrum.loud_spectrum(paused, 16_000), expected, atol=0.01)


@pytest.fixture(scope="module")
def tiny_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model("test_convnext", num_classes=0).state_dict(), path)
    return path


def test_face_maps_are_the_stages_pooled_on_grids(tiny_weights):
    backbone = StageBackbone("test_convnext", tiny_weights, 64)
    pictures = torch.randint(0, 256, (2, 3, 64, 64), generator=torch.Generator().manual_seed(0))
    model, expected = backbone.model.model, []
    maps = model.stages[0](model.stem((pictures - backbone.mean) / backbone.sd))
    for stage, grid in zip(model.stages[1:], (4, 2, 1), strict=True):
        maps = stage(maps)
        expected.append(maps.reshape(2, -1, grid, 2, grid, 2).mean(dim=(3, 5)).flatten(1))
    torch.testing.assert_close(backbone(pictures), torch.cat(expected, dim=1))


def test_auto_runs_on_simulated_faces_and_predicts(tiny_weights, tmp_path):
    cohort = ["data.people=3", "data.events=3"]
    maps = ["backbone=test_convnext", f"weights={tiny_weights}", "size=64"]
    settings = [*cohort, "data.modalities=[video]", *(f"features.sets.face_maps.{s}" for s in maps)]
    result = painnet.train("model=auto", *settings, f"run_dir={tmp_path}", quiet=True)
    assert {"face_maps: share", "lbp_top: share"} <= set(result.metrics["chosen"][0])
    new = ["data=simulated", "data.people=1", "data.events=2", "data.seed=1"]
    assert painnet.predict(f"run_dir={tmp_path}", *new, quiet=True)["p_T3"].between(0, 1).all()
