import subprocess
import sys

import face_references as references
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from painnet import PainnetError, features

pytestmark = pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
DESCRIPTORS = ["lbp", "lbp_top", "dsift", "sift3d"]


def texture(shape, contrast=300, seed=0):
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.clip(128 + contrast * smooth, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(("points", "radius"), [(8, 2), (8, 3), (8, 1), (4, 1), (12, 1.5), (16, 2)])
@pytest.mark.parametrize("contrast", [300, 10])  # low contrast is full of ties
def test_patterns_equal_scikit_image(points, radius, contrast):
    clip, grid = texture((14, 37, 75), contrast), (3, 4, 2)
    for describe, three_planes in [(features.lbp, False), (features.lbp_top, True)]:
        expected = references.skimage_patterns(clip, points, radius, grid, three_planes)
        np.testing.assert_array_equal(describe(clip, points, radius, grid), expected)


def test_all_256_codes_equal_scikit_image():
    clip = texture((9, 30, 30))
    expected = references.skimage_patterns(clip, 8, 2, (26, 26, 1), True, "default")
    np.testing.assert_array_equal(features.lbp_top(clip, 8, 2, (26, 26, 1), "all"), expected)


def test_the_papers_best_grid_has_normalised_histograms():
    values = features.lbp_top(texture((20, 64, 64)), points=8, radius=2, grid=(8, 6, 6))
    assert values.shape == (50_976,)
    np.testing.assert_allclose(values.reshape(-1, 59).sum(axis=1), 1, atol=1e-6)


@pytest.mark.skipif(references.vlfeat() is None, reason="needs Debian's libvlfeat1")
@pytest.mark.parametrize(
    "settings", [(8, (4, 4, 2), 8, 2), (8, (2, 3, 5), 5, 1), (6, (3, 3, 1), 4, 3)]
)
def test_dense_sift_matches_vlfeat(settings):
    clip = texture((5, 61, 72))
    expected = references.vlfeat_dsift(clip, *settings)
    # VLFeat approximates the arctangent.
    values = features.dsift(clip, *settings)
    np.testing.assert_allclose(values, expected, rtol=0.02, atol=3e-3)
    assert np.abs(values - expected).mean() < 5e-4


@pytest.mark.parametrize("settings", [(8, (3, 3, 10), 4), (6, (4, 2, 3), 5)])
@pytest.mark.parametrize("frames", [2, 23])
def test_3d_sift_matches_numpy(settings, frames):
    clip = texture((frames, 33, 41))
    expected = references.numpy_sift3d(clip, *settings)
    np.testing.assert_allclose(features.sift3d(clip, *settings), expected, atol=1e-4)


@pytest.mark.parametrize("direction", range(4))
@pytest.mark.parametrize("elevation", range(4))
def test_3d_sift_finds_a_gratings_direction(direction, elevation):
    theta, phi = direction * np.pi / 4, (elevation - 1.5) * np.pi / 4
    t, y, x = np.indices((24, 32, 32))
    phase = np.cos(phi) * (np.cos(theta) * x + np.sin(theta) * y) + np.sin(phi) * t
    clip = np.rint(128 + 120 * np.sin(phase / 3)).astype(np.uint8)
    histogram = features.sift3d(clip, grid=(1, 1, 1)).reshape(4, 8)
    expected = {(elevation, direction), (3 - elevation, direction + 4)}  # both of its slopes
    assert set(map(tuple, np.argwhere(histogram > histogram.max() / 2))) == expected


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_still_face_is_described_alike_at_any_length(name):
    describe, picture = getattr(features, name), texture((48, 48))
    for frames in (1, 2, 4, 5, 7, 61):
        clip = np.repeat(picture[None], frames, axis=0)
        np.testing.assert_allclose(describe(clip), describe(picture), atol=0.01)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_flat_clips_and_views_are_described(name):
    describe, view = getattr(features, name), texture((8, 40, 48)).transpose(0, 2, 1)[::-1]
    assert np.isfinite(describe(np.zeros((3, 40, 40), np.uint8))).all()
    np.testing.assert_array_equal(describe(view), describe(view.copy()))


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_bad_input_is_named(name):
    describe = getattr(features, name)
    with pytest.raises(PainnetError, match="uint8"):
        describe(np.zeros((3, 40, 40)))
    with pytest.raises(PainnetError, match="does not fit"):
        describe(texture((3, 40, 40)), grid=(41, 2, 2))
    with pytest.raises(PainnetError, match="three whole numbers"):
        describe(texture((3, 40, 40)), grid=(2, 2, 0))
    with pytest.raises(PainnetError, match="the limit is"):
        describe(texture((3, 40, 40)), grid=(2, 2, 10**7))


def test_descriptors_load_on_first_use():
    code = "import sys, painnet.features; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
