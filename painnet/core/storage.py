"""Files that are whole or absent, and that hold no code."""

import json
import os
import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from painnet.digests import file_digest
from painnet.errors import PainnetError, WriteError

Arrays = dict[str, np.ndarray]
PARTIAL_FILES = ".*.partial"


class DamagedFile(PainnetError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is missing or damaged. Run the training command again.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Could not write {path}: {error.strerror}. Fix that, then run the same command again."
        ) from error


def make_folder(path: Path, mode: int = 0o777) -> Path:
    with writing(path):
        path.mkdir(mode, parents=True, exist_ok=True)
    return path


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write beside `path`, flush to disk, then rename."""
    partial = make_folder(path.parent) / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with writing(path):
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def seal(path: Path, names: Iterable[str]) -> None:
    """Note in `path` what the named files beside it hold, so that later damage shows."""
    write_json(path, {name: file_digest(path.parent / name) for name in names})


def broken_seals(path: Path) -> list[str]:
    """The sealed files that are missing or changed. Raises `DamagedFile` if there is no seal."""
    return [
        name
        for name, content in dict(read_json(path)).items()
        if not (path.parent / name).is_file() or file_digest(path.parent / name) != content
    ]


def write_json(path: Path, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise DamagedFile(path) from error


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], facts: object = None) -> None:
    """Save arrays and JSON facts as one safetensors file, with a checksum."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(facts)
    write_atomically(path, save(packed, {"facts": text, "crc32": _checksum(packed, text)}))


def read_arrays(path: Path) -> tuple[Arrays, Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            header = file.metadata() or {}
    except (FileNotFoundError, SafetensorError) as error:
        raise DamagedFile(path) from error
    if header.get("crc32") != _checksum(arrays, header.get("facts", "")):
        raise DamagedFile(path)
    return arrays, json.loads(header["facts"])


def read_facts(path: Path) -> Any:
    """The facts of `write_arrays` alone, unchecked."""
    try:
        with safe_open(path, framework="numpy") as file:
            return json.loads((file.metadata() or {})["facts"])
    except (FileNotFoundError, SafetensorError, KeyError, ValueError) as error:
        raise DamagedFile(path) from error


def nest[Array](**groups: Mapping[str, Array]) -> dict[str, Array]:
    """Join groups of arrays under the names `group.name`."""
    return {f"{group}.{name}": a for group, arrays in groups.items() for name, a in arrays.items()}


def group_of[Array](arrays: Mapping[str, Array], group: str) -> dict[str, Array]:
    prefix = f"{group}."
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _checksum(arrays: Arrays, text: str) -> str:
    total = zlib.crc32(text.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, total)
    return str(total)
