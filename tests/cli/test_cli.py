"""The commands, as a user types them."""

import importlib
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import toy
import yaml

from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.parts import CONFIGS
from painnet.config.settings import Settings

SMALL = ["data.people=3", "data.events=4", "epochs=2"]
MODEL_FOR = {"table": "mlp", "windows": "cnn1d", "sequence": "vgg16_bilstm"}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    captured = capsys.readouterr()
    return status, captured.out if status == 0 else captured.err


def table(path, subjects=("a", "b", "c"), labels=("no", "yes")):
    random = np.random.default_rng(0)
    rows = [(s, label) for s in subjects for label in labels for _ in range(6)]
    frame = pd.DataFrame(rows, columns=["subject", "label"])
    frame[["x", "y"]] = random.normal(size=(len(frame), 2))
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return ["data=feature_table", f"data.root={path}", "epochs=2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data=heat_pain"], "needs data.root=PATH"),
        (["data=heat_pain", "data.root=no/such"], "no/such does not exist"),
        (["data=manifest", "data.root=no/such"], "no/such does not exist"),
        (["data.people=1"], "at least two subjects"),
        (["data.classes=[T3]"], "at least two classes"),
        (["data.classes=[T3,T9]"], "data.classes names T9"),
        (["epoch=3"], "Unknown setting epoch. Did you mean epochs?"),
        (["learning_rate=3"], "Did you mean model.learning_rate?"),
        (["model.droput=0.1"], "Did you mean model.dropout?"),
        (["+colour=red"], "Unknown setting colour"),
        ([*SMALL, "+model.colour=red"], "Unknown setting model.colour"),
        (["model=mpl"], "model=mpl does not exist. Choose from: attention_cnn"),
        (["model=cnn1d", "features=physio"], "takes windows input, but features=physio gives"),
        (["model=cnn1d", "data=feature_table"], "which data=feature_table does not provide"),
        (["features=table"], "features=table needs table data"),
        (["epochs=0"], "epochs=0: Input should be greater than 0"),
        (["epochs=many"], "epochs=many: Input should be a valid integer"),
        (["device=gpu"], "device=gpu: use auto, cpu, cuda"),
        (["shard=5/4"], "shard=5/4: write it as in 1/4"),
        ([*SMALL, "device=cuda:99"], "torch sees no such GPU"),
        ([*SMALL, "model.dropout=2"], "model.dropout=2: Input should be less than 1"),
        ([*SMALL, "model.learning_rate=-1"], "model.learning_rate=-1"),
        ([*SMALL, "model=cnn1d", "features.rate=fast"], "features.rate=fast"),
        ([*SMALL, "features.filters.ecg.highpass=50"], "highpass must be below lowpass"),
        ([*SMALL, "model._target_=no.Such"], "model._target_=no.Such cannot be imported"),
        ([*SMALL, "protocol=group_kfold"], "protocol.folds=5, but there are only 3 subjects"),
        ([*SMALL, "data.people=2", "patience=2"], "Validation needs two subjects"),
        (["model=null"], "name a choice"),
        (["~model"], "name a choice"),
        (["data.root=here"], "add data=manifest"),
        (["model.lr=1"], "Did you mean model.learning_rate?"),
        (["seed=1,2"], "Add -m"),
        (["mlp"], "Write key=value"),
        (["experiment=none"], "experiment=none does not exist"),
    ],
    ids=str,
)
def test_bad_input_gets_a_short_message(capsys, tmp_path, arguments, message):
    status, error = run(capsys, "train", *arguments)
    assert status == 1
    assert message in error
    assert len(error.splitlines()[-1]) < 400
    assert not (tmp_path / "runs").exists()


def test_help_imports_nothing_heavy():
    heavy = "{'torch', 'numpy', 'pandas', 'hydra', 'pydantic'}"
    script = f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules)))\n"
    script += "from painnet.cli.program import main; main(['train', '--help'])"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "model: attention_cnn" in output
    assert output.endswith("set()\n")


