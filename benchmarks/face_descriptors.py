"""The face descriptors against scikit-image, VLFeat and vectorised NumPy, on one thread.

Run as ``python -m benchmarks.face_descriptors``. Dense SIFT needs Debian's libvlfeat1.
"""

import argparse
import sys
from functools import partial

import numpy as np
from skimage import data, transform

from benchmarks.studies import race
from painnet import features
from tests.support import face_references as peers

SHAPES = [(240, 128, 128), (12, 128, 128), (24, 384, 384)]
# Ours, its peer's name, the peer, the least speed-up and the largest difference.
CONTESTS = {
    "LBP-TOP": (
        features.lbp_top,
        "scikit-image",
        lambda clip: peers.skimage_patterns(clip, 8, 2, (8, 6, 6), three_planes=True),
        40,
        0,
    ),
    "LBP": (
        features.lbp,
        "scikit-image",
        lambda clip: peers.skimage_patterns(clip, 8, 2, (8, 7, 5), three_planes=False),
        20,
        0,
    ),
    # VLFeat's arctangent is off by up to 0.006 radians, which makes all of the difference.
    "Dense SIFT": (
        features.dsift,
        "VLFeat",
        lambda clip: peers.vlfeat_dsift(clip, 8, (4, 4, 6), 8, 2),
        2,
        1e-2,
    ),
    "3D-SIFT": (
        features.sift3d,
        "NumPy",
        lambda clip: peers.numpy_sift3d(clip, 8, (3, 3, 10), 4),
        10,
        1e-4,
    ),
}


def moving_face(frames: int, height: int, width: int) -> np.ndarray:
    face = transform.resize(data.astronaut()[50:190, 155:295, 1], (height + 8, width + 8)) * 250
    shifts = np.rint(4 + 4 * np.sin(np.arange(frames)[:, None] / [7, 11])).astype(int)
    clip = np.array([face[y : y + height, x : x + width] for y, x in shifts])
    return (clip + np.random.default_rng(0).uniform(0, 4, clip.shape)).astype(np.uint8)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds, passed = parser.parse_args().rounds, []
    for shape in SHAPES:
        clip = moving_face(*shape)
        print("A clip of", " × ".join(map(str, shape)))
        for name, (ours, peer_name, peer, least, tolerance) in CONTESTS.items():
            if peer_name == "VLFeat" and peers.vlfeat() is None:
                print(f"FAILED {name} is not measured: install libvlfeat1")
                passed.append(False)
                continue
            gap = np.abs(ours(clip) - peer(clip)).max()  # also compiles
            (own, theirs), _ = race([partial(ours, clip), partial(peer, clip)], rounds)
            passed.append(theirs / own >= least and gap <= tolerance)
            print(
                f"{'ok    ' if passed[-1] else 'FAILED'} {name}: {1000 * own:.1f} ms, "
                f"{theirs / own:.1f}× {peer_name} (at least {least}); "
                f"outputs differ by {gap:.1g} (at most {tolerance:g})"
            )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
