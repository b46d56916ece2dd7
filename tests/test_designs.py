"""Patients against controls, rare pain and ratings get their right answer from every family."""

import numpy as np
import pytest
from designs import table, train

import painnet
from painnet.errors import PainnetError

FAMILIES = {
    "auto": ["model=auto"],
    "linear": ["model=logistic_regression"],
    "kernel": ["model=svm_rbf"],
    "forest": ["model=random_forest", "model.n_estimators=20"],
    "network": ["model=mlp", "epochs=10", "model.learning_rate=0.01"],
    "search": ["model=svm_rbf", "search=grid", "search.folds=2", "+search.space.model.C=[0.3,3]"],
    "calibrated": ["model=naive_bayes", "calibrate=true"],
}
each_family = pytest.mark.parametrize("settings", FAMILIES.values(), ids=FAMILIES)
WHO = np.repeat(np.arange(12), 20)
GROUP = np.where(WHO % 2, "patient", "control")


@each_family
def test_patients_against_controls(tmp_path, settings):
    noise = train(tmp_path / "noise", table(WHO, GROUP), *settings).metrics
    assert noise["headline"]["value"] == pytest.approx(0.5, abs=0.08)
    assert noise["scores"]["auroc"]["pooled"] == pytest.approx(0.5, abs=0.12)
    assert noise["verdict"][0].startswith("Not beyond chance")
    assert "6 people for class patient" in " ".join(noise["verdict"])
    effect = train(tmp_path / "effect", table(WHO, GROUP, 1.5 * (WHO % 2)), *settings).metrics
    assert effect["headline"]["value"] > 0.68
    assert effect["verdict"][0].startswith("Beyond chance")
    assert effect["balancing"] == "people"


@pytest.mark.parametrize("sizes", [(4, 4, 4), (3, 8)])
@pytest.mark.parametrize("model", ["ridge", "svm_rbf"])
def test_holding_out_a_person_does_not_tilt_the_model(tmp_path, sizes, model):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    leads = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        who = np.repeat(np.arange(len(groups)), random.integers(80, 200, len(groups)))
        data = table(who, groups[who], seed=seed)
        headline = train(tmp_path / str(seed), data, f"model={model}").metrics["headline"]
        leads.append(headline["value"] - headline["chance"])
    assert abs(np.mean(leads)) < 0.03


@each_family
def test_rare_pain_is_found(tmp_path, settings):
    pain = np.arange(800) % 16 == 0
    data = table(np.arange(800) // 160, np.where(pain, "pain", "rest"), 1.5 * pain)
    metrics = train(tmp_path, data, *settings).metrics
    assert metrics["headline"]["value"] == pytest.approx(0.77, abs=0.09)  # the best possible
    assert metrics["by_class"]["pain"]["recall"] > 0.55
    assert metrics["positive"] == "pain"
    assert metrics["balancing"] == "samples"


def test_a_model_that_finds_no_pain_is_headlined_at_chance(tmp_path):
    labels = np.where(np.arange(600) % 40 == 0, "pain", "rest")
    data = table(np.arange(600) // 120, labels)
    metrics = train(tmp_path, data, "model=svm_rbf", "class_weight=null").metrics
    assert metrics["scores"]["accuracy"]["mean"] > 0.97
    assert metrics["headline"]["value"] == metrics["headline"]["chance"] == 0.5
    assert metrics["verdict"][0].startswith("Not beyond chance")
    assert "Class pain is never predicted." in metrics["verdict"]


@pytest.mark.parametrize("family", ["auto", "kernel", "forest", "network"])
def test_ratings(tmp_path, family):
    random = np.random.default_rng(1)
    levels = random.normal(5, 2, 12)[WHO] + random.normal(size=len(WHO))
    noise = train(tmp_path / "noise", table(WHO, levels.round(2)), *FAMILIES[family])
    assert abs(noise.metrics["scores"]["pcc"]["pooled"]) < 0.2
    assert noise.metrics["verdict"][0].startswith("Not beyond chance")
    scale = random.integers(0, 10, len(WHO))
    real = train(tmp_path / "real", table(WHO, scale, scale / 2), *FAMILIES[family]).metrics
    assert real["classes"] is None
    assert real["headline"]["interval"][1] < real["headline"]["chance"] == 1


@pytest.mark.parametrize("protocol", ["group_kfold", "holdout"])
def test_every_fold_holds_both_groups(tmp_path, protocol):
    groups = np.where(WHO < 5, "patient", "control")
    for seed in range(3):
        settings = ["model=naive_bayes", f"protocol={protocol}", f"seed={seed}"]
        result = train(tmp_path / str(seed), table(WHO, groups), *settings)
        assert (result.predictions.groupby("fold")["label"].nunique() == 2).all()


@pytest.mark.parametrize("labels", [GROUP, WHO + 0.5], ids=["groups", "ratings"])
def test_zscores_that_would_erase_the_label_are_refused(tmp_path, labels):
    settings = [table(WHO, labels), "model=ridge", "subject_zscore=true"]
    with pytest.raises(PainnetError, match="erases the label"):
        train(tmp_path, *settings)
    allowed = train(tmp_path, *settings, "+data.allow=[subject_zscore]")
    assert "Accepted by data.allow" in " ".join(allowed.metrics["caveats"])


def test_adapting_to_a_person_with_one_label_is_refused(tmp_path):
    with pytest.raises(PainnetError, match="held-out person's label"):
        train(tmp_path, table(WHO, GROUP), "model=ridge", "adapt=fine_tune")


def test_the_positive_class_is_set_without_training_again(tmp_path):
    data = table(WHO, np.where(np.arange(len(WHO)) % 4, "rest", "pain"))
    first = train(tmp_path, data, "model=naive_bayes")
    fold = (tmp_path / "run/folds/000.safetensors").stat().st_mtime_ns
    second = train(tmp_path, data, "model=naive_bayes", "positive=Rest")
    precisions = [r.metrics["scores"]["average_precision"]["pooled"] for r in (first, second)]
    assert precisions == pytest.approx([0.25, 0.75], abs=0.08)
    assert (tmp_path / "run/folds/000.safetensors").stat().st_mtime_ns == fold
    again = painnet.evaluate(f"run_dir={tmp_path}/run", data=data, quiet=True)
    assert again.metrics["positive"] == "rest"
    with pytest.raises(PainnetError, match=r"no class here\. Use: pain, rest"):
        train(tmp_path, data, "model=naive_bayes", "positive=ache")
