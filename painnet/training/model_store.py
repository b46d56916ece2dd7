"""Where finished models wait, safe from interruption, until those that they go with are done."""

from contextlib import suppress
from pathlib import Path

from painnet.core.storage import DamagedFile, make_folder
from painnet.training.contract import FoldModel


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def workspace(self, name: str) -> Path:
        return make_folder(self.folder / name)

    def put(self, name: str, model: FoldModel) -> None:
        model.save(self._path(name), held_out=model.held_out)

    def get(self, name: str) -> FoldModel:
        return FoldModel.load(self._path(name))[0]

    def has(self, name: str) -> bool:
        with suppress(DamagedFile):
            return self.get(name) is not None
        return False

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"
