"""Windows from spans, events and ratings; units between files; and BIDS."""

import edfio
import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from lab_files import UNIX, heat_session, write_bids, write_empatica

import painnet
from painnet import PainnetError
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.protocol.preparation import read_data


def read(folder, rows, *settings, modalities=None, reader="manifest"):
    if rows:
        (folder / "samples.csv").write_text(rows)
    config = compose_settings([f"data={reader}", f"data.root={folder}", *settings])
    return read_data(check(Settings, config), modalities)


def spans(corpus):
    return list(corpus.samples[["label", "start", "end"]].itertuples(index=False, name=None))


def reasons(corpus):
    return sorted({(item.unit, item.reason) for item in corpus.left_out})


@pytest.fixture
def folder(tmp_path):
    heat_session(0).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path


def test_spans_are_cut_into_windows_that_hold_their_own_values(folder):
    rows = "subject,label,signals,start,end\na,x,a.csv,1,8.5\na,y,a.csv,84,95\na,y,a.csv,20,22\n"
    corpus = read(folder, rows, "data.window=4", "data.step=1.5")
    starts = [("x", 1), ("x", 2.5), ("x", 4), ("y", 84), ("y", 85.5)]
    assert spans(corpus) == [(label, start, start + 4) for label, start in starts]
    assert corpus.samples["trial"].tolist() == ["a-1"] * 3 + ["a-2"] * 2
    assert reasons(corpus) == [
        ("sample", "it reaches outside its recording"),
        ("span", "it is shorter than a window"),
    ]
    trace = corpus.source.recordings[0].load()["eda"]
    assert (trace.starts.tolist(), trace.stops[0]) == ([50, 125, 200, 4200, 4275], 250)
    assert spans(read(folder, rows, "data.window=4", "data.shift=1", "data.seconds=2"))[0][1:] == (
        2,
        4,
    )
    assert len(read(folder, "subject,label,signals\na,x,a.csv\n", "data.window=10").samples) == 9


PAIN_AND_REST = [("rest", 25, 30), ("pain", 30, 35), ("rest", 65, 70), ("pain", 70, 75)]


@pytest.mark.parametrize(
    "log",
    [
        "onset,code\n10,1\n70,2.0\n30,2\n50,1\n",
        "My log\n\nOnset (ms);Duration (ms);Marker\n30000;1000;2\n70000;1000;2\n",
        "subject\tstart\tend\tlabel\nA\t30\t35\t2\nb\t40\t45\t2\na\t70\t75\t2\n",
        "trigger",
        "words",
        "annotations",
    ],
)
def test_events_from_anywhere_give_the_same_windows(folder, log):
    rows, more, table = "subject,signals\na,a.csv\n", [], heat_session(0)
    if log == "annotations":
        marks = [edfio.EdfAnnotation(at, None, "2") for at in (30, 70)]
        eda = edfio.EdfSignal(table["eda"].to_numpy(), 50, label="eda")
        edfio.Edf([eda], annotations=marks).write(folder / "a.edf")
        rows = rows.replace(".csv", ".edf")
    elif log in ("trigger", "words"):
        more = ["data.trigger=trigger"]
        if log == "words":
            table["trigger"] = table["trigger"].map({0: "", 1: "warm", 2: "2"})
            table.to_csv(folder / "a.csv", index=False)
    else:
        (folder / "log.csv").write_text(log)
        rows, more = "subject,signals,events\na,a.csv,log.csv\n", ["data.ignore=trigger"]
    rules = "data.events={rest:{code:2,offset:-5},pain:2}"
    corpus = read(folder, rows, rules, "data.window=5", *more)
    assert spans(corpus) == PAIN_AND_REST
    assert [channel.name for channel in corpus.source.channels] == ["eda"]
    assert corpus.samples["sample"].is_unique


def test_events_label_themselves_and_lend_their_columns(folder):
    (folder / "log.csv").write_text(
        "onset,duration,label,site\n1,4,Hot,arm\n9,2,n/a,arm\n20,5,hot.,leg\n"
    )
    corpus = read(folder, "subject,signals,events\na,a.csv,log.csv\n")
    assert spans(corpus) == [("Hot", 1, 5), ("Hot", 20, 25)]
    assert corpus.samples["site"].tolist() == ["arm", "leg"]
    assert reasons(corpus) == [("event code", "it has no label")]


