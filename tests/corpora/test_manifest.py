import shutil

import edfio
import numpy as np
import pandas as pd
import pytest
import soundfile

from painnet.config.composition import compose_settings
from painnet.corpora import manifest
from painnet.corpora.sessions import devices
from painnet.errors import PainnetError

VALUES = np.random.default_rng(0).normal(size=3000)
PLACES = ["recording_file", "start", "end"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my study" / "raw").mkdir(parents=True)
    return tmp_path / "my study"


def write(path, **columns):
    frame = pd.DataFrame(columns)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)


def read(folder, rows="subject,label,signals\na,0,a.csv\n", **settings):
    (folder / "samples.csv").write_text(rows)
    return manifest.read(str(folder), **settings)


def first_trace(corpus, channel="eda"):
    return corpus.source.recordings[0].load()[channel]


def test_windows_are_cut_from_files_that_are_parsed_once(folder, monkeypatch):
    write(folder / "raw/a.csv", time=np.arange(3000) / 100, EDA=VALUES, ecg=-VALUES)
    write(folder / "raw/b.parquet", ECG=VALUES, eda=2 * VALUES, Time=np.arange(3000) / 50)
    parsed, parse = [], devices.read_signal_file
    monkeypatch.setattr(
        devices,
        "read_signal_file",
        lambda path, *how, **more: parsed.append(path.name) or parse(path, *how, **more),
    )
    corpus = read(
        folder,
        "subject,label,signals,start,end,Site\n001,rest,raw\\a.csv,0,5,x\n1,pain,raw/b.parquet,1,,y\n"
        "001,pain,raw/a.csv,25,30,x\n1,,absent.csv,,,y\n",
    )
    assert parsed == ["a.csv"]
    assert corpus.samples.columns.tolist() == ["sample", "subject", "label", "site", *PLACES]
    assert [(c.name, c.kind) for c in corpus.source.channels] == [("EDA", "eda"), ("ecg", "ecg")]
    assert [recording.rows.tolist() for recording in corpus.source.recordings] == [[0, 2], [1]]
    assert len(corpus.left_out) == 1
    a, b = (recording.load()["EDA"] for recording in corpus.source.recordings)
    assert parsed == ["a.csv", "b.parquet"]
    assert (a.rate, a.starts.tolist(), a.stops.tolist()) == (100, [0, 2500], [500, 3000])
    assert (b.rate, b.starts.tolist(), b.stops.tolist()) == (50, [50], [3000])
    np.testing.assert_array_equal([a.values, b.values], [VALUES, 2 * VALUES])


def test_each_device_has_its_own_rate_and_clock(folder):
    write(folder / "chest.csv", time=100 + np.arange(3000) / 100, eda=VALUES, ecg=VALUES)
    write(folder / "wrist.csv", time=98 + np.arange(200) / 4, eda=VALUES[:200])
    write(folder / "bvp.csv", value=VALUES)
    corpus = read(
        folder,
        "subject,label,signals,signals_wrist,signals_bvp,start,end\n"
        "a,0,chest.csv,wrist.csv,bvp.csv,101,103\n",
        sampling_rate={"signals_bvp": 20},
    )
    traces = corpus.source.recordings[0].load()
    assert {name: (trace.starts[0], trace.stops[0]) for name, trace in traces.items()} == {
        "eda": (100, 300),
        "ecg": (100, 300),
        "bvp_value": (2020, 2060),
        "wrist_eda": (12, 20),
    }
    assert [channel.kind for channel in corpus.source.channels] == ["eda", "ecg", "bvp", "eda"]


@pytest.mark.parametrize("lost", [[], [700], [*range(500, 800), 2000, 2001]], ids=len)
@pytest.mark.parametrize("origin", [0, 1.7e9])
@pytest.mark.parametrize(("rate", "decimals"), [(100, 2), (256, 3), (256, 6), (512, 4), (15.5, 3)])
def test_rounded_times_give_the_rate_and_gaps_become_nan(folder, rate, decimals, origin, lost):
    times = np.round(origin + np.arange(3000) / rate, decimals)
    write(folder / "a.csv", time=np.delete(times, lost), eda=np.delete(VALUES, lost))
    trace = first_trace(read(folder))
    expected = VALUES.copy()
    expected[lost] = np.nan
    assert trace.rate == rate
    np.testing.assert_array_equal(trace.values, expected)


