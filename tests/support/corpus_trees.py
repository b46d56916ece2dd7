"""Miniature trees in the layouts of the field's corpora, filled with simulated noise."""

import numpy as np
import pandas as pd

from painnet.corpora.public import biovid, painmonit

GERMAN = {"sep": ";", "decimal": ",", "index": False}


def save(path, table, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(table).to_csv(path, **{"index": False} | dialect)


def noise(rng, names, rows):
    return {name: rng.normal(size=rows).round(5) for name in names}


def windows_of(corpus):
    """Each sample's window of each channel."""
    names = corpus.samples["sample"]
    return {
        names[row]: {c: t.values[t.starts[i] : t.stops[i]] for c, t in traces.items()}
        for recording in corpus.source.recordings
        for traces in [recording.load()]
        for i, row in enumerate(recording.rows)
    }


def write_biovid(root, facial=False, people=3, repeats=2, rows=512, seed=0):
    rng = np.random.default_rng(seed)
    tables, index = {}, []
    for person in range(people):
        subject = f"07130{person}_{'wm'[person % 2]}_2{person}"
        for level, label in biovid.CLASSES.items():
            for repeat in range(repeats):
                name = f"{subject}-{level}-{label}{repeat:02d}"
                table = {"time": np.arange(rows) * 10**6 // 512} | noise(rng, biovid.CHANNELS, rows)
                table["gsr"] += int(label) * np.linspace(0, 5, rows)
                face = noise(rng, biovid.FACIAL_CHANNELS, rows)
                tables[name] = table | (face if facial else dict.fromkeys(face, 0.0))
                path = root / "biosignals_filtered" / subject / f"{name}_bio.csv"
                save(path, tables[name], sep="\t")
                index.append((person, subject, label, level, repeat, name))
    columns = ["subject_id", "subject_name", "class_id", "class_name", "sample_id", "sample_name"]
    save(root / "starting_point" / "samples.csv", pd.DataFrame(index, columns=columns), sep="\t")
    return tables


def write_senseemotion(root, split, subject, windows, labels, packed=False):
    """`windows` is (windows, channels, time)."""
    for index, channel in enumerate(("ECG", "EMG", "GSR", "RSP")):
        (folder := root / split / channel).mkdir(parents=True, exist_ok=True)
        for role, array in (("data", windows[:, index, :, None]), ("label", np.array(labels))):
            (np.savez_compressed if packed else np.save)(folder / f"{subject}_{role}", array)


def write_heat_session(root, number, steps=(3, 1, 5, 2, 4)):
    """Stimulus i starts at 16 + 26 i seconds, at the person's own temperature for its step."""
    rng = np.random.default_rng(number)
    rows = 6500 * len(steps) + 100
    names = [*painmonit.CHANNELS["experimental"], "Tmp", "Ibi", "Hr"]
    table = {"Seconds": np.arange(rows) / 250} | noise(rng, names, rows)
    heater, covas = np.full(rows, 32.0), np.zeros(rows)
    for index, step in enumerate(steps):
        stimulus = slice(4000 + 6500 * index, 6500 + 6500 * index)
        heater[stimulus], covas[stimulus] = 40 + number + step / 2, [0, 10, 30, 60, 100][step - 1]
    table["Ibi"][::2] = np.nan
    table |= {"Heater [C]": heater + 0.1, "COVAS": covas, "Heater_cleaned": heater}
    save(root / "raw-data" / f"S_{number:02d}-synchronised-data.csv", table, **GERMAN)
    return table


def write_visit(root, visit, labels, run_up=True):
    """`labels` has one for each 4 s."""
    rng = np.random.default_rng(list(visit.encode()))
    for name, marks in [(visit, labels), (f"{visit}_runUp", [np.nan] * 2)][: 1 + run_up]:
        marks = np.repeat(marks, 1000)
        table = {"Seconds": np.arange(len(marks)) / 250}
        table |= noise(rng, painmonit.CHANNELS["clinical"], len(marks))
        table |= {"Grip": marks, "Pain rates": 3 * marks, "Pain labels": marks}
        save(root / "raw-data" / visit / f"{name}.csv", table, **GERMAN)


def write_arrays(root, windows, subjects, **labels):
    (folder := root / "np-dataset").mkdir(parents=True)
    np.save(folder / "X", windows[..., None])
    np.save(folder / "subjects", subjects)
    for name, classes in labels.items():
        np.save(folder / name, np.eye(max(classes) + 1, dtype="float32")[classes])


def write_ai4pain(root, split, subject, lengths, padding="empty"):
    rng = np.random.default_rng(subject)
    rows, written = max(lengths.values()), {}
    for channel in ("Bvp", "Eda", "Resp", "SpO2"):
        table = {}
        for trial, length in lengths.items():
            values = rng.normal(5, 1, length).round(5)
            fill = {"empty": np.nan, "zeros": 0, "edge": values[-1]}[padding]
            table[f"{subject}_{trial}"] = np.pad(values, (0, rows - length), constant_values=fill)
        save(root / split / channel / f"{subject}.csv", table)
        written[channel] = table
    return written
