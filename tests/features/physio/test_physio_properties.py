"""What holds for every feature: batches, units, rates, odd input and the manual."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from physio_signals import filtered, noisy_windows, simulated_window

from painnet.features.physio import KINDS, blocks, describe, emg, similarity

pytestmark = pytest.mark.filterwarnings("error")
every_kind = pytest.mark.parametrize("kind", KINDS)
every_wave = pytest.mark.parametrize("kind", [name for name in KINDS if KINDS[name].has_general])

IN_UNITS = re.compile(
    r"log_(sd|range|iqr|speed|phasic_max|climb_rate|envelope_\w+|\w+_(amplitude|depth|flow)"
    r"|deepest_breath|tonic_level)|scr_log_(mean_)?amplitude"
)
NEED_A_TRUE_ZERO = {"mean", "log_tonic_level", "log_relative_sd", "scr_log_relative_amplitude"}
COUNTS = {
    "scr_per_minute",
    "scr_magnitude",
    "scr_unfinished",
    "turns_per_minute",
    "bursts_per_minute",
    "burst_share",
}


def table(features):
    return np.stack(list(features.values()), axis=1)


def varied_windows(kind, rate):
    windows = noisy_windows(kind, 9, 5.5, rate)
    noise = np.random.default_rng(2).normal(size=windows.shape)
    windows[1], windows[4], windows[6] = 3, noise[0], noise[1].cumsum()
    return windows


@every_kind
@pytest.mark.parametrize("rate", [4, 256])
def test_a_window_does_not_depend_on_its_batch(kind, rate, monkeypatch):
    windows = varied_windows(kind, rate)
    together = table(describe(windows, rate, kind))
    with ThreadPoolExecutor(2) as pool:
        alone = list(pool.map(lambda row: table(describe(row[None], rate, kind)), windows))
    np.testing.assert_array_equal(together, np.vstack(alone))
    monkeypatch.setattr(blocks, "POINTS_PER_BLOCK", 4 * windows.shape[1])
    reordered = describe(np.asfortranarray(windows[::-1]), rate, kind)
    np.testing.assert_array_equal(together[::-1], table(reordered))


def test_similarity_and_envelope_do_not_depend_on_the_batch():
    def measure(muscle, skin):
        return table(similarity(emg.envelope(muscle, 256), 256, skin, 32))

    muscle, skin = varied_windows("emg", 256), varied_windows("eda", 32)[::-1]
    alone = [measure(one[None], other[None]) for one, other in zip(muscle, skin, strict=True)]
    np.testing.assert_array_equal(measure(muscle, skin), np.vstack(alone))


@every_wave
@pytest.mark.parametrize("scale", [1e-9, 1e200])
def test_units_only_shift_the_logarithms(kind, scale):
    windows = varied_windows(kind, 128)
    before, after = describe(windows, 128, kind), describe(windows * scale, 128, kind)
    after["mean"] = after["mean"] / scale
    for name in before:
        shift = np.log10(scale) if IN_UNITS.fullmatch(name) else 0
        np.testing.assert_allclose(after[name] - shift, before[name], atol=1e-6, err_msg=name)


@every_wave
def test_an_offset_changes_only_levels(kind):
    windows = varied_windows(kind, 128)
    before, after = describe(windows, 128, kind), describe(windows + 1000, 128, kind)
    for name in before.keys() - NEED_A_TRUE_ZERO:
        np.testing.assert_allclose(after[name], before[name], atol=1e-6, err_msg=name)


def test_levels_follow_a_change_of_unit_and_of_zero():
    windows = varied_windows("au", 128)
    before, after = describe(windows, 128, "au"), describe(1000 * windows + 5, 128, "au")
    for name, values in before.items():
        offset = 5 * (name in ("mean", "low", "median", "high", "peak"))
        expected = values + 3 if name.startswith("log") else 1000 * values + offset
        np.testing.assert_allclose(after[name], values if "time" in name else expected, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "rate", "tolerance"),
    [
        ("eda", 32, 0.06),
        ("eda", 4, 0.3),
        ("rsp", 25, 0.06),
        ("ecg", 250, 0.06),
        ("bvp", 64, 0.06),
        ("emg", 512, 0.06),
        ("pupil", 60, 0.06),
        ("other", 100, 0.06),
    ],
)
def test_features_compare_across_rates(kind, rate, tolerance):
    low, high = (describe(simulated_window(kind, 8, r)[None], r, kind) for r in (rate, 2000))
    for name in low:
        np.testing.assert_allclose(low[name], high[name], tolerance, tolerance, err_msg=name)


@every_wave
@pytest.mark.parametrize("level", [0, 4e-6, -2500])
def test_a_flat_window_has_no_shape_and_no_events(kind, level):
    constant = np.full((1, 10_000), float(level))
    windows = np.vstack([constant, filtered(constant, 2000, 2, "lowpass")])
    features = describe(windows, 2000, kind)
    assert features.pop("mean") == pytest.approx(level)
    features.pop("log_tonic_level", None)
    for name, values in features.items():
        np.testing.assert_array_equal(values, 0 if name in COUNTS else np.nan, err_msg=name)
    assert np.isnan(table(similarity(windows, 2000, noisy_windows("eda", 2, 5, 8), 8))).all()


@every_kind
def test_any_size_gives_the_same_names_and_no_infinity(kind):
    names = list(describe(np.zeros((1, 100)), 100, kind))
    rng = np.random.default_rng(3)
    sizes = [(0, 500, 100), (1, 2, 4), (2, 2, 2000), (2, 3, 0.1), (2, 7, 256), (1, 60_000, 100)]
    for count, length, rate in sizes:
        windows = rng.integers(0, 4, size=(count, length)).astype(float)
        untouched = windows.copy()
        features = describe(windows, rate, kind)
        between = similarity(emg.envelope(windows, rate), rate, windows[:, :5], 4)
        assert list(features) == names
        assert table(features | between).shape == (count, len(names) + 5)
        assert not np.isinf(table(features | between)).any()
        np.testing.assert_array_equal(windows, untouched)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: describe(np.zeros((1, 9)), 4, "eeg"), "kind must be one of"),
        (lambda: describe(np.zeros(9), 4, "eda"), "shape"),
        (lambda: describe(np.zeros((3, 1)), 4, "eda"), "two points"),
        (lambda: describe(np.full((1, 9), np.nan), 4, "eda"), "finite"),
        (lambda: describe(np.zeros((1, 9)), 0, "eda"), "rate"),
        (lambda: similarity(np.zeros((1, 9)), 4, np.zeros((2, 9)), 4), "same number"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_manual_lists_exactly_the_features():
    manual = (Path(__file__).parents[3] / "docs" / "signals.md").read_text(encoding="utf-8")
    manual = manual.partition("## Physiological features")[2]
    first_cells = " ".join(re.findall(r"^\| (`[^|]+)\|", manual, flags=re.MULTILINE))
    window = np.zeros((1, 100))
    names = set(similarity(window, 20, window, 20))
    for kind in KINDS:
        features = describe(window, 20, kind)
        assert f'| `"{kind}"` | {len(features)} |' in manual
        names.update(features)
    numbered = {re.sub(r"^(segment|slope|change)_\d+$", r"\1_N", name) for name in names}
    assert set(re.findall(r"`(\w+)`", first_cells)) == numbered
