"""Numeric .npy and .npz files, never unpickled, and measured before memory is taken."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from painnet.errors import BadSample, listed

MOST_UNPACKED_BYTES = 2**30  # of an .npz; an .npy is mapped, and may have any size

_DAMAGE = (ValueError, EOFError, OverflowError, RuntimeError, SyntaxError, TokenError, zlib.error)


def open_array(path: str | Path) -> np.ndarray:
    try:
        with Path(path).open("rb") as file:
            zipped = file.read(2) == b"PK"
        array = _unpacked(path) if zipped else np.asarray(npy.open_memmap(path, mode="r"))
    except OSError as error:
        raise BadSample(f"Cannot read {path}: {error.strerror}. Unpack it again.") from None
    except (*_DAMAGE, zipfile.BadZipFile):
        raise BadSample(
            f"{path} is empty, cut short, or not a NumPy array of numbers (pickled objects are "
            "never loaded). Unpack it again."
        ) from None
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise BadSample(
            f"{path} holds {array.dtype} of shape {array.shape}, not rows of numbers. "
            "Unpack it again."
        )
    return array


def read_classes(path: str | Path, count: int, classes: int | None = None) -> np.ndarray:
    """`count` whole numbers from zero up, stored as they are or one-hot."""
    array = open_array(path)
    if len(array) != count or array.size > count * (classes or 1):
        raise BadSample(f"{path} has shape {array.shape}, for {count:,} windows. Unpack it again.")
    rows = array.reshape(count, -1).astype(np.float64)
    if rows.shape[1] == 1:
        values = rows[:, 0]
        right = (values >= 0) & (values < (classes or 2**31)) & (values == np.rint(values))
    else:
        values = rows.argmax(axis=1).astype(np.float64)
        right = np.isin(rows, (0, 1)).all(axis=1) & (rows.sum(axis=1) == 1)
    if not right.all():
        row = int(right.argmin())
        wanted = f"a class from 0 to {classes - 1}" if classes else "a whole number"
        raise BadSample(f"{path}, row {row}: {listed(rows[row])} is not {wanted}. Unpack it again.")
    return values.astype(np.int64)


def _unpacked(path: str | Path) -> np.ndarray:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if len(names) != 1:
            raise BadSample(f"{path} holds {listed(names) or 'nothing'}. Save one array in it.")
        with archive.open(names[0]) as file:
            first_format = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_format else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
            if math.prod(shape) * dtype.itemsize > MOST_UNPACKED_BYTES:
                raise BadSample(f"{path} unpacks to over the limit of 1 GiB. Save it as .npy.")
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