def test_tags_mark_blocks_on_the_devices_clock(tmp_path):
    write_empatica(tmp_path / "S1", 0)
    rules = "data.events={stress:{code:1,seconds:next},rest:{code:2,seconds:next}}"
    corpus = read(tmp_path, "subject,signals\na,S1\n", rules, "data.window=60")
    assert spans(corpus) == [("stress", 60, 120), ("stress", 120, 180), ("rest", 180, 240)]
    dated = (
        "subject,label,signals,start,end\na,x,S1,2023-11-14 22:14:20,2023-11-14T23:15:20+01:00\n"
    )
    by_date = read(tmp_path, dated, "data.window=60")
    assert spans(by_date) == [("x", UNIX + 60, UNIX + 120)]
    assert [own.source.recordings[0].load()["bvp"].starts[0] for own in (corpus, by_date)] == [
        3840
    ] * 2


@pytest.mark.parametrize("source", ["channel", "sampled", "changes"])
def test_a_continuous_rating_is_the_label_and_no_input(folder, source):
    table = heat_session(0, (), (), seconds=20).drop(columns="trigger")
    rated = table.assign(covas=np.where(table["time"] < 7, 0, 50))
    (rated if source == "channel" else table).to_csv(folder / "a.csv", index=False)
    log = rated[["time", "covas"]].iloc[slice(0, 600) if source == "sampled" else [0, 350]]
    log.to_csv(folder / "r.csv", index=False)
    rows = (
        "subject,signals\na,a.csv\n"
        if source == "channel"
        else "subject,signals,covas\na,a.csv,r.csv\n"
    )
    corpus = read(folder, rows, "data.rating=COVAS", "data.window=5")
    assert (
        corpus.samples["label"].tolist()
        == ["0", "30", "50", "50"][: 2 if source == "sampled" else 4]
    )
    assert list(corpus.source.recordings[0].load()) == ["eda"]


def test_every_modality_is_cut_alike(folder):
    soundfile.write(folder / "a.wav", np.arange(80 * 800) / 1e5, 800, "FLOAT")
    rows = "subject,signals,audio,clock_offset_audio\na,a.csv,a.wav,-7\n"
    settings = "data.trigger=trigger", "data.window=5"
    corpus = read(folder, rows, *settings, modalities=["signals", "audio"])
    assert spans(corpus) == [("1", 10, 15), ("2", 30, 35), ("1", 50, 55)]
    sound = corpus.source.shares["audio"].corpus.source.clips[1].load()
    assert (len(sound.values), sound.values[0]) == (4000, pytest.approx(37 * 800 / 1e5))


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ("signals\na,a.csv", "", "no column 'label'.*from events"),
        ("signals\na,a.csv", "data.trigger=trigger", "have no duration"),
        (
            "signals\na,a.csv",
            "data.trigger=trigger data.window=2 data.events={x:7}",
            "7.*have 1, 2",
        ),
        ("signals\na,a.csv", "data.trigger=status data.window=2", "no events"),
        ("signals\na,a.csv", "data.rating=covas data.window=2", "covas is no channel"),
        ("signals\na,a.csv", "data.events={x:{code:1,ofset:1}}", "ofset"),
        ("label,signals\na,x,a.csv", "data.step=2", "data.window"),
        ("label,signals\na,x,a.csv", "data.window=1 data.step=1e-6", "over 5,000,000 windows"),
        ("label,signals,start,end\na,x,a.csv,500,600", "data.window=5", "runs from 0 to 90 s"),
        ("label,signals,start,end\na,x,a.csv,1,#N/A", "", "line 2: '#N/A' in column 'end'"),
        ("label,signals,start,end\na,x,a.csv,NaN,5", "", "'NaN' in column 'start'"),
        ("label,signals\na,#VALUE!,a.csv", "", "'#VALUE!' is a failed formula"),
        ("label,signals\n#N/A,x,a.csv", "", "'#N/A' is a failed formula"),
        ("signals,events\na,a.csv,none.csv", "", "none.csv does not exist"),
    ],
)
def test_what_cannot_be_cut_is_explained(folder, rows, settings, message):
    with pytest.raises(PainnetError, match=message):
        read(folder, f"subject,{rows}\n", *settings.split())