@pytest.mark.parametrize(("rate", "decimals"), [(256, 2), (512, 3), (700, 3), (960, 3), (1024, 3)])
def test_times_with_too_few_decimals_leave_no_false_gaps(folder, rate, decimals):
    write(folder / "a.csv", time=np.round(np.arange(3000) / rate, decimals), eda=VALUES)
    trace = first_trace(read(folder))
    assert trace.rate == rate
    np.testing.assert_array_equal(trace.values, VALUES)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {}, "no time column. Set data.sampling_rate"),
        ({}, {"sampling_rate": "fast"}, "data.sampling_rate=fast"),
        ({"time": np.arange(3000) * 10}, {}, "milliseconds"),
        ({"time": np.arange(3000)}, {}, "confirm it with data.sampling_rate=1"),
        ({"Time (ms)": np.arange(3000)}, {"sampling_rate": 1}, "gives 1000 Hz, but"),
        ({"time": np.arange(3000) / 6000}, {}, "holds minutes, set data.sampling_rate=100"),
        ({"time": np.arange(3000) / 100}, {"sampling_rate": 256}, "100 Hz, but .*=256"),
        ({"time": np.arange(3000) % 2000 / 100}, {}, "line 2002: the time goes from 19.99 to 0"),
        ({"time": np.r_[0:5, 4:2999] / 100}, {}, "line 7: the time goes"),
        ({"time": np.r_[0:2999, 1e12] / 100}, {}, "line 3001: the time jumps"),
        ({"time": np.r_[0:1500, 1500 + np.arange(1500) * 1.3] / 100}, {}, "not evenly spaced"),
        ({"note": "calm"}, {"sampling_rate": 10}, r"line 2: 'calm'.*data.ignore=\[note\]"),
    ],
)
def test_a_faulty_signal_file_is_refused(folder, columns, settings, message):
    write(folder / "a.csv", **columns, eda=VALUES)
    with pytest.raises(PainnetError, match=message):
        read(folder, **settings)


def test_ignored_columns_and_clocks_are_no_channels(folder):
    write(folder / "a.csv", **{"Time (s)": np.arange(3000), "ch1": VALUES, "note": "calm"})
    corpus = read(folder, ignore=["note"], sampling_rate=1, kinds={"ch1": "eda"})
    assert [(c.name, c.kind, c.rate) for c in corpus.source.channels] == [("ch1", "eda", 1)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("signals\na,0,x.csv\na,1,a.csv\nb,1,y.csv", r"line 2: x.csv does not.*\n.*line 4: y.csv"),
        ("signals\na,0,", "line 2: 'signals' is empty"),
        ("signals,start,end\na,0,a.csv,5,2", r"line 2: end \(2\) is not after"),
        ("signals,start,end\na,0,a.csv,0,5\na,1,a.csv,28,31", "line 3: .*runs from 0 to 30 s"),
        ("signals,start,end\na,0,a.csv,-1,5", "does not lie inside"),
        ("signals,start,end\na,0,a.csv,1,1.001", "holds no value"),
        ("signals\na,0,a.csv\nb,0,b.csv", "b.csv has the channels ecg"),
        ("signals\na,0,c.edf", "not an EDF file"),
        ("file\na,0,a.csv", "data.signals_column"),
    ],
)
def test_a_faulty_manifest_is_refused(folder, rows, message):
    write(folder / "a.csv", eda=VALUES)
    write(folder / "b.csv", ecg=VALUES)
    (folder / "c.edf").touch()
    with pytest.raises(PainnetError, match=message):
        corpus = read(folder, f"subject,label,{rows}\n", sampling_rate=100)
        for recording in corpus.source.recordings:
            recording.load()


def test_the_digest_follows_content_cuts_and_settings_but_not_place(folder, tmp_path):
    def digest(folder, file="a.csv", end=5, rate=100):
        corpus = read(folder, f"subject,label,signals,end\na,0,{file},{end}\n", sampling_rate=rate)
        return corpus.source.recordings[0].digest

    write(folder / "a.csv", eda=VALUES)
    first = digest(folder)
    shutil.copy(folder / "a.csv", tmp_path / "moved.csv")
    assert digest(tmp_path, "moved.csv") == first
    others = {digest(folder, end=6), digest(folder, rate=50)}
    write(folder / "a.csv", eda=VALUES[::-1])
    assert len({first, digest(folder), *others}) == 4


def test_the_root_is_the_file_its_folder_or_the_one_above(folder):
    write(folder / "a.csv", eda=VALUES)
    expected = read(folder, sampling_rate=100).fingerprint()
    for root in (folder / "samples.csv", folder.parent):
        assert manifest.read(str(root), sampling_rate=100).fingerprint() == expected
    with pytest.raises(PainnetError, match=r"data\.root=.*has no samples\.csv"):
        manifest.read(str(folder / "raw"))


