"""Every GPU test and benchmark, on simulated data, with no downloads.

    python -m benchmarks.gpu [ROW ...]

Each row has a process of its own, so a failure spoils no other. The ratio is the peer's time over
painnet's. It exits with 1 if a row fails, or disagrees with its peer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch

import painnet
from benchmarks.measuring import REPOSITORY
from benchmarks.studies import race

MOST_SECONDS, MOST_SECONDS_OF_ROW = 470, 150


def tests(scratch):
    files = [f for f in (REPOSITORY / "tests").rglob("test_*.py") if "mark.gpu" in f.read_text()]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "gpu", "-n", "4", *files]
    return race([lambda: subprocess.run(command, check=True)], 1)[0][0], None


def network(model, windows, epochs, scratch):
    from benchmarks import bilstm, fold_stack

    options = fold_stack.study_parser("", epochs, peer_folds=3).parse_args(["--device", "cuda"])
    options.windows, options.rounds = windows, 1
    if model == "vgg16_bilstm":
        return bilstm.compare(options, scratch)
    return fold_stack.compare(model, options, scratch, with_lightning=False)


def spectrograms(scratch):
    from benchmarks.backbones import embedding
    from painnet.features.backbones.backbone import Backbone

    return embedding("vgg16", Backbone, (10, 1, 128, 64), scratch)


def faces(scratch):
    from benchmarks.backbones import embedding
    from painnet.features.backbones.face_maps import StageBackbone

    return embedding("convnext_tiny", StageBackbone, (6, 3, 224, 224), scratch)


def tuning(scratch):
    from benchmarks.backbones import fine_tuning

    frames = ["features=frames", "features.cropped=true", "features.augment=true"]
    return fine_tuning("vgg16", [*frames, "data.people=5", "data.events=40"], scratch)


def auto(scratch):
    def study(name, *more):
        places = f"run_dir={scratch / name}", f"cache_dir={scratch / name}.cache"
        return painnet.train("model=auto", *places, *more)

    study("compiling", "data.people=4")
    return race([partial(study, "timed")], 1)[0][0], None


class Row(NamedTuple):
    measure: Callable
    peer: str = ""
    aim: float | None = None


LOOP, READY = "a graphed loop for each fold", "the network on a ready batch"
ROWS = {
    "tests": Row(tests),
    "mlp": Row(partial(network, "mlp", None, 30), LOOP, 10),
    "autoencoder": Row(partial(network, "autoencoder", "default", 30), LOOP, 2),
    "attention_cnn": Row(partial(network, "attention_cnn", "default", 30), LOOP, 2),
    "cnn1d": Row(partial(network, "cnn1d", "default", 30), LOOP, 2),
    "bilstm": Row(partial(network, "vgg16_bilstm", None, 30), LOOP, 2),
    "spectrograms": Row(spectrograms, READY, 0.7),
    "faces": Row(faces, READY, 0.7),
    "tuning": Row(tuning, READY, 0.7),
    "auto": Row(auto),
}


def measured_apart(name, seconds):
    row = {"row": name, "peer": ROWS[name].peer, "aim": ROWS[name].aim}
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", __spec__.name, name, "--scratch", scratch]
        try:
            subprocess.run(command, cwd=REPOSITORY, timeout=max(seconds, 0), check=True)
        except subprocess.TimeoutExpired:
            return row | {"fault": "OUT OF TIME"}
        except subprocess.CalledProcessError:
            return row | {"fault": "FAILED"}
        ours, theirs = json.loads(Path(scratch, "seconds.json").read_text())
    return row | {"seconds": ours, "peer_seconds": theirs, "ratio": theirs and theirs / ours}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}")
    if options.scratch:
        seconds = ROWS[options.rows[0]].measure(options.scratch)
        (options.scratch / "seconds.json").write_text(json.dumps(seconds))
        return 0
    if not torch.cuda.is_available():
        return "torch sees no GPU."
    end = time.monotonic() + MOST_SECONDS
    rows = [
        measured_apart(name, min(end - time.monotonic(), MOST_SECONDS_OF_ROW))
        for name in options.rows
    ]
    columns = ["row", "seconds", "peer_seconds", "ratio", "aim", "peer", "fault"]
    table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[1:5], float))
    print(f"\n{torch.cuda.get_device_name()}, with torch {torch.__version__}")
    print(table.to_string(index=False, na_rep="", float_format="{:.2f}".format))
    return int(table["fault"].notna().any())


if __name__ == "__main__":
    sys.exit(main())
