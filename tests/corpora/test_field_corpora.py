import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from corpus_trees import (
    save,
    windows_of,
    write_ai4pain,
    write_arrays,
    write_biovid,
    write_heat_session,
    write_senseemotion,
    write_visit,
)

import painnet
from painnet.config.composition import compose_settings
from painnet.config.parts import CONFIGS
from painnet.config.settings import Settings, check
from painnet.corpora.public import ai4pain, biovid, painmonit, senseemotion
from painnet.errors import BadSample, PainnetError
from painnet.protocol.preparation import read_corpus

READERS = {
    "biovid": biovid,
    "senseemotion": senseemotion,
    "painmonit": painmonit,
    "ai4pain": ai4pain,
}
TRIALS = {"Baseline_1": 1500, "Baseline_2": 1400, "ARM_1": 980, "ARM_2": 990, "HAND_1": 1100}


@pytest.fixture
def read(tmp_path_factory):
    cache = str(tmp_path_factory.mktemp("cache"))
    return lambda reader, root, **settings: reader.read(str(root), cache_dir=cache, **settings)


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("trees"), np.random.default_rng(0)
    write_biovid(root / "biovid" / "PartA")
    write_biovid(root / "biovid" / "PartB" / "PartB", facial=True, seed=1)
    for number in (1, 2, 3):
        windows = rng.normal(size=(8, 4, 1664))
        write_senseemotion(root / "senseemotion", "Test", f"S{number}", windows, [0, 1, 2, 3] * 2)
        write_heat_session(root / "painmonit" / "PMED", number)
        write_visit(root / "painmonit" / "PMCD", f"P0{number}_1", [1, 2, 2])
        write_ai4pain(root / "ai4pain", "train", number, TRIALS | {"LOW_1": 1000, "HIGH_1": 1000})
    return root


def channels_of(corpus):
    return [channel.name for channel in corpus.source.channels]


def left_out(corpus, unit):
    return [item.name for item in corpus.left_out if item.unit == unit]


PRESETS = {
    "biovid_a_binary": "0 4",
    "biovid_a_levels": "0 1 2 3 4",
    "biovid_b_binary": "0 4",
    "biovid_b_levels": "0 1 2 3 4",
    "senseemotion_binary": "T0 T3",
    "senseemotion_levels": "T0 T1 T2 T3",
    "painmonit_binary": "0 5",
    "painmonit_levels": "0 1 2 3 4 5",
    "painmonit_covas": "0 4",
    "painmonit_clinical": "0 1 2",
    "ai4pain_location": "ARM Baseline HAND",
    "ai4pain_intensity": "Baseline HIGH LOW",
    "ai4pain_binary": "no_pain pain",
}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_gives_its_task(trees, tmp_path, preset):
    root = trees / preset.split("_")[0]
    overrides = [f"experiment={preset}", f"data.root={root}", f"cache_dir={tmp_path}"]
    samples = read_corpus(check(Settings, compose_settings(overrides))).samples
    assert sorted(set(samples["label"])) == PRESETS[preset].split()
    assert samples["subject"].nunique() == 3
    assert samples["sample"].is_unique


def test_every_preset_is_tested():
    shipped = {path.stem for name in READERS for path in CONFIGS.glob(f"experiment/{name}_*")}
    assert shipped == {*PRESETS, "biovid_a_video"}


@pytest.mark.parametrize(
    ("name", "part"),
    [("biovid", "PartA"), ("senseemotion", ""), ("painmonit", "PMCD"), ("ai4pain", "")],
)
def test_doubled_folders_and_litter_change_nothing(trees, tmp_path, read, name, part):
    clean = trees / name / part
    for path in filter(lambda path: path.is_file(), clean.rglob("*")):
        first, *rest = path.relative_to(clean).parts
        for top in ("é (1)/é (1)", "__MACOSX"):
            (copy := tmp_path.joinpath(top, first, first, *rest)).parent.mkdir(0o777, True, True)
            copy.write_bytes(b"litter" if top == "__MACOSX" else path.read_bytes())
            copy.with_name(f"._{copy.name}").write_bytes(b"litter")
            copy.with_name(".DS_Store").touch()
    reader = READERS[name]
    assert read(reader, tmp_path).fingerprint() == read(reader, clean).fingerprint()


