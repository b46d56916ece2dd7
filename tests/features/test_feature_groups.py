"""`explain` and the models that work by channel get the same groups from a feature set."""

import pytest

import painnet


@pytest.mark.parametrize(
    ("features", "families"), [("course", {"slope", "bend"}), ("rocket", set())]
)
def test_explain_finds_the_channels(tmp_path, monkeypatch, features, families):
    monkeypatch.setattr("painnet.analysis.explanation.draw_importance", lambda *_: None)
    cohort = ["data.people=3", "data.events=6", "data.channels=[eda,ecg]"]
    run = f"run_dir={tmp_path}"
    painnet.train(*cohort, f"features={features}", "model=naive_bayes", run, quiet=True)
    levels = "levels=[channel,family]" if families else "levels=channel"
    found = painnet.explain(run, levels, "repeats=1", quiet=True)
    assert set(found["name"][found["level"] == "channel"]) == {"eda", "ecg"}
    assert set(found["name"][found["level"] == "family"]) == families
