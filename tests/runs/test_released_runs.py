"""Run folders that a release wrote, from simulated data, open in today's code."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import painnet
from painnet.cli.program import main
from painnet.runs.folder import RunFolder

RELEASED = Path(__file__).parent / "released_runs"
COHORT = ["data.people=3", "data.events=6", "data.channels=[eda]"]
COMMANDS = {
    "mlp": ["epochs=2", "model.hidden=[4]"],
    "logistic_regression": [],
    "cnn1d": ["epochs=1", "model.filters=[4]", "features.rate=4"],
}


@pytest.fixture(params=sorted(RELEASED.glob("format_*/*")), ids=lambda path: path.name)
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(request.param, Path("runs") / request.param.name)


def test_its_models_give_its_predictions(run):
    saved = RunFolder(run).result().predictions
    again = painnet.evaluate(f"run_dir={run}", "device=cpu", quiet=True).predictions
    assert again["prediction"].tolist() == saved["prediction"].tolist()


def test_its_final_model_predicts(run):
    table = painnet.predict(f"run_dir={run}", "data=simulated", *COHORT, "data.seed=1", quiet=True)
    assert table["prediction"].isin(["T0", "T3"]).all()


def train_again(run):
    model = run.name.split("-")[2]
    upgrade = ["class_weight=null"] * (RunFolder(run).settings()["class_weight"] is None)
    return painnet.train(*COHORT, f"model={model}", *COMMANDS[model], *upgrade, quiet=True)


def test_its_command_finds_it_and_trains_nothing(run):
    before = (run / "folds" / "000.safetensors").stat().st_mtime_ns
    result = train_again(run)
    assert result.run_dir.resolve() == run.resolve()
    assert (run / "folds" / "000.safetensors").stat().st_mtime_ns == before


def test_it_has_a_headline_and_its_scores_stand(run):
    written = json.loads((run / "metrics.json").read_bytes())
    result = RunFolder(run).result()
    table = result.predictions
    right = (table["label"] == table["prediction"]).groupby([table["label"], table["subject"]])
    assert result.metrics["headline"]["value"] == pytest.approx(right.mean().mean())
    assert result.metrics["scores"]["accuracy"]["mean"] == written["scores"]["accuracy"]["mean"]
    assert result.metrics["caveats"] == written["caveats"]
    assert json.loads((run / "metrics.json").read_bytes()) == written


def test_its_report_is_drawn(run):
    assert main(["report", str(run), "--page-only"]) == 0
    page = (run / "report.html").read_text("utf-8")
    assert "beyond chance" in page.lower() and "user-supplied" not in page


def test_its_people_are_known(run):
    with pytest.raises(painnet.PainnetError, match="trained on all of these people"):
        painnet.evaluate(f"run_dir={run}", "data=simulated", *COHORT, "data.events=3", quiet=True)


def test_it_resumes_to_the_same_predictions(run):
    before = RunFolder(run).result().predictions
    (run / "folds" / "001.safetensors").unlink()
    after = train_again(run).predictions
    np.testing.assert_allclose(after["p_T3"], before["p_T3"], atol=1e-3)
