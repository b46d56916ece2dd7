"""What `train_also` and `init_from` add for a small lab, with `model=deep`.

    python -m benchmarks.more_data data=heat_pain data.root=DIR

Each draw takes a lab of 5, 10 or 20 people, and 19 others as the second corpus. Both come from one
data set, so the gains are those of a corpus that was recorded just like the lab's.
"""

import os
import sys
import tempfile

import numpy as np

import painnet
from benchmarks.studies import settings_of
from painnet.protocol.preparation import read_corpus

SIZES, OTHERS, DRAWS = (5, 10, 20), 19, 5


def main(data: list[str]) -> None:
    os.environ["PAINNET_REPORT"] = "off"
    everyone = sorted(set(read_corpus(settings_of("model=deep", *data)).samples["subject"]))
    scores = np.empty((len(SIZES), DRAWS, 3))
    with tempfile.TemporaryDirectory() as scratch:

        def train(people, *settings):
            own = f"data.subjects=[{','.join(map(repr, people))}]"
            folder = f"run_dir={tempfile.mkdtemp(dir=scratch)}"
            return painnet.train("model=deep", *data, own, folder, *settings, quiet=True)

        for draw in range(DRAWS):
            people = np.random.default_rng(draw).permutation(everyone).tolist()
            other = train(people[-OTHERS:], "protocol=holdout").run_dir
            ways = [], [f"train_also={other}"], [f"init_from={other}"]
            for place, size in enumerate(SIZES):
                results = [train(people[:size], "final_model=false", *way) for way in ways]
                scores[place, draw] = [100 * own.metrics["headline"]["value"] for own in results]
    print("| People | Alone | `train_also` | `init_from` |")
    for size, own in zip(SIZES, scores, strict=True):
        gains = (own[:, 1:] - own[:, :1]).T
        cells = [f"{g.mean():+.1f} ({g.min():+.1f} to {g.max():+.1f})" for g in gains]
        print(f"| {size} | {own[:, 0].mean():.1f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