@pytest.mark.parametrize("cell", ["#N/A", "#REF!", "=D2+5"])
def test_a_workbooks_failed_or_uncalculated_formula_is_no_empty_cell(folder, cell):
    book = openpyxl.Workbook()
    book.active.append(["subject", "label", "signals", "start", "end"])
    book.active.append(["a", "x", "a.csv", 1, cell])
    book.save(folder / "samples.xlsx")
    with pytest.raises(PainnetError, match=r"line 2: '#.*' in column 'end'"):
        read(folder, None)


def test_milliseconds_are_not_taken_for_a_slow_rate(folder):
    eda = np.random.default_rng(0).normal(size=40_000)
    pd.DataFrame({"time": np.arange(40_000) / 4, "eda": eda}).to_csv(folder / "a.csv", index=False)
    for bounds in ("0,5", ","):
        rows = f"subject,label,signals,start,end\na,x,a.csv,{bounds}\n"
        with pytest.raises(PainnetError, match=r"set data\.sampling_rate=4000"):
            read(folder, rows).source.recordings[0].load()
    assert read(folder, rows, "data.sampling_rate=4000").source.channels[0].rate == 4000


def test_stated_units_are_converted_and_hidden_ones_refused(tmp_path):
    rows = "subject,label,signals,start,end\n"
    for n, (unit, factor) in enumerate([("uS", 1)] * 4 + [("S", 1e-6)] * 2):
        table = heat_session(n).eval(f"eda = eda * {factor}").drop(columns="trigger")
        table.rename(columns={"eda": f"EDA ({unit})"}).to_csv(tmp_path / f"u{n}.csv", index=False)
        table.to_csv(tmp_path / f"h{n}.csv", index=False)
        rows += f"p{n},x,u{n}.csv,0,5\np{n},y,u{n}.csv,30,35\n"
    last = read(tmp_path, rows).source.recordings[-1].load()["EDA (uS)"]
    np.testing.assert_allclose(last.values, heat_session(5)["eda"])
    read(tmp_path, rows.replace(",u", ",h"))
    with pytest.raises(PainnetError, match=r"1,000,000 times smaller in .*h\d.csv"):
        painnet.train("data=manifest", f"data.root={tmp_path}", "model=ridge", quiet=True)


@pytest.mark.parametrize("name", ["1_1", "1.10", "1e1", "007"])
def test_ids_that_look_like_numbers_stay_as_typed(folder, name):
    people = ["1_1", "11", "1.10", "1.1", "1e1", "10", "007"]
    rows = "subject,label,signals\n" + "".join(f"{person},x,a.csv\n" for person in people)
    corpus = read(folder, rows, f"data.exclude_subjects=[{name}]")
    assert set(people) - set(corpus.samples["subject"]) == {name}


def test_bids_takes_labels_from_events_or_participants(tmp_path):
    write_bids(root := tmp_path / "bids")
    next(root.rglob("sub-03*events.tsv")).unlink()
    corpus = read(tmp_path, None, reader="bids")
    assert spans(corpus)[:2] == [("warm", 0, 5), ("heat", 20, 25)]
    first = corpus.samples.iloc[0]
    assert (first["subject"], first["sex"], first["session"], first["task"]) == (
        "sub-00",
        "f",
        "1",
        "heat",
    )
    assert corpus.source.recordings[0].load()["eda"].starts.tolist() == [500, 1500, 2500, 3500]
    assert {item.name for item in corpus.left_out} == {
        "sub-03_ses-1_task-heat",
        "sub-03",
        "trigger",
    }
    rated = read(root, None, "data.label_column=rating", reader="bids")
    assert rated.samples["label"].tolist() == ["1", "7", "2"] * 3
    groups = read(root, None, "data.label_column=group", "data.window=45", reader="bids")
    assert groups.samples["label"].tolist() == ["control", "control", "patient", "patient"] * 2
    with pytest.raises(PainnetError, match="The tasks are heat"):
        read(root, None, "data.task=rest", reader="bids")
