"""Parts are known by ids and versions, and edited code never inherits a score."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sklearn
import yaml
from designs import table, train
from torch import nn

import painnet
from painnet.config.composition import compose_settings
from painnet.config.parts import shipped, version_of
from painnet.core.sources import PACKAGE, source_digest
from painnet.core.storage import read_json, write_json
from painnet.report.methods import methods_paragraph
from painnet.report.record import Record
from painnet.runs.fingerprints import fingerprint, format_1_fingerprint
from painnet.runs.folder import RunFolder
from painnet.runs.identity import SOURCE, differences
from painnet.runs.migration import identity_with_ids, settings_with_ids
from painnet.runs.python_objects import holding, network

data = table(np.arange(60) // 20, np.arange(60) % 2)
LDA = "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"


def in_new_process(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "painnet", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def command(tmp_path):
    rows = [f"{row // 8},{row % 2},{np.sin(row)},{np.cos(3 * row)}" for row in range(24)]
    (tmp_path / "table.csv").write_text("\n".join(["subject,label,a,b", *rows]))
    return ["train", "data=feature_table", f"data.root={tmp_path}/table.csv", "final_model=false"]


def test_a_run_holds_no_import_path_of_painnet(tmp_path):
    train(tmp_path, data, "model=auto")
    for name in ("run.json", "config.yaml"):
        assert "painnet." not in (text := (tmp_path / "run" / name).read_text())
        assert "model/auto" in text and "features/table" in text and "_about_" not in text


def test_every_import_path_of_format_1_has_its_part():
    for target, part in read_json(PACKAGE / "runs" / "format_1_targets.json").items():
        assert shipped()[part]["_target_"].split(".")[-1] == target.split(".")[-1]
        assert identity_with_ids({"x._target_": target}) == {"x._target_": part}
    svm = {"_name_": "svm_poly", "_target_": "painnet.models.svm.SupportVectorMachine"}
    assert settings_with_ids({"model": svm})["model"]["_target_"] == "model/svm_poly"


def test_an_edited_painnet_inherits_no_score(tmp_path, command):
    shutil.copytree(PACKAGE, tmp_path / "painnet", ignore=shutil.ignore_patterns("*.nb?"))
    study = [*command[1:], "model=naive_bayes", f"run_dir={tmp_path}/run"]
    painnet.train(*study, quiet=True)
    assert "nothing is trained" in in_new_process(tmp_path, "train", *study).stdout
    settings = tmp_path / "painnet" / "config" / "settings.py"
    settings.write_text(settings.read_text().replace("VALIDATION = 0.15", "VALIDATION = 0.3"))
    assert "differs in painnet's source" in in_new_process(tmp_path, "train", *study).stderr


def test_between_releases_the_versions_decide(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = painnet.train(*command[1:], "model=naive_bayes", quiet=True).run_dir
    run = run.rename(run.with_name(f"{run.name[:-8]}00000000"))
    record = read_json(run / "run.json")
    earlier = record["identity"] | {SOURCE: "0.0.1 another"}
    write_json(run / "run.json", record | {"identity": earlier})
    assert painnet.train(*command[1:], "model=naive_bayes", quiet=True).run_dir == run
    assert differences(earlier | {"the model code": "version 0"}, record["identity"])


def test_a_library_counts_by_its_version():
    assert version_of({"_target_": LDA}) == f"scikit-learn {sklearn.__version__}"


def test_a_users_module_counts_with_all_of_theirs_that_it_imports(tmp_path, monkeypatch):
    (tmp_path / "lab" / "loose").mkdir(parents=True)
    (tmp_path / "lab" / "nets.py").write_text("import numpy\nfrom .loose import sizes\nNet = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    versions = set()
    for width in (1, 2):
        (tmp_path / "lab" / "loose" / "sizes.py").write_text(f"WIDTH = {width}\n")
        versions.add(version_of({"_target_": "lab.nets.Net"}))
    assert len(versions) == 2 and f"source {source_digest('lab.nets')[:12]}" in versions


def test_a_users_part_gives_its_own_words_and_search_space(tmp_path, command):
    (tmp_path / "model").mkdir()
    known = {"methods": "linear discriminant analysis", "search": {"tol": [0.001, 0.1]}}
    model = {"_target_": LDA, "family": "estimator", "form": "table", "tol": 1e-4, "_about_": known}
    (tmp_path / "model" / "lda.yaml").write_text(yaml.safe_dump(model))
    study = [*command[1:], "model=lda", "search=grid", f"run_dir={tmp_path}/run"]
    result = painnet.train(*study, config_dir=str(tmp_path), quiet=True)
    assert {fold["model.tol"] for fold in result.metrics["chosen"]} <= {0.001, 0.1}
    words = methods_paragraph(Record.of(RunFolder(result.run_dir)))
    assert "The model was linear discriminant analysis [tol = searched]." in words


def test_a_choice_that_extends_a_shipped_one_is_that_part(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.yaml").write_text("defaults: [svm_poly, _self_]\nC: 3\n")
    model = compose_settings(["model=mine"], str(tmp_path))["model"]
    assert model["_target_"] == "model/svm_poly" and "_about_" not in model


def zeroed():
    def build(input_shape, outputs):
        layer = nn.Linear(input_shape[0], outputs)
        layer.bias.data.zero_()
        return layer

    return build


def test_an_attribute_is_no_global_name(tmp_path, monkeypatch):
    before = fingerprint(zeroed())
    settings = [f"run_dir={tmp_path}", "epochs=1", "final_model=false"]
    assert len(painnet.train(*settings, data=data, model=zeroed(), quiet=True).predictions) == 60
    monkeypatch.setitem(globals(), "data", 7)
    assert fingerprint(zeroed()) == before != format_1_fingerprint(zeroed())
    with holding(None, zeroed()):
        assert network((3,), 1, format_1_fingerprint(zeroed())).in_features == 3
        tokens = format_1_fingerprint(zeroed()), before
        assert not differences(*({"model.token": token} for token in tokens))


def test_a_value_that_cannot_be_digested_is_not_printed():
    secret = type("Holder", (), {"__reduce__": lambda self: (lambda: "S01",)})()
    with pytest.raises(painnet.PainnetError, match=r"^model= reads a Holder, and"):
        fingerprint(lambda input_shape, outputs: secret)
