"""Beats, responses, breaths and bursts against known truth, NeuroKit2 and real recordings.

With ``-rP``, pytest prints the agreement that docs/signals.md quotes.
"""

import neurokit2 as nk
import numpy as np
import pytest
from physio_signals import (
    beat_times,
    bump,
    clock,
    cut,
    filtered,
    real_ecg,
    real_pulse,
    simulated_ecg,
    simulated_pulse,
    simulated_response,
    simulated_window,
)

from painnet.features.physio import KINDS, bvp, describe, ecg, eda, rsp
from painnet.features.physio.conditioning import resample
from painnet.features.physio.traces import Traces

HEARTS = {"ecg": simulated_ecg, "bvp": simulated_pulse}
both_hearts = pytest.mark.parametrize("kind", HEARTS)


def one(window, rate, kind):
    return {name: value[0] for name, value in describe(window[None], rate, kind).items()}


def detect(detector, windows, rate, kind):
    with np.errstate(all="ignore"):
        return detector(Traces.of(*resample(windows, rate, KINDS[kind].rate)))


def agreement(found, reference, tolerance, judged=lambda times: times >= 0):
    """The shares of the reference's events that were found, and of ours that it confirms."""
    near = np.abs(found[:, None] - reference) <= tolerance
    recall = near.any(axis=0)[judged(reference)].mean()
    precision = near.any(axis=1)[judged(found)].mean()
    print(f"{judged(reference).sum()} events: {recall:.1%} found, {precision:.1%} confirmed")
    return min(recall, precision)


