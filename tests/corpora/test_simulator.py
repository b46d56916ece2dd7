import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import find_peaks, welch

from painnet.corpora.simulation import cohort as simulated
from painnet.errors import PainnetError

# When the output changes, raise `simulated.VERSION` and add its figures here: caches depend on it.
PINNED = {1: [0.1697426, 0.01228853, 0.5260849, 0.9322725]}


@pytest.fixture(scope="module")
def cohort():
    corpus = simulated.read(people=8)
    return corpus, [recording.load() for recording in corpus.source.recordings]


def test_the_protocol_is_the_papers(cohort):
    corpus, loaded = cohort
    assert corpus.simulated
    assert corpus.samples["sample"].is_unique
    assert corpus.samples.groupby(["subject", "label"]).size().tolist() == [30] * 32
    assert [channel.kind for channel in corpus.source.channels] == ["ecg", "emg", "eda", "rsp"]
    for trace in loaded[0].values():
        assert (trace.rate, trace.values.dtype) == (256, np.float64)
        assert np.isfinite(trace.values).all()
        assert set(trace.stops - trace.starts) == {1664}
        assert trace.stops[-1] < len(trace.values)
        assert np.all(np.abs(np.diff(trace.starts) / 256 - 14) < 2.01)


def test_the_physiology_is_plausible(cohort):
    for traces in cohort[1]:
        ecg, emg, eda, rsp = (trace.values[: 256 * 300] for trace in traces.values())
        beats = find_peaks(ecg, height=0.6 * ecg.max(), distance=80)[0]
        assert 45 < len(beats) / 5 < 105
        assert 1 < eda.min() < eda.max() < 40
        hertz, power = welch(rsp, 256, nperseg=8192)
        assert 0.15 < hertz[power.argmax()] < 0.45
        hertz, power = welch(emg, 256)
        assert power[hertz > 20].sum() > 0.9 * power.sum()


def test_responses_grow_with_heat_except_in_non_responders(cohort):
    corpus, loaded = cohort
    eda = [traces["eda"] for traces in loaded]
    rise = np.concatenate([t.values[t.starts + 1024] / t.values[t.starts] - 1 for t in eda])
    means = corpus.samples.assign(rise=rise).groupby(["responder", "label"])["rise"].mean()
    assert means["yes"].is_monotonic_increasing
    assert np.ptp(means["no"]) < np.ptp(means["yes"]) / 2


def test_a_subject_depends_on_the_seed_but_not_on_the_cohorts_size(cohort):
    corpus, loaded = cohort
    second = simulated.read(people=2).source.recordings[1]
    assert second.digest == corpus.source.recordings[1].digest
    np.testing.assert_array_equal(second.load()["ecg"].values, loaded[1]["ecg"].values)
    others = [simulated.read(people=2, **change) for change in ({"seed": 1}, {"events": 5})]
    assert second.digest not in [other.source.recordings[1].digest for other in others]


def test_the_output_is_that_of_its_version(cohort):
    figures = [
        np.mean([traces[name].values[traces[name].starts + 700].std() for traces in cohort[1]])
        for name in ("ecg", "emg", "eda", "rsp")
    ]
    assert figures == pytest.approx(PINNED[simulated.VERSION], rel=1e-5)


@pytest.mark.parametrize("setting", [{"people": 0}, {"events": 2.5}, {"seed": -1}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(PainnetError, match=f"data.{next(iter(setting))}="):
        simulated.read(**setting)


def test_readers_import_neither_torch_nor_scipy():
    program = (
        "import sys; from painnet.corpora import manifest, feature_table;"
        "from painnet.corpora.public import heat_pain;"
        "from painnet.corpora.simulation import cohort;"
        "cohort.read(people=2); assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