def test_a_finished_run_reopens_without_torch_and_a_stack_needs_no_lightning(capsys):
    assert run(capsys, "train", *SMALL)[0] == 0
    script = f"import sys, painnet; run = painnet.train(*{SMALL}).run_dir\n"
    script += "assert 'torch' not in sys.modules; painnet.evaluate(f'run_dir={run}')\n"
    script += f"painnet.train(*{SMALL}, 'seed=1')\n"
    script += "assert 'pytorch_lightning' not in sys.modules"
    assert "nothing is trained" in subprocess.check_output(
        [sys.executable, "-c", script], text=True
    )


@pytest.mark.parametrize(
    "path", sorted(CONFIGS.glob("*/*.yaml")), ids=lambda p: f"{p.parent.name}={p.stem}"
)
def test_every_config_composes(path):
    group, config = path.parent.name, yaml.safe_load(path.read_text())
    overrides = [f"{group}={path.stem}"]
    if group == "features":
        form = config.get("form", "windows")
        overrides += [f"model={MODEL_FOR[form]}"]
        overrides += ["data=feature_table"] * (config.get("modality") == "table")
    overrides += ["model=vgg16_bilstm"] * (overrides == ["augment=faces"])
    settings = Settings(**compose_settings(overrides))
    if group == "callbacks":
        assert list(settings.callbacks) == config.get("defaults", [path.stem])
    elif group == "trainer":
        assert settings.device == {"default": "auto", "gpu": "cuda"}.get(path.stem, path.stem)
    else:
        assert group == "experiment" or getattr(settings, group)["_name_"] == path.stem


def test_cfg_shows_the_features_that_follow_from_the_model(capsys):
    _, output = run(capsys, "train", "model=cnn1d", "--cfg", "job", "features.rate=20")
    assert yaml.safe_load(output)["features"]["_name_"] == "raw"
    assert yaml.safe_load(output)["features"]["rate"] == 20


def test_the_same_command_finds_its_run_and_another_gets_its_own(capsys, tmp_path):
    settings = table(tmp_path / "table.csv")
    _, first = run(capsys, "train", *settings)
    (folder,) = (tmp_path / "runs").iterdir()
    assert folder.name.startswith("feature_table-table-mlp-loso-")
    for words in ("Found 36 samples from 3 people", "95% interval", "AUROC", "Trivial"):
        assert words in first
    moved = table(tmp_path / "moved" / "copy.csv")
    assert "nothing is trained" in run(capsys, "train", *moved, "device=cpu", "workers=1")[1]
    run(capsys, "train", *settings, "seed=1")
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_a_run_dir_with_another_identity_is_refused_and_untouched(capsys, tmp_path):
    settings = [*table(tmp_path / "table.csv"), "run_dir=run"]
    run(capsys, "train", *settings)
    before = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*.*") if path.is_file()}
    assert (
        "model.dropout (0.5 there, 0.1 here)"
        in run(capsys, "train", *settings, "model.dropout=.1")[1]
    )
    table(tmp_path / "table.csv", subjects="abcd")
    assert "the data's content" in run(capsys, "train", *settings)[1]
    assert "not what the run" in run(capsys, "evaluate", "run_dir=run")[1]
    assert before == {path: path.read_bytes() for path in before}
    assert "holds no run" in run(capsys, "train", *settings, "run_dir=.")[1]


def test_an_edited_network_never_gets_the_old_score(capsys, tmp_path):
    (tmp_path / "own_widths.py").write_text("WIDTH = 4\n")
    (tmp_path / "own_net.py").write_text(
        "from torch import nn\nfrom own_widths import WIDTH\n"
        "def net(input_shape, outputs, hidden, dropout):\n"
        "    return nn.Sequential(nn.Linear(*input_shape, WIDTH), nn.Linear(WIDTH, outputs))\n"
    )
    settings = [*table(tmp_path / "table.csv"), "model._target_=own_net.net", "run_dir=run"]
    assert run(capsys, "train", *settings)[0] == 0
    assert "trust=[own_net.net]" in run(capsys, "evaluate", "run_dir=run")[1]
    assert "exactly" in run(capsys, "evaluate", "run_dir=run", "trust=[own_net.net]")[1]
    (tmp_path / "own_widths.py").write_text("WIDTH = 5\n")
    assert "has changed since Python imported it" in run(capsys, "train", *settings)[1]
    importlib.reload(sys.modules["own_widths"])
    assert "differs in the model code" in run(capsys, "train", *settings)[1]


