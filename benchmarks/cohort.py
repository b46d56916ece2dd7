"""A simulated cohort on disk: a manifest, and a CSV file for each person."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from painnet.corpora.simulation import cohort as simulated


def write_csv(path: Path, columns: dict[str, np.ndarray], delimiter: str = ",") -> None:
    """Arrow writes ten times as fast as pandas."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write((delimiter.join(columns) + "\n").encode())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def write_cohort(root: Path, people: int, events: int) -> list[str]:
    """Lists `events` stimuli at the lowest heat level and as many at the highest.

    Returns the settings that read it.
    """
    corpus = simulated.read(people, events)
    samples = corpus.samples[["sample", "subject", "label"]]
    samples = samples.assign(signals=samples["subject"] + ".csv", start=0.0, end=0.0)
    for recording in corpus.source.recordings:
        traces = recording.load()
        ecg = traces["ecg"]
        columns = {"time": np.arange(len(ecg.values)) / ecg.rate}
        columns |= {name: trace.values.round(5) for name, trace in traces.items()}
        write_csv(root / samples["signals"][recording.rows[0]], columns)
        samples.loc[recording.rows, ["start", "end"]] = np.c_[ecg.starts, ecg.stops] / ecg.rate
    write_manifest(root, samples[samples["label"].isin(["T0", "T3"])])
    return ["data=manifest", f"data.root={root}"]


def write_manifest(root: Path, samples: pd.DataFrame) -> None:
    samples.to_csv(root / "samples.csv", index=False)
