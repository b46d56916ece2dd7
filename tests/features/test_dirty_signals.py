"""Mains hum, a pulse under motion, and the quality index."""

import numpy as np
import pytest
from lab_files import pulse_wave
from physio_signals import simulated_window

import painnet
from painnet.checks.quality import quality_of
from painnet.corpora.corpus import Trace
from painnet.features.hum import without_hum
from painnet.features.physio import describe


def skin(random, count, rate, seconds=8):
    return 4 + np.cumsum(random.normal(0, 0.002, (count, seconds * rate)), axis=1)


def hum(random, count, rate, mains, seconds=8):
    hertz, phase = random.normal(mains, 0.04, (count, 1)), random.uniform(0, 7, (count, 1))
    angle = 2 * np.pi * hertz * np.arange(seconds * rate) / rate + phase
    return np.sin(angle) + 0.2 * (rate > 400) * np.sin(3 * angle)


@pytest.mark.parametrize("mains", [50, 60])
@pytest.mark.parametrize("rate", [100, 256, 1000])
def test_hum_goes_and_a_clean_window_is_untouched(rate, mains):
    random = np.random.default_rng(0)
    clean = skin(random, 20, rate)
    np.testing.assert_allclose(
        without_hum(clean + hum(random, 20, rate, mains), rate), clean, atol=0.015
    )
    for quiet in (clean, random.normal(size=clean.shape)):
        np.testing.assert_array_equal(without_hum(quiet.copy(), rate), quiet)


@pytest.mark.parametrize("features", ["course", "physio"])
def test_a_study_and_its_model_score_alike_with_hum(tmp_path, features):
    random, labels = np.random.default_rng(0), np.arange(96) % 2
    clean = skin(random, 96, 100) + 0.08 * np.outer(labels, np.hanning(800))
    corpora = [
        painnet.corpus_from_windows(
            own[:, None], np.arange(96) // 16, labels, rate=100, channels=["eda"]
        )
        for own in (clean, clean + hum(random, 96, 100, 50))
    ]
    plain, humming = (
        painnet.train(
            f"features={features}", "model=ridge", f"run_dir={tmp_path}/{n}", data=own, quiet=True
        )
        for n, own in enumerate(corpora)
    )
    assert "Mains hum was taken out of eda" in humming.metrics["notes"][0]
    assert (plain.predictions["p_1"] - humming.predictions["p_1"]).abs().mean() < 0.03
    model = painnet.load_model(f"run_dir={plain.run_dir}")
    assert (model.predict(corpora[0])["p_1"] - model.predict(corpora[1])["p_1"]).abs().mean() < 0.03


@pytest.mark.parametrize("per_minute", [48, 75, 140])
def test_a_pulse_under_motion_keeps_its_rate_and_loses_its_variability(per_minute):
    random, time = np.random.default_rng(0), np.arange(3840) / 64
    motion = np.cumsum(random.normal(size=(10, 3840)), axis=1) * (np.abs(time - 25) > 9)
    features = describe(pulse_wave(time, per_minute) + 3 * motion, 64, "bvp")
    np.testing.assert_allclose(features["heart_rate"], per_minute, atol=3)
    assert np.isnan(features["log_rmssd"]).all()
    assert np.isnan(describe(random.normal(size=(50, 3840)), 64, "bvp")["heart_rate"]).all()


@pytest.mark.parametrize("kind", ["eda", "ecg", "bvp", "rsp"])
def test_quality_falls_with_noise_gaps_and_a_dead_sensor(kind):
    clean = simulated_window(kind, 10, 128)
    noise = np.random.default_rng(0).normal(0, 10 * clean.std() + 0.1 * abs(clean.mean()), 1280)
    halved = np.where(np.arange(1280) < 640, clean, np.nan)
    values = np.r_[clean, clean + noise, np.zeros(1280), halved]
    trace = Trace(values, 128, 1280 * np.arange(4), 1280 * np.arange(1, 5))
    good, noisy, dead, half = quality_of(trace, kind, None, np.zeros(len(values), bool))
    assert good > 0.85 and noisy < 0.25 and dead == 0 and 0.1 < half <= 0.5


def test_levels_are_described_in_their_own_unit():
    ramp = np.r_[np.zeros(50), np.linspace(0, 3, 50), np.full(100, 3)] + 1
    features = {name: own[0] for name, own in describe(ramp[None], 20, "au").items()}
    expected = {"mean": ramp.mean(), "low": 1, "peak": 4, "rise": 3, "change_4": 3}
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=0.02)
    assert features["slope"] == pytest.approx(np.polyfit(np.arange(200) / 20, ramp, 1)[0], abs=0.01)
