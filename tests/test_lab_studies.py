"""From a lab's sessions to scores and curves."""

import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from lab_files import heat_session, write_bids, write_empatica

import painnet
from painnet import PainnetError
from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.features.physio import describe
from painnet.protocol.overlaps import overlapping, spans_of
from painnet.protocol.preparation import prepare, read_corpus
from painnet.report.page import redraw_report
from painnet.runs.folder import RunFolder


def train(folder, *settings, reader="manifest"):
    places = f"data={reader}", f"data.root={folder}", f"run_dir={folder / 'run'}"
    return painnet.train(*places, "model=ridge", "device=cpu", *settings, quiet=True)


def predict(result, *inputs, more=()):
    return painnet.predict(
        f"run_dir={result.run_dir}", *(f"input={i}" for i in inputs), *more, quiet=True
    )


def wrist_lab(folder, columns="signals", cells="{0}"):
    rows = [f"subject,label,{columns},start,end"]
    for n in range(4):
        write_empatica(folder / f"S{n}", n)
        for phase in ("rest,{},0,60", "stress,{},60,180", "rest,{},180,240"):
            rows.append(f"S{n}," + phase.format(cells.format(f"S{n}")))
    write_empatica(folder / "new", 9)
    (folder / "samples.csv").write_text("\n".join(rows))


def test_device_folders_give_a_study_its_figures_and_a_curve(tmp_path, capsys):
    wrist_lab(tmp_path)
    result = train(tmp_path, "data.window=20", "model=auto")
    assert result.metrics["headline"]["value"] > 0.9
    assert result.predictions["start"].tolist() == list(range(0, 240, 20)) * 4
    quality = pd.read_csv(result.run_dir / "quality.csv")
    assert len(quality) == 48 and quality["bvp"].min() > 0.9 and quality["ibi"].iloc[-1] == 0
    redraw_report(RunFolder(result.run_dir))
    assert (result.run_dir / "figures/timeline.png").exists()

    curve = predict(result, tmp_path / "new", more=["step=20"])
    assert curve["prediction"].tolist() == ["rest"] * 3 + ["stress"] * 6 + ["rest"] * 3
    assert set(curve["flag"]) == {""}
    words = [
        "predict",
        f"run_dir={result.run_dir}",
        f"input={tmp_path}/S1",
        f"output={tmp_path}/c.csv",
    ]
    assert main(words) == 0
    assert "The model was trained on this person" in capsys.readouterr().out
    assert set(pd.read_csv(tmp_path / "c.csv")["flag"]) == {"the model was trained on this person"}


def test_a_sessions_files_are_told_apart_as_in_training(tmp_path):
    wrist_lab(
        tmp_path, "signals_eda,signals_temp,signals_hr", "{0}/EDA.csv,{0}/TEMP.csv,{0}/HR.csv"
    )
    result = train(tmp_path, "data.window=20")
    files = [tmp_path / f"new/{name}.csv" for name in ("HR", "EDA", "TEMP")]
    curve = predict(result, *files)
    assert (curve["start"].iloc[0], set(curve["flag"])) == (10, {""})
    assert (curve["prediction"][curve["start"].between(60, 160)] == "stress").all()
    pd.testing.assert_series_equal(predict(result, tmp_path / "new")["p_rest"], curve["p_rest"])
    with pytest.raises(PainnetError, match="needs the channel hr_value"):
        predict(result, *files[1:])


def test_signals_and_sound_with_no_header_are_predicted_as_trained(tmp_path):
    for n in range(4):
        heat_session(n).iloc[:, 1:].to_csv(tmp_path / f"{n}.csv", index=False, header=False)
        soundfile.write(
            tmp_path / f"{n}.wav", np.random.default_rng(n).normal(0, 0.1, 720_000), 8000
        )
    rows = "".join(f"p{n},{n}.csv,{n}.wav\n" for n in range(3))
    (tmp_path / "samples.csv").write_text(f"subject,signals,audio\n{rows}")
    settings = ["data.header=[eda,code]", "data.sampling_rate=50", "data.trigger=code"]
    result = train(tmp_path, *settings, "data.window=5", "features.of=[course,spectrum]")
    curve = predict(result, tmp_path / "3.wav", tmp_path / "3.csv", more=["step=5"])
    assert curve["start"].tolist() == list(range(0, 90, 5)) and set(curve["flag"]) == {""}
    assert predict(result, tmp_path / "3.csv")["flag"].str.contains("without spectrum").all()


