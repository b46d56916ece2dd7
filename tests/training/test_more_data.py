"""`train_also`, `init_from` and `learning_curve`."""

import numpy as np
import pandas as pd
import pytest
import toy
from crashes import Crash, at_call, crash

import painnet
from painnet.errors import PainnetError
from painnet.runs.folder import RunFolder

SAME = "same_people=true"


def finished(folder, cohort, *settings):
    study = toy.Study(folder, cohort, "model=ridge", *settings)
    study.train()
    return study


def arrays_of(study, fold):
    return study.fold(fold).model.arrays


@pytest.mark.parametrize(
    ("model", "known_by"),
    [("auto", "name"), ("cnn1d", "name"), ("deep", "recordings"), ("svm_rbf", "recordings")],
)
def test_a_person_in_both_stays_out_of_their_fold(tmp_path, model, known_by):
    own, found = toy.cohort(), []
    for place, seed in enumerate((1, 2)):
        other = toy.cohort(seed=5)
        if known_by == "name":
            other.signals[1] = toy.cohort(seed=seed).signals[0]
        else:  # under another name, and with labels that differ between the two studies
            other.signals[3] = own.signals[1]
            other.labels[3] = (np.arange(16) + seed) % 2
        run = finished(tmp_path / f"other{place}", other).run_dir
        settings = [f"model={model}", f"train_also=[{run}]", *[SAME] * (known_by == "name")]
        found.append(study := toy.Study(tmp_path / f"own{place}", own, *settings))
        result = study.train()
    assert toy.same(*(arrays_of(study, 1) for study in found))
    assert not toy.same(*(arrays_of(study, 0) for study in found))
    assert len(result.predictions) == 64
    assert study.evaluate().predictions.equals(result.predictions)


@pytest.mark.parametrize("option", ["train_also", "init_from"])
def test_a_study_with_another_run_resumes_and_ignores_the_held_out(tmp_path, option):
    source = finished(tmp_path / "source", toy.cohort(seed=3), "model=cnn1d")
    settings = "model=cnn1d", f"{option}={source.run_dir}"
    whole = finished(tmp_path / "whole", toy.cohort(), *settings)
    cut = toy.Study(tmp_path / "cut", toy.cohort(), *settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_call(patch, RunFolder, "save_fold", 3, crash)
        cut.train()
    cut.train()
    assert cut.predictions() == whole.predictions()

    cohort = toy.cohort()
    cohort.signals[1] = 100 * toy.cohort(seed=9).signals[0] - 7
    cohort.labels[1] = np.arange(16) > 11
    changed = finished(tmp_path / "changed", cohort, *settings)
    assert toy.same(arrays_of(whole, 1), arrays_of(changed, 1))
    assert not toy.same(arrays_of(whole, 0), arrays_of(changed, 0))


def lab(root, people, names, channel, rate, seed):
    """A manifest in which the second label raises the channel."""
    random, rows = np.random.default_rng(seed), []
    root.mkdir()
    for person in range(people):
        values = random.normal(size=(12, 4 * rate)).cumsum(axis=1) / rate**0.5
        values[1::2] += np.linspace(0, 3, 4 * rate)
        table = pd.DataFrame({"time": np.arange(values.size) / rate, channel: values.ravel()})
        table.to_csv(root / f"{person}.csv", index=False)
        name = f"{root.name}{person}"
        rows += [(name, names[n % 2], f"{person}.csv", 4 * n, 4 * n + 4) for n in range(12)]
    columns = ["subject", "label", "signals", "start", "end"]
    pd.DataFrame(rows, columns=columns).to_csv(root / "samples.csv", index=False)
    return ["data=manifest", f"data.root={root}"]


def test_channels_match_by_kind_and_labels_as_in_evaluate(tmp_path):
    def train(name, *settings):
        return painnet.train("model=ridge", *settings, f"run_dir={tmp_path / name}", quiet=True)

    large = lab(tmp_path / "large", 12, ["calm", "hurt"], "GSR", 20, 0)
    small = lab(tmp_path / "small", 2, ["rest", "pain"], "eda", 10, 1)
    also = f"train_also={train('other', *large).run_dir}"
    with pytest.raises(PainnetError, match="Say which is which"):
        train("unnamed", *small, also)
    right = train("right", *small, also, "labels={calm:rest,hurt:pain}")
    swapped = train("swapped", *small, also, "labels={calm:pain,hurt:rest}")
    assert toy.accuracy(right) > 0.7 > 0.4 > toy.accuracy(swapped)
    assert any("144 of its 144 samples" in note for note in right.metrics["notes"])
    with pytest.raises(PainnetError, match="train_also"):
        train("right", *small)


def test_noise_stays_at_chance_with_one_class_for_each_person(tmp_path):
    other = toy.cohort(subjects=12, events=6, effect=0, seed=1)
    other.labels[:], other.signals[:] = np.arange(12)[:, None] % 2, 30 * other.signals
    own = toy.cohort(subjects=40, events=4, effect=0)
    own.labels[:] = np.arange(40)[:, None] % 2
    also = f"train_also=[{finished(tmp_path / 'other', other).run_dir}]"
    study = toy.Study(tmp_path, own, "model=ridge", also)
    low, high = study.train().metrics["headline"]["interval"]
    assert low < 0.5 < high
    with pytest.raises(PainnetError, match="trained on all of these people"):
        study.evaluate(f"data.root={tmp_path / 'other/cohort.npz'}")


def test_a_network_starts_from_another_run_with_a_new_head_for_new_classes(tmp_path):
    source = finished(tmp_path / "source", toy.cohort(seed=3), "model=cnn1d", "epochs=10")
    start = RunFolder(source.run_dir).load_final().model.arrays
    still = "model=cnn1d", f"init_from={source.run_dir}", "model.learning_rate=1e-12"
    for classes in (2, 3):
        study = toy.Study(tmp_path / str(classes), toy.cohort(classes=classes), *still)
        study.train()
        kept = [
            own.shape == start[name].shape and np.allclose(own, start[name], atol=1e-6)
            for name, own in arrays_of(study, 0).items()
            if name.startswith("network.")
        ]
        assert (sum(kept), len(kept)) == (8 if classes == 2 else 6, 8)
    seen = toy.cohort(seed=4)
    seen.signals[2] = toy.cohort(seed=3).signals[0]
    for run in (source.run_dir, tmp_path / "2/run"):  # and whatever started from it
        with pytest.raises(PainnetError, match="has seen person2,"):
            toy.Study(tmp_path / "seen", seen, "model=cnn1d", f"init_from={run}").train()
    with pytest.raises(PainnetError, match="has seen person0, person1"):
        toy.Study(tmp_path / "named", toy.cohort(), *still, SAME).train()
    with pytest.raises(PainnetError, match="model=cnn1d, whose weights do not fit"):
        toy.Study(tmp_path / "misfit", toy.cohort(), *still, "model=autoencoder").train()


def test_a_finished_run_gains_a_learning_curve(tmp_path, monkeypatch):
    study = finished(tmp_path, toy.cohort(subjects=12, events=8, effect=0.5))
    before = study.predictions()
    monkeypatch.setenv("PAINNET_REPORT", "page")
    metrics = study.train("learning_curve=true").metrics
    points = metrics["learning_curve"]["points"]
    assert [point["trained_on"] for point in points] == [2, 4, 8, 11]
    assert points[0]["value"] < points[-1]["value"] == metrics["headline"]["value"]
    assert study.predictions() == before
    assert 'alt="Score against training subjects' in (study.run_dir / "report.html").read_text()
    assert study.train().metrics["learning_curve"]["points"] == points