@pytest.mark.parametrize("name", READERS)
def test_a_wrong_layout_says_what_was_sought_and_found(tmp_path, read, name):
    save(tmp_path / "other" / "notes.csv", {"a": [1]})
    with pytest.raises(PainnetError, match=r"Looked for \S+/.* but found other/notes.csv"):
        read(READERS[name], tmp_path)
    (tmp_path / "corpus.zip").touch()
    with pytest.raises(PainnetError, match="Unpack the archives"):
        read(READERS[name], tmp_path)


@pytest.mark.parametrize("name", ["biovid", "painmonit"])
def test_two_parts_are_never_mixed(trees, read, name):
    with pytest.raises(PainnetError, match=r"Set data\.part="):
        read(READERS[name], trees / name)


@pytest.mark.parametrize("facial", [False, True])
def test_biovid_gives_the_files_values(tmp_path, read, facial):
    tables = write_biovid(tmp_path, facial, repeats=1)
    resaved = min(tmp_path.rglob("*_bio.csv"))
    text = resaved.read_text().title().replace("\t", ";").replace(".", ",") + ";;;;;\n" * 20
    resaved.write_text(text, "utf-8-sig", newline="\r\n")
    corpus = read(biovid, tmp_path)
    names = [*biovid.CHANNELS, *biovid.FACIAL_CHANNELS * facial]
    assert channels_of(corpus) == names
    expected = {sample: {name: table[name] for name in names} for sample, table in tables.items()}
    np.testing.assert_equal(windows_of(corpus), expected)
    assert corpus.samples.iloc[4].tolist() == ["071300_w_20-PA4-400", "071300_w_20", "4", "f", 20]


def test_biovid_refuses_another_part_and_a_contradicting_index(trees, tmp_path, read):
    with pytest.raises(PainnetError, match=r"data\.part=B, but"):
        read(biovid, trees / "biovid" / "PartA", part="B")
    write_biovid(tmp_path, repeats=1)
    index = tmp_path / "starting_point" / "samples.csv"
    index.write_text(index.read_text().replace("1\tPA1", "2\tPA1"))
    with pytest.raises(PainnetError, match=r"samples.csv, line 3: .*PA1"):
        read(biovid, tmp_path)


def test_two_differing_copies_of_a_file_are_refused(tmp_path, read):
    write_ai4pain(tmp_path / "a", "train", 1, TRIALS)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert len(read(ai4pain, tmp_path).samples) == len(TRIALS)
    write_ai4pain(tmp_path / "b", "train", 1, TRIALS, "zeros")
    with pytest.raises(PainnetError, match="differ, but stand for the same"):
        read(ai4pain, tmp_path)


def test_biovid_trains_and_skips_bad_files_only_when_told(tmp_path):
    write_biovid(tmp_path / "data", repeats=5)
    cut, empty, absent = sorted(tmp_path.rglob("*PA4*"))[::5]
    cut.write_text("".join(cut.read_text().splitlines(keepends=True)[:300]))
    empty.write_text("")
    settings = ["data=biovid", f"data.root={tmp_path / 'data'}", "model=naive_bayes"]
    settings += [f"run_dir={tmp_path / 'run'}", f"cache_dir={tmp_path / 'cache'}"]
    with pytest.raises(PainnetError, match=f"{cut.name} has 299 rows"):
        painnet.train(*settings, quiet=True)
    absent.unlink()
    with pytest.raises(PainnetError, match=f"has no {absent.name}"):
        painnet.train(*settings, quiet=True)
    painnet.train(*settings, "data.skip_bad=true", quiet=True)
    predictions = pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert len(predictions) == 27
    assert (predictions["label"] == predictions["prediction"]).mean() > 0.8


def test_biovid_refuses_a_resampled_file(tmp_path, read):
    name, table = next(iter(write_biovid(tmp_path, repeats=1).items()))
    save(next(tmp_path.rglob(f"{name}*")), table | {"time": 2 * table["time"]}, sep="\t")
    with pytest.raises(BadSample, match="not 512 Hz"):
        read(biovid, tmp_path).source.recordings[0].load()


