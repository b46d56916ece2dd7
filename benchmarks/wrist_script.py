"""The wrist study's peer: pandas, NeuroKit2 and scikit-learn, with a process for each core.

    python -m benchmarks.wrist_script ROOT OUTPUT.csv [--lean]

It uses nothing of painnet. Each 60 s window goes through NeuroKit2's pipelines for skin conductance
and the pulse, as its manual gives them. `--lean` takes only the steps that the features need.
"""

import argparse
import warnings
from pathlib import Path

import neurokit2 as nk
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SECONDS = 60


def of_skin(window, lean):
    if lean:
        parts = nk.eda_phasic(nk.eda_clean(window, 4), 4)
        heights = nk.eda_peaks(parts["EDA_Phasic"].to_numpy(), 4)[1]["SCR_Amplitude"]
        return {"responses": len(heights), "height": np.nanmean(heights), **parts.std()}
    return nk.eda_intervalrelated(nk.eda_process(window, 4)[0], 4).iloc[0].to_dict()


def of_pulse(window, lean):
    if lean:
        peaks = nk.ppg_findpeaks(nk.ppg_clean(window, 64), 64)["PPG_Peaks"]
        return nk.hrv_time(peaks, 64).iloc[0].to_dict()
    return nk.ppg_intervalrelated(nk.ppg_process(window, 64)[0], 64).iloc[0].to_dict()


def features_of(folder, phases, lean):
    warnings.simplefilter("ignore")
    names = ("EDA", "BVP", "TEMP", "ACC")
    files = {name: pd.read_csv(folder / f"{name}.csv", header=None).to_numpy() for name in names}
    rows = []
    for phase in phases.itertuples():
        for start in range(phase.start, phase.end - SECONDS + 1, SECONDS):
            row, windows = {"subject": phase.subject, "label": phase.label}, {}
            for name, table in files.items():
                first = 2 + round((start - table[0, 0]) * table[1, 0])
                window = np.linalg.norm(table[first : first + round(SECONDS * table[1, 0])], axis=1)
                windows[name] = window if name == "ACC" else table[first : first + len(window), 0]
                own = windows[name]
                row |= {f"{name}_mean": own.mean(), f"{name}_sd": own.std()}
                row[f"{name}_slope"] = np.polyfit(np.arange(len(own)), own, 1)[0]
            for describe, name in ((of_skin, "EDA"), (of_pulse, "BVP")):
                try:
                    row |= describe(windows[name], lean)
                except (ValueError, IndexError):  # no response, or too few beats
                    continue
            rows.append(row)
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--lean", action="store_true")
    options = parser.parse_args()
    sessions = pd.read_csv(options.root / "samples.csv").groupby("signals")
    jobs = (delayed(features_of)(options.root / name, own, options.lean) for name, own in sessions)
    table = pd.concat(Parallel(-1)(jobs), ignore_index=True)
    known = table[["subject", "label"]]
    values = table.drop(columns=known.columns).map(lambda cell: np.ravel(cell)[0]).astype(float)
    values = values.where(np.isfinite(values)).dropna(axis=1, thresh=len(values) // 2)
    model = make_pipeline(
        SimpleImputer(strategy="median"),
        StandardScaler(),
        LogisticRegression(class_weight="balanced", max_iter=1000),
    )
    folds = {"groups": known["subject"], "cv": LeaveOneGroupOut()}
    predicted = cross_val_predict(model, values, known["label"], **folds)
    known.assign(prediction=predicted).to_csv(options.output, index=False)


if __name__ == "__main__":
    main()
