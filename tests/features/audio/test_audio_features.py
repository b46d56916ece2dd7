import numpy as np
import pytest
import torch
from scipy import linalg, signal, stats

from painnet.corpora.simulation import cohort as simulated
from painnet.errors import PainnetError
from painnet.features.audio import DESCRIPTORS, NAMES, audio_contours, audio_features, frames
from painnet.features.audio.voice import contours_of
from painnet.formats.sound import Sound

RATE = 16_000
MFCC, PLP = [f"mfcc{i}" for i in range(13)], [f"rasta_plp{i}" for i in range(6)]


@pytest.fixture(scope="module")
def voice():
    clips = simulated.read(people=1, events=1, modality="audio").source.clips
    return 3 * max((clip.load().values for clip in clips), key=np.std)


def frames_of(values):
    return np.lib.stride_tricks.sliding_window_view(values.astype(float), 400)[::160]


def power_of(values):
    taper = signal.get_window("hann", 400)
    return np.abs(np.fft.rfft(frames_of(values) * taper, 512)) ** 2 / (taper @ taper) + 1e-10


def test_there_are_980_names(voice):
    assert (len(DESCRIPTORS), len(set(NAMES))) == (70, 980)
    assert tuple(audio_features(voice, RATE).index) == NAMES


def test_mfccs_match_librosa(voice):
    librosa = pytest.importorskip("librosa")
    settings = {"n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}
    bands = {"n_mels": 26, "fmax": 7200, "htk": True, "norm": None}
    mel = librosa.feature.melspectrogram(y=np.pad(voice, 56), sr=RATE, **settings, **bands)
    expected = librosa.feature.mfcc(S=np.log(mel / 150), n_mfcc=13).T
    np.testing.assert_allclose(audio_contours(voice, RATE)[MFCC], expected, atol=2e-3)


def test_mfccs_and_deltas_match_python_speech_features(voice):
    reference = pytest.importorskip("python_speech_features")
    ours = audio_contours(voice, RATE)
    settings = {"highfreq": 7200, "preemph": 0, "ceplifter": 0, "appendEnergy": False}
    theirs = reference.mfcc(voice, winfunc=np.hanning, **settings)[: len(ours)]
    # It rounds the corners of its filters to whole bins.
    assert min(stats.pearsonr(ours[MFCC].to_numpy(), theirs).statistic) > 0.85
    deltas = reference.delta(ours.iloc[:, :21].to_numpy(), 2)
    np.testing.assert_allclose(ours.filter(regex="_delta$"), deltas, atol=1e-5)
    np.testing.assert_allclose(ours.filter(regex="_delta2$"), reference.delta(deltas, 2), atol=1e-5)


def test_rasta_plp_and_loudness_match_their_definitions(voice):
    hertz = np.fft.rfftfreq(512, 1 / RATE)
    centres = np.linspace(0, 6 * np.arcsinh(7200 / 600), 21)[1:-1]
    z = centres - 6 * np.arcsinh(hertz / 600)[:, None]
    masking = np.select(  # equation 4 of Hermansky 1990
        [z < -1.3, z < -0.5, z < 0.5, z <= 2.5], [0, 10 ** (2.5 * (z + 0.5)), 1, 10 ** (0.5 - z)]
    )
    bands = power_of(voice)[:, hertz <= 7200] @ masking[hertz <= 7200]
    w2 = (2 * np.pi * 600 * np.sinh(centres / 6)) ** 2
    hearing = (w2 + 56.8e6) * w2**2 / ((w2 + 6.3e6) ** 2 * (w2 + 0.38e9))
    b, a = 0.1 * np.array([2, 1, 0, -1, -2]), [1, -0.98]
    settled = signal.lfilter_zi(b, a)[:, None] * np.log(bands[0])
    filtered = np.exp(signal.lfilter(b, a, np.log(bands), axis=0, zi=settled)[0])
    expected = []
    for spectrum in (filtered * hearing) ** 0.33:
        r = np.fft.irfft(np.r_[spectrum[0], spectrum, spectrum[-1]])[:6]
        predictor = linalg.solve_toeplitz(r[:5], r[1:])
        model = (r[0] - predictor @ r[1:]) / np.abs(np.fft.rfft(np.r_[1, -predictor], 1024)) ** 2
        expected.append(np.fft.irfft(np.log(model))[:6])
    ours = audio_contours(voice, RATE)
    np.testing.assert_allclose(ours[PLP], expected, atol=2e-3)
    np.testing.assert_allclose(ours["loudness"], ((bands * hearing) ** 0.33).sum(1), rtol=5e-3)


def test_a_fixed_channel_barely_changes_rasta_plp(voice):
    clean = audio_contours(voice, RATE)
    coloured = audio_contours(signal.lfilter([0.5, -0.3], [1, 0.5], voice), RATE)
    change = (coloured - clean).abs().mean() / clean.std()
    assert change[PLP].mean() < 0.1
    assert change[MFCC].max() > 10 * change[PLP].max()


def test_levels_match_numpy(voice):
    frames, ours = frames_of(voice), audio_contours(voice, RATE)
    expected = {
        "rms": np.sqrt((frames**2).mean(1)),
        "log_energy": np.log((frames**2).mean(1) + 1e-10),
        "zero_crossing_rate": np.diff(frames >= 0).mean(1) * RATE,
        "mean_crossing_rate": np.diff(frames >= frames.mean(1)[:, None]).mean(1) * RATE,
        "sample_abs_max": np.abs(frames).max(1),
        "sample_min": frames.min(1),
        "sample_max": frames.max(1),
        "sample_mean": frames.mean(1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(ours[name], values, rtol=1e-5, atol=1e-7, err_msg=name)


def test_contour_filtering_matches_scipy_and_keeps_level(voice):
    raw = audio_contours(voice, RATE).to_numpy(float)
    x = signal.detrend(raw, axis=0)
    low, high = signal.butter(1, 20, fs=100), signal.butter(1, 0.1, "highpass", fs=100)
    for _ in range(2):
        x = signal.lfilter(*low, x, axis=0, zi=signal.lfilter_zi(*low)[:, None] * x[0])[0]
        x = signal.lfilter(*high, x, axis=0)[::-1]
    x = signal.convolve(np.pad(x, ((1, 1), (0, 0)), "edge"), np.ones((3, 1)) / 3, "valid", "direct")
    ours = audio_contours(voice, RATE, filter_contours=True).to_numpy()
    assert (np.abs(ours - (x - x.mean(0) + raw.mean(0))) / raw.std(0)).max() < 1e-4
    loud, quiet = (audio_features(gain * voice, RATE)["rms.median"] for gain in (1, 0.1))
    assert loud == pytest.approx(10 * quiet, rel=1e-4)


def test_functionals_match_scipy(voice):
    x = audio_contours(voice, RATE, filter_contours=True).to_numpy(float)
    p1, q1, q3, p99 = np.percentile(x, [1, 25, 75, 99], axis=0)
    expected = [x.mean(0), np.median(x, 0), x.std(0), x.max(0), x.min(0), np.ptp(x, 0)]
    expected += [stats.skew(x), stats.kurtosis(x), q1, q3, stats.iqr(x, 0), p1, p99, p99 - p1]
    np.testing.assert_allclose(audio_features(voice, RATE), np.ravel(expected, "F"), atol=1e-8)


def random_sounds():
    random = np.random.default_rng(0)
    lengths = [1, 399, 400, 560, 41_000, *random.integers(1, 30_000, 20)]
    return [Sound(random.normal(0, random.random(), n).astype("f4"), RATE) for n in lengths]


def test_a_clip_is_the_same_alone_and_in_any_batch():
    sounds, cpu = random_sounds(), torch.device("cpu")
    together = contours_of(sounds, RATE, True, cpu)
    backwards = list(contours_of(sounds[::-1], RATE, True, cpu))[::-1]
    for sound, first, second in zip(sounds, together, backwards, strict=True):
        np.testing.assert_array_equal(first, second)
        np.testing.assert_array_equal(first, next(contours_of([sound], RATE, True, cpu)))


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_the_fused_loops_match_the_torch_operations(monkeypatch, rate):
    sounds, cpu = random_sounds()[1:8], torch.device("cpu")
    fused = list(contours_of(sounds, rate, False, cpu))
    monkeypatch.setattr(frames, "_FusedAnalyser", frames._Analyser)
    for expected, found in zip(contours_of(sounds, rate, False, cpu), fused, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.gpu
def test_a_gpu_gives_the_same_contours():
    sounds = random_sounds()[1:]  # one sample has no spectrum but rounding
    on = [contours_of(sounds, RATE, True, torch.device(d)) for d in ("cpu", "cuda")]
    for expected, found in zip(*on, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-2, atol=2e-3)


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
@pytest.mark.parametrize("length", [1, 2, 100, 401, 700, 20_000])
def test_silent_clipped_and_short_sounds_give_numbers(rate, length):
    tone = np.sin(np.arange(length) / 5)
    click = np.r_[np.zeros(length - 1), 1]
    for values in (0 * tone, np.ones(length), np.sign(tone), tone, click, 1e-30 * tone, 3e4 * tone):
        assert np.isfinite(audio_features(values, rate)).all()


def test_steady_contours_have_no_shape():
    features = audio_features(np.zeros(RATE), RATE)
    assert not features.filter(regex="skewness|kurtosis").any()


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_a_sound_gives_the_same_features_at_any_rate(voice, rate):
    band_limited = signal.sosfilt(signal.butter(10, 6000, fs=RATE, output="sos"), voice)
    band_limited *= signal.get_window(("tukey", 0.01), len(voice))
    expected = audio_contours(band_limited, RATE)
    found = audio_contours(signal.resample(band_limited, len(voice) * rate // RATE), rate)
    assert ((found - expected).abs().mean() / expected.std()).max() < 0.05


def test_arrays_as_readers_return_them(voice):
    integers = (voice * 20_000).astype(np.int16)
    expected = audio_features(integers / 32_768, RATE)
    assert audio_features(np.column_stack([integers, integers]), RATE).equals(expected)
    for values, rate in [
        (np.stack([voice, voice]), RATE),
        ([], RATE),
        ([np.nan], RATE),
        (voice, 16),
    ]:
        with pytest.raises(PainnetError):
            audio_features(values, rate)
