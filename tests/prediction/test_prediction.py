"""The final model, `predict`, and `evaluate` on other data."""

import pickle
import shutil
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
import timm
import toy
import yaml
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import painnet
from painnet import PainnetError
from painnet.cli.program import main
from painnet.prediction import signal_blocks
from painnet.runs.folder import RunFolder
from painnet.runs.status import describe_status

RATE, SECONDS = 32, 4
LABELS = np.array(["rest", "pain"] * 5)


def person(seed, rate=RATE, labels=LABELS):
    """Smooth signals, so that the same person can be recorded at any rate."""
    random = np.random.default_rng(seed)
    time = np.arange(len(labels) * SECONDS * rate) / rate
    hurts = np.repeat(labels == "pain", SECONDS * rate) * np.sin(np.pi * time / SECONDS) ** 2
    columns = {"time": time}
    for name in ("eda", "pupil"):
        waves = np.sin(np.outer(time, random.uniform(0.5, 9, 12)) + random.uniform(0, 6, 12))
        columns[name] = random.uniform(2, 8) + 0.05 * waves.sum(axis=1) + hurts
    return pd.DataFrame(columns)


def lab(folder, seeds, change=lambda table: table, rate=RATE, names=None, drop=()):
    folder.mkdir(exist_ok=True)
    rows = []
    for number, seed in enumerate(seeds):
        name = names[number] if names else f"S{number:02}"
        change(person(seed, rate)).to_csv(folder / f"{name}.csv", index=False)
        rows += [
            (name, label, f"{name}.csv", i * SECONDS, (i + 1) * SECONDS)
            for i, label in enumerate(LABELS)
        ]
    table = pd.DataFrame(rows, columns=["subject", "label", "signals", "start", "end"])
    table.drop(columns=list(drop)).to_csv(folder / "samples.csv", index=False)
    return "data=manifest", f"data.root={folder}"


def trained(folder, *settings):
    """The run alone is left: it has moved, and its data and cache are gone."""
    data = lab(folder / "lab", range(4))
    places = f"run_dir={folder / 'first'}", f"cache_dir={folder / 'cache'}"
    painnet.train(*data, *places, "device=cpu", *settings, quiet=True)
    shutil.rmtree(folder / "lab"), shutil.rmtree(folder / "cache")
    return f"run_dir={shutil.move(folder / 'first', folder / 'run')}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("run"), "model=logistic_regression")


def predict(*settings, **objects):
    return painnet.predict(*settings, "device=cpu", quiet=True, **objects)


def table_corpus(seed, columns=("a", "b", "c"), scale=1):
    random = np.random.default_rng(seed)
    labels = np.arange(80) % 2
    values = pd.DataFrame(random.normal(size=(80, 3)) + labels[:, None], columns=list("abc"))
    values["a"] *= scale
    values = values[[name.lower() for name in columns]].set_axis(columns, axis=1)
    return painnet.corpus_from_table(values, np.arange(80) // 20, labels)


def test_the_final_model_is_the_estimator_fitted_on_everyone(tmp_path):
    old, new, model = table_corpus(0), table_corpus(1), LogisticRegression()
    run = f"run_dir={tmp_path / 'run'}"
    painnet.train(run, data=old, model=model, quiet=True)
    reference = make_pipeline(StandardScaler(), model).fit(old.source.values, old.samples["label"])
    loaded = painnet.load_model(run, model=LogisticRegression())
    for corpus in (new, table_corpus(1, ("C", "a", "B"))):
        table = loaded.predict(corpus)
        np.testing.assert_allclose(
            table[["p_0", "p_1"]], reference.predict_proba(new.source.values), atol=1e-6
        )
        assert set(table["flag"]) == {""}
    assert loaded.predict(table_corpus(1, scale=1000))["flag"].str.endswith("in a").mean() > 0.9
    with pytest.raises(PainnetError, match="needs the column b"):
        loaded.predict(table_corpus(1, ("a", "c")))
    assert painnet.evaluate(run, data=new, model=model, quiet=True).metrics["subjects"] == 4


@pytest.mark.parametrize(
    "settings",
    [
        ["model=mlp", "patience=2"],
        ["model=svm_rbf", "search=grid", "search.folds=2", "search.space.model.C=[1,10]"],
    ],
)
def test_the_final_model_changes_no_result_and_can_be_added_later(tmp_path, settings):
    both, late = (toy.Study(tmp_path / n, toy.cohort(), *settings, "stack_size=1") for n in "ab")
    both.train(), late.train("final_model=false")
    for name in ("predictions.csv", "metrics.json", "curves.csv", "chosen.csv"):
        files = [study.run_dir / name for study in (both, late)]
        assert len({file.read_bytes() if file.exists() else None for file in files}) == 1
    with pytest.raises(PainnetError, match="final_model=true"):
        painnet.load_model(f"run_dir={late.run_dir}")
    late.train()
    first, second = (RunFolder(study.run_dir).load_final().model for study in (both, late))
    np.testing.assert_equal(first.arrays, second.arrays)
    assert ": 4 folds" in describe_status(RunFolder(late.run_dir))


def test_one_shard_fits_the_final_model_and_its_failure_is_explained(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), "model=naive_bayes")
    with pytest.raises(painnet.Unfinished):
        study.train("shard=2/2")
    folder = RunFolder(study.run_dir)
    assert not folder.has_final()
    study.train("shard=1/2")
    final = folder.load_final()
    folder.save_final(replace(final, model=replace(final.model, failure="its loss diverged")))
    assert study.train().metrics["folds"] == 4
    with pytest.raises(PainnetError, match="cannot predict: its loss diverged"):
        painnet.load_model(f"run_dir={study.run_dir}")


