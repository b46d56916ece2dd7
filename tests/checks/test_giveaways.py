"""What is not the person's response earns no score: it is removed, refused or named."""

import designs
import numpy as np
import pandas as pd
import pytest
from designs import BLOCKED, MIXED, RATE, is_at_chance, left_out, noise, table, train, trials

import painnet
from painnet.checks import refuse_false_results, remove_giveaways
from painnet.checks.columns import find_counters, find_separating_columns
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Table
from painnet.errors import PainnetError

WHO, TRIAL = np.repeat(np.arange(8), 20), np.tile(np.arange(20), 8)
METHODS = {
    "physio": ["model=svm_rbf"],
    "rocket": ["model=ridge", "features=rocket"],
    "raw": ["model=attention_cnn", "epochs=3"],
}


def longer_in_patients(person, random):
    label, seconds = [("control", 5), ("patient", 9)][person % 2]
    yield {"eda": noise(random)}, RATE, trials([label] * 20, seconds)


def longer_in_pain(person, random):
    longer = (np.array(MIXED) == "pain") & (random.random(20) < 0.5)
    yield {"eda": noise(random)}, RATE, trials(MIXED, 5 + 4 * longer)


def other_device(person, random):
    for label in ("rest", "pain"):
        rate = 4 if label == "pain" and person < 4 else RATE
        yield {"eda": noise(random, 100, rate)}, rate, trials([label] * 10)


def trigger(person, random):
    labels, codes = random.permutation(MIXED), np.zeros((20, 10 * RATE))
    codes[:, 2:6] = 1 + (labels == "pain")[:, None]
    yield {"eda": noise(random), "aux": codes.ravel()}, RATE, trials(labels)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("design", [longer_in_patients, longer_in_pain, other_device, trigger])
def test_noise_beside_a_giveaway_scores_at_chance(tmp_path, design, method):
    result = train(tmp_path, designs.manifest(tmp_path / "data", 8, design), *METHODS[method])
    assert is_at_chance(result)
    assert result.metrics["headline"]["value"] == pytest.approx(0.5, abs=0.13)
    assert left_out(result, "channel") == ["aux"] * (design is trigger)


def test_a_run_reads_its_data_as_it_did_and_predicts_without_the_giveaways(tmp_path):
    def both(person, random):
        ((channels, rate, windows),) = trigger(person, random)
        yield channels, rate, [(c, start, end + 3 * (c == "pain")) for c, start, end in windows]

    root = designs.manifest(tmp_path / "data", 4, both)
    result = train(tmp_path, root, "model=ridge", "final_model=true")
    assert "all were cut to 5 s" in " ".join(result.metrics["notes"])
    run = [f"run_dir={tmp_path}/run", f"cache_dir={tmp_path}/cache"]
    assert painnet.evaluate(*run, quiet=True).predictions.equals(result.predictions)
    parts = painnet.explain(*run, "levels=feature", "repeats=1", quiet=True)["name"]
    assert parts.str.startswith("eda").all()
    predicted = painnet.predict(*run, "data=manifest", f"data.root={root}", quiet=True)
    assert predicted["prediction"].isin(["pain", "rest"]).all()
    kept = train(tmp_path / "kept", root, "model=ridge", "+data.allow=[codes,length]")
    assert kept.metrics["headline"]["value"] > 0.95
    assert "aux is a channel of trigger codes. Accepted" in " ".join(kept.metrics["caveats"])


def pulse(height, first=3, last=9):
    return height * ((np.arange(80) >= first) & (np.arange(80) < last))


def action_unit(random, number, pain):
    first = random.integers(60)
    return pulse(1.0 * (random.random() < 0.1 + 0.8 * pain), first, first + random.integers(5, 30))


CODES = {
    "pulses": lambda random, number, pain: pulse(1.0 + pain),
    "a pulse for pain alone": lambda random, number, pain: pulse(1.0 * pain),
    "a held code": lambda random, number, pain: np.full(80, 65280.0 + 2 * pain),
    "an analogue trigger": lambda random, n, pain: pulse(5.0 * pain) + random.normal(0, 0.004, 80),
    "a frame number": lambda random, number, pain: 160.0 * number + np.arange(80),
    "a counter that wraps": lambda random, number, pain: (37.0 * number + np.arange(80)) % 256,
    "a clock that jitters": lambda r, n, pain: 1e4 * n + 62.5 * np.arange(80) + r.normal(0, 2, 80),
    "a trial number": lambda random, number, pain: np.full(80, 1.0 + number),
}
MEASUREMENTS = {
    "SpO2": lambda r, n, pain: np.repeat(r.integers(95, 99, 5) - pain, 16).astype(float),
    "an action unit": action_unit,
    "counts": lambda random, number, pain: random.poisson(0.2 + pain, 80).astype(float),
    "skin warming up": lambda r, n, pain: (31 + 2e-3 * (160 * n + np.arange(80))).round(2),
    "a heart rate": lambda r, n, pain: np.repeat(r.integers(60, 90, 5), 16) + 9.0 * pain,
}


