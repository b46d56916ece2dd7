"""Each recording program's files, and the clocks and units of plain tables."""

import json
import sys
from types import SimpleNamespace

import edfio
import numpy as np
import pandas as pd
import pytest
from lab_files import UNIX, write_bids, write_empatica, write_xdf
from scipy.io import savemat

from painnet import PainnetError
from painnet.formats.signals import SignalSettings, files_of, read_signal_file
from painnet.formats.signals.contents import Signal
from painnet.formats.signals.triggers import events_in

VALUES = np.random.default_rng(0).normal(size=2000).round(4)
ROWS = np.arange(2000)


def read(path, content=None, **settings):
    if isinstance(content, dict):
        pd.DataFrame(content).to_csv(path, index=False)
    elif content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_signal_file(path, SignalSettings(**settings))


def summary(file):
    return {n: (len(s.values), s.rate, s.unit, s.kind) for n, s in file.signals.items()}


@pytest.mark.parametrize(
    ("clock", "times", "origin"),
    [
        ("Time (ms)", ROWS * 10, 0),
        ("time_us", ROWS * 10_000, 0),
        ("Time [min]", ROWS / 6000, 0),
        ("timestamp", UNIX * 1000 + ROWS * 10, UNIX),
        ("timestamp", UNIX * 10**9 + ROWS * 10**7, UNIX),
        ("time", pd.to_datetime(UNIX * 1000 + ROWS * 10, unit="ms"), UNIX),
        ("time", [f"10:00:{row / 100:06.3f}" for row in ROWS], 36_000),
    ],
)
def test_a_clock_may_be_in_any_unit(tmp_path, clock, times, origin):
    eda = read(tmp_path / "a.csv", {clock: times, "eda": VALUES}).signals["eda"]
    assert (eda.rate, eda.origin) == (100, origin)
    np.testing.assert_array_equal(eda.values, VALUES)


@pytest.mark.parametrize(("step", "rate"), [(0.25, 4000), (1 / 6000, 100), (10, 100)])
def test_a_clock_that_hides_its_unit_is_refused_until_the_rate_is_stated(tmp_path, step, rate):
    with pytest.raises(PainnetError, match=f"set data.sampling_rate={rate}"):
        read(tmp_path / "a.csv", {"time": ROWS * step, "emg": VALUES})
    assert read(tmp_path / "a.csv", sampling_rate=rate).signals["emg"].rate == rate


@pytest.mark.parametrize("lost", [[], [700], [*range(500, 640), 1500]], ids=len)
@pytest.mark.parametrize("seed", range(8))
def test_jitter_is_no_gap_and_hides_none(tmp_path, seed, lost):
    random = np.random.default_rng(seed)
    rate = random.choice([30, 100, 128, 1000])
    jitter = random.uniform(-0.3, 0.3, 2000) if seed % 2 else random.normal(0, 0.15, 2000)
    table = {"time": np.delete((ROWS + jitter) / rate, lost), "eda": np.delete(VALUES, lost)}
    eda = read(tmp_path / "a.csv", table).signals["eda"]
    assert (eda.rate, len(eda.values)) == (rate, 2000)
    assert np.isnan(eda.values).sum() == len(lost)
    assert np.mean(np.delete(eda.values == VALUES, lost)) > 0.997


@pytest.mark.parametrize("has_clock", [True, False])
@pytest.mark.parametrize(("every", "first"), [(2, 0), (4, 3), (50, 0)])
def test_a_channel_in_every_few_rows_has_its_own_rate(tmp_path, every, first, has_clock):
    table = {"emg": VALUES, "eda": np.where(ROWS % every == first, VALUES, np.nan)}
    table |= {"time": ROWS / 100} if has_clock else {}
    signals = read(tmp_path / "a.csv", table, sampling_rate=100).signals
    assert (signals["emg"].rate, signals["eda"].rate) == (100, 100 / every)
    np.testing.assert_array_equal(signals["eda"].values, VALUES[first::every])


