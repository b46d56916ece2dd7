"""The checks refuse data that would make a result false, and pass honest data."""

import os
import shutil
from pathlib import Path

import av
import edfio
import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from scipy.stats import ks_2samp

import painnet
from painnet.checks import refuse_false_results, remove_giveaways
from painnet.checks.giveaways import Nuisance, accuracy, find_giveaway
from painnet.checks.refusals import examine
from painnet.checks.responses import course
from painnet.cli import program as cli
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora.sessions import devices
from painnet.errors import PainnetError
from painnet.protocol.preparation import read_corpus

RATE = 20


class Study:
    """Four people with six 5 s windows each, cut from one file of theirs."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.random = np.random.default_rng(0)
        self.values = {
            name: 5 + self.random.normal(size=(1400, 2)).cumsum(0) / 9 for name in "abcd"
        }
        self.rows = pd.DataFrame(
            [
                (s, ["rest", "pain"][n % 2], f"{s}.csv", 10.0 * n, 10.0 * n + 5)
                for s in "abcd"
                for n in range(6)
            ],
            columns=["subject", "label", "signals", "start", "end"],
        )
        self.pain = self.rows["label"] == "pain"
        for name, values in self.values.items():
            self.write(f"{name}.csv", values)

    def write(self, name, values, rate=RATE):
        frame = pd.DataFrame(values, columns=["eda", "ecg"]).assign(
            time=np.arange(len(values)) / rate
        )
        path = self.folder / name
        frame.to_parquet(path) if name.endswith("parquet") else frame.round(4).to_csv(
            path, index=False
        )

    def overrides(self, *more):
        self.rows.to_csv(self.folder / "samples.csv", index=False)
        cache = self.folder.parent / "cache"
        return ["data=manifest", f"data.root={self.folder}", f"cache_dir={cache}", *more]

    def caveats(self, *more):
        return caveats_of(*self.overrides(*more))


def caveats_of(*overrides):
    settings = check(Settings, compose_settings(overrides))
    corpus, settings = remove_giveaways(read_corpus(settings), settings, Reporter())
    return refuse_false_results(corpus, settings, Reporter())


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "étude (pilot), v=2")


def test_honest_data_passes_and_is_not_parsed_again(study, monkeypatch):
    for name in "ab":  # both lose their electrodes, and then drift alike
        study.values[name][:100] = 0
        study.values[name][200:300] = np.linspace(0, 1, 100)[:, None]
        study.write(f"{name}.csv", study.values[name])
    assert study.caveats() == []
    monkeypatch.setattr(devices.Device, "channels_in", None)
    assert study.caveats() == []


def test_one_file_may_hold_everybody_in_turn(study):
    study.write("all.csv", np.concatenate(list(study.values.values())))
    study.rows["signals"] = "all.csv"
    study.rows[["start", "end"]] += 70 * np.repeat(np.arange(4), 6)[:, None]
    assert study.caveats() == []


@pytest.mark.parametrize(
    "form", ["same file", "copy", "parquet", "one channel", "other cuts", "edf"]
)
def test_one_recording_under_two_subjects_is_refused(study, form):
    name = {"same file": "a.csv", "parquet": "d.parquet", "edf": "d.edf"}.get(form, "d.csv")
    values = study.values["a"].copy()
    if form == "one channel":
        values[:, 1] = study.values["d"][:, 1]
    if form == "edf":
        signals = [
            edfio.EdfSignal(v, RATE, label=n) for v, n in zip(values.T, ["eda", "ecg"], strict=True)
        ]
        edfio.Edf(signals).write(study.folder / name)
    else:
        study.write(name, values)
    study.rows.loc[18:, "signals"] = name
    study.rows.loc[18:, ["start", "end"]] += 5 * (form == "other cuts")
    with pytest.raises(
        PainnetError, match=r"two subjects: a-\d \(subject a.* and d-\d \(subject d"
    ):
        study.caveats()


def test_a_trimmed_copy_is_refused(study):
    study.write("d.csv", study.values["a"][137:1300])
    with pytest.raises(PainnetError, match=r"two subjects: a-\d .* and d-\d"):
        study.caveats()


def test_overlapping_windows_are_found_in_files_of_their_own(study):
    for row, (subject, start) in enumerate(study.rows[["subject", "start"]].values):
        first = int(RATE * (start - 9 * (row % 2)))
        study.write(f"{row}.csv", study.values[subject][first : first + 5 * RATE])
    study.rows = study.rows[["subject", "label"]].assign(signals=[f"{n}.csv" for n in range(24)])
    with pytest.raises(PainnetError, match="different labels share a window"):
        study.caveats()


def test_a_window_saved_as_another_subjects_file_is_refused(study):
    study.write("e.csv", study.values["a"][200:300])
    study.rows.loc[24] = ["e", "pain", "e.csv", np.nan, np.nan]
    with pytest.raises(PainnetError, match=r"two subjects: a-2 .* and e-1"):
        study.caveats()


def test_windows_shared_between_labels(study):
    study.rows.loc[study.pain, ["start", "end"]] -= 6
    assert "overlap, by up to 20%" in study.caveats()[0]
    study.rows.loc[study.pain, ["start", "end"]] -= 3
    with pytest.raises(PainnetError, match=r"different labels share a window: a-1 \(label rest"):
        study.caveats()
    study.rows["label"] = np.arange(24) / 2  # a rating, under windows that slide
    assert study.caveats() == []


def test_length_is_cut_away_unless_it_is_allowed(study):
    study.rows.loc[study.pain, "end"] += 2
    assert study.caveats() == study.caveats("data.seconds=5") == study.caveats("model=cnn1d") == []
    assert "Accepted by data.allow" in study.caveats("+data.allow=[length]")[0]


def test_missing_data_is_refused_after_the_rates_are_evened_out(study):
    for name, values in study.values.items():
        values = study.random.normal(size=(2800, 2))
        values[::10, 0] = np.nan
        study.write(f"{name}-pain.csv", values, 2 * RATE)
    study.rows.loc[study.pain, "signals"] = study.rows["subject"] + "-pain.csv"
    with pytest.raises(PainnetError, match=r"^Missing .* in eda"):
        study.caveats()


def test_accuracy_is_kuipers_statistic():
    random = np.random.default_rng(1)
    values, side = random.integers(0, 30, 200), random.random(200) < 0.3
    one_sided = [
        ks_2samp(values[side], values[~side], way).statistic for way in ("less", "greater")
    ]
    assert accuracy(values, side) == pytest.approx(0.5 + sum(one_sided) / 2)


@pytest.mark.parametrize(
    ("design", "people"), [("within", 2), ("within", 4), ("within", 12), ("between", 12)]
)
def test_chance_is_almost_never_taken_for_a_giveaway(people, design):
    random = np.random.default_rng(people)
    subjects = np.repeat(np.arange(people), 6)
    labels = (np.arange(len(subjects)) if design == "within" else subjects) % 2
    samples = pd.DataFrame({"subject": subjects, "label": labels.astype(str)})
    alarms = 0
    for _ in range(60):  # each person has their own usual length
        values = random.normal(size=people)[subjects] + 0.1 * random.normal(size=len(subjects))
        alarms += any(find_giveaway(samples, False, Nuisance("length", "", "", values, 0.75, "")))
    assert alarms <= 1


@pytest.mark.parametrize("people", [2, 4, 10])
def test_what_separates_the_groups_is_refused_however_few_the_people(people):
    subjects = np.repeat(np.arange(people), 6)
    samples = pd.DataFrame({"subject": subjects, "label": (subjects % 2).astype(str)})
    nuisance = Nuisance("length", "", "", 5.0 + 4 * (subjects % 2), 0.9, "")
    assert [finding.weight for finding in find_giveaway(samples, False, nuisance)] == ["fault"]


def test_bad_samples_are_listed_at_once_or_skipped_and_counted(study, capsys, tmp_path):
    (study.folder / "empty.csv").touch()
    (study.folder / "text.csv").write_text("time,eda,ecg\n0,1,2\n0.05,1,oops\n")
    study.rows.loc[[0, 7, 13], "signals"] = ["empty.csv", "text.csv", "absent.csv"]
    study.rows.loc[[19, 20], "end"] = [1, 500]
    assert cli.main(["check", *study.overrides(f"output={tmp_path}/a.png")]) == 1
    message = capsys.readouterr().err
    assert "5 faults" in message
    for fault in (
        "empty.csv is empty",
        "text.csv, line 3",
        "line 15: absent",
        "line 21: end",
        "outside their files: d-3",
    ):
        assert fault in message

    skipping = study.overrides("data.skip_bad=true", "model=naive_bayes", f"run_dir={tmp_path}/run")
    result = painnet.train(*skipping, quiet=True)
    lost = [item["name"] for item in result.metrics["left_out"] if item["unit"] == "sample"]
    assert sorted(lost) == ["a-1", "b-2", "c-2", "d-2", "d-3"]
    assert len(result.predictions) == 19


def test_check_reports_and_draws_whatever_the_names(study, capsys, tmp_path):
    study.rows["label"] = np.where(study.pain, r"$\oops{$", "_痛")
    study.values["b"][:, 0] = 3
    study.values["c"][:, 1] = study.values["c"][:, 1].clip(max=np.median(study.values["c"][:, 1]))
    for name in "bc":
        study.write(f"{name}.csv", study.values[name])
    overrides = study.overrides(f"output={tmp_path}/a (1).png")
    before = {path: path.read_bytes() for path in study.folder.iterdir()}
    assert cli.main(["check", *overrides]) == 0
    said = capsys.readouterr().out
    assert "eda, flat: b (6)" in said and "ecg, clipped: c" in said
    assert np.asarray(Image.open(tmp_path / "a (1).png").convert("L")).std() > 10
    assert before == {path: path.read_bytes() for path in study.folder.iterdir()}


def test_a_course_is_the_change_or_the_swing():
    times, moments = np.arange(1000) / 100, np.arange(0, 12, 0.1)
    ramp = course(3 + 2 * times, 100, moments, "eda")
    np.testing.assert_allclose(ramp[1:99], 2 * moments[1:99], atol=0.03)
    assert np.isnan(ramp[101:]).all()
    swing = course(np.sin(2 * np.pi * times), 100, moments, "rsp")
    np.testing.assert_allclose(swing[np.isfinite(swing)], 0.5**0.5, atol=0.01)


def test_copied_sounds_and_pictures_are_refused(study, capsys, tmp_path):
    study.rows = study.rows[["subject", "label"]].assign(
        audio=[f"{n}.wav" for n in range(24)], video=[f"{n}.png" for n in range(24)]
    )
    for n in range(24):
        sound = study.random.normal(size=800) / 9 * (n not in (2, 8))  # two people are silent
        soundfile.write(study.folder / f"{n}.wav", sound, 8000)
        Image.fromarray(study.random.integers(0, 255, (9, 9), np.uint8)).save(
            study.folder / f"{n}.png"
        )
    assert cli.main(["check", *study.overrides(f"output={tmp_path}/a.png")]) == 0
    assert (tmp_path / "a-audio.png").exists() and (tmp_path / "a-video.png").exists()

    soundfile.write(study.folder / "x.flac", *soundfile.read(study.folder / "0.wav"))
    shutil.copy(study.folder / "1.png", study.folder / "7.png")
    study.rows.loc[6, "audio"] = "x.flac"
    with pytest.raises(PainnetError, match=r"two subjects: a-1 .*x\.flac"):
        study.caveats()
    with pytest.raises(PainnetError, match=r"two subjects: a-2 .*7\.png"):
        study.caveats("features=lbp")


def test_videos_are_measured_by_their_headers(study):
    study.rows = study.rows[["subject", "label"]].assign(video=[f"{n}.mp4" for n in range(24)])
    for n in range(24):
        with av.open(study.folder / f"{n}.mp4", "w") as file:
            stream = file.add_stream("mpeg4", rate=10, width=16, height=16)
            for _ in range(5 + 5 * (n % 2)):
                picture = study.random.integers(0, 255, (16, 16, 3), np.uint8)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
            file.mux(stream.encode())
    (study.folder / "3.mp4").write_text("no video")
    with pytest.raises(PainnetError, match=r"(?s)median 1 s against 0.5 s.*3.mp4 cannot be read"):
        study.caveats()
    study.rows = study.rows.assign(start=0, end=0.5).drop(3)
    assert study.caveats() == []
    study.rows.loc[6, "video"] = "1.mp4"
    with pytest.raises(PainnetError, match="two subjects"):
        study.caveats()


def test_equal_rows_of_a_table_count_only_beyond_chance(tmp_path):
    def caveats(values):
        labels = {"subject": np.repeat(list("abcd"), 10), "label": np.arange(40) % 2}
        pd.DataFrame(values).add_prefix("x").assign(**labels).to_csv(
            tmp_path / "t.csv", index=False
        )
        overrides = ["data=feature_table", f"data.root={tmp_path}/t.csv"]
        return caveats_of(*overrides), cli.main(["check", *overrides, f"output={tmp_path}/a.png"])

    random = np.random.default_rng(0)
    assert caveats(random.integers(0, 2, (40, 2))) == ([], 0)
    values = random.normal(size=(40, 5))
    values[[10, 11]] = values[[0, 1]]
    assert caveats(values) == ([], 0)
    values[10:20] = values[:10]
    with pytest.raises(PainnetError, match=r"two subjects: a and b \(10 rows\)"):
        caveats(values)


@pytest.mark.parametrize("window", ["data.shift=2", "data.seconds=10"])
def test_the_simulator_passes(tmp_path, window):
    overrides = ["data.people=3", "data.events=5", window, f"cache_dir={tmp_path}"]
    settings = check(Settings, compose_settings(overrides))
    assert examine(read_corpus(settings), settings, Reporter())[1] == []


def test_real_data_passes(heat_pain_root, tmp_path):
    cache = f"cache_dir={tmp_path}"
    assert caveats_of("data=heat_pain", f"data.root={heat_pain_root}", cache) == []
    for name in ("voices", "faces"):
        root = Path(os.environ["PAINNET_TEST_DATA"]) / name
        assert caveats_of("data=manifest", f"data.root={root}", cache) == []


def test_train_refuses_before_it_starts_and_marks_an_allowed_result(study, tmp_path):
    study.rows.loc[study.pain, ["start", "end"]] -= 9
    overrides = study.overrides("model=naive_bayes", f"run_dir={tmp_path}/run")
    with pytest.raises(PainnetError, match="share a window"):
        painnet.train(*overrides, quiet=True)
    assert not (tmp_path / "run").exists()
    result = painnet.train(*overrides, "+data.allow=[shared_windows]", quiet=True)
    assert any("Accepted by data.allow" in caveat for caveat in result.metrics["caveats"])
