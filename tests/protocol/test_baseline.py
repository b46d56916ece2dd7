"""Scaling each person's features by their own baseline samples."""

import numpy as np
import pandas as pd
import pytest

import painnet
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora.joining import join_modalities
from painnet.errors import PainnetError
from painnet.features.joined import lacks
from painnet.protocol.preparation import prepare, read_corpus
from painnet.protocol.preparation.baselines import SERVES
from painnet.runs.folder import RunFolder
from painnet.runs.python_objects import holding

MODEL = ["model=logistic_regression"]


def table(seed=0, people=5, each=8):
    """People differ in level far more than pain differs from calm."""
    random = np.random.default_rng(seed)
    labels = np.tile(np.repeat(["rest", "calm", "pain"], [3, each, each]), people)
    subjects = np.repeat([f"{seed}p{i}" for i in range(people)], 3 + 2 * each)
    levels = np.repeat(random.normal(0, 30, (people, 20)), 3 + 2 * each, axis=0)
    values = levels + random.normal(size=levels.shape) + 1.5 * (labels == "pain")[:, None]
    frame = pd.DataFrame(values).add_prefix("f")
    return frame.assign(subject=subjects, label=labels, sample=[f"s{i}" for i in frame.index])


def corpus_of(frame):
    return painnet.corpus_from_table(
        frame.filter(regex=r"^f\d"), frame["subject"], frame["label"], metadata=frame[["sample"]]
    )


def prepared_of(corpus, *overrides):
    with holding(corpus, None) as choices:
        settings = check(Settings, compose_settings([*overrides, *choices]))
        return prepare(read_corpus(settings), settings, Reporter())


def serving(prepared):
    return [item.name for item in prepared.left_out if item.reason == SERVES]


def test_a_label_outside_the_classes_serves_whole_and_people_without_it_are_counted():
    frame = table().query("not (subject == '0p4' and label == 'rest')")
    prepared = prepared_of(corpus_of(frame), "baseline=REST", "data.classes=[calm,pain]")
    rest = frame[frame["label"] == "rest"]
    kept = frame.query("label != 'rest' and subject != '0p4'")
    means = rest.groupby("subject").mean(numeric_only=True).loc[kept["subject"]]
    expected = kept.filter(regex=r"^f\d").to_numpy() - means.to_numpy()
    np.testing.assert_allclose(prepared.problem.features.values, expected)
    assert serving(prepared) == rest["sample"].tolist()
    assert sum("no usable baseline" in item.reason for item in prepared.left_out) == 16
    assert [item.name for item in prepared.left_out if item.unit == "subject"] == ["0p4"]
    assert any("own baseline samples" in caveat for caveat in prepared.caveats)


@pytest.mark.parametrize(("each", "drawn"), [(2, 1), (8, 2), (60, 10)])
def test_a_scored_label_gives_a_quarter_which_is_never_scored(each, drawn):
    frame = table(each=each)
    prepared = prepared_of(corpus_of(frame), "baseline=calm", "data.classes=[calm,pain]")
    chosen = frame[frame["sample"].isin(serving(prepared))]
    assert chosen.groupby(["subject", "label"]).size().tolist() == [drawn] * 5
    assert set(chosen["label"]) == {"calm"}
    assert not prepared.samples["sample"].isin(chosen["sample"]).any()


def test_windows_lose_each_persons_gain_and_a_flat_baseline_stays_finite():
    own = np.random.default_rng(0).normal(size=(4, 2, 80)).cumsum(axis=-1)
    own[0, 1] = 3
    windows = np.concatenate([own, 1000 * own])
    labels, subjects = ["rest", "a", "b", "a"] * 2, list("xxxxyyyy")
    corpus = painnet.corpus_from_windows(windows, subjects, labels, rate=10, channels=["u", "v"])
    settings = ["model=cnn1d", "baseline=rest", "data.classes=[a,b]"]
    values = prepared_of(corpus, *settings).problem.features.values
    np.testing.assert_allclose(values[:3], values[3:], rtol=1e-3, atol=1e-3)
    spread = np.hypot(own[0, 0].std(), own[0, 0].mean() / 100)
    np.testing.assert_allclose(values[:3, 0], (own[1:, 0] - own[0, 0].mean()) / spread, atol=1e-3)


