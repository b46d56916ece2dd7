"""Every method and peer on the four public data sets, as the table of docs/accuracy.md.

    python -m benchmarks.accuracy --heat-pain DIR --voices DIR --faces DIR --wrist DIR

Each row is a new process with an empty feature cache. Finished rows are kept in `--results`, so
the command resumes. The peers need `pip install aeon opensmile`.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.measuring import python
from benchmarks.subject_thirds import split_subjects
from painnet.evaluation.headline import Headline
from painnet.evaluation.intervals import mean_over_people

PEER = "peer:"


class Method(NamedTuple):
    settings: str
    versus: str | None = None  # the row that it is compared with


def _added(plain: str, *techniques: str) -> list[Method]:
    return [Method(f"{plain} {technique}", plain) for technique in techniques]


def _adapted(plain: str) -> Method:
    return Method(f"{plain} adapt=fine_tune", f"{plain} adapt=fine_tune adapt.use=false")


def _models(*names: str) -> list[Method]:
    return [Method(f"model={name}") for name in names]


_CLASSICAL = ("svm_rbf", "svm_poly", "svm_linear", "ridge", "logistic_regression", "naive_bayes")
_TREES = ("random_forest", "histogram_forest", "boosted_trees", "voting")
_LBP = "model=svm_linear features=lbp"
METHODS = {
    "heat-pain": [
        Method("model=auto", f"{PEER}multirocket"),
        Method(f"{PEER}multirocket"),
        Method("model=deep", "model=auto"),
        Method(f"{PEER}minirocket", "model=auto"),
        *_models(*_CLASSICAL, *_TREES, "mlp", "branches", "autoencoder", "cnn1d", "attention_cnn"),
        *_added("model=ridge", "features=rocket", "features.of=[physio,rocket]"),
        *_added(
            "model=ridge", "features.of=[physio,rocket] late_fusion=set", "late_fusion=channel"
        ),
        *_added("model=mlp", "augment=table", "ensemble=5"),
        *_added("model=attention_cnn", "augment=signals"),
        *_added("model=auto", "subject_zscore=true", "baseline=0"),
        _adapted("model=mlp"),
    ],
    "voices": [
        Method("model=auto", f"{PEER}opensmile_svm"),
        Method(f"{PEER}opensmile_svm"),
        Method("model=deep", "model=auto"),
        *_models(*_CLASSICAL, *_TREES, "mlp", "vgg16_bilstm"),
        *_added("model=ridge", "features=spectrum", "features=speech", "features=speech_layers"),
        *_added("model=ridge", "features.of=[audio,spectrum]"),
        *_added("model=ridge", "features.of=[audio,spectrum] late_fusion=set"),
        Method("model=branches features.of=[audio,spectrum]", "model=mlp"),
        *_added("model=mlp", "augment=table", "ensemble=5"),
        *_added("model=auto", "subject_zscore=true", "baseline=0"),
        _adapted("model=mlp"),
        _adapted("model=auto"),
    ],
    "faces": [
        Method("model=auto", f"{PEER}skimage_lbp"),
        Method(f"{PEER}skimage_lbp"),
        Method("model=deep", "model=auto"),
        *_models(
            *(f"svm_linear features={name}" for name in ("lbp", "lbp_top", "dsift", "sift3d"))
        ),
        Method("model=ridge features=face_maps", _LBP),
        *_added(_LBP, "features.cropped=true"),
    ],
    "wrist": [
        *_models("auto"),
        Method("model=deep", "model=auto"),
        *_models("mlp", "autoencoder"),
    ],
}


class Runs:
    def __init__(self, name: str, root: Path, results: Path) -> None:
        self.root, self.folder = root.absolute(), results.absolute() / name
        self.data = ["data=heat_pain" if name == "heat-pain" else "data=manifest"]
        self.data += ["data.window=60"] * (name == "wrist")
        self.folder.mkdir(parents=True, exist_ok=True)

    def headline(self, settings: str, confirming: bool = False) -> Headline:
        table = self._predictions(settings)
        if confirming:
            table = table[table["subject"].isin(split_subjects(table["subject"])[1])]
        people = pd.factorize(table["subject"], sort=True)[0]
        first = table["label"].min()
        truth, predicted = (table[c].ne(first).to_numpy(int) for c in ("label", "prediction"))
        return Headline.of_classes(people, truth, predicted, 2)

    def seconds(self, settings: str) -> float:
        return float(self._path(settings).with_suffix(".seconds").read_text())

    def _path(self, settings: str) -> Path:
        return self.folder / f"{settings.replace(':', ' ')}.csv"

    def _predictions(self, settings: str) -> pd.DataFrame:
        path = self._path(settings)
        if not path.with_suffix(".seconds").exists():
            with tempfile.TemporaryDirectory() as scratch:
                began = time.perf_counter()
                if settings.startswith(PEER):
                    name = settings.removeprefix(PEER)
                    python("-m", "benchmarks.accuracy_peers", name, self.root, 0, path)
                else:
                    data = [*self.data, f"data.root={self.root}"]
                    places = [f"run_dir={scratch}/run", f"cache_dir={scratch}/cache"]
                    python("-m", "painnet", "train", *data, *places, *settings.split())
                    shutil.copy(f"{scratch}/run/predictions.csv", path)
                path.with_suffix(".seconds").write_text(f"{time.perf_counter() - began:.1f}")
        return pd.read_csv(path, dtype=str)


def row_of(runs: Runs, method: Method) -> list[str]:
    figures, changes = [], []
    for confirming in (False, True):
        own = runs.headline(method.settings, confirming)
        figures.append(_with_interval(own.value, own.interval))
        # The recipe of `auto` was chosen on the other people, so only these can judge it.
        if method.versus and (not confirming or PEER in method.settings + method.versus):
            other = runs.headline(method.versus, confirming)
            gain = mean_over_people(own.scores - other.scores, chance=0)
            gain = gain.inflated(max(own.inflation, other.inflation))
            changes.append(f"{_with_interval(gain.value, gain.ends(), '+')}, p = {gain.p():.2g}")
    seconds = f"{runs.seconds(method.settings):.0f}"
    return [f"`{method.settings}`", *figures, seconds, "; confirming third: ".join(changes)]


def _with_interval(value: float, ends: list[float], sign: str = "") -> str:
    return "{} ({} to {})".format(*(f"{100 * share:{sign}.1f}" for share in (value, *ends)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in METHODS:
        parser.add_argument(f"--{name}", type=Path, dest=name)
    parser.add_argument("--results", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--only", default="", help="run the rows whose settings hold this text")
    options = vars(parser.parse_args())
    print("| Data | Method | All subjects | Confirming third | Seconds | Change |")
    print("| --- " * 6 + "|")
    for name, methods in METHODS.items():
        if options[name]:
            runs = Runs(name, options[name], options["results"])
            for method in methods:
                if options["only"] in method.settings:
                    print("|", " | ".join([name, *row_of(runs, method)]), "|", flush=True)


if __name__ == "__main__":
    main()