def test_two_devices_merged_by_time_keep_their_rates(tmp_path):
    fast = pd.DataFrame({"time": ROWS / 100, "ecg": VALUES})
    slow = pd.DataFrame({"time": ROWS[:640] / 32, "eda": VALUES[:640]})
    file = read(tmp_path / "a.csv", dict(fast.merge(slow, "outer").sort_values("time")))
    assert summary(file) == {"ecg": (2000, 100, "", None), "eda": (640, 32, "", None)}


def test_rows_lost_at_random_are_gaps(tmp_path):
    values = np.where(np.random.default_rng(0).random(2000) < 0.3, np.nan, VALUES)
    values[[0, -1]] = 1
    eda = read(tmp_path / "a.csv", {"time": ROWS / 100, "eda": values}).signals["eda"]
    np.testing.assert_array_equal(eda.values, values)


def test_a_row_of_units_and_a_stated_header(tmp_path):
    file = read(tmp_path / "a.csv", "time;eda\nms;µS\n0;1,5\n10;2,5\n20;3\n")
    assert summary(file) == {"eda": (3, 100, "µS", None)}
    with pytest.raises(PainnetError, match=r"data\.header"):
        read(tmp_path / "a.csv", "0,1.5\n0.1,2\n0.2,3\n")
    assert summary(read(tmp_path / "a.csv", header=("time", "eda")))["eda"][:2] == (3, 10)
    with pytest.raises(PainnetError, match="2 columns, but 1 names"):
        read(tmp_path / "a.csv", header=("eda",), sampling_rate=10)


def test_edf_limits_may_have_decimal_commas_and_annotations_are_events(tmp_path):
    signal = edfio.EdfSignal(
        VALUES, 100, label="EMG", physical_dimension="mV", physical_range=(-4.5, 4.5)
    )
    data = edfio.Edf([signal], annotations=[edfio.EdfAnnotation(1.5, 2, "heat")]).to_bytes()
    file = read(tmp_path / "a.edf", data.replace(b"4.5 ", b"4,5 "))
    np.testing.assert_allclose(file.signals["EMG"].values, VALUES, atol=1e-3)
    assert (file.signals["EMG"].unit, file.events) == ("mV", [(1.5, 2, "heat")])


def test_biosemis_status_gives_only_its_trigger_bits(tmp_path):
    codes = np.where(ROWS % 500 < 5, 7, 0) + 0x110000
    whole = (-(2**23), 2**23 - 1)
    status = edfio.BdfSignal(1.0 * codes, 100, label="Status", physical_range=whole)
    edfio.Bdf([edfio.BdfSignal(VALUES, 100, label="GSR1"), status]).write(tmp_path / "a.bdf")
    file = read(tmp_path / "a.bdf", trigger="status")
    assert [e.onset for e in file.events if e.code == "7"] == [0, 5, 10, 15]
    assert list(file.signals) == ["GSR1"]


@pytest.mark.parametrize(
    ("level", "noise", "code"), [(3, 0, "3"), (5, 0.03, "5"), (0.4, 0.01, "1")]
)
def test_a_trigger_line_may_be_noisy_and_slow(level, noise, code):
    line = np.convolve(level * (ROWS % 500 >= 480), [0.5, 0.5], "same") + noise * VALUES
    events = [event for event in events_in(Signal(line, 100, 2)) if event.code != "0"]
    assert [event.code for event in events] == [code] * 4
    np.testing.assert_allclose([e.onset for e in events], 6.8 + 5 * np.arange(4), atol=0.011)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("mark", "clock"), [(",", False), ("\t", True)])
def test_acqknowledges_text(tmp_path, mark, clock, encoding):
    rows = [["min", "CH1", "CH2"], ["", "8 samples", "4 samples"]]
    rows += [[f"{n / 6000:g}", f"{5 + n}", f"{n}" * (n < 4)] for n in range(8)]
    text = "a.acq\n10 msec/sample\n2 channels\nECG\nmV\nEDA\nmicrosiemens\n"
    text += "".join(mark.join([*row[not clock :], "\r\n"]) for row in rows)
    file = read(tmp_path / "a.txt", text.encode(encoding))
    assert summary(file) == {"ECG": (8, 100, "mV", None), "EDA": (4, 50, "microsiemens", None)}
    assert file.signals["ECG"].values[0] == 5
    with pytest.raises(PainnetError, match="line 12: 'x'"):
        read(tmp_path / "a.txt", text.replace(f"7{mark}2", f"x{mark}2"))
    with pytest.raises(PainnetError, match="7 of its 8 rows"):
        read(tmp_path / "a.txt", "".join(text.splitlines(True)[:-1]))