def test_another_corpus_gets_predictions_and_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("PAINNET_REPORT", "page")
    write_bids(tmp_path / "bids")
    result = train(tmp_path / "bids", reader="bids")
    for n in (7, 8):
        table = heat_session(n).eval("eda = eda / 1000").rename(columns={"eda": "EDA (mS)"})
        table.to_csv(tmp_path / f"{n}.csv", index=False)
    (tmp_path / "samples.csv").write_text("subject,signals\nx,7.csv\ny,8.csv\n")
    data = ["data=manifest", f"data.root={tmp_path}", "data.trigger=trigger", "data.window=5"]
    settings = [f"run_dir={result.run_dir}", *data, "data.events={warm:1,heat:2}"]
    for _ in range(2):
        scored = painnet.evaluate(*settings, f"output={tmp_path / 'out'}", quiet=True)
    table = pd.read_csv(scored.output / "predictions.csv")
    assert (table["label"] == table["prediction"]).all() and table["flag"].isna().all()
    assert table["start"].tolist() == [10, 30, 50, 70] * 2
    assert "scored on other people" in (scored.output / "report.html").read_text()
    with pytest.raises(PainnetError, match="is in use"):
        painnet.evaluate(*settings, f"output={result.run_dir}", quiet=True)


@pytest.fixture(scope="module")
def noise_lab(tmp_path_factory):
    """Slow noise, so that windows which overlap are alike. Its labels mean nothing."""
    folder, rows = (
        tmp_path_factory.mktemp("noise"),
        ["subject,label,rating,group,signals,start,end"],
    )
    for n in range(12):
        random = np.random.default_rng(n)
        heat_session(n, (), (), 10, 240).iloc[:, :2].to_csv(folder / f"{n}.csv", index=False)
        rows += [
            f"p{n},{label},{random.integers(11)},{n % 2},{n}.csv,{20 * block},{20 * block + 20}"
            for block, label in enumerate(random.permutation([*"aaaaaaaaabbb"]))
        ]
    (folder / "samples.csv").write_text("\n".join(rows))
    return "data=manifest", f"data.root={folder}", "data.window=10", "data.step=1", "model=ridge"


@pytest.mark.parametrize(
    "more",
    [
        "protocol=kfold",
        "protocol=kfold data.end_column=null data.start_column=null data.label_column=group",
        "adapt=fine_tune adapt.samples=1",
        "baseline=a",
    ],
)
def test_no_two_sides_of_a_split_overlap(noise_lab, more):
    more = [*more.split(), *["data.subjects=[p0,p1,p2,p3]"], "+data.allow=[shared_windows]"]
    if "data.end_column=null" in more:  # one row for each person, which fills the recording
        more.append(
            "data.where.sample=["
            + ",".join(f"p{n}-1-w{w}" for n in range(4) for w in range(1, 232))
            + "]"
        )
    settings = check(Settings, compose_settings([*noise_lab, *more]))
    corpus = read_corpus(settings)
    prepared = prepare(corpus, settings, Reporter())
    serving = corpus.samples["sample"].isin(
        [item.name for item in prepared.left_out if "baseline" in item.reason]
    )
    for fold in prepared.folds:
        known = pd.concat(
            [prepared.samples.iloc[np.r_[fold.train, fold.adapt]], corpus.samples[serving]]
        )
        pairs = known.merge(prepared.samples.iloc[fold.test], on="subject")
        assert len(pairs) and len(fold.train) > len(prepared.samples) / 2
        assert ((pairs["end_x"] <= pairs["start_y"]) | (pairs["end_y"] <= pairs["start_x"])).all()


def test_overlaps_are_those_of_a_search_through_all_pairs():
    random = np.random.default_rng(0)
    start = random.integers(60, size=80) / 10
    samples = pd.DataFrame({"start": start, "end": start + random.integers(1, 6, 80) / 10}).round(6)
    samples = samples.assign(
        subject=random.integers(2, size=80), recording_file=random.integers(2, size=80)
    )
    pairs = samples.reset_index().merge(samples[:9], on=["subject", "recording_file"])
    pairs = pairs[(pairs["start_x"] < pairs["end_y"]) & (pairs["start_y"] < pairs["end_x"])]
    assert set(overlapping(spans_of(samples), np.arange(9))) == set(pairs["index"]) - set(range(9))


@pytest.mark.parametrize(
    "more", ["", "protocol=kfold", "data.label_column=rating", "data.label_column=group"]
)
def test_overlapping_windows_of_noise_score_at_chance(noise_lab, tmp_path, more):
    result = painnet.train(*noise_lab, *more.split(), f"run_dir={tmp_path}/run", quiet=True)
    headline = result.metrics["headline"]
    low, high = headline["interval"]
    assert low - 0.03 < headline["chance"] < high + 0.03


