"""Permutation importance finds what was planted, and agrees with scikit-learn's."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from backbones import WAYS, random_weights
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from torch import nn

import painnet
from painnet.analysis import importance
from painnet.analysis.explanation import explain
from painnet.analysis.input_parts import chosen_parts, inputs_of
from painnet.cli import program as cli
from painnet.errors import PainnetError
from painnet.features.audio import handcrafted
from painnet.features.audio.names import NAMES as AUDIO_NAMES
from painnet.features.column_groups import column_groups
from painnet.features.extraction import Features
from painnet.features.face import feature_sets
from painnet.runs.folder import RunFolder

NAMES = ["eda.log_sd", "eda.trend", "$ecg$.log_sd", "$ecg$.heart_rate", "$ecg$~eda.peak_lag"]
SUBJECTS = np.repeat(["a", "b", "c", "d"], 60)
LABELS = np.tile([0, 1], 120)


def table(labels=LABELS):
    values = np.random.default_rng(0).normal(size=(240, 5))
    values[:, 1] += 2 * labels
    values[:, 3] += 0.7 * labels
    return values


@pytest.fixture
def study(tmp_path):
    def study(*settings, then=(), **objects):
        painnet.train(*settings, f"run_dir={tmp_path}", "workers=1", **objects, quiet=True)
        found = explain(f"run_dir={tmp_path}", *then, **objects, quiet=True)
        return found.set_index(["level", "name"]).sort_index()

    return study


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a small study's time."""
    monkeypatch.setattr("painnet.analysis.explanation.draw_importance", lambda *_: None)


@pytest.mark.parametrize("regress", [False, True])
def test_against_scikit_learn(study, undrawn, regress):
    labels = LABELS + regress * np.random.default_rng(1).normal(size=240)
    values, model = table(labels), LinearRegression() if regress else GaussianNB()
    data = painnet.corpus_from_table(values, SUBJECTS, labels, names=NAMES)
    found = study(data=data, model=model, then=["repeats=60", "levels=feature"]).loc["feature"]
    scoring, expected = "neg_mean_squared_error" if regress else "accuracy", []
    for seed, own in enumerate(name == SUBJECTS for name in "abcd"):
        model.fit(values[~own], labels[~own])
        theirs = permutation_importance(
            model, values[own], labels[own], scoring=scoring, n_repeats=25, random_state=seed
        )
        expected.append(theirs.importances_mean)
    expected = np.mean(expected, axis=0)
    np.testing.assert_allclose(found["importance"][NAMES], expected, atol=0.05 * expected.max())


@pytest.mark.parametrize(
    "settings",
    [
        ["model=mlp", "epochs=15"],
        ["model=random_forest", "model.n_estimators=20", "protocol=kfold"],
        ["model=svm_rbf", "search=grid", "+search.space.model.C=[0.5,2]"],
    ],
)
def test_planted_features(study, undrawn, settings):
    values = table()
    values[::17, 0] = np.nan
    data = painnet.corpus_from_table(values, SUBJECTS, LABELS, names=NAMES)
    found = study(*settings, data=data, then=["groups.all=[*]", "repeats=8"])
    best = {level: found.loc[level, "importance"].idxmax() for level in found.index.levels[0]}
    assert best == {
        "feature": "eda.trend",
        "family": "time course",
        "channel": "eda",
        "group": "all",
    }
    assert found.loc[("feature", "eda.trend"), "importance"] > 0.2
    assert found.loc[("feature", "eda.trend"), "low"] > 0
    assert abs(found.loc[("feature", "eda.log_sd"), "importance"]) < 0.04
    assert found.loc["channel", "size"].tolist() == [3, 3]
    assert (found["subjects"] == 4).all()