@pytest.mark.parametrize("model", ["logistic_regression", "cnn1d"])
def test_new_signals_are_matched_resampled_and_flagged(tmp_path, model):
    run = trained(tmp_path, f"model={model}", "epochs=30")
    plain = predict(run, *lab(tmp_path / "a", [7, 8], drop=["subject", "label"]))
    where = ["sample", "recording_file", "start", "end"]
    assert list(plain) == [*where, "prediction", "p_pain", "p_rest", "flag"]
    assert (plain["prediction"] == np.tile(LABELS, 2)).mean() >= 0.9
    assert set(plain["flag"]) == {""}

    def reordered(table):
        return table[["pupil", "time", "eda"]].rename(columns=str.upper).assign(skin=table["eda"])

    assert predict(run, *lab(tmp_path / "b", [7, 8], reordered))["p_pain"].equals(plain["p_pain"])
    faster = predict(run, *lab(tmp_path / "c", [7, 8], rate=100))
    np.testing.assert_allclose(faster["p_pain"], plain["p_pain"], atol=0.05)
    for factor in (1e3, 1e-3):
        data = lab(tmp_path / "d", [7], lambda t, by=factor: t.assign(eda=t["eda"] * by))
        assert set(predict(run, *data)["flag"]) == {"far outside the training range in eda"}
    with pytest.raises(PainnetError, match="needs the channel pupil"):
        predict(run, *lab(tmp_path / "e", [7], lambda table: table.drop(columns="pupil")))


def test_a_streamed_recording_gives_the_curve_of_its_windows(run, tmp_path, monkeypatch, capsys):
    def with_gap(table):
        return table[~table["time"].between(12, 15.5)]

    windows = predict(run, *lab(tmp_path / "lab", [9], with_gap))
    monkeypatch.setattr(signal_blocks, "BLOCK_BYTES", 3000)
    file, output = tmp_path / "lab/S00.csv", tmp_path / "curve, 1.csv"
    for _ in range(2):
        assert main(["predict", run, f"input={file}", f"output={output}"]) == 0
    curve = pd.read_csv(output)
    assert curve["start"].tolist() == list(range(0, 37, 2))
    np.testing.assert_allclose(curve["p_pain"][::2], windows["p_pain"], atol=1e-9)
    assert curve["prediction"].isna().sum() == 1
    assert "Left out 1 sample: over half of every channel" in capsys.readouterr().out
    assert output.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    person(9)[: SECONDS * RATE].to_csv(file, index=False)
    assert predict(run, f"input={file}")["p_pain"].tolist() == pytest.approx([curve["p_pain"][0]])


def test_no_input_is_overwritten(run, tmp_path):
    data = lab(tmp_path / "lab", [9])
    own = RunFolder(run.partition("=")[2]).path / "predictions.csv"
    for path in (tmp_path / "lab/samples.csv", tmp_path / "lab/S00.csv", own):
        before = path.read_bytes()
        with pytest.raises(PainnetError, match="Choose another name"):
            predict(run, *data, f"output={path}")
        assert path.read_bytes() == before


