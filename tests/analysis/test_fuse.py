"""Fusing finished runs."""

import shutil

import numpy as np
import pandas as pd
import pytest
import toy

import painnet
from painnet.cli.program import main
from painnet.errors import PainnetError
from painnet.report.methods import methods_paragraph
from painnet.report.record import Record
from painnet.runs.folder import RunFolder

BAYES, LOGISTIC = "model=naive_bayes", "model=logistic_regression"


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Runs of one cohort, each trained once."""
    folder, runs = tmp_path_factory.mktemp("runs"), {}
    study = toy.Study(folder, toy.cohort(effect=0.3), "final_model=false")

    def train(*settings):
        if settings not in runs:
            runs[settings] = study.train(*settings, f"run_dir={folder}/model={len(runs)}")
        return runs[settings]

    return train


def fuse(folder, *runs, **options):
    return painnet.fuse(*runs, run_dir=folder / "fused", quiet=True, **options)


def test_probabilities_are_averaged_and_scored_whatever_the_order(train, tmp_path):
    runs = [train(BAYES), train(LOGISTIC), train(LOGISTIC, "data.channels=[eda]")]
    fused = fuse(tmp_path, *runs)
    mean = np.mean([toy.probabilities(run) for run in runs], axis=0)
    np.testing.assert_allclose(toy.probabilities(fused), mean, atol=1e-12)
    shared = ["sample", "subject", "fold", "label"]
    pd.testing.assert_frame_equal(fused.predictions[shared], runs[0].predictions[shared])
    right = mean.argmax(axis=1) == fused.predictions["label"].astype(int)
    assert toy.accuracy(fused) == pytest.approx(right.mean())
    assert fused.metrics["baseline"] == runs[0].metrics["baseline"]
    assert fused.metrics["caveats"] == []
    assert fuse(tmp_path / "turned", *runs[::-1]).predictions.equals(fused.predictions)


def test_numbers_are_averaged(train, tmp_path):
    runs = [train(model, "task=regression") for model in ("model=svr", "model=random_forest")]
    fused = fuse(tmp_path, *runs)
    mean = np.mean([run.predictions["prediction"] for run in runs], axis=0)
    np.testing.assert_allclose(fused.predictions["prediction"], mean)
    error = np.mean((mean - runs[0].predictions["label"]) ** 2)
    assert fused.metrics["scores"]["mse"]["pooled"] == pytest.approx(error)


def test_a_sample_gets_the_mean_of_the_runs_that_have_it(train, tmp_path):
    whole = train(BAYES, "subject_zscore=true")
    part = train(
        LOGISTIC, "data.exclude_subjects=[person2]", "protocol=group_kfold", "protocol.folds=2"
    )
    fused = fuse(tmp_path, part, whole)
    alone = (fused.predictions["subject"] == "person2").to_numpy()
    assert fused.predictions["runs"].tolist() == (2 - alone).tolist()
    np.testing.assert_allclose(toy.probabilities(fused)[alone], toy.probabilities(whole)[alone])
    zscores, counted = fused.metrics["caveats"]
    assert zscores.startswith("In 1 of 2 fused runs: Features were z-scored")
    assert counted.startswith("16 of 64 samples")
    assert fused.metrics["folds"] == 4 and not fused.metrics["left_out"]


@pytest.mark.parametrize(
    "settings", [["model=mlp", "adapt=fine_tune", "adapt.steps=2"], [LOGISTIC, "baseline=0"]]
)
def test_what_any_run_set_aside_is_not_scored(train, tmp_path, settings):
    adapted = train(*settings)
    fused = fuse(tmp_path, train(BAYES), adapted)
    assert fused.predictions["sample"].tolist() == adapted.predictions["sample"].tolist()
    assert 0 < len(fused.metrics["left_out"]) == 64 - len(fused.predictions)
    assert adapted.metrics["caveats"][0] in fused.metrics["caveats"][0]


def test_runs_that_all_mix_subjects_fuse_and_say_so(train, tmp_path):
    runs = [train(BAYES, "protocol=kfold"), train(BAYES, "protocol=kfold", "seed=1")]
    fused = fuse(tmp_path, *runs)
    assert fused.metrics["caveats"] == runs[0].metrics["caveats"]
    assert "Method 1, with seeds 0, 1:" in methods_paragraph(Record.of(RunFolder(fused.run_dir)))


def test_what_would_be_false_is_refused_and_nothing_is_written(train, tmp_path):
    first = train(BAYES)
    relabelled, other = toy.cohort(effect=0.3), toy.cohort(seed=1)
    other.labels = relabelled.labels.copy()
    relabelled.labels[0, 0] ^= 1
    cohorts = {"label": relabelled, "other": other, "three": toy.cohort(classes=3)}
    runs = {name: toy.Study(tmp_path / name, c, BAYES).train() for name, c in cohorts.items()}
    both = fuse(tmp_path / "earlier", first, train(LOGISTIC))
    for second, message in [
        (first, "named twice"),
        (shutil.copytree(first.run_dir, tmp_path / "copy"), "repeats"),
        (both, "itself fused"),
        (train(BAYES, "protocol=kfold"), "same people in training and test"),
        (train("model=svr", "task=regression"), "predicts numbers"),
        (runs["three"], "predicts 0, 1, 2"),
        (runs["label"], "disagree on the label of 1 sample"),
        (runs["other"], "only coincide"),
        (tmp_path / "nowhere", "holds no run"),
    ]:
        with pytest.raises(PainnetError, match=message):
            fuse(tmp_path, first, second)
    with pytest.raises(PainnetError, match="at least two"):
        fuse(tmp_path, first)
    halves = [train(BAYES, f"data.subjects=[person{n},person{n + 1}]") for n in (0, 2)]
    with pytest.raises(PainnetError, match="nothing to average"):
        fuse(tmp_path, *halves)
    assert not (tmp_path / "fused").exists()
    assert fuse(tmp_path, first, runs["other"], same_data=True).metrics["samples"] == 64


def test_data_that_changed_in_place_is_other_data(tmp_path):
    cohort = toy.cohort()
    first = toy.Study(tmp_path, cohort, BAYES).train()
    cohort.signals *= 2
    second = toy.Study(tmp_path, cohort, LOGISTIC).train(f"run_dir={tmp_path / 'second'}")
    with pytest.raises(PainnetError, match="read different data"):
        fuse(tmp_path, first, second)


def test_nothing_is_overwritten(train, tmp_path):
    runs = [shutil.copytree(train(m).run_dir, tmp_path / m) for m in (BAYES, LOGISTIC)]
    fused = fuse(tmp_path, tmp_path)  # into the folder of its runs

    def files():
        return {p: p.stat().st_mtime_ns for p in tmp_path.rglob("*.*") if p.suffix != ".lock"}

    before = files()
    assert fuse(tmp_path, tmp_path).predictions.equals(fused.predictions)
    for taken in (fused.run_dir, runs[0], tmp_path):
        with pytest.raises(PainnetError, match=r"holds another run|in use"):
            painnet.fuse(runs[0], train(BAYES, "data.channels=[eda]"), run_dir=taken)
    with pytest.raises(PainnetError, match="holds a fused run"):
        painnet.train("data.people=2", "data.events=2", f"run_dir={fused.run_dir}", quiet=True)
    assert files() == before
    (fused.run_dir / "predictions.csv").unlink()  # as if it had been interrupted
    assert fuse(tmp_path, *runs).predictions.equals(fused.predictions)


def test_the_commands_take_a_fused_run_of_two_modalities(tmp_path, capsys):
    small = ["data.people=3", "data.events=3", "data.classes=[T0,T3]", "final_model=false", BAYES]
    runs = [str(tmp_path / name) for name in ("physio", "audio")]
    for path, name in zip(runs, ("physio", "audio"), strict=True):
        painnet.train(*small, f"features={name}", f"run_dir={path}", quiet=True)
    out = tmp_path / "both, fused"
    assert main(["fuse", *runs]) == 1
    assert "run_dir=OUT" in capsys.readouterr().err
    assert main(["fuse", *runs, f"run_dir={out}"]) == 0
    assert "Note: The data is simulated." in capsys.readouterr().out
    assert main(["status", str(out)]) == main(["compare", str(out), *runs]) == 0
    said = capsys.readouterr().out
    assert "a fusion of 2 runs" in said and "fusion of naive_bayes on audio + physio" in said
    assert main(["report", str(out), "--page-only"]) == 0
    page = (out / "report.html").read_text("utf-8")
    assert "equal weights" in page and "MFCCs" in page and str(tmp_path) not in page
    for command in (["evaluate"], ["explain"], ["upload"], ["predict", "output=x.csv"]):
        assert main([*command, f"run_dir={out}"]) == 1
        assert "holds no model" in capsys.readouterr().err


def test_compare_names_fusions_techniques_and_joined_sets(train, tmp_path):
    fusions = [
        fuse(tmp_path / seed, train(BAYES, seed), train(LOGISTIC, seed))
        for seed in ("seed=0", "seed=1")
    ]
    scores = painnet.compare(*fusions, train(BAYES)).scores
    assert scores["seeds"].tolist() == [2, 1] and scores["run"][1] == "model=naive_bayes"
    runs = [train("model=mlp", *more) for more in ([], ["ensemble=2"], ["augment=table"])]
    assert painnet.compare(*runs).scores["run"].tolist() == [
        "augment=null ensemble=1",
        "augment=null ensemble=2",
        "augment=table ensemble=1",
    ]
    small = ["data.people=3", "data.events=3", "data.classes=[T0,T3]", "final_model=false", BAYES]
    joined = [
        painnet.train(*small, f"features.of={of}", f"run_dir={tmp_path / of}", quiet=True)
        for of in ("[physio]", "[physio,audio]")
    ]
    names = painnet.compare(*joined).scores["run"].tolist()
    assert names == ["features.of=[physio]", "features.of=[physio,audio]"]
    text = methods_paragraph(Record.of(RunFolder(joined[1].run_dir)))
    assert "Hand-crafted" in text and "MFCCs" in text and "(physio, audio) were joined" in text


def test_the_methods_say_that_a_fused_run_is_itself_a_late_fusion(tmp_path):
    small = ["data.people=3", "data.events=3", "final_model=false", "features.of=[physio,audio]"]
    runs = [
        painnet.train(*small, model, f"run_dir={tmp_path / model[6:]}", quiet=True)
        for model in ("model=auto", BAYES)
    ]
    fused = painnet.fuse(*runs, run_dir=tmp_path / "both")
    assert methods_paragraph(Record.of(RunFolder(fused.run_dir))).count("Late fusion") == 1