def test_biovid_video(tmp_path):
    import av

    for name in write_biovid(tmp_path, people=2, repeats=1):
        (folder := tmp_path / "video" / name.split("-")[0]).mkdir(parents=True, exist_ok=True)
        with av.open(folder / f"{name}.mp4", "w") as file:
            stream = file.add_stream("mpeg4", 25, width=32, height=32)
            for shade in range(3):
                picture = np.full((32, 32, 3), 50 * shade, np.uint8)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
            file.mux(stream.encode())
    overrides = ["experiment=biovid_a_video", f"data.root={tmp_path}", f"cache_dir={tmp_path}/c"]
    corpus = read_corpus(check(Settings, compose_settings(overrides)))
    assert corpus.samples["label"].tolist() == ["0", "4", "0", "4"]
    assert [clip.excerpt.path.stem for clip in corpus.source.clips] == [*corpus.samples["sample"]]
    assert corpus.source.clips[0].load() is not None


@pytest.mark.parametrize("packed", [False, True])
def test_senseemotion_scores_each_event_once(tmp_path, read, packed):
    rng = np.random.default_rng(0)
    events, labels = rng.normal(size=(2, 4, 4, 1664 + 512)).cumsum(axis=-1), np.arange(4)
    order = rng.permutation(36)
    for subject, signals in zip(("Both", "Only"), events, strict=True):
        copies = np.concatenate([signals[..., s : s + 1664] for s in range(0, 513, 64)])
        copies /= np.ptp(copies, axis=-1, keepdims=True)  # each copy is scaled on its own
        write_senseemotion(tmp_path, "Train", subject, copies[order], np.tile(labels, 9)[order])
    write_senseemotion(tmp_path, "Test", "Both", events[0, ..., 256:1920], labels, packed)
    corpus = read(senseemotion, tmp_path)
    windows = windows_of(corpus)
    assert Counter(corpus.samples["subject"]) == {"Both": 4, "Only": 4}
    assert (left_out(corpus, "run"), len(left_out(corpus, "sample"))) == (["Train/Both"], 32)
    for sample in corpus.samples.itertuples():
        unshifted = events[int(sample.subject == "Only"), int(sample.label[1]), 2, 256:1920]
        assert np.corrcoef(windows[sample.sample]["gsr"], unshifted)[0, 1] == pytest.approx(1)


def test_senseemotion_names_all_bad_subjects_or_skips_them(trees, tmp_path, read):
    root = shutil.copytree(trees / "senseemotion", tmp_path / "data")
    np.save(root / "Test/EMG/S1_label.npy", [3, 2, 1, 0] * 2)
    np.save(root / "Test/RSP/S2_data.npy", np.zeros((8, 100)))
    with pytest.raises(BadSample, match=r"(?s)S1_label.npy.* differ.*S2_data.npy has shape"):
        read(senseemotion, root)
    assert left_out(read(senseemotion, root, skip_bad=True), "subject") == ["S1", "S2"]


def test_painmonit_cuts_by_the_heater_and_ranks_each_persons_temperatures(tmp_path, read):
    table = write_heat_session(tmp_path, 1, steps=(3, 1, 5, 2, 4) * 2)
    write_heat_session(tmp_path, 2)
    write_heat_session(tmp_path, 3, steps=(1, 5))
    corpus = read(painmonit, tmp_path)
    assert channels_of(corpus) == ["Bvp", "Eda_E4", "Resp", "Eda_RB", "Ecg", "Emg"]
    labels = corpus.samples.groupby("subject")["label"].agg("".join).to_dict()
    assert labels == {"S_01": "000000003152431524", "S_02": "0000031524"}
    assert left_out(corpus, "subject") == ["S_03"]
    windows = windows_of(corpus)
    assert list(windows["S_01-heat-02"]) == channels_of(corpus)
    np.testing.assert_array_equal(windows["S_01-heat-02"]["Ecg"], table["Ecg"][10500:13000])
    np.testing.assert_array_equal(windows["S_01-baseline-02"]["Ecg"], table["Ecg"][6750:9250])
    rated = read(painmonit, tmp_path, target="covas").samples.query("subject == 'S_02'")
    assert "".join(rated["label"]) == "0000020413"
    assert read(painmonit, tmp_path).fingerprint() == corpus.fingerprint()  # from the cache


