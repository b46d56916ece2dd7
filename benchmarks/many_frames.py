"""Memory of `model=auto` on as many single face frames as UNBC-McMaster has.

    python -m benchmarks.many_frames [--frames 48000] [key=value ...]

The frames are simulated and small, and the backbone is shallow and untrained, so that a CPU embeds
them in minutes. It is as wide as the usual one, and so is the table.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
from PIL import Image
from safetensors.torch import save_file

from benchmarks.measuring import measure, python
from benchmarks.studies import verdict
from painnet.cli.program import process

PEOPLE, PIXELS, MOST_MEGABYTES = 25, 32, 16_000


@timm.models.register_model
def convnext_shallow(pretrained=False, **options):
    return timm.create_model("convnext_tiny", depths=(1, 1, 1, 1), num_classes=0)


def write_frames(root: Path, count: int) -> None:
    root.mkdir()
    random, rows = np.random.default_rng(0), ["subject,label,video"]
    faces = random.integers(60, 160, (PEOPLE, PIXELS, PIXELS, 3))
    for number, hurts in enumerate(random.random(count) < 0.2):
        frame = faces[person := number * PEOPLE // count] + random.integers(0, 50, faces.shape[1:])
        frame[20:26, 8:24] += 30 * hurts
        Image.fromarray(frame.astype(np.uint8)).save(root / f"{number}.png")
        rows.append(f"P{person},{int(hurts)},{number}.png")
    (root / "samples.csv").write_text("\n".join(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="of the study")
    parser.add_argument("--frames", type=int, default=48_000)
    options = parser.parse_intermixed_args()
    maps = ["cropped=true", f"crop_size={PIXELS}", f"size={PIXELS}", "backbone=convnext_shallow"]
    settings = ["model=auto", "data=manifest", *(f"features.sets.face_maps.{own}" for own in maps)]
    with tempfile.TemporaryDirectory() as scratch:
        write_frames(root := Path(scratch, "data"), options.frames)
        settings += [f"data.root={root}", f"run_dir={scratch}/run", f"cache_dir={scratch}/cache"]
        save_file(convnext_shallow().state_dict(), weights := f"{scratch}/weights.safetensors")
        settings.append(f"features.sets.face_maps.weights={weights}")
        command = "-m", __spec__.name, "train", *settings, *options.settings
        found = measure(lambda: python(*command), own_process=False)
    print(found.outcome)
    said = f"{found.megabytes:,.0f} MB (under {MOST_MEGABYTES:,}), in {found.seconds:.0f} s"
    return 0 if verdict([(said, found.megabytes < MOST_MEGABYTES)]) else 1


if __name__ == "__main__":
    sys.exit(process() if sys.argv[1:2] == ["train"] else main())
