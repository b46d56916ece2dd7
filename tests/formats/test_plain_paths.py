"""The quick paths for plain input give what the general ones do."""

import numpy as np

from painnet import PainnetError
from painnet.corpora import label_copies
from painnet.formats.signals import SignalSettings, read_signal_file
from painnet.formats.tables import sheet as tables
from painnet.formats.tables.plain_tables import count_plain_rows, read_plain_table


def read_or_refusal(path):
    try:
        file = read_signal_file(path, SignalSettings("time", 10.0, ()))
    except PainnetError as error:
        return str(error)
    return {name: vars(signal) for name, signal in file.signals.items()}


def test_plain_signal_files_read_and_fail_as_others_do(tmp_path, monkeypatch):
    random, path, scanned, counted = np.random.default_rng(0), tmp_path / "eda.csv", 0, 0
    odd_cells = ["", "", "NaN", "1e3", "0.30000000000000004", "1,5", '"2"', " 3", "x", "-0"]
    for _ in range(400):
        names = [["eda"], ["time", "eda"], ["eda", "ecg"], ["1600000000"]][random.integers(4)]
        rows = [[f"{row / 10:g}", f"{random.normal():.4f}"][: len(names)] for row in range(1, 9)]
        if random.random() < 0.6:
            rows[random.integers(8)][random.integers(len(names))] = random.choice(odd_cells)
        ending, mark = random.choice(["\n", "\n", "\r\n"]), random.choice([*",;\t"])
        text = ending.join(map(mark.join, [names, *rows])) + str(ending) * int(
            random.choice([0, 1, 1, 2])
        )
        path.write_bytes(text.encode())
        scanned += read_plain_table(text.encode()) is not None
        quick = read_or_refusal(path)
        with monkeypatch.context() as patch:
            patch.setattr(tables, "read_plain_table", lambda _: None)
            np.testing.assert_equal(quick, read_or_refusal(path), text)
        if (count := count_plain_rows(text.encode())) and not isinstance(quick, str):
            assert count == len(tables.read_signal_table(path)), text
            counted += 1
    assert scanned > 50 and counted > 20


def test_a_glance_clears_only_columns_that_are_off_the_line():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=200).astype(float)
    values = 3 * labels[:, None] + random.normal(size=(200, 60)) * np.geomspace(1e-4, 10, 60)
    values[random.random(values.shape) < 0.1] = np.nan
    cleared = label_copies._surely_off_a_line(values, labels)
    on_line = np.array([label_copies._on_a_line(column, labels) for column in values.T])
    assert on_line.any() and cleared.any() and not (cleared & on_line).any()
