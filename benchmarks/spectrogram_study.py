"""What a whole study on 48,000 spectrogram frames costs in backbone passes and in memory.

    python -m benchmarks.spectrogram_study [--backbone vgg16.tv_in1k --size 224]

The voices are simulated: 40 subjects, 4,800 clips, 40 folds of one epoch. The backbone has random
weights, so that nothing is downloaded, and by default it is a tiny one, so that this ends soon.
"""

import argparse
import resource
import sys
import tempfile
from unittest import mock

import timm
from safetensors.torch import save_file

import painnet
from painnet.features.backbones.backbone import Backbone

STEPS, MOST_GB = 10, 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="test_resnet")
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--set", nargs="*", default=[], metavar="key=value")
    options = parser.parse_args()
    seen, forward = [], Backbone.forward

    def counted(backbone, pictures):
        seen.append(len(pictures))
        return forward(backbone, pictures)

    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(Backbone, "forward", counted):
        save_file(timm.create_model(options.backbone).state_dict(), f"{scratch}/w.safetensors")
        result = painnet.train(
            *("model=vgg16_bilstm", "data.events=60", "epochs=1", f"features.steps={STEPS}"),
            *(f"features.backbone={options.backbone}", f"features.size={options.size}"),
            f"features.weights='{scratch}/w.safetensors'",
            *(f"cache_dir={scratch}/cache", f"run_dir={scratch}/run", *options.set),
            quiet=True,
        )
        frames = STEPS * len(result.predictions)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    passes = (sum(seen) - 1) / frames  # loading probes the backbone with one picture
    print(f"{frames:,} frames through {options.backbone} at {options.size} pixels")
    print(f"  backbone passes {passes:5.2f}    (target: at most 1)")
    print(f"  peak memory     {peak:5.2f} GB (target: under {MOST_GB})")
    assert passes <= 1 and peak < MOST_GB


if __name__ == "__main__":
    main()
