"""Arrays and models that are given in Python."""

import numpy as np
import pandas as pd
import pytest
import torch
import toy
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import painnet
from painnet.cli.program import main
from painnet.runs.fingerprints import fingerprint

RANDOM = np.random.default_rng(0)
SUBJECTS, LABELS = np.repeat(["001", "2", "NA", "d"], 20), np.arange(80) % 2
TABLE = RANDOM.normal(size=(80, 5)) + LABELS[:, None]
WINDOWS = RANDOM.normal(size=(80, 2, 40)) + (LABELS[:, None, None] - 0.5) * np.linspace(0, 6, 40)
NOTEBOOK = """
from torch import nn
WIDTH = 8
def block(inputs):
    return [nn.Linear(inputs, WIDTH), nn.ELU()]
class Net(nn.Module):
    def __init__(self, input_shape, outputs):
        super().__init__()
        self.layers = nn.Sequential(*block(input_shape[0]), nn.Linear(WIDTH, outputs))
    def forward(self, features):
        return self.layers(features) * 2
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def defined_in_a_notebook(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["Net"]


def test_an_estimator_on_a_table_is_scikit_learns_own_result(capsys):
    corpus = painnet.corpus_from_table(pd.DataFrame(TABLE), SUBJECTS, LABELS)
    result = painnet.train(data=corpus, model=LogisticRegression(C=0.3), quiet=True)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.3))
    expected = cross_val_predict(
        pipeline, TABLE, LABELS, groups=SUBJECTS, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    np.testing.assert_allclose(toy.probabilities(result), expected, atol=1e-6)
    again = painnet.evaluate(
        f"run_dir={result.run_dir}", data=corpus, model=LogisticRegression(C=0.3)
    )
    assert again.predictions.equals(result.predictions)
    assert (
        painnet.train(data=corpus, model=LogisticRegression(), quiet=True).run_dir != result.run_dir
    )
    assert main(["evaluate", f"run_dir={result.run_dir}"]) == 1
    assert "was given in Python" in capsys.readouterr().err


def test_a_module_on_windows_trains_from_its_own_weights_and_is_left_as_it_was():
    corpus = painnet.corpus_from_windows(WINDOWS, SUBJECTS, LABELS, rate=10, channels=["eda", "x"])
    network = nn.Sequential(nn.Flatten(), nn.Linear(80, 1))
    before = network[1].weight.clone()
    result = painnet.train("epochs=30", "model.learning_rate=0.01", data=corpus, model=network)
    assert toy.accuracy(result) > 0.9
    assert network[1].weight.equal(before)


def test_a_notebooks_network_resumes_until_it_is_edited(capsys):
    corpus = painnet.corpus_from_table(TABLE, SUBJECTS, LABELS)
    first = painnet.train("epochs=2", data=corpus, model=defined_in_a_notebook(NOTEBOOK))
    again = painnet.train(
        "epochs=2", data=corpus, model=defined_in_a_notebook(f"# Cell 2\n{NOTEBOOK}")
    )
    assert again.run_dir == first.run_dir
    assert "nothing is trained" in capsys.readouterr().out
    edits = [("", ""), ("WIDTH = 8", "WIDTH = 9"), ("ELU", "ReLU"), ("* 2", "* 3"), ("* 2", "+ 2")]
    assert len({fingerprint(defined_in_a_notebook(NOTEBOOK.replace(*e))) for e in edits}) == 5
    model = defined_in_a_notebook(NOTEBOOK)
    shared = painnet.train(
        "epochs=2", "device=[cpu,cpu]", "run_dir=shared", data=corpus, model=model
    )
    np.testing.assert_allclose(toy.probabilities(shared), toy.probabilities(first), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TABLE[:, 0], SUBJECTS, LABELS), r"shape \(samples, columns\)"),
        ((TABLE, SUBJECTS[1:], LABELS), r"subject has the shape \(79,\)"),
        ((TABLE, SUBJECTS, np.where(LABELS, 1, np.nan)), "label is missing in rows 0, 2"),
        ((TABLE, np.repeat(["S1", "s1"], 40), LABELS), "'s1' looks like 'S1'"),
        ((np.c_[TABLE, 32 + 16 * LABELS], SUBJECTS, LABELS), "read off feature5"),
        ((pd.DataFrame({"a": SUBJECTS}), SUBJECTS, LABELS), "must be numbers"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(painnet.PainnetError, match=message):
        painnet.corpus_from_table(*arguments)


def test_every_edit_to_a_given_module_changes_its_fingerprint():
    linear = nn.Linear(2, 2)
    plain = fingerprint(nn.Sequential(linear, nn.Sigmoid(), nn.Tanh(), nn.Sigmoid()))
    assert plain == fingerprint(nn.Sequential(linear, nn.Sigmoid(), nn.Tanh(), nn.Sigmoid()))
    assert plain != fingerprint(nn.Sequential(linear, nn.Sigmoid(), nn.Tanh(), nn.Tanh()))
    linear.requires_grad_(False)
    assert plain != fingerprint(nn.Sequential(linear, nn.Sigmoid(), nn.Tanh(), nn.Sigmoid()))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.BatchNorm1d(1, track_running_stats=False), "depends on the rest of its batch"),
        (nn.Sigmoid(), "must return raw scores"),
    ],
)
def test_a_network_that_would_mislead_is_refused(layer, message):
    corpus = painnet.corpus_from_table(TABLE, SUBJECTS, LABELS)
    torch.manual_seed(1)
    with pytest.raises(painnet.PainnetError, match=message):
        painnet.train(data=corpus, model=nn.Sequential(nn.Linear(5, 1), layer), quiet=True)