def test_z_scores_need_subjects(tmp_path):
    run = trained(tmp_path, "model=logistic_regression", "subject_zscore=true")
    assert (predict(run, *lab(tmp_path / "a", [7]))["prediction"] == LABELS).all()
    for data in (lab(tmp_path / "b", [7], drop=["subject"]), [f"input={tmp_path / 'a/S00.csv'}"]):
        with pytest.raises(PainnetError, match="subject_zscore"):
            predict(run, *data)
    curve = predict(run, f"input={tmp_path / 'a/S00.csv'}", "subject=Ann", f"step={SECONDS}")
    assert (curve["prediction"] == LABELS).all()


def test_sound_is_heard_in_the_band_of_the_training(tmp_path):
    def hum(name, pitches, rate):
        phase = 2 * np.pi * np.repeat(pitches, rate).cumsum() / rate
        noise = np.random.default_rng(int(pitches[0])).normal(size=len(phase))
        soundfile.write(tmp_path / name, 0.2 * np.sin(phase) + 0.01 * noise, rate)
        return f"input={tmp_path / name}"

    rows = [(f"S{n // 6}", n % 2, f"{n}.wav") for n in range(18)]
    for n, (_, label, name) in enumerate(rows):
        hum(name, [120 + 150 * label + n], 8000 if n < 6 else 16000)
    table = pd.DataFrame(rows, columns=["subject", "label", "audio"])
    table.to_csv(tmp_path / "samples.csv", index=False)
    run = f"run_dir={tmp_path / 'run'}"
    data = "data=manifest", f"data.root={tmp_path}"
    painnet.train(run, *data, "model=logistic_regression", "device=cpu", quiet=True)
    assert painnet.load_model(run).card.names[0].endswith("@8000Hz")
    alone = predict(run, f"input={tmp_path / '17.wav'}")
    assert alone["p_1"][0] == pytest.approx(predict(run, *data)["p_1"][17])
    curve = predict(run, hum("long.wav", [125, 280, 131], 44100), "step=1")
    assert curve["prediction"].tolist() == ["0", "1", "0"]
    assert "recorded at 6000 Hz" in predict(run, hum("dull.wav", [125], 6000))["flag"][0]


def test_another_corpus_is_scored_on_strangers_alone(run, tmp_path):
    def scored(*settings):
        return sorted(painnet.evaluate(run, *settings, quiet=True).metrics["by_subject"])

    namesakes = lab(tmp_path / "a", [7, 8])
    assert scored(*namesakes) == scored(namesakes[1]) == ["S00", "S01"]
    with pytest.raises(PainnetError, match="trained on all of these people"):
        scored(*namesakes, "same_people=true")
    # S00's recording shows that this is the same corpus, in which S01 came back for more.
    assert scored(*lab(tmp_path / "b", [0, 7, 8], names=["S00", "S01", "S09"])) == ["S09"]
    saved_anew = lab(tmp_path / "c", [7, 2], lambda table: table.round(7), names=["x", "y"])
    assert scored(*saved_anew) == ["x"]

    manifest = tmp_path / "a/samples.csv"
    manifest.write_text(manifest.read_text().replace("pain", "hot").replace("rest", "cool"))
    with pytest.raises(PainnetError, match="cool, hot, but the model predicts pain, rest"):
        scored(*namesakes)
    result = painnet.evaluate(run, *namesakes, "labels={hot:pain}", quiet=True)
    assert (result.metrics["samples"], toy.accuracy(result)) == (10, 1)
    assert result.metrics["left_out"][0]["reason"] == "the model does not know the label cool"


def test_the_parts_of_a_published_corpus_share_people():
    from painnet.digests import digest
    from painnet.prediction.people import corpus_name, is_named

    a, b = ({"_target_": "data/biovid", "part": p, "root": p} for p in "AB")
    assert corpus_name(a) == corpus_name(b)
    assert corpus_name(a) != corpus_name(a | {"_target_": "data/unbc"})
    assert is_named(digest("painnet.corpora.biovid.read", None), b)  # as format 1 saved it


class Planted:
    def __reduce__(self):
        return open, ("executed", "w")


