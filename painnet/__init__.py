"""Pain recognition, evaluated on people that the model has never seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from painnet.errors import PainnetError, Unfinished

if TYPE_CHECKING:
    from painnet.analysis.comparison import compare
    from painnet.analysis.explanation import explain
    from painnet.analysis.fusion import fuse
    from painnet.api import (
        Corpus,
        Model,
        Result,
        corpus_from_table,
        corpus_from_windows,
        evaluate,
        join_modalities,
        load_model,
        predict,
        train,
    )
    from painnet.plain_lightning import datamodule, lightning_module
    from painnet.report.comparison_tables import Comparison
    from painnet.training.networks.module import NetworkModule

__all__ = [
    "Comparison",
    "Corpus",
    "Model",
    "NetworkModule",
    "PainnetError",
    "Result",
    "Unfinished",
    "compare",
    "corpus_from_table",
    "corpus_from_windows",
    "datamodule",
    "evaluate",
    "explain",
    "fuse",
    "join_modalities",
    "lightning_module",
    "load_model",
    "predict",
    "train",
]
_HOMES = {
    "Comparison": "painnet.report.comparison_tables",
    "compare": "painnet.analysis.comparison",
    "datamodule": "painnet.plain_lightning",
    "lightning_module": "painnet.plain_lightning",
    "NetworkModule": "painnet.training.networks.module",
    "explain": "painnet.analysis.explanation",
    "fuse": "painnet.analysis.fusion",
}


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the command line starts quickly."""
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "painnet.api")), name)
    raise AttributeError(f"module 'painnet' has no attribute {name!r}")