def beat_agreement(beats, starts, reference, tolerance):
    """Agreement in the 5 s windows that were given beats, 0.2 s or more from their edges."""
    trusted = np.flatnonzero(beats.events.count())
    print(f"{len(trusted)} of {len(starts)} windows have beats")
    assert len(trusted) > 0.9 * len(starts)
    return agreement(
        starts[beats.events.window] + beats.time,
        reference,
        tolerance,
        judged=lambda times: np.isin(times // 5, trusted) & (np.abs(times % 5 - 2.5) < 2.3),
    )


@pytest.mark.parametrize("polarity", [1, -1])
def test_real_heartbeats_agree_with_neurokit(polarity):
    recording, rate = real_ecg()
    reference = nk.ecg_peaks(nk.ecg_clean(recording, rate), rate)[1]["ECG_R_Peaks"] / rate
    windows, starts = cut(polarity * recording, rate, 5)
    beats, *_ = detect(ecg.find_beats, windows, rate, "ecg")
    assert beat_agreement(beats, starts, reference, tolerance=0.05) > 0.95


def test_real_pulses_agree_with_neurokit():
    recording, rate = real_pulse()
    crests = nk.ppg_findpeaks(nk.ppg_clean(recording, rate), rate)["PPG_Peaks"] / rate
    windows, starts = cut(recording, rate, 5)
    beats, *_ = detect(bvp.find_pulses, windows, rate, "bvp")
    # We time the upstroke, which must lie in the 0.2 s before NeuroKit2's crest.
    assert beat_agreement(beats, starts, crests - 0.1, tolerance=0.1) > 0.95


@both_hearts
@pytest.mark.parametrize("per_minute", [42, 70, 120, 180])
def test_heart_rate_in_four_noisy_unfiltered_seconds(kind, per_minute):
    time, rng = clock(4, 256), np.random.default_rng(0)
    starts = rng.uniform(0, 60 / per_minute, 20)
    windows = np.array([HEARTS[kind](time, beat_times(4, per_minute, s)) for s in starts])
    windows += 0.05 * rng.normal(size=windows.shape) + 0.3 * np.sin(2 * np.pi * 50 * time)
    windows += 500 + np.sin(2 * np.pi * 0.2 * time)
    np.testing.assert_allclose(describe(windows, 256, kind)["heart_rate"], per_minute, rtol=0.06)


@both_hearts
@pytest.mark.parametrize("polarity", [1, -1])
def test_variability_matches_the_simulated_beats(kind, polarity):
    beats = beat_times(30, 60)
    intervals = 1000 * np.diff(beats[(beats > 0) & (beats < 29.9)])
    features = one(polarity * HEARTS[kind](clock(30, 250), beats), 250, kind)
    assert features["heart_rate"] == pytest.approx(60_000 / intervals.mean(), abs=0.1)
    assert features["heart_rate_max"] == pytest.approx(60_000 / intervals.min(), abs=0.3)
    assert 10 ** features["log_sdnn"] == pytest.approx(intervals.std(ddof=1), abs=1)
    rmssd = np.sqrt(np.mean(np.diff(intervals) ** 2))
    assert 10 ** features["log_rmssd"] == pytest.approx(rmssd, abs=1)


def test_a_quickening_heart_has_a_positive_slope():
    beats = np.cumsum(np.linspace(1, 0.6, 10)) - 0.5
    features = one(simulated_ecg(clock(8, 256), beats), 256, "ecg")
    middles, per_minute = (beats[1:] + beats[:-1]) / 2, 60 / np.diff(beats)
    slope = np.polyfit(middles, per_minute, 1)[0]
    assert features["heart_rate_slope"] == pytest.approx(slope, rel=0.02)
    assert features["time_of_fastest_beat"] == pytest.approx(middles[-1], abs=0.01)
    assert features["heart_rate_change"] > 10


def test_a_missed_beat_is_not_counted_as_variability():
    beats = np.delete(np.arange(0.4, 10, 0.8), 5)
    features = one(simulated_ecg(clock(10, 256), beats), 256, "ecg")
    assert features["heart_rate"] == pytest.approx(75, abs=0.2)
    assert features["log_rmssd"] < 0.5


def test_pulse_shape_matches_the_simulated_wave():
    phase = clock(8, 128) % 1
    wave = 2 * np.where(
        phase < 0.2, np.sin(phase * np.pi / 0.4), np.cos((phase - 0.2) * np.pi / 1.6)
    )
    features = one(wave**2, 128, "bvp")
    assert 10 ** features["log_pulse_amplitude"] == pytest.approx(4, rel=0.1)
    assert features["pulse_rise_time"] == pytest.approx(0.2, abs=0.04)
    assert features["pulse_width"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "name", "band"),
    [
        ("ecg", "heart_rate", ([0.5, 40], "bandpass")),
        ("bvp", "heart_rate", ([0.5, 8], "bandpass")),
        ("eda", "scr_latency", (3, "lowpass")),
        ("rsp", "breath_rate", (2, "lowpass")),
        ("emg", "burst_latency", (20, "highpass")),
    ],
)
def test_noise_seldom_yields_events(kind, name, band):
    noise = np.random.default_rng(0).normal(size=(300, 5 * 256))
    windows = np.vstack([noise, filtered(noise, 256, *band)])
    share = np.isfinite(describe(windows, 256, kind)[name]).mean()
    print(f"{share:.1%} of {len(windows)} noise windows have a {name}")
    assert share < 0.02


@pytest.mark.parametrize("rate", [4, 100, 2000])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_response_is_measured(rate, unit):
    time = clock(8, rate)
    features = one(unit * (5 + 0.4 * simulated_response(time, 2)), rate, "eda")
    assert features["scr_per_minute"] == pytest.approx(60 / 8, rel=0.03)
    assert 10 ** features["scr_log_amplitude"] == pytest.approx(0.4 * unit, rel=0.05)
    assert features["scr_latency"] == pytest.approx(2, abs=0.25)
    assert features["scr_peak_time"] == pytest.approx(3.5, abs=0.1)
    assert features["scr_rise_time"] == pytest.approx(1.5, abs=0.3)
    assert features["scr_half_recovery"] == pytest.approx(1.62, abs=0.1)
    assert 10 ** features["log_tonic_level"] == pytest.approx(5 * unit, rel=0.001)


def test_a_response_cut_short_has_an_onset_but_no_peak():
    features = one(5 + simulated_response(clock(5, 100), 4), 100, "eda")
    assert features["scr_unfinished"] == 1
    assert features["scr_latency"] == pytest.approx(4, abs=0.25)
    assert np.isnan([features["scr_peak_time"], features["scr_rise_time"]]).all()