@pytest.mark.parametrize("kind", ["edf", "bdf"])
def test_edf_channels_keep_their_own_rates(folder, kind):
    file, signal = (edfio.Edf, edfio.EdfSignal) if kind == "edf" else (edfio.Bdf, edfio.BdfSignal)
    signals = [signal(VALUES, 100, label="ECG II"), signal(VALUES[:120], 4, label="EDA")]
    file(signals, annotations=[edfio.EdfAnnotation(1, None, "heat")]).write(folder / f"a.{kind}")
    rows = f"subject,label,signals,start,end\na,0,a.{kind},2,7\n"
    corpus = read(folder, rows)
    assert [(c.kind, c.rate) for c in corpus.source.channels] == [("ecg", 100), ("eda", 4)]
    for name, expected in (("ECG II", VALUES[200:700]), ("EDA", VALUES[8:28])):
        trace = first_trace(corpus, name)
        np.testing.assert_allclose(
            trace.values[trace.starts[0] : trace.stops[0]], expected, atol=1e-3
        )

    (folder / f"a.{kind}").write_bytes((folder / f"a.{kind}").read_bytes()[:-500])
    with pytest.raises(PainnetError, match="shorter than its header says"):
        read(folder, rows)


@pytest.mark.parametrize(
    ("start", "end", "eda", "hr"),
    [
        ("12", "17", (48, 68), (2, 7)),
        ("1700000012", "1700000017", (48, 68), (2, 7)),
        ("", "", (40, 120), (0, 20)),
    ],
)
def test_a_wearables_files_are_put_on_one_clock(folder, start, end, eda, hr):
    def export(name, start, rate, values):
        head = np.outer([start, rate], np.ones(values.shape[1]))
        np.savetxt(folder / name, np.vstack([head, values]), "%.6f", ", ", newline="\r\n")

    export("EDA.csv", 1.7e9, 4, VALUES[:120, None])
    export("HR.csv", 1.7e9 + 10, 1, VALUES[:25, None])
    export("ACC.csv", 1.7e9, 32, VALUES.reshape(-1, 3))
    corpus = read(
        folder,
        "subject,label,signals_eda,signals_hr,signals_acc,start,end\n"
        f"a,0,EDA.csv,HR.csv,ACC.csv,{start},{end}\n",
    )
    rates = {channel.name: channel.rate for channel in corpus.source.channels}
    assert rates == {"eda": 4, "hr_value": 1, "x": 32, "y": 32, "z": 32}
    traces = corpus.source.recordings[0].load()
    assert [(traces[n].starts[0], traces[n].stops[0]) for n in ("eda", "hr_value")] == [eda, hr]
    np.testing.assert_allclose(traces["eda"].values, VALUES[:120], atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "1700000000\r4\r0.5\r2\r",
        '\ufeff"1.7E+09"\n"4"\n"0.5"\n"2"\n',
        "1700000000.0,\n4,\n0.5,\n2,\n",
        "2023-11-14 22:13:20\n4.0\n0.5\n2\n",
        "eda\n1700000000\n4\n0.5\n2\n",
        'eda\n""\n1700000000\n4\n0.5\n2\n',
    ],
)
def test_a_wearables_start_and_rate_are_never_values(folder, text):
    (folder / "EDA.csv").write_bytes(text.encode())
    trace = first_trace(read(folder, "subject,label,signals,start\na,0,EDA.csv,1700000000.25\n"))
    assert (trace.values.tolist(), trace.rate, trace.starts[0]) == ([0.5, 2], 4, 1)


def test_a_wearables_bad_cell_is_named_by_its_line(folder):
    (folder / "a.csv").write_text("1700000000\n4\n0.5\noops\n")
    with pytest.raises(PainnetError, match="line 4: 'oops'"):
        read(folder)


def test_a_clock_offset_moves_one_device(folder):
    write(folder / "a.csv", eda=VALUES)
    write(folder / "b.csv", ecg=VALUES)
    rows = "subject,label,signals,signals_b,clock_offset_b,start,end\na,0,a.csv,b.csv,1.5,2,4\n"
    corpus = read(folder, rows, sampling_rate=100)
    assert [first_trace(corpus, name).starts[0] for name in ("eda", "ecg")] == [200, 50]
    assert corpus.samples.columns.tolist() == ["sample", "subject", "label", *PLACES]


def test_a_row_may_lack_a_modality(folder):
    write(folder / "a.csv", eda=VALUES)
    soundfile.write(folder / "a.wav", VALUES / 10, 8000)
    rows = "subject,label,physio,audio\na,0,a.csv,a.wav\na,1,,a.wav\nb,1,a.csv,\n"
    settings = {"signals_column": "physio", "sampling_rate": 100}
    for modality, kept, lost in (("signals", "b-1", ["a-2"]), ("audio", "a-2", ["b-1", "b"])):
        corpus = read(folder, rows, modality=modality, **settings)
        assert corpus.samples.columns.tolist() == ["sample", "subject", "label"]
        assert corpus.samples["sample"].tolist() == ["a-1", kept]
        assert [item.name for item in corpus.left_out] == lost
        assert corpus.left_out[0].reason == f"it has no {modality} file"
    overrides = ["data=manifest", f"data.root={folder}"]
    assert compose_settings(overrides)["features"]["modality"] == "audio"
    renamed = compose_settings([*overrides, "data.signals_column=physio"])
    assert renamed["features"]["modality"] == "signals"