def test_a_label_for_each_person_is_shuffled_among_everyone(study, undrawn):
    subjects = np.repeat(np.arange(12), 20)
    data = painnet.corpus_from_table(table(subjects % 2), subjects, subjects % 2, names=NAMES)
    found = study("model=naive_bayes", data=data, then=["levels=feature", "metric=log_loss"])
    assert found.loc[("feature", "eda.trend"), "low"] > 0.3
    assert "all subjects" in found["notes"].iloc[0]


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu(tmp_path, undrawn):
    data, run = painnet.corpus_from_table(table(), SUBJECTS, LABELS), f"run_dir={tmp_path}"
    painnet.train("model=mlp", "epochs=5", "device=cpu", run, data=data, quiet=True)
    cpu, gpu = (
        explain(run, "metric=log_loss", f"device={device}", data=data, quiet=True)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(gpu["importance"], cpu["importance"], atol=1e-4)


def linear(input_shape, outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(int(np.prod(input_shape)), outputs))


def test_a_planted_channel_and_moment(study, tmp_path):
    windows = np.random.default_rng(0).normal(size=(240, 3, 100))
    windows[:, 1, 62:78] += 3 * LABELS[:, None]
    windows += np.random.default_rng(1).normal(0, 20, (240, 3, 1))  # levels that drift
    channels = ["left", r"$\mid$", "right"]
    data = painnet.corpus_from_windows(windows, SUBJECTS, LABELS, rate=20, channels=channels)
    found = study("features=raw", "epochs=20", data=data, model=linear, then=["moments=5"])
    best = {level: found.loc[level, "importance"].idxmax() for level in found.index.levels[0]}
    assert best == {
        "channel": channels[1],
        "moment": "3 to 4 s",
        "channel_moment": r"$\mid$, 3 to 4 s",
    }
    over_chance = RunFolder(tmp_path).result().metrics["scores"]["accuracy"]["mean"] - 0.5
    assert over_chance > 0.2
    assert found.loc[("moment", "3 to 4 s"), "importance"] == pytest.approx(over_chance, abs=0.05)
    assert found.loc[("moment", "0 to 1 s"), "importance"] < 0.05
    assert len(list(tmp_path.glob("figures/importance_*"))) == 6


@pytest.mark.parametrize("room", [50, 700, 10**6])
@pytest.mark.parametrize("views", [False, True])
def test_steps_of_sequences_in_any_batching(monkeypatch, room, views):
    monkeypatch.setattr(importance, "_NUMBERS_AT_ONCE", room)
    values = np.random.default_rng(0).normal(size=(20, 2, 6, 4))
    kind = "views" if views else "embeddings"
    inputs = inputs_of(Features(values if views else values[:, 0], [], sequence=kind))
    parts, _ = chosen_parts(inputs, None, None, {})
    rows, donors = np.arange(10, 20), importance.draw_donors(np.arange(20) // 10, 3, 0)[:, 10:]
    assert (np.sort(donors) == rows).all()

    def loss(features, rows):
        return (features.values.reshape(-1, 6, 4)[:, 4, 0] - values[rows, 0, 4, 0]) ** 2

    expected = np.zeros((6, 10))
    expected[4] = ((values[donors, 0, 4, 0] - values[rows, 0, 4, 0]) ** 2).mean(axis=0)
    np.testing.assert_allclose(
        importance.shuffled_losses(inputs, parts, rows, donors, loss), expected
    )
    assert parts[4].name == "step 5"


@pytest.mark.parametrize("way", ["augmented", "tuned"])
def test_steps_through_a_backbone(study, undrawn, tmp_path_factory, way):
    weights = random_weights("test_resnet", tmp_path_factory.mktemp("weights"))
    found = study(
        *("model=vgg16_bilstm", "data.people=2", "data.events=1", "epochs=1", "batch_size=4"),
        *("features.backbone=test_resnet", f"features.weights='{weights}'", "features.size=32"),
        *("features.steps=3", *WAYS[way]),
        then=["metric=log_loss", "repeats=2"],
    )
    assert list(found.loc["step"].index) == ["step 1", "step 2", "step 3"]
    assert (found["importance"].abs() > 0).all()


def test_each_fold_uses_the_features_that_its_search_chose(study, undrawn):
    windows = np.random.default_rng(0).normal(size=(240, 2, 40))
    windows[:, 1, 20:] += 3 * LABELS[:, None]
    data = painnet.corpus_from_windows(windows, SUBJECTS, LABELS, rate=20, channels=["a", "b"])
    search = ["search=grid", "search.folds=2", "+search.space.features.rate=[5,10]"]
    found = study("features=raw", "epochs=8", *search, data=data, model=linear, then=["moments=2"])
    assert found.loc["channel", "importance"].idxmax() == "b"
    assert list(found.loc["moment"].index) == ["0 to 1 s", "1 to 2 s"]


def test_balanced_weights_give_balanced_accuracy():
    from sklearn.metrics import balanced_accuracy_score

    truth, guess = np.random.default_rng(0).choice(3, (2, 50), p=[0.6, 0.3, 0.1])
    weights = importance.sample_weights("balanced_accuracy", truth, np.zeros(50))
    assert weights @ (truth == guess) == pytest.approx(balanced_accuracy_score(truth, guess))


def test_audio_families():
    table = Features(np.zeros((0, 980)), AUDIO_NAMES, grouping=handcrafted._groups)
    sizes = {key: len(columns) for key, columns in column_groups(table).items()}
    assert sizes["family", "MFCC"] == 13 * 3 * 14
    assert sum(size for (level, _), size in sizes.items() if level == "family") == 980
    assert (sizes["descriptor", "rms"], sizes["functional", "sd"]) == (14, 70)


def test_wide_histograms_are_coarsened():
    axes = product(range(6), range(8), range(6), ["xy", "xt", "yt"], range(59))
    names = ["segment{}_row{}_column{}_{}_bin{}".format(*place) for place in axes]
    inputs = inputs_of(Features(np.zeros((1, 50_976)), names, grouping=feature_sets._groups))
    parts, notes = chosen_parts(inputs, None, None, {})
    counts = pd.Series([part.level for part in parts]).value_counts().to_dict()
    assert counts == {"region": 48, "segment": 6, "family": 3}
    assert "50,976 features are too many" in notes[0]
    with pytest.raises(PainnetError, match="coarser"):
        chosen_parts(inputs, ["feature"], None, {})


def test_the_command(tmp_path, capsys, monkeypatch):
    run = f"run_dir={tmp_path}"
    painnet.train("data.people=3", "data.events=4", "model=naive_bayes", run, quiet=True)
    (tmp_path / "final_model.safetensors").unlink(missing_ok=True)
    monkeypatch.setenv("PAINNET_REPORT", "page")
    assert cli.main(["explain", run, "repeats=1", "levels=[channel,family]"]) == 0
    assert "The data is simulated." in capsys.readouterr().out
    saved = pd.read_csv(tmp_path / "importance.csv")
    families = saved[saved["level"] == "family"].set_index("name")["size"]
    assert (families.sum(), families["between channels"], families["entropy"]) == (302, 30, 12)
    assert "other" not in families
    assert saved["notes"].str.contains("simulated").all()
    assert "importance.csv" in (tmp_path / "report.html").read_text("utf-8")
    monkeypatch.setenv("PAINNET_REPORT", "off")
    for setting, message in [
        ("metric=mse", "does not suit"),
        ("levels=step", "Choose from"),
        ("groups.x=[nothing*]", "matches none"),
        ("repeats=0", "repeats=0"),
        ("model=mlp", "Unknown setting"),
    ]:
        assert cli.main(["explain", run, setting]) == 1
        assert message in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "importance.csv").equals(saved)
    assert cli.main(["explain", run, "repeats=1", "levels=channel"]) == 0
    drawn = sorted(path.name for path in tmp_path.glob("figures/importance*"))
    assert drawn == ["importance_channel.pdf", "importance_channel.png"]