def test_painmonit_visits_are_one_person(tmp_path, read):
    write_visit(tmp_path, "P01_1", [0, 1, np.nan, 2])
    write_visit(tmp_path, "P01_2", [0, 2], run_up=False)
    corpus = read(painmonit, tmp_path)
    assert set(corpus.samples["subject"]) == {"P01"}
    assert corpus.samples.groupby("visit")["label"].agg("".join).tolist() == ["1200", "02"]
    assert left_out(corpus, "sample") == ["P01_1-0000", "P01_1-0002"]
    assert not {"Grip", "Pain rates", "Pain labels"} & set(windows_of(corpus)["P01_1-0001"])
    before = corpus.fingerprint()
    write_visit(tmp_path, "P01_2", [0, 1], run_up=False)
    edited = read(painmonit, tmp_path)
    assert edited.fingerprint() != before
    assert edited.samples["label"].iloc[-1] == "1"


def test_painmonit_arrays(tmp_path, read):
    rng = np.random.default_rng(0)
    heat = rng.normal(size=(4, 2500, 6))
    write_arrays(tmp_path / "PMED", heat, [0, 0, 1, 1], y_heater=[0, 5, 1, 2], y_covas=[0, 4, 0, 1])
    corpus = read(painmonit, tmp_path)
    assert corpus.samples["label"].tolist() == ["0", "5", "1", "2"]
    np.testing.assert_array_equal(windows_of(corpus)["1-00002"]["Ecg"], heat[2, :, 4])
    assert "".join(read(painmonit, tmp_path, target="covas").samples["label"]) == "0401"

    session = rng.normal(size=(5000, 7))
    halves = np.stack([session[start : start + 1000] for start in (0, 500, 1000, 1500, 3000)])
    write_arrays(tmp_path / "PMCD", halves, [1] * 5, y=[1, 2, 2, 2, 0])
    clinical = read(painmonit, tmp_path, part="clinical")
    assert clinical.samples["sample"].tolist() == ["1-00000", "1-00002", "1-00004"]


@pytest.mark.parametrize("padding", ["empty", "zeros", "edge"])
def test_ai4pain_hides_length_and_padding(tmp_path, read, padding):
    written = write_ai4pain(tmp_path, "train", 1, TRIALS | {"ARM_3": 100}, padding)
    write_ai4pain(tmp_path, "validation", 2, TRIALS, padding)
    corpus = read(ai4pain, tmp_path)
    assert left_out(corpus, "trial") == ["train/1_ARM_3"]
    assert len(corpus.samples) == 10
    for recording in corpus.source.recordings:
        for trace in recording.load().values():  # not even a filter sees past the window
            assert len(trace.values) == trace.stops[0] == 980
            assert np.diff(trace.values).all()
            assert np.isfinite(trace.values).all()
    first = windows_of(corpus)["train/1_HAND_1"]["Eda"]
    np.testing.assert_array_equal(first, written["Eda"]["1_HAND_1"][:980])
    assert len(read(ai4pain, tmp_path, trial_seconds=10).samples) == 6


def test_ai4pain_counts_the_end_of_a_rest_as_baseline(tmp_path, read):
    trials = {"Baseline_1": 3000, "REST_1": 2500, "LOW_1": 1010, "HIGH_1": 1010}
    written = write_ai4pain(tmp_path, "train", 1, trials)["Eda"]
    corpus = read(ai4pain, tmp_path, target="stimulus")
    assert corpus.samples["label"].tolist() == ["Baseline", "Baseline", "LOW", "HIGH"]
    rest = windows_of(corpus)["train/1_REST_1"]["Eda"]
    np.testing.assert_array_equal(rest, written["1_REST_1"][1500:2500])


def test_ai4pain_matches_columns_by_name_and_reports_bad_files(tmp_path, read):
    for subject in (1, 2, 3):
        written = write_ai4pain(tmp_path, "train", subject, TRIALS)
    before = windows_of(read(ai4pain, tmp_path))
    save(tmp_path / "train/Eda/3.csv", dict(reversed(written["Eda"].items())), sep=";", decimal=",")
    np.testing.assert_equal(windows_of(read(ai4pain, tmp_path)), before)
    shutil.copy(tmp_path / "train/Eda/3.csv", tmp_path / "train/Eda/2.csv")
    with pytest.raises(BadSample, match=r"2\.csv: column '3_HAND_1' is not named 2_"):
        read(ai4pain, tmp_path)
    (tmp_path / "train/Resp/1.csv").unlink()
    with pytest.raises(BadSample, match=r"no train/Resp/1\.csv"):
        read(ai4pain, tmp_path)
    assert left_out(read(ai4pain, tmp_path, skip_bad=True), "run") == ["train/1", "train/2"]
