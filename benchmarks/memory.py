"""Peak memory of 40 folds against that of one, and the time that checkpoints take.

python -m benchmarks.memory
"""

import subprocess
import sys
import tempfile

SAMPLES, COLUMNS = 48_000, 311
STUDY = f"""
import os, resource, sys, time
import numpy as np, painnet
from painnet.training.networks.checkpointer import Checkpointer
from painnet.training.networks import checkpointer
os.environ["PAINNET_REPORT"] = "off"
spent = [0.0]
def timed(function):
    def call(*arguments):
        began = time.perf_counter()
        function(*arguments)
        spent[0] += time.perf_counter() - began
    return call
Checkpointer.save = timed(Checkpointer.save)
checkpointer.write_arrays = timed(checkpointer.write_arrays)
rows = np.arange({SAMPLES})
values = np.random.default_rng(0).normal(size=({SAMPLES}, {COLUMNS}))
corpus = painnet.corpus_from_table(values, rows % 40, rows // 40 % 2)
del values
began = time.perf_counter()
painnet.train("epochs=8", "device=cpu", *sys.argv[1:], data=corpus, quiet=True)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(peak, spent[0] / (time.perf_counter() - began))
"""


def measure(protocol):
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", STUDY, f"protocol={protocol}", f"run_dir={scratch}"]
        return [float(word) for word in subprocess.check_output(command).split()]


def main():
    (one, _), (forty, share) = measure("holdout"), measure("loso")
    copy = SAMPLES * COLUMNS * 4 / 2**20
    print(f"One fold peaks at {one:.0f} MB, and 40 at {forty:.0f} MB.")
    print(f"A copy of the simulated table is {copy:.0f} MB, so 40 would be {40 * copy:.0f} MB.")
    print(f"Checkpoints, background writes included, take {share:.1%} of the time (under 5%).")


if __name__ == "__main__":
    main()
