"""What each option of a study costs, on a small and a large input, through both interfaces.

    python -m benchmarks.options [--sizes small large]

Each row has the command line's seconds, Python's with its libraries loaded, and Python's over
that of the plain study above it. Features are cached, except in the rows that read files.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from torch.utils.data import DataLoader, TensorDataset

import painnet
from benchmarks.measuring import python
from benchmarks.studies import race

SIZES = {"small": (5, 20), "large": (30, 100)}  # people, and events of each
RATE, EVERY = 64, 12
EVENTS = "data.events={pain:heat,rest:{code:heat,offset:-5}}"


def write_sessions(root: Path, people: int, events: int, seed: int) -> list[str]:
    root.mkdir()
    random, time = np.random.default_rng(seed), np.arange(events * EVERY * RATE) / RATE
    log = pd.DataFrame({"onset": 6 + EVERY * np.arange(events), "code": "heat"})
    log.to_csv(root / "log.csv", index=False)
    for person in range(people):
        eda = 5 + random.normal(0, 0.004, len(time)).cumsum() + 0.1 * (time % EVERY > 8)
        table = pd.DataFrame({"time": time, "eda": eda, "pupil": random.normal(4, 0.1, len(time))})
        table.to_csv(root / f"{person}.csv", index=False, float_format="%.6f")
    rows = [f"{root.name}{person},{person}.csv,log.csv" for person in range(people)]
    (root / "samples.csv").write_text("\n".join(["subject,signals,events", *rows]))
    return ["data=manifest", f"data.root={root}", "data.window=5", EVENTS]


def time_options(scratch: Path, people: int, events: int) -> None:
    data, other = (write_sessions(scratch / n, people, events, s) for s, n in enumerate("ab"))
    run = painnet.train(*other, "model=deep", f"run_dir={scratch}/other", quiet=True).run_dir
    deep, mlp = [*data, "model=deep"], [*data, "model=mlp", "epochs=3"]
    rows = {
        "model=deep": ("train", deep),
        "  from the files": ("train", [*deep, "cache_dir={new}"]),
        "  train_also": ("train", [*deep, f"train_also={run}"]),
        "  init_from": ("train", [*deep, f"init_from={run}"]),
        "  learning_curve": ("train", [*deep, "learning_curve=true"]),
        "  evaluate on another corpus": ("evaluate", [f"run_dir={run}", *data, "output={new}"]),
        "  predict a session": ("predict", [f"run_dir={run}", f"input={scratch}/a/0.csv"]),
        "model=mlp": ("train", mlp),
        "  cosine": ("train", [*mlp, "model.schedule=cosine", "model.label_smoothing=0.1"]),
        "  plateau": ("train", [*mlp, "model.schedule=plateau", "model.weight_averaging=0.9"]),
        "  own loss": ("train", [*mlp, "model.loss=torch.nn.CrossEntropyLoss"]),
        "  callbacks": ("train", [*mlp, "callbacks=early_stopping"]),
    }
    for title, (command, settings) in rows.items():
        settings = settings + {"train": ["run_dir={new}"], "predict": ["output={new}.csv"]}.get(
            command, []
        )

        def fresh(settings=settings):
            return [
                own.replace("{new}", f"{tempfile.mkdtemp(dir=scratch)}/new") for own in settings
            ]

        def in_python(command=command, fresh=fresh):
            getattr(painnet, command)(*fresh(), quiet=True)

        if is_plain := title.startswith("model="):
            in_python()
        jobs = [lambda c=command, f=fresh: python("-m", "painnet", c, *f()), in_python]
        outside, inside = race(jobs, 1)[0]
        if is_plain:
            plain = inside
        print(f"{title:30}{outside:6.1f} s{inside:6.1f} s{inside / plain:6.1f}×", flush=True)

    loader = painnet.datamodule(*mlp, quiet=True).train_dataloader()
    ready = TensorDataset(*next(iter(DataLoader(loader.dataset, len(loader.dataset)))))
    ours, theirs = race([lambda: [*loader], lambda: [*DataLoader(ready, 64, True)]], 5)[0]
    print(f"datamodule's epoch takes {ours / theirs:.2f}× that of a TensorDataset's loader")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    os.environ["PAINNET_REPORT"] = "off"  # `benchmarks.report` times it
    for size in parser.parse_args().sizes:
        print("\n{}: {} people, {} events each".format(size, *SIZES[size]))
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            time_options(Path(scratch), *SIZES[size])


if __name__ == "__main__":
    main()
