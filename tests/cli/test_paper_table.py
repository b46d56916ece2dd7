import json

import numpy as np
import pandas as pd
import pytest

from painnet.cli.program import main


@pytest.fixture
def table_command(tmp_path, capsys):
    def run(*arguments):
        folders = f"run_dir={tmp_path / 'table'}", f"cache_dir={tmp_path / 'cache'}"
        status = main(["table", *arguments, *folders])
        captured = capsys.readouterr()
        return status, captured.err if status else captured.out

    return run


def test_the_physiology_table_is_printed_saved_and_resumed(table_command, tmp_path):
    arguments = "physio", "data.people=2", "data.events=3", "epochs=1", "device=cpu"
    status, output = table_command(*arguments)
    assert status == 0
    table = pd.read_csv(tmp_path / "table" / "table.csv")
    assert table["published_accuracy"].tolist() == [82.61, 81.57, 81.34, 78.04, 76.90, 70.00]
    shown = output.partition("Published\n")[2]
    for row in table.itertuples():
        metrics = json.loads((tmp_path / "table" / row.experiment / "metrics.json").read_text())
        assert row.accuracy == pytest.approx(100 * metrics["scores"]["accuracy"]["mean"])
        figures = row.accuracy, row.sd, row.published_accuracy, row.published_sd
        assert " ".join([row.row, *(f"{f:.2f}" for f in figures)]) in " ".join(shown.split())
    assert "The data is simulated" in shown and "epochs=1" in shown
    assert table["notes"].str.contains("simulated").all()
    again = table_command(*arguments)[1]
    assert again.count("nothing is trained") == 6 and again.endswith(shown)


def test_rows_that_the_corpus_cannot_serve_are_named(table_command, tmp_path):
    random = np.random.default_rng(0)
    columns = {"subject": np.repeat(list("abc"), 10), "label": np.arange(30) % 2}
    frame = pd.DataFrame(columns | {name: random.normal(size=30) for name in "xy"})
    frame.to_csv(tmp_path / "features.csv", index=False)
    data = "data=feature_table", f"data.root={tmp_path / 'features.csv'}"
    status, output = table_command("physio", *data, "--rows", "physio_svm_rbf,physio_cnn1d")
    assert status == 0 and "Note on 1D-CNN: Not run" in output
    assert pd.read_csv(tmp_path / "table" / "table.csv")["accuracy"].isna().tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["physo"], "Choose from: face, physio, voice"),
        (["physio", "model=mlp"], "Each row sets its own model"),
        (["physio", "epoch=3"], "Did you mean epochs"),
        (["physio", "--rows", "svm"], "physio_svm_rbf"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(table_command, tmp_path, arguments, message):
    status, output = table_command(*arguments)
    assert status == 1 and message in output
    assert not (tmp_path / "table").exists()