def test_a_block_stays_missing_and_needs_a_baseline_of_its_own():
    frame = table(people=3, each=2)
    windows = np.random.default_rng(0).normal(size=(len(frame), 1, 40))
    names = frame[["sample"]]
    signals = painnet.corpus_from_windows(
        windows, frame["subject"], frame["label"], rate=10, channels=["eda"], metadata=names
    )
    some = frame.query("sample != 's3' and not (subject == '0p1' and label == 'rest')")
    corpus = join_modalities(signals, corpus_of(some))
    prepared = prepared_of(corpus, "features=joined", "baseline=rest", "data.classes=[calm,pain]")
    features = prepared.problem.features
    assert np.flatnonzero(lacks(features, features.blocks[1])).tolist() == [0, 4, 5, 6, 7]
    reasons = [item.reason for item in prepared.left_out if item.unit == "table block"]
    assert reasons == ["it has no table", *["its person's baseline lacks it"] * 4]


def test_regression_takes_a_word_for_its_baseline():
    frame = table().replace({"calm": "0", "pain": "3"})
    assert len(serving(prepared_of(corpus_of(frame), "baseline=rest", "task=regression"))) == 15


def test_the_simulators_levels_are_numbers_in_regression():
    cohort = ["data.people=2", "data.events=2", "data.channels=[eda]", "data.classes=[T1,T3]"]
    prepared = prepared_of(None, *cohort, "task=regression", "baseline=T0")
    assert sorted(prepared.problem.targets) == [1] * 4 + [3] * 4
    assert len(serving(prepared)) == 4


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["baseline=sleep"], "baseline names sleep, which the corpus does not have"),
        (["baseline=rest", "subject_zscore=true"], "Keep one"),
    ],
)
def test_bad_settings_are_named(overrides, message):
    with pytest.raises(PainnetError, match=message):
        prepared_of(corpus_of(table()), *overrides)


def test_nothing_of_a_held_out_person_but_their_baseline_reaches_a_prediction(tmp_path):
    def study(name, frame):
        settings = [*MODEL, "baseline=calm", "final_model=false", f"run_dir={tmp_path / name}"]
        result = painnet.train(*settings, data=corpus_of(frame), quiet=True)
        own = result.predictions.query("subject == '0p0'").set_index("sample")
        return RunFolder(result.run_dir).load_fold(own["fold"].iloc[0]).model.arrays, own["p_pain"]

    frame = table()
    columns, random = frame.filter(regex=r"^f\d").columns, np.random.default_rng(1)
    model, before = study("first", frame)
    others = frame["sample"].isin(before.index[1:])
    changed = frame.copy()
    changed.loc[others, columns] = random.normal(size=(others.sum(), 20))
    changed.loc[others, "label"] = changed["label"].replace({"rest": "pain", "pain": "rest"})
    assert study("others", changed)[1].iloc[0] == before.iloc[0]

    held_out = frame["subject"] == "0p0"
    changed.loc[held_out, columns] = random.normal(size=(held_out.sum(), 20))
    changed.loc[held_out, "label"] = random.permutation(frame["label"][held_out])
    np.testing.assert_equal(study("all", changed)[0], model)


def test_new_people_are_predicted_from_their_own_baselines(tmp_path):
    def saved(name, frame):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    where, new = f"run_dir={tmp_path / 'run'}", table(seed=1)
    data = ["data=feature_table", f"data.root={saved('old.csv', table())}"]
    painnet.train(*data, *MODEL, "baseline=rest", "data.classes=[calm,pain]", where, quiet=True)
    scored = painnet.evaluate(where, f"data.root={saved('new.csv', new)}", quiet=True)
    assert scored.metrics["scores"]["accuracy"]["mean"] > 0.9
    assert sum(item["reason"] == SERVES for item in scored.metrics["left_out"]) == 15

    rest, expected = new["label"] == "rest", scored.predictions["p_pain"]
    partly = saved("partly.csv", new.assign(label=new["label"].where(rest)))
    bare, resting = saved("bare.csv", new.drop(columns="label")), saved("rest.csv", new[rest])
    model = painnet.load_model(where)
    for predicted in (
        painnet.predict(where, f"data.root={partly}", quiet=True)[~rest],
        painnet.predict(where, f"input={partly}", quiet=True)[~rest],
        painnet.predict(where, f"input={bare}", f"baseline={resting}", quiet=True)[~rest],
        model.predict(corpus_of(new))[~rest],
        model.predict(corpus_of(new[~rest]), baseline=corpus_of(new[rest])),
    ):
        np.testing.assert_allclose(predicted["p_pain"], expected)

    with pytest.raises(PainnetError, match="needs baseline samples of each person"):
        painnet.predict(where, f"data.root={bare}", quiet=True)
    flags = model.predict(corpus_of(new[3:]))["flag"]
    assert flags.str.contains("no usable baseline").tolist() == [True] * 16 + [False] * 76
