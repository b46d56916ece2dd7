"""Work that is done in batches gives what it gives alone."""

import numpy as np
import pandas as pd
import pytest

import painnet
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora import feature_table
from painnet.features.windows import WindowReader
from painnet.formats.tables import delimited
from painnet.protocol.cleaning import Cleanings, fit_cleaning
from painnet.protocol.preparation import prepare


def test_a_cleaning_does_not_depend_on_its_batch():
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 9)).round(1)
    values[random.random(values.shape) < 0.2] = np.nan
    trainings = [np.flatnonzero(random.random(300) < 0.8) for _ in range(70)]
    cleanings = Cleanings(values, trainings.__getitem__, len(trainings))
    for place in random.permutation(70).tolist():
        np.testing.assert_equal(cleanings.take(place), fit_cleaning(values, [trainings[place]])[0])


def test_whole_recordings_filter_alike_together_and_alone(tmp_path, monkeypatch):
    windows = np.random.default_rng(0).normal(size=(40, 2, 700))
    windows[3, 0, 100:120] = np.nan
    subjects, labels = np.arange(40) // 10, np.arange(40) % 2
    corpus = painnet.corpus_from_windows(
        windows, subjects, labels, rate=256, channels=["ecg", "eda"]
    )

    def values(cache):
        overrides = ["features=raw_paper", "model=cnn1d", "data.classes=null"]
        settings = check(Settings, compose_settings([*overrides, f"cache_dir={tmp_path / cache}"]))
        return prepare(corpus, settings, Reporter()).problem.features.values

    together = values("together")
    monkeypatch.setattr(WindowReader, "_filters_in_batches", lambda *_: False)
    np.testing.assert_array_equal(together, values("alone"))


@pytest.mark.parametrize("rows", [2, 500])  # with two, a row is longer than a block
def test_a_table_reads_alike_in_several_blocks(rows, tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(rows, 70))
    table = pd.DataFrame(values).add_prefix("f")
    table = table.assign(subject=np.arange(rows) // 10, label=np.arange(rows) % 2)
    table.to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(delimited, "_LEAST_BLOCK_BYTES", 64)
    corpus = feature_table.read(str(tmp_path / "table.csv"))
    np.testing.assert_array_equal(corpus.source.values, values)
    assert corpus.samples["subject"].tolist() == table["subject"].astype(str).tolist()