@pytest.mark.parametrize("zero", [0, 2**32 - 50])
def test_acq_channels_and_markers(tmp_path, monkeypatch, zero):
    """Nothing but AcqKnowledge writes this format, so bioread's answer is made up."""
    channel = SimpleNamespace(name="EDA", data=VALUES, samples_per_second=25.0, units="uS")
    marks = [SimpleNamespace(sample_index=(zero + n) % 2**32, text=f"m{n}") for n in (0, 250)]
    found = SimpleNamespace(channels=[channel] * 2, event_markers=marks, samples_per_second=100)
    with pytest.raises(PainnetError, match="cannot be read as a BIOPAC file"):
        read(tmp_path / "a.acq", b"not one")
    monkeypatch.setattr("bioread.read", lambda _: found)
    file = read(tmp_path / "a.acq")
    assert summary(file) == dict.fromkeys(["EDA", "EDA 2"], (2000, 25, "uS", None))
    assert [(event.onset, event.code) for event in file.events] == [(0, "m0"), (2.5, "m250")]
    monkeypatch.setitem(sys.modules, "bioread", None)
    with pytest.raises(PainnetError, match="pip install bioread"):
        read(tmp_path / "a.acq")


def test_opensignals_names_its_sensors_and_shows_lost_rows(tmp_path):
    device = {"sensor": ["EDABITREV"], "column": ["nSeq", "I1", "A3"], "sampling rate": 100}
    text = f"# OpenSignals Text File Format\n# {json.dumps({'mac': device})}\n# EndOfHeader\n"
    text += "".join(f"{n % 16}\t{int(n == 50)}\t{n}\t\n" for n in range(100) if n not in (15, 16))
    file = read(tmp_path / "a.txt", text + "\t\t\t\n" * 2, trigger="I1")
    assert summary(file) == {"A3": (100, 100, "", "eda")}
    assert np.flatnonzero(np.isnan(file.signals["A3"].values)).tolist() == [15, 16]
    assert (0.5, 0.01, "1") in file.events


@pytest.mark.parametrize("units", ["ms,no_units,uS,kOhms,\n", ""])
def test_shimmer_gives_one_conductance_whatever_the_device(tmp_path, units):
    names = ["Timestamp_Unix", "GSR_Range", "GSR_Skin_Conductance", "GSR_Skin_Resistance"]
    text = '"sep=,"\n' + "".join(f"Shimmer_9A_{name}_CAL," for name in names) + f"\n{units}"
    text += "".join(f"{UNIX * 1000 + n * 7.8125},1,2.0,500.0,\n" for n in range(500))
    file = read(tmp_path / "a.csv", text)
    assert [(n, s.rate, s.origin) for n, s in file.signals.items()] == [(names[2], 128, UNIX)]
    assert set(file.left_out) == {names[1], names[3]}
    assert set(
        read(tmp_path / "a.csv", text.replace("_Conductance", "_Status")).signals[names[2]].values
    ) == {2}


