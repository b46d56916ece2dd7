"""General and between-channel features against independent references."""

import neurokit2 as nk
import numpy as np
import pytest
from physio_signals import bump, clock
from scipy import signal, stats
from sklearn.metrics import mutual_info_score

from painnet.features.physio import describe, emg, similarity
from painnet.features.physio.conditioning import resample
from painnet.features.physio.events import Events, find_rises
from painnet.features.physio.general import entropy, spectrum, time_course, variability
from painnet.features.physio.traces import Traces

RATE = 20
WINDOWS = 7 + 3 * signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(6, 200)))
Z = stats.zscore(WINDOWS, axis=1)
TIME = clock(10, RATE)


def assert_features(actual, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=1e-9, atol=1e-12, err_msg=name)


def test_amplitude_matches_scipy():
    expected = {
        "mean": WINDOWS.mean(axis=1),
        "log_sd": np.log10(WINDOWS.std(axis=1)),
        "log_range": np.log10(np.ptp(WINDOWS, axis=1)),
        "log_iqr": np.log10(stats.iqr(WINDOWS, axis=1)),
        "z_min": Z.min(axis=1),
        "z_median": np.median(Z, axis=1),
        "z_max": Z.max(axis=1),
        "skewness": stats.skew(WINDOWS, axis=1),
        "log_kurtosis": np.log10(stats.kurtosis(WINDOWS, axis=1, fisher=False)),
    }
    assert_features(describe(WINDOWS, RATE, "emg"), expected)  # EMG is not resampled


def test_variability_of_a_sine_follows_from_its_frequency():
    sine = 3 * np.sin(2 * np.pi * 2 * clock(10, 1000) + 1)
    features = variability.features(Traces.of(sine[None], 1000))
    assert 10 ** features["log_speed"] == pytest.approx(4 * 3 * 2, rel=1e-3)
    assert 10 ** features["log_mobility"] == pytest.approx(2 * np.pi * 2, rel=1e-3)
    assert features["log_complexity"] == pytest.approx(0, abs=1e-3)
    assert features["crossing_rate"] == pytest.approx(4)
    assert features["rising_share"] == pytest.approx(0.5, abs=1e-3)


def test_time_course_matches_direct_formulas():
    expected = {
        "segment_3": Z[:, 40:60].mean(axis=1),
        "slope_5": np.polyfit(TIME[160:], Z[:, 160:].T, 1)[0],
        "trend": [stats.pearsonr(TIME, row).statistic for row in WINDOWS],
        "time_of_max": TIME[WINDOWS.argmax(axis=1)],
        "time_of_min": TIME[WINDOWS.argmin(axis=1)],
        "steepest_fall": -np.diff(Z).min(axis=1) * RATE,
        "time_of_steepest_rise": TIME[np.diff(Z).argmax(axis=1)] + 0.5 / RATE,
    }
    assert_features(time_course.features(Traces.of(WINDOWS, RATE)), expected)


def test_stationarity_sees_a_tenfold_growth():
    time = clock(8, 128)
    growing = np.sin(2 * np.pi * 4 * time) * np.where(time < 4, 1, 10)
    features = describe(growing[None], 128, "other")
    assert features["log_sd_ratio"] == pytest.approx(1, abs=0.01)
    assert features["log_speed_ratio"] == pytest.approx(1, abs=0.02)
    assert features["mean_drift"] == pytest.approx(0, abs=0.01)
    assert features["sd_drift"] == pytest.approx(4.5 / np.sqrt(50.5), abs=0.01)


def test_entropies_match_neurokit_and_scipy():
    expected = {
        "sample_entropy": [nk.entropy_sample(z, dimension=2, tolerance=0.2)[0] for z in Z],
        "permutation_entropy": [nk.entropy_permutation(z, dimension=3)[0] for z in Z],
        "histogram_entropy": [stats.entropy(np.histogram(z, 16)[0], base=16) for z in Z],
    }
    assert_features(entropy.features(Traces.of(WINDOWS, RATE)), expected)