@pytest.mark.parametrize("noise", [0, 0.002])
def test_falling_or_drifting_eda_has_no_response(noise):
    time = clock(5, 100)
    shapes = np.array([-0.1 * time, np.exp(-time), -0.5 * (time > 2), -(time**2) / 25, 0.1 * time])
    windows = 5 + shapes + noise * np.random.default_rng(0).normal(size=shapes.shape)
    for version in (windows, filtered(windows, 100, 3, "lowpass")):
        np.testing.assert_array_equal(describe(version, 100, "eda")["scr_per_minute"], 0)


def test_responses_agree_with_neurokit():
    time, rng = clock(600, 32), np.random.default_rng(0)
    onsets = np.arange(5, 590, 12) + rng.uniform(0, 5, 49)
    recording = 5 - 0.001 * time + 0.003 * rng.normal(size=len(time))
    recording += sum(rng.uniform(0.2, 1) * simulated_response(time, onset) for onset in onsets)
    reference = nk.eda_process(recording, 32)[1]["SCR_Peaks"] / 32
    responses = detect(eda.find_responses, recording[None], 32, "eda")
    assert agreement(responses.peak, reference, tolerance=0.3) > 0.95
    np.testing.assert_allclose(responses.peak, onsets + 1.5, atol=0.15)


def test_breaths_agree_with_neurokit():
    recording = nk.rsp_simulate(300, sampling_rate=50, respiratory_rate=15, random_state=0)
    reference = nk.rsp_peaks(nk.rsp_clean(recording, 50), 50)[1]["RSP_Peaks"] / 50
    windows, starts = cut(recording, 50, 10)
    inward, _ = detect(rsp.find_breaths, windows, 50, "rsp")
    found = (starts[inward.events.window] + inward.end)[~np.isnan(inward.end)]

    def judged(times):
        return (np.abs(times % 10 - 5) < 4) & (np.abs(times - 150) < 140)

    assert agreement(found, reference, 0.4, judged) > 0.95


@pytest.mark.parametrize("per_minute", [8, 15, 30])
def test_breath_rate_and_depth_survive_drift(per_minute):
    time = clock(30, 32)
    features = one(1.5 * np.sin(2 * np.pi * per_minute / 60 * time) + 0.3 * time, 32, "rsp")
    assert features["breath_rate"] == pytest.approx(per_minute, rel=0.03)
    assert 10 ** features["log_breath_depth"] == pytest.approx(3, rel=0.1)
    assert features["inhale_share"] == pytest.approx(0.5, abs=0.03)


def test_less_than_a_breath_gives_its_half_but_no_rate():
    features = one(-np.cos(2 * np.pi * (clock(4, 100) - 1) / 4), 100, "rsp")
    assert features["inhale_time"] == pytest.approx(2, abs=0.1)
    assert features["first_inhale_time"] == pytest.approx(1, abs=0.1)
    assert np.isnan([features["breath_rate"], features["exhale_time"]]).all()


def test_a_burst_of_muscle_activity_is_timed():
    time = clock(5, 1000)
    noise = np.random.default_rng(0).normal(size=len(time))
    features = one(noise * np.where(np.abs(time - 2.5) < 0.5, 6, 1), 1000, "emg")
    assert features["bursts_per_minute"] == 12
    assert features["burst_latency"] == pytest.approx(2, abs=0.1)
    assert features["longest_burst"] == pytest.approx(1, abs=0.2)
    assert features["energy_time"] == pytest.approx(2.5, abs=0.1)


def test_emg_frequencies_are_found():
    time = clock(4, 1000)
    features = one(np.sin(2 * np.pi * np.where(time < 2, 150, 80) * time), 1000, "emg")
    assert features["median_frequency_change"] == pytest.approx(-70, abs=1)
    assert features["power_60_120"] == pytest.approx(0.5, abs=0.02)
    assert np.isnan(one(simulated_window("emg", 4, 200), 200, "emg")["power_120_250"])


def test_the_time_course_of_an_oscillation_is_that_of_its_amplitude():
    time = clock(5, 500)
    features = one(np.sin(2 * np.pi * 90 * time) * (1 + 3 * bump(time, 3.25, 0.3)), 500, "emg")
    assert features["time_of_max"] == pytest.approx(3.25, abs=0.05)
    assert max(range(1, 11), key=lambda i: features[f"segment_{i}"]) == 7