def test_a_strangers_run_executes_and_writes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = RunFolder(shutil.copytree(run.partition("=")[2], "run"))
    data, config, final = lab(tmp_path / "lab", [7]), folder.settings(), folder.load_final()
    (tmp_path / "planted.py").write_text("open('executed', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    reader = {"_target_": "painnet.corpora.manifest.read", "root": "lab", "cache_dir": "executed"}
    plants = [
        {key: config[key] | {"_target_": "planted.f"}} for key in ("data", "features", "model")
    ]
    plants += [
        {"data": config["data"] | {"modalities": "planted.f"}},
        {"search": {"method": "grid", "space": {"model": {"_target_": ["planted.f"]}}}},
        {"search": {"method": "grid", "space": {"model._target_": ["planted.f"]}}},
        {"model": reader | {"family": "estimator"}},
    ]
    chosen = {"model._target_": "planted.f", "cache_dir": "executed"}
    folder.save_final(replace(final, model=replace(final.model, chosen=chosen)))

    def statuses():
        return {
            main(["predict", "run_dir=run", data[1], "output=out.csv"]),
            main(["evaluate", "run_dir=run", data[1]]),
        }

    for plant in plants:
        (folder.path / "config.yaml").write_text(yaml.safe_dump(config | plant))
        assert statuses() == {1}
    places = {"cache_dir": "executed", "run_dir": "executed"}
    places |= {"data": config["data"] | {"cache_dir": "executed"}}
    (folder.path / "config.yaml").write_text(yaml.safe_dump(config | places))
    assert statuses() == {0}
    folder.save_final(replace(final, card=final.card | {"datamodule": "planted.f"}))
    assert statuses() == {1}
    folder.final_path.write_bytes(pickle.dumps(Planted()))
    assert statuses() == {1}
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    "settings",
    [
        ["features=lbp_top", "features.grid=[2,2,2]", "features.size=32", "model=svm_linear"],
        ["features=frames", "model=vgg16_bilstm"],
        ["features=frames", "model=vgg16_bilstm", "features.tune_blocks=1"],
    ],
)
def test_a_video_gives_the_curve_of_its_clips(tmp_path, settings):
    pixels = np.random.default_rng(0).integers(256, size=(40, 32, 32, 3), dtype=np.uint8)
    with av.open(tmp_path / "faces.mkv", "w") as file:
        stream = file.add_stream("ffv1", 10, width=32, height=32)
        for picture in np.repeat(pixels, 2, axis=0):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode())
    rows = [(f"S{n // 4}", n % 2, "faces.mkv", n, n + 1) for n in range(8)]
    table = pd.DataFrame(rows, columns=["subject", "label", "video", "start", "end"])
    table.to_csv(tmp_path / "samples.csv", index=False)
    run, data = f"run_dir={tmp_path / 'run'}", ("data=manifest", f"data.root={tmp_path}")
    moved = []
    if "features=frames" in settings:
        weights = tmp_path / "weights.safetensors"
        save_file(timm.create_model("test_resnet").state_dict(), weights)
        small = "backbone=test_resnet", f"weights={weights}", "size=32", "steps=2", "crop_size=32"
        settings = [*settings, *(f"features.{setting}" for setting in small), "epochs=1"]
        moved = [f"features.weights={tmp_path / 'moved.safetensors'}"]
    painnet.train(run, *data, *settings, "features.cropped=true", "device=cpu", quiet=True)
    if moved:
        weights.rename(tmp_path / "moved.safetensors")
        with pytest.raises(PainnetError, match="Say where that lies now"):
            predict(run, *data)
    curve = predict(run, f"input={tmp_path / 'faces.mkv'}", "step=1", *moved)
    np.testing.assert_allclose(curve["p_1"], predict(run, *data, *moved)["p_1"], atol=1e-5)
    assert curve["p_1"].nunique() > 1


@pytest.mark.gpu
def test_a_gpu_predicts_as_a_cpu_does(tmp_path):
    run, data = trained(tmp_path, "model=cnn1d", "epochs=3"), lab(tmp_path / "new", [7])
    on_gpu = painnet.predict(run, *data, "device=cuda", quiet=True)
    np.testing.assert_allclose(on_gpu["p_pain"], predict(run, *data)["p_pain"], atol=2e-3)