def test_spectrum_matches_scipy():
    hertz, power = signal.periodogram(WINDOWS[:, :199], RATE, window="hann", detrend="linear")
    features = spectrum.features(Traces.of(WINDOWS[:, :199], RATE))
    expected = {
        "mean_frequency": (power * hertz).sum(axis=1) / power.sum(axis=1),
        "peak_frequency": hertz[power.argmax(axis=1)],
        "spectral_entropy": stats.entropy(power, axis=1),
    }
    assert_features(features, expected)
    running = power.cumsum(axis=1) / power.sum(axis=1, keepdims=True)
    for name, share in {"median_frequency": 0.5, "edge_frequency": 0.95}.items():
        nearest_bin = hertz[(running >= share).argmax(axis=1)]
        np.testing.assert_allclose(features[name], nearest_bin, atol=hertz[1] / 2)


@pytest.mark.parametrize("rate", [8, 51.2, 256, 2000])
def test_resampling_keeps_the_slow_wave_and_drops_mains(rate):
    time = clock(5, rate)
    mains = 0.5 * np.sin(2 * np.pi * 61 * time) * (rate > 200)
    (resampled,), new_rate = resample((np.sin(3 * time) + mains)[None], rate, 20)
    assert new_rate == 20
    np.testing.assert_allclose(resampled, np.sin(3 * np.arange(len(resampled)) / 20), atol=0.1)


def test_event_summaries_match_numpy_window_by_window():
    events = Events(np.array([0, 0, 0, 0, 2, 3, 3, 3]), 5)
    values = np.array([4, 1, np.nan, 2, 7, 5, 3, np.nan])
    nan = np.nan
    np.testing.assert_allclose(events.median(values), [2, nan, 7, 4, nan])
    np.testing.assert_allclose(events.min(values), [1, nan, 7, 3, nan])
    np.testing.assert_allclose(events.previous(values), [nan, 4, 1, nan, nan, nan, 5, 3])
    with np.errstate(invalid="ignore"):
        sd, trend = events.sd(values), events.trend(values, np.arange(8.0))
    np.testing.assert_allclose(sd, [np.std([4, 1, 2], ddof=1), nan, nan, np.sqrt(2), nan])
    np.testing.assert_allclose(trend, [np.polyfit([0, 1, 3], [4, 1, 2], 1)[0], nan, nan, -2, nan])


def test_a_small_dip_does_not_split_a_rise():
    rises = find_rises(np.array([[1, 0, 2, 1.5, 4, 1, 1.5, 0, 3]]), np.array([1.0]))
    assert (rises.trough.tolist(), rises.peak.tolist()) == ([1, 7], [4, 8])


def test_similarity_matches_direct_formulas():
    # Smooth enough to pass the filter that precedes resampling unchanged.
    first, second = np.sin(TIME) + bump(TIME, 4, 1), np.cos(1.7 * TIME) - bump(TIME, 5, 2)
    features = similarity(first[None], RATE, second[None], RATE)
    first_z, second_z = stats.zscore(first), stats.zscore(second)
    curve = signal.correlate(second_z, first_z)[199 - 40 : 199 + 41] / 200
    edges = stats.norm.ppf([0.25, 0.5, 0.75])
    expected = {
        "correlation": stats.pearsonr(first, second).statistic,
        "slope_correlation": stats.pearsonr(np.diff(first), np.diff(second)).statistic,
        "peak_correlation": curve[np.abs(curve).argmax()],
        "peak_lag": (np.abs(curve).argmax() - 40) / RATE,
        "mutual_information": mutual_info_score(
            np.digitize(first_z, edges), np.digitize(second_z, edges)
        ),
    }
    assert {name: value[0] for name, value in features.items()} == pytest.approx(expected, abs=1e-3)


def test_similarity_finds_a_delay_across_rates():
    leader, follower = bump(clock(8, 256), 3, 0.4), -bump(clock(8, 4), 3.75, 0.4)
    features = similarity(leader[None], 256, follower[None], 4)
    assert features["peak_lag"] == pytest.approx(0.75)
    assert features["peak_correlation"] < -0.9


def test_emg_envelope_follows_amplitude_and_ignores_movement():
    time = clock(5, 1000)
    amplitude = 1 + 4 * bump(time, 2.5, 0.6)
    window = amplitude * np.sin(2 * np.pi * 150 * time) + 20 * np.sin(2 * np.pi * time) + 100
    (envelope,) = emg.envelope(window[None], 1000)
    np.testing.assert_allclose(envelope[200:-200], amplitude[200:-200] / np.sqrt(2), rtol=0.02)
