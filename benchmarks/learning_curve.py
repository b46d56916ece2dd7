"""How `model=auto` does on the confirming third as it learns from more of the other subjects.

python -m benchmarks.learning_curve data=manifest data.root=DIR
"""

import sys
import tempfile

import numpy as np

import painnet
from benchmarks.studies import settings_of
from benchmarks.subject_thirds import split_subjects
from painnet.protocol.preparation import read_corpus

DRAWS = 3


def _as_list(names: list[str]) -> str:
    return f"[{','.join(map(repr, names))}]"


def accuracy(data: list[str], trained: list[str], tested: list[str]) -> float:
    split = ["protocol=holdout", f"protocol.subjects={_as_list(tested)}", "final_model=false"]
    split.append(f"data.subjects={_as_list(trained + tested)}")
    with tempfile.TemporaryDirectory() as folder:
        result = painnet.train("model=auto", *data, *split, f"run_dir={folder}", quiet=True)
    return 100 * result.metrics["headline"]["value"]


def main(data: list[str]) -> None:
    everyone = read_corpus(settings_of("model=auto", *data)).samples["subject"]
    exploring, confirming = split_subjects(everyone)
    for share in (1 / 8, 1 / 4, 1 / 2, 1):
        count = round(share * len(exploring))
        draws = [
            np.random.default_rng(seed).permutation(exploring)[:count].tolist()
            for seed in range(DRAWS if share < 1 else 1)
        ]
        mean = np.mean([accuracy(data, trained, confirming) for trained in draws])
        print(f"{count:3} subjects: {mean:.1f}%", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
