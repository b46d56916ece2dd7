"""Independent versions of the face descriptors, which tests and benchmarks compare with."""

import ctypes
import math
from ctypes.util import find_library
from functools import cache
from itertools import product

import numpy as np
from skimage.feature import local_binary_pattern


def part(length: int, parts: int, index: int) -> slice:
    start = index * length // parts
    return slice(start, max((index + 1) * length // parts, start + 1))


def blocks(shape, grid):
    for segment, row, column in product(range(grid[2]), range(grid[0]), range(grid[1])):
        yield tuple(map(part, shape, (grid[2], grid[0], grid[1]), (segment, row, column)))


def skimage_patterns(clip, points, radius, grid, three_planes, method="nri_uniform"):
    def codes_across(axis):
        planes = np.moveaxis(clip, axis, 0)
        codes = np.empty(planes.shape, np.uint16)
        for index, plane in enumerate(planes):
            codes[index] = local_binary_pattern(plane, points, radius, method)
        return np.moveaxis(codes, 0, axis)

    inner = slice(math.ceil(radius), -math.ceil(radius))
    frames = inner if three_planes else slice(None)
    volumes = [codes_across(axis)[frames, inner, inner] for axis in range(3 if three_planes else 1)]
    bins = 2**points if method == "default" else points * (points - 1) + 3
    histograms = [
        np.bincount(volume[block].ravel(), minlength=bins) / volume[block].size
        for block in blocks(volumes[0].shape, grid)
        for volume in volumes
    ]
    return np.concatenate(histograms).astype(np.float32)


class _DenseSiftFilter(ctypes.Structure):
    """The start of VlDsiftFilter in vl/dsift.h, whose accessors are inline and not exported."""

    _fields_ = [
        ("size_steps_and_bounds", ctypes.c_int * 8),
        ("geometry", ctypes.c_int * 5),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("keypoints", ctypes.c_int),
        ("descriptor_size", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    ]


@cache
def vlfeat():
    """None where Debian's libvlfeat1 is not installed."""
    name = find_library("vl")
    if name is None:
        return None
    library = ctypes.CDLL(name)
    library.vl_dsift_new_basic.restype = ctypes.POINTER(_DenseSiftFilter)
    return library


def vlfeat_dsift(clip, orientations, grid, bin_size, step):
    """With the flat window, which is VLFeat's fast mode."""
    library = vlfeat()
    pointer = library.vl_dsift_new_basic(clip.shape[2], clip.shape[1], step * bin_size, bin_size)
    state = pointer.contents
    state.geometry[:3] = orientations, grid[1], grid[0]
    state.flat_window = 1
    library._vl_dsift_update_buffers(pointer)

    def describe(frame):
        pixels = frame.astype(np.float32)
        library.vl_dsift_process(pointer, ctypes.c_void_p(pixels.ctypes.data))
        size = state.keypoints * state.descriptor_size
        return np.ctypeslib.as_array(state.descriptors, (size,)).copy()

    frames = np.array([describe(frame) for frame in clip])
    library.vl_dsift_delete(pointer)
    return np.concatenate([frames[part(len(clip), grid[2], i)].mean(0) for i in range(grid[2])])


def numpy_sift3d(clip, orientations, grid, elevations):
    onward, down, across = np.gradient(clip.astype(np.float32))
    flat = np.sqrt(across**2 + down**2)
    magnitude = np.sqrt(flat**2 + onward**2)
    theta = np.arctan2(down, across) * np.float32(orientations / (2 * np.pi))
    phi = (np.arctan2(onward, flat) / np.float32(np.pi) + 0.5) * elevations - 0.5
    phi = np.clip(phi, 0, elevations - 1)
    sides = []
    for angle, count in ((theta, orientations), (phi, elevations)):
        below = np.floor(angle)
        share, index = angle - below, below.astype(np.int16)
        sides.append([(index % count, 1 - share), ((index + 1) % count, share)])
    cuboids = list(blocks(clip.shape, grid))
    means = np.zeros((len(cuboids), elevations * orientations))
    for (theta_bin, theta_share), (phi_bin, phi_share) in product(*sides):
        index, weight = phi_bin * orientations + theta_bin, magnitude * theta_share * phi_share
        for mean, at in zip(means, cuboids, strict=True):
            mean += np.bincount(index[at].ravel(), weight[at].ravel(), len(mean)) / index[at].size
    solid_angles = -np.diff(np.cos(np.linspace(0, np.pi, elevations + 1)))
    means = (means / np.repeat(solid_angles, orientations)).reshape(grid[2], -1)
    means = np.minimum(means / np.linalg.norm(means, axis=1, keepdims=True), 0.2)
    return (means / np.linalg.norm(means, axis=1, keepdims=True)).ravel()
