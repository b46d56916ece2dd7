"""A run folder is true, or says which file is not, and `train` mends it without training."""

import errno
import os
import shutil

import designs
import pandas as pd
import pytest
from designs import MIXED, RATE, noise, train, trials

import painnet
from painnet.cli.program import main
from painnet.errors import PainnetError, WriteError
from painnet.training.estimators.learner import EstimatorLearner

RESULTS = ["predictions.csv", "metrics.json", "samples.csv", "chosen.csv", "config.yaml"]


def recordings(person, random):
    yield {"eda": noise(random)}, RATE, trials(MIXED)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return designs.manifest(tmp_path_factory.mktemp("derived") / "data", 4, recordings)


@pytest.fixture
def run(tmp_path, root, monkeypatch):
    shutil.copytree(root, tmp_path / "data")
    train(tmp_path, tmp_path / "data", "model=ridge")
    monkeypatch.setattr(EstimatorLearner, "fit", lambda *_: pytest.fail("It was trained again."))
    return tmp_path / "run"


def again(run):
    return train(run.parent, run.parent / "data", "model=ridge")


def halved(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))


@pytest.mark.parametrize("harm", [halved, os.remove])
def test_a_damaged_file_is_named_and_rebuilt(run, harm, capsys):
    for name in RESULTS:
        before = (run / name).read_bytes()
        harm(run / name)
        assert main(["report", str(run)]) == 1
        assert f"{name} is missing or damaged" in capsys.readouterr().err
        with pytest.raises(PainnetError, match=f"{name} is missing or damaged"):
            painnet.evaluate(f"run_dir={run}", quiet=True)
        again(run)
        assert (run / name).read_bytes() == before


def test_without_its_seal_a_file_that_was_cut_short_still_shows(run):
    (run / ".results.json").unlink()
    before = again(run).predictions
    halved(run / "predictions.csv")
    with pytest.raises(PainnetError, match=r"predictions\.csv is missing or damaged"):
        painnet.evaluate(f"run_dir={run}", quiet=True)
    assert again(run).predictions.equals(before)


def test_the_report_follows_corrected_metadata_and_is_mended(run, monkeypatch):
    monkeypatch.setenv("PAINNET_REPORT", "page")
    again(run)
    manifest = pd.read_csv(path := run.parent / "data" / "samples.csv")
    manifest.assign(
        site=manifest["subject"].isin(["P0", "P1"]).map({True: "Ulm", False: "Oulu"})
    ).to_csv(path, index=False)
    again(run)
    assert "Oulu" in (page := (run / "report.html").read_text())
    halved(run / "report.html")
    again(run)
    assert (run / "report.html").read_text() == page


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing_is_no_fault_of_the_data(tmp_path, root, monkeypatch, code):
    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(WriteError, match=f"^Could not write .*: {os.strerror(code)}"):
        train(tmp_path, root, "model=ridge", "data.skip_bad=true")