def test_a_polar_folder_is_on_the_phones_clock_with_its_gaps(tmp_path):
    rows = np.delete(ROWS, range(100, 246))
    phone = pd.to_datetime(UNIX + rows // 73 * 73 / 130, unit="s").strftime("%Y-%m-%dT%H:%M:%S.%f")
    ecg = {"Phone timestamp": phone, "sensor timestamp [ns]": 6 * 10**17 + rows * 10**9 // 130}
    ecg |= {"timestamp [ms]": rows / 0.13, "ecg [uV]": rows}
    pd.DataFrame(ecg).to_csv(tmp_path / "H10_ECG.txt", sep=";", index=False)
    beats = {"Phone timestamp": phone[::100], "RR-interval [ms]": 800}
    pd.DataFrame(beats).to_csv(tmp_path / "H10_RR.txt", sep=";", index=False)
    (tmp_path / "MARKER.txt").write_text("Phone timestamp;Marker\n2023-11-14T22:13:25.000;START\n")
    file = read(tmp_path)
    ecg = file.signals["ecg [uV]"]
    assert (ecg.rate, ecg.origin, np.isnan(ecg.values).sum()) == (130, UNIX, 146)
    np.testing.assert_array_equal(ecg.values[rows], rows)
    assert np.nanmean(file.signals["RR-interval [ms]"].values) == 800
    assert [(event.onset - UNIX, event.code) for event in file.events] == [(5, "START")]


def test_an_empatica_folder_has_its_beats_and_tags(tmp_path):
    write_empatica(folder := tmp_path / "S1", 0)
    file = read(folder)
    assert {name: (s.rate, s.kind, s.origin, s.finish) for name, s in file.signals.items()} == {
        name: (rate, kind, UNIX, UNIX + 240)
        for name, rate, kind in [("eda", 4, "eda"), ("bvp", 64, "bvp"), ("temp", 4, "level")]
        + [(f"acc_{axis}", 32, "motion") for axis in "xyz"]
        + [("hr", 4, "level"), ("ibi", 4, "level")]
    }
    assert [(event.onset - UNIX, event.code) for event in file.events] == [(60, "1"), (180, "2")]
    assert np.flatnonzero(~np.isnan(file.signals["ibi"].values))[[0, -1]].tolist() == [80, 244]
    assert len(files_of(folder)) == 7
    titled = read(tmp_path / "EDA.csv", "Session 1\n" + (folder / "EDA.csv").read_text())
    assert list(titled.signals) == ["eda"]
    for name in ("IBI.csv", "tags.csv"):
        (folder / name).write_text("")
    assert np.isnan(read(folder).signals["ibi"].values).all()


def test_openface_keeps_action_units_and_pose_and_loses_failed_frames(tmp_path):
    table = {"frame": ROWS + 1, " timestamp": (ROWS / 29.97).round(3), " success": 1 * (ROWS != 5)}
    table |= dict.fromkeys([" x_0", " X_0", " pose_Rx", " AU04_r", " AU04_c"], VALUES)
    file = read(tmp_path / "a.csv", table)
    kinds = {"pose_Rx": "motion", "AU04_r": "au", "AU04_c": "au"}
    assert summary(file) == {name: (2000, 29.97, "", kind) for name, kind in kinds.items()}
    assert np.flatnonzero(np.isnan(file.signals["AU04_r"].values)).tolist() == [5]
    with pytest.raises(PainnetError, match="several rows for most frames"):
        read(tmp_path / "a.csv", table | {"frame": ROWS // 2})


def test_py_feat_gives_its_rate_by_its_seconds_or_asks(tmp_path):
    frames = 2 * ROWS[:300]
    frames[9] = frames[8]  # a second face
    table = {"FaceScore": np.where(frames == 4, np.nan, 0.9), "AU43": VALUES[:300], "frame": frames}
    with pytest.raises(PainnetError, match=r"data\.sampling_rate"):
        read(tmp_path / "a.csv", table)
    times = [f"00:{frame // 25:02}" for frame in frames]
    unit = read(tmp_path / "a.csv", table | {"approx_time": times}).signals["AU43"]
    assert (unit.rate, np.flatnonzero(np.isnan(unit.values)).tolist()) == (12.5, [2, 8, 9])


def test_bids_inherits_its_description(tmp_path):
    write_bids(tmp_path / "bids", 1)
    (path,) = tmp_path.rglob("*.tsv.gz")
    own = path.with_name(path.name.replace(".tsv.gz", ".json"))
    own.write_text('{"StartTime": -2, "Columns": ["cardiac", "trigger"]}')
    file = read(path)
    assert (summary(file), file.origin) == ({"cardiac": (4500, 50, "", "bvp")}, -2)
    assert len(files_of(path)) == 3
    own.write_text("{")
    with pytest.raises(PainnetError, match="needs a JSON file"):
        read(path)


def test_xdf_streams_share_a_clock_with_their_markers(tmp_path):
    kept = np.delete(ROWS, range(900, 1000))
    streams = [
        (
            "Amp",
            "ExG",
            100,
            ["ECG", "Resp"],
            500 + kept / 100 + VALUES[kept] / 2000,
            np.c_[kept, kept],
        ),
        ("Wrist", "GSR", 4, [], 501 + ROWS[:60] / 4, VALUES[:60, None]),
        ("Stimuli", "Markers", 0, [], [503.5], [["heat"]]),
    ]
    write_xdf(tmp_path / "a.xdf", streams)
    file = read(tmp_path / "a.xdf")
    assert {n: (s.rate, s.kind, round(s.origin, 2)) for n, s in file.signals.items()} == {
        "ECG": (100, "ecg", 0),
        "Resp": (100, "rsp", 0),
        "Wrist": (4, "eda", 1),
    }
    np.testing.assert_array_equal(file.signals["ECG"].values[kept], kept)
    assert [(round(event.onset, 2), event.code) for event in file.events] == [(3.5, "heat")]


def test_wfdb_records_and_annotations(tmp_path):
    import wfdb

    values = np.c_[VALUES, -VALUES]
    wfdb.wrsamp("r", 250, ["mV", "uS"], ["MLII", "EDA"], values, write_dir=str(tmp_path))
    wfdb.wrann("r", "atr", np.array([500]), ['"'], aux_note=["heat"], write_dir=str(tmp_path))
    for name in ("r.hea", "r.dat"):
        file = read(tmp_path / name)
        assert summary(file) == {"MLII": (2000, 250, "mV", "ecg"), "EDA": (2000, 250, "uS", None)}
    np.testing.assert_allclose(file.signals["EDA"].values, -VALUES, atol=1e-3)
    assert [(event.onset, event.code) for event in file.events] == [(2, "heat")]
    assert [path.name for path in files_of(tmp_path / "r.hea")] == ["r.hea", "r.atr", "r.dat"]


BOTH = np.c_[VALUES, -VALUES]


@pytest.mark.parametrize(
    "variables",
    [
        {"eda": VALUES, "ecg": -VALUES, "Fs": 100, "subject": "P1"},
        {"session": {"time": ROWS / 100, "eda": VALUES, "ecg": -VALUES}},
        {"data": BOTH.T, "labels": np.array(["eda", "ecg"], object), "srate": 100},
        {
            "data": BOTH,
            "labels": ["eda", "ecg"],
            "units": ["uS", "mV"],
            "isi": 10,
            "isi_units": "ms",
        },
        {
            "data": BOTH.T.ravel(),
            "titles": ["eda", "ecg"],
            "datastart": [1, 2001],
            "dataend": [2000, 4000],
        }
        | {"samplerate": [100, 100], "unittext": "V", "unittextmap": [1, -1], "tickrate": 100}
        | {"com": [-1, 1, 250, 1, 1], "comtext": "heat"},
    ],
    ids=["vectors", "struct", "matrix", "acqknowledge", "labchart"],
)
def test_matlab_layouts(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    file = read(tmp_path / "a.mat")
    assert {name: signal.rate for name, signal in file.signals.items()} == {"eda": 100, "ecg": 100}
    np.testing.assert_array_equal(file.signals["ecg"].values, -VALUES)
    assert [event.onset for event in file.events] == [2.5] * ("com" in variables)


def test_matlab_arrays_of_other_lengths_are_named(tmp_path):
    savemat(tmp_path / "a.mat", {"eda": VALUES, "onsets": [1, 2, 3], "fs": 100})
    with pytest.raises(PainnetError, match=r"onsets \(3,\)"):
        read(tmp_path / "a.mat")
    assert list(read(tmp_path / "a.mat", ignore=("onsets",)).signals) == ["eda"]
