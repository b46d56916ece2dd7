"""Other people's methods under leave-one-subject-out, with the folds spread over the cores.

python -m benchmarks.accuracy_peers NAME ROOT SEED OUTPUT.csv
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

Peer = tuple[pd.DataFrame, np.ndarray, Any]  # samples, inputs and an estimator, or None for ridge


def minirocket(root: Path, seed: int) -> Peer:
    """10,000 kernels, on centred windows that keep their size."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    samples, centred, _ = _heat_pain(root)
    return samples, MiniRocket(10_000, random_state=seed, n_jobs=-1).fit_transform(centred), None


def multirocket(root: Path, seed: int) -> Peer:
    """2,500 kernels, on those windows and their z-scores together."""
    from aeon.transformations.collection.convolution_based import MultiRocket

    samples, *views = _heat_pain(root)
    rocket = MultiRocket(2500, random_state=seed, n_jobs=-1)
    return samples, rocket.fit_transform(np.concatenate(views, axis=1)), None


def _heat_pain(root: Path) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Its windows at 25 Hz: centred, and z-scored."""
    from painnet.corpora.public import heat_pain

    corpus = heat_pain.read(str(root))
    windows = np.empty((len(corpus.samples), 2, 125))
    for recording in corpus.source.recordings:
        for channel, trace in enumerate(recording.load().values()):
            places = trace.starts[:, None] + np.arange(0, 500, 4)
            windows[recording.rows, channel] = trace.values[places]
    windows -= windows[..., :1]
    windows -= windows.mean(axis=2, keepdims=True)
    sd = windows.std(axis=2, keepdims=True)
    return corpus.samples, windows / sd.mean(axis=0), windows / np.where(sd > 0, sd, 1)


def by_best_ridge(inputs: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Every fold from one inverse. The penalty with the best held-out score is taken."""
    classes, codes = np.unique(labels, return_inverse=True)
    aims, inputs = 2.0 * codes - 1, StandardScaler().fit_transform(inputs)
    gram, tried = (inputs @ inputs.T).astype(float) + inputs.shape[1], []
    for relative in (0.1, 0.3, 1, 3, 10, 30, 100):
        inverse = np.linalg.inv(gram + relative * inputs.shape[1] * np.eye(len(aims)))
        duals, outputs = inverse @ aims, np.empty(len(aims))
        for rows in pd.Series(subjects).groupby(subjects).indices.values():
            outputs[rows] = aims[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], duals[rows])
        tried.append(classes[(outputs > 0).astype(int)])
    return max(tried, key=lambda own: pd.Series(own == labels).groupby(subjects).mean().mean())


def opensmile_svm(root: Path, seed: int) -> Peer:
    import opensmile

    samples = pd.read_csv(root / "samples.csv", dtype=str)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=None)
    features = smile.process_files([str(root / name) for name in samples["audio"]])
    return samples, features.to_numpy(), make_pipeline(StandardScaler(), SVC())


def skimage_lbp(root: Path, seed: int) -> Peer:
    """Uniform patterns in 8 × 8 blocks of a fixed crop, with a linear SVM."""
    from PIL import Image
    from skimage.feature import local_binary_pattern

    def describe(name: str) -> np.ndarray:
        picture = Image.open(root / name).convert("L")
        width, height = picture.size
        crop = picture.resize((128, 128), box=(width / 4, height / 4, 0.75 * width, 0.8 * height))
        codes = local_binary_pattern(np.asarray(crop), 8, 2, "nri_uniform").astype(int)
        blocks = codes.reshape(8, 16, 8, 16).swapaxes(1, 2).reshape(64, -1)
        return np.concatenate([np.bincount(block, minlength=59) / 256 for block in blocks])

    samples = pd.read_csv(root / "samples.csv", dtype=str)
    return samples, np.array([describe(name) for name in samples["video"]]), SVC(kernel="linear")


if __name__ == "__main__":
    name, root, seed, output = sys.argv[1:]
    peer = {own.__name__: own for own in (minirocket, multirocket, opensmile_svm, skimage_lbp)}[
        name
    ]
    samples, inputs, model = peer(Path(root), int(seed))
    labels, subjects = samples["label"].to_numpy(str), samples["subject"].to_numpy(str)
    if model is None:
        predicted = by_best_ridge(inputs, labels, subjects)
    else:
        folds = {"groups": subjects, "cv": LeaveOneGroupOut()}
        predicted = cross_val_predict(model, inputs, labels, n_jobs=-1, **folds)
    samples.assign(prediction=predicted).to_csv(output, index=False)
