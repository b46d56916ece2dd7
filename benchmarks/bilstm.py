"""The BiLSTM heads of a 40-fold study through painnet, against one fold at a time.

    python -m benchmarks.bilstm [--device cuda]

The embeddings are simulated, at the size of the first paper's through VGG16: 4,800 × 10 × 512.
painnet's time is that of `painnet.train`, with checkpoints, saved folds and metrics. The peer is
`nn.LSTM` in a bare loop on a CPU, and cuDNN with CUDA graphs on a GPU. It only trains and predicts,
on `--peer-folds` of the folds, and its time is scaled to all 40.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import loops
from benchmarks.fold_stack import race_study, study_parser
from painnet.features.extraction import Features

STEPS, WIDTH, TARGET = 10, 512, 2


def simulated_embeddings(corpus, extraction, **unused):
    subjects, labels = (corpus.samples[name].factorize()[0] for name in ("subject", "label"))
    return Features(
        _embeddings(tuple(subjects), tuple(labels)),
        [f"unit{number}" for number in range(WIDTH)],
        sequence="embeddings",
    )


@cache
def _embeddings(subjects, labels):
    """Each person has an offset, and pain raises some units for three steps, at any time."""
    random = np.random.default_rng(0)
    values = random.standard_normal((len(labels), STEPS, WIDTH), np.float32)
    values += 0.3 * random.standard_normal((max(subjects) + 1, 1, WIDTH))[list(subjects)]
    for row in np.flatnonzero(labels):
        onset = random.integers(STEPS - 2)
        values[row, onset : onset + 3, :40] += 0.6
    return values


def compare(options, scratch):
    on_gpu = options.device == "cuda"
    overrides = ["features=spectrogram", "features._target_=benchmarks.bilstm.simulated_embeddings"]
    overrides += ["data.events=60", f"epochs={options.epochs or (30 if on_gpu else 3)}"]
    peers = [loops.graphed_loop if on_gpu else loops.bare_loop]
    return race_study("vgg16_bilstm", overrides, peers, options, scratch, loops.scaled_sequences)


def main():
    options = study_parser(__doc__, epochs=None, peer_folds=4).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = compare(options, Path(scratch))
    print(f"  {theirs / ours:.2f}× (target {TARGET}×)")


if __name__ == "__main__":
    main()