class Planted:
    def __reduce__(self):
        return open, ("executed", "w")


def test_a_strangers_run_executes_nothing(capsys, tmp_path):
    run(capsys, "train", *table(tmp_path / "table.csv"), "run_dir=run")
    config = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    for section in ("data", "features", "model", "protocol", "search"):
        planted = {
            "_target_": "builtins.open",
            "file": "executed",
            "mode": "w",
            "modality": "table",
        }
        (tmp_path / "run/config.yaml").write_text(yaml.safe_dump(config | {section: planted}))
        assert run(capsys, "evaluate", "run_dir=run")[0] == 1
    (tmp_path / "run/config.yaml").write_text("data: !!python/object/apply:open [executed, w]")
    assert "damaged" in run(capsys, "evaluate", "run_dir=run")[1]
    (tmp_path / "run/config.yaml").write_text(yaml.safe_dump(config))
    (tmp_path / "run/folds/001.safetensors").write_bytes(pickle.dumps(Planted()))
    assert "001.safetensors is missing or damaged" in run(capsys, "evaluate", "run_dir=run")[1]
    assert not (tmp_path / "executed").exists()


def test_a_moved_run_evaluates_on_moved_data(capsys, tmp_path):
    run(capsys, "train", *table(tmp_path / "table.csv"), "run_dir=run")
    shutil.move(tmp_path / "run", tmp_path / "elsewhere")
    shutil.move(tmp_path / "table.csv", tmp_path / "renamed.csv")
    assert "does not exist" in run(capsys, "evaluate", "run_dir=elsewhere")[1]
    assert "exactly" in run(capsys, "evaluate", "run_dir=elsewhere", "data.root=renamed.csv")[1]
    assert "epochs cannot be set" in run(capsys, "evaluate", "run_dir=elsewhere", "epochs=3")[1]
    assert "run_dir=RUN" in run(capsys, "evaluate")[1]


def test_names_and_paths_stay_text(capsys, tmp_path):
    folder = tmp_path / "Étude (1), a=b ${x} 'q'"
    subjects, labels = ("001", "2", "NA", "=1+1", "'=x"), ("-1", "@sum", "\x1b[2Jx")
    settings = table(folder / "t.csv", subjects, labels)
    status, output = run(capsys, "train", *settings, f"run_dir={folder / 'run, 1'}")
    assert status == 0
    assert "\x1b" not in output
    written = pd.read_csv(folder / "run, 1/predictions.csv", dtype=str, keep_default_na=False)
    assert list(written)[:5] == ["sample", "subject", "fold", "label", "prediction"]
    assert set(written["subject"]) == {"001", "2", "NA", "'=1+1", "''=x"}
    assert {"-1", "'@sum"} < set(written["label"])
    result = toy.RunFolder(folder / "run, 1").result()
    assert set(result.predictions["subject"]) == set(subjects)
    assert "exactly" in run(capsys, "evaluate", f"run_dir={folder / 'run, 1'}")[1]


def test_a_sweep_resumes_and_marks_its_best_as_optimistic(capsys, tmp_path):
    arguments = ["train", "-m", *SMALL, "seed=range(2)", "shard=1/2,2/2", "run_dir=sweep"]
    _, output = run(capsys, *arguments)
    assert output.count("best: optimistic") == 1
    assert output.rstrip().endswith("The data is simulated.")
    assert sorted(path.name for path in (tmp_path / "sweep").iterdir()) == ["seed=0", "seed=1"]
    assert run(capsys, *arguments)[1].count("nothing is trained") == 4