def test_auto_finds_a_brief_pain_face_among_many_action_units(tmp_path):
    units, rows = [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45], []
    for n in range(6):
        random, time = np.random.default_rng(n), np.arange(800) / 10
        values = random.uniform(0, 1, 17) + np.abs(random.normal(0, 0.3, (800, 17)))
        for trial in range(16):
            bump = np.exp(-((time - 5 * trial - random.uniform(1.5, 4)) ** 2) / 0.5)
            values += 0.5 * (trial % 2) * np.outer(bump, np.isin(units, [4, 6, 7, 9, 10]))
            rows.append((n, trial % 2, f"{n}.csv", 5 * trial, 5 * trial + 5))
        table = pd.DataFrame(values, columns=[f"AU{unit:02}_r" for unit in units])
        table.assign(frame=np.arange(800), timestamp=time, success=1).to_csv(
            tmp_path / f"{n}.csv", index=False
        )
    pd.DataFrame(rows, columns=["subject", "label", "signals", "start", "end"]).to_csv(
        tmp_path / "samples.csv", index=False
    )
    result = train(tmp_path, "model=auto")
    assert result.metrics["headline"]["value"] > 0.9
    assert "physio:pspi.peak" in painnet.load_model(f"run_dir={result.run_dir}").card.names


def test_poor_windows_are_shown_and_left_out_only_on_request(tmp_path, capsys):
    rows = ["subject,label,signals,start,end"]
    for n in range(4):
        table = heat_session(n).iloc[:, :2]
        table.loc[2250:, "eda"] += np.random.default_rng(n).normal(0, 1, 2250)
        table.to_csv(tmp_path / f"{n}.csv", index=False)
        rows += [f"p{n},{'ab'[k % 2]},{n}.csv,{5 * k},{5 * k + 5}" for k in range(18)]
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    result = train(tmp_path)
    quality = pd.read_csv(result.run_dir / "quality.csv")["eda"].to_numpy().reshape(4, 18)
    assert quality[:, :9].min() > 0.95 and quality[:, 9:].max() < 0.4
    redraw_report(RunFolder(result.run_dir), files=False)
    assert "Score against quality" in (result.run_dir / "report.html").read_text()
    data = ["data=manifest", f"data.root={tmp_path}"]
    assert main(["check", *data, f"output={tmp_path}/check.png"]) == 0
    assert "Mean quality" in capsys.readouterr().out
    kept = painnet.train(
        *data, "model=ridge", "data.min_quality=0.5", f"run_dir={tmp_path}/kept", quiet=True
    )
    assert (result.metrics["samples"], kept.metrics["samples"]) == (72, 36)
    assert kept.metrics["left_out"][0]["reason"] == "the quality of eda is under 0.5"


@pytest.fixture(scope="module")
def wrist(tmp_path_factory):
    archive = Path(os.environ.get("PAINNET_TEST_DATA", "absent"), "wrist.tar.xz")
    if not archive.exists():
        pytest.skip("PAINNET_TEST_DATA does not hold the wrist recordings")
    with tarfile.open(archive) as file:
        file.extractall(folder := tmp_path_factory.mktemp("wrist"), filter="data")
    return folder / "wrist"


def test_real_wrist_sessions(wrist):
    result = train(wrist, "data.window=60", "model=auto")
    assert (result.metrics["samples"], result.metrics["subjects"]) == (387, 12)
    assert result.metrics["headline"]["value"] >= 0.673


def test_the_rate_of_a_real_wrist_pulse_is_the_devices(wrist):
    errors = []
    for folder in sorted(wrist.glob("S*")):
        pulse = pd.read_csv(folder / "BVP.csv", header=None)[0].to_numpy()[2:]
        windows = pulse[: len(pulse) // 3840 * 3840].reshape(-1, 3840)
        beats = pd.read_csv(folder / "IBI.csv", skiprows=1, names=["time", "interval"])
        minutes = beats.groupby(beats["time"] // 60)["interval"].agg(["sum", "mean"])
        minutes = minutes[(minutes["sum"] > 10) & (minutes.index < len(windows))]
        rates = describe(windows[minutes.index.astype(int)], 64, "bvp")["heart_rate"]
        errors += list(np.abs(rates - 60 / minutes["mean"]))
    print(f"{np.mean(np.less(errors, 5)):.1%} of {len(errors)} windows are within 5 bpm")
    assert np.mean(np.less(errors, 5)) >= 0.94
