"""Filters, windows and raw features, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Channel, Corpus, Recording, Signals, Trace
from painnet.corpora.selection import Selection, select
from painnet.digests import digest
from painnet.errors import BadSample, PainnetError
from painnet.features.extraction import Extraction
from painnet.features.filters import Filter, bridge_gaps, hold_over_gaps, resample
from painnet.features.physio import raw

RATE = 100.0
NOISE = 5 + np.random.default_rng(0).normal(size=6000)
SECTIONS = signal.butter(4, 3, fs=RATE, output="sos")


def corpus_of(values, *spans, **metadata):
    starts, stops = np.array(spans).T
    load = lambda: {"eda": Trace(values, RATE, starts, stops)}  # noqa: E731
    recording = Recording(np.arange(len(spans)), digest(values, starts, stops), load)
    samples = {"sample": list(map(str, range(len(spans)))), "subject": "a", "label": "0"}
    channels = [Channel("eda", "eda", RATE)]
    return Corpus(pd.DataFrame(samples | metadata), Signals(channels, [recording]))


@pytest.fixture
def extract(tmp_path):
    def extract(corpus, over="window", skip_bad=False):
        extraction = Extraction(Cache(str(tmp_path), over), Reporter(), 1, "cpu", skip_bad)
        return raw.extract(corpus, extraction, "native", "window", over, {"eda": Filter(lowpass=3)})

    return extract


@pytest.mark.parametrize(
    ("corners", "band", "kind"),
    [
        ({"lowpass": 3}, 3, "lowpass"),
        ({"highpass": 20}, 20, "highpass"),
        ({"highpass": 1, "lowpass": 8}, (1, 8), "bandpass"),
        ({"highpass": 1, "lowpass": 80}, 1, "highpass"),
    ],
)
def test_filters_match_scipy(corners, band, kind):
    sections = signal.butter(4, band, kind, fs=RATE, output="sos")
    expected = signal.sosfiltfilt(sections, NOISE)
    found = Filter(**corners).apply(NOISE, RATE)
    np.testing.assert_allclose(found[1500:-1500], expected[1500:-1500], atol=1e-8)
    settled = signal.sosfilt(sections, NOISE, zi=signal.sosfilt_zi(sections) * NOISE[0])[0]
    np.testing.assert_allclose(Filter(**corners).apply(NOISE, RATE, True), settled, atol=1e-8)


def test_an_envelope_follows_the_amplitude_and_flat_stays_flat():
    times = np.arange(4000) / 1000
    amplitude = 2 + np.sin(np.pi * times)
    found = Filter(highpass=20, envelope=4).apply(amplitude * np.sin(2 * np.pi * 97 * times), 1000)
    np.testing.assert_allclose(found[500:-500], 2 / np.pi * amplitude[500:-500], rtol=0.02)
    assert np.ptp(Filter(lowpass=3).apply(np.full(500, 0.1), RATE)) == 0


def test_resampling_matches_scipy_and_does_not_alias():
    times = np.arange(2000) / RATE
    mixed = np.sin(2 * np.pi * times) + np.sin(2 * np.pi * 38 * times)
    expected = signal.resample_poly(mixed, 1, 5)
    np.testing.assert_allclose(resample(mixed, RATE, 20, None)[20:-20], expected[20:-20], atol=0.01)


def test_gaps_are_bridged_or_held():
    values = np.array([np.nan, 1, np.nan, np.nan, 4, np.nan])
    assert hold_over_gaps(values).tolist() == [1, 1, 1, 1, 4, 4]
    assert bridge_gaps(values[None]).tolist() == [[1, 1, 2, 3, 4, 4]]


@pytest.mark.parametrize(
    ("over", "expected"),
    [
        ("window", signal.sosfiltfilt(SECTIONS, NOISE[3000:3500], padtype="even", padlen=100)),
        ("past", signal.sosfilt(SECTIONS, NOISE)[3000:3500]),
        ("recording", signal.sosfiltfilt(SECTIONS, NOISE)[3000:3500]),
    ],
)
def test_only_filtering_over_the_recording_sees_ahead(extract, over, expected):
    features = extract(corpus_of(NOISE, (3000, 3500)), over)
    np.testing.assert_allclose(features.values[0, 0], expected, rtol=1e-6)
    before, after = NOISE.copy(), NOISE.copy()
    before[3490:3510] = after[3490:3510] = np.nan
    after[3510:] += 50
    a, b = (extract(corpus_of(values, (3000, 3500)), over).values for values in (before, after))
    assert np.array_equal(a, b) == (over != "recording") == (not features.caveats)


def test_unequal_windows_keep_no_trace_of_their_length(extract):
    spans = [(0, 500), (0, 501), (0, 3000)] * 10 + [(0, 20)]
    features = extract(corpus_of(NOISE, *spans))
    alone = extract(corpus_of(NOISE, (0, 500))).values
    np.testing.assert_array_equal(features.values[:30], alone.repeat(30, axis=0))
    assert features.unusable == {30: "its window is far shorter than the others"}
    assert "only the first 5 s" in features.notes[1]


def test_windows_outside_or_mostly_missing_are_left_out(extract):
    values = NOISE.copy()
    values[100:600] = np.nan
    features = extract(corpus_of(values, (0, 500), (550, 1050), (5800, 6300)))
    assert sorted(features.unusable) == [0, 2]
    assert "eda: gaps were bridged in 1 windows." in features.notes


def test_an_unreadable_recording_is_refused_or_left_out(extract):
    def load():
        raise BadSample("b.csv is empty.")

    good = corpus_of(NOISE, (0, 500)).source
    source = Signals(good.channels, [*good.recordings, Recording(np.array([1]), "b", load)])
    corpus = Corpus(corpus_of(NOISE, (0, 1), (0, 1)).samples, source)
    with pytest.raises(PainnetError, match=r"b.csv is empty.\ndata.skip_bad"):
        extract(corpus)
    assert extract(corpus, skip_bad=True).unusable == {1: "b.csv is empty."}


@pytest.mark.parametrize(
    ("selection", "kept"),
    [
        ({"where": {"Sex": "f"}}, [0, 2]),
        ({"where": {"age": [30, 50], "sex": "f"}}, [0]),
        ({"where": {"done": True}}, [0, 1]),
        ({"where": {"subject": 1}}, [1]),
        ({"exclude_subjects": ["001"]}, [1, 2, 3]),
        ({"classes": ["B"], "subjects": ["1", "x"]}, [1, 3]),
    ],
)
def test_a_selection_keeps_the_right_windows_and_counts_the_rest(selection, kept):
    corpus = corpus_of(
        NOISE,
        *[(1000 * n, 1000 * n + 500) for n in range(4)],
        subject=["001", "1", "x", "x"],
        label=list("abab"),
        sex=["f", "m", "F", "m"],
        age=[30.0, 50.0, np.nan, 41.0],
        done=["TRUE", "true", "false", ""],
    )
    chosen = select(corpus, Selection(**selection, shift=1, seconds=2))
    assert chosen.samples["sample"].tolist() == list(map(str, kept))
    trace = chosen.source.recordings[0].load()["eda"]
    assert trace.starts.tolist() == [1000 * n + 100 for n in kept]
    assert set(trace.stops - trace.starts) == {200}
    assert len(chosen.left_out) == 4 - len(kept)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"where": {"gender": "f"}}, "names no column. Use: .*sex"),
        ({"where": {"sex": "female"}}, "names female, which no sample has. The column holds f"),
        ({"channels": ["ecg"]}, "data.channels names ecg"),
    ],
)
def test_a_selection_of_nothing_known_is_refused(selection, message):
    with pytest.raises(PainnetError, match=message):
        select(corpus_of(NOISE, (0, 500), sex="f"), Selection(**selection))