@pytest.mark.parametrize("name", CODES | MEASUREMENTS)
def test_channels_are_known_by_their_shape(tmp_path, name):
    random, pain, shape = np.random.default_rng(0), TRIAL >= 10, (CODES | MEASUREMENTS)[name]
    windows = [[noise(random, 5), shape(random, *own)] for own in zip(TRIAL, pain, strict=True)]
    corpus = painnet.corpus_from_windows(windows, WHO, 1 * pain, rate=RATE, channels=["eda", "x"])
    settings = check(Settings, compose_settings([f"cache_dir={tmp_path}"]))
    corpus, settings = remove_giveaways(corpus, settings, Reporter())
    assert [own.name for own in corpus.source.channels] == ["eda", *["x"] * (name not in CODES)]
    if name != "an action unit":  # which is flat at rest
        assert refuse_false_results(corpus, settings, Reporter()) == []


def test_columns_are_known_by_their_shape():
    random = np.random.default_rng(0)
    codes = {
        "trial": TRIAL,
        "row": np.arange(160),
        "onset": random.uniform(20, 40, (8, 20)).cumsum(axis=1).ravel(),
        "participant": 101 + WHO,
        "two windows a trial": TRIAL // 2,
        "sorted by class": random.permuted(TRIAL.reshape(8, 20), axis=1).ravel(),
    }
    measurements = {
        "spo2": random.integers(94, 100, 160),
        "au": random.integers(0, 2, 160),
        "peaks": random.poisson(2, 160),
        "age": 20 + 3 * WHO,
        "height": random.integers(150, 200, 8)[WHO],
        "temperature": 31 + 0.05 * TRIAL + random.normal(size=8)[WHO],
        "tonic": random.normal(0.3, 1, (8, 20)).cumsum(axis=1).ravel(),
    }
    frame = pd.DataFrame(codes | measurements)
    assert list(frame.columns[find_counters(frame.to_numpy(float), WHO)]) == list(codes)


def test_a_counter_is_left_out_and_named(tmp_path):
    data = table(WHO, np.where(TRIAL >= 10, "pain", "rest"), x=TRIAL)
    result = train(tmp_path, data, "model=random_forest", "model.n_estimators=10")
    assert is_at_chance(result) and left_out(result, "column") == ["x"]


def test_a_column_that_separates_the_classes_is_refused_unless_allowed(tmp_path):
    rating = np.random.default_rng(1).integers(0, 11, 160)
    data = table(WHO, np.where(rating >= 5, "pain", "rest"), vas=rating)
    with pytest.raises(PainnetError, match="'vas' separates class pain"):
        train(tmp_path, data, "model=ridge")
    allowed = train(tmp_path, data, "model=ridge", "+data.allow=[columns]")
    assert "Accepted by data.allow" in allowed.metrics["caveats"][0]


def test_columns_that_separate_a_few_people_by_luck_are_kept():
    samples = pd.DataFrame({"subject": WHO, "label": (WHO % 2).astype(str)})
    values = np.random.default_rng(0).normal(size=(8, 500))[WHO]
    assert (values[WHO % 2 == 0].max(axis=0) < values[WHO % 2 == 1].min(axis=0)).any()
    wide = Table([f"f{n}" for n in range(500)], values)
    assert not list(find_separating_columns(samples, wide, False))


@pytest.mark.parametrize("other", ["S001", "S 1", "S01"])
def test_one_person_under_two_names_is_refused(tmp_path, other):
    names = np.array(["S1", other, "S10", "S100", "S2", "S20", "T1", "1"])
    data = table(names[WHO], TRIAL % 2)
    with pytest.raises(PainnetError, match=f"spaces: 'S1' and '{other}'\\."):
        train(tmp_path, data, "model=naive_bayes")
    assert train(tmp_path, data, "model=naive_bayes", "+data.allow=[ids]").metrics["subjects"] == 8


@pytest.mark.parametrize(
    ("labels", "drift", "response", "words"),
    [
        (BLOCKED, 1.5, 0, "Drift can explain this result"),
        (BLOCKED, 0, 0.1, "no better than chance"),
        (MIXED, 1.5, 0, None),
    ],
)
def test_the_order_of_recording_gets_its_control(tmp_path, labels, drift, response, words):
    def recordings(person, random):
        settling = drift * (1 - np.exp(-np.arange(200 * RATE) / RATE / 75))
        bumps = np.outer(np.array(labels) == "pain", np.hanning(10 * RATE)).ravel()
        yield {"eda": noise(random) + settling + response * bumps}, RATE, trials(labels)

    result = train(tmp_path, designs.manifest(tmp_path / "data", 10, recordings), "model=ridge")
    if words is None:
        assert is_at_chance(result) and not result.metrics["controls"]
        return
    said = " ".join(result.metrics["verdict"] + result.metrics["caveats"])
    assert words in said and said.startswith("Beyond chance")
    assert ("drift could explain it" in result.metrics["verdict"][0]) == bool(drift)
    other = train(tmp_path / "other", tmp_path / "data", "model=naive_bayes")
    fused = painnet.fuse(result, other, run_dir=tmp_path / "fused", quiet=True).metrics
    assert " ".join(fused["verdict"] + fused["caveats"]).count(words) == 1