def test_the_run_folder_is_a_whole_record(capsys, tmp_path):
    run(capsys, "train", *SMALL, "run_dir=run", "protocol=holdout")
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert record["format"] == 2
    assert {"painnet", "torch", "python"} <= set(record["libraries"])
    assert len(pd.read_csv(tmp_path / "run/predictions.csv")) == 8
    left_out = pd.read_csv(tmp_path / "run/left_out.csv")
    assert (left_out["unit"] == "sample").sum() == 24
    assert json.loads((tmp_path / "run/metrics.json").read_text())["caveats"] == [
        "The data is simulated."
    ]
    (tmp_path / "run/run.json").write_text(json.dumps(record | {"format": 3}))
    assert "later painnet" in run(capsys, "evaluate", "run_dir=run")[1]


@pytest.mark.parametrize("model", ["mlp", "cnn1d", "autoencoder"])
def test_flat_and_missing_windows_give_no_nan(tmp_path, model):
    cohort = toy.cohort()
    cohort.signals[0, 1] = 3.0
    cohort.signals[1, 0, :4, 10:20] = np.nan
    cohort.signals[2, 0, :2] = np.nan
    cohort.signals[3, :, 0] = np.nan
    scalings = (
        [[]]
        if model == "mlp"
        else [[f"features.scaling={s}"] for s in ("amplitude", "window", "range", "paper")]
    )
    for number, scaling in enumerate(scalings):
        result = toy.Study(tmp_path / str(number), cohort, f"model={model}", *scaling).train()
        assert toy.probabilities(result).shape == (63, 2)
        assert np.isfinite(toy.probabilities(result)).all()
        assert result.metrics["left_out"][0]["name"] == "person3-0"


def test_the_mlp_on_real_recordings(capsys, heat_pain_root):
    status, output = run(
        capsys, "train", "data=heat_pain", f"data.root={heat_pain_root}", "run_dir=run"
    )
    assert status == 0
    assert "Found 5,920 windows from 39 people" in output
    assert toy.accuracy(toy.RunFolder("run").result()) >= 0.72


def test_names_with_accents_need_no_quotes():
    config = compose_settings(["data.classes=[légère,très forte,3]", "+data.where.site=Köln (Süd)"])
    assert config["data"]["classes"] == ["légère", "très forte", 3]
    assert config["data"]["where"] == {"site": "Köln (Süd)"}


def test_a_failed_study_does_not_stop_a_sweep(capsys, tmp_path):
    rates = "model.learning_rate=1e9,0.01"
    status, error = run(capsys, "train", "-m", *SMALL, rates, "search=null", "run_dir=sweep")
    assert status == 1
    assert "1 of 2 studies failed" in error
    assert (tmp_path / "sweep/model.learning_rate=0.01/predictions.csv").exists()


def test_simulated_levels_are_regressed_on_with_subject_zscores(capsys):
    status, output = run(capsys, "train", *SMALL, "task=regression", "subject_zscore=true")
    assert status == 0
    assert "Regression of 24 held-out samples" in output


def test_features_follow_a_file_that_a_setting_names(capsys, tmp_path):
    (tmp_path / "own_gain.py").write_text(
        "import numpy as np\nfrom painnet.features.extraction import Features\n"
        "def extract(corpus, extraction, powers):\n"
        "    compute = lambda: {'x': corpus.source.values ** np.loadtxt(powers)}\n"
        "    return Features(extraction.cache.fetch('all', compute)['x'], corpus.source.names)\n"
    )
    own = ["features._target_=own_gain.extract", "features=table", "+features.powers=powers.txt"]
    for power in "12":
        (tmp_path / "powers.txt").write_text(power)
        assert run(capsys, "train", *table(tmp_path / "t.csv"), *own, "model=naive_bayes")[0] == 0
    assert len({path.read_text() for path in tmp_path.glob("runs/*/predictions.csv")}) == 2
