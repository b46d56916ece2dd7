"""Saying which samples lack a block of a joined table, and what a plain model makes of that."""

from collections.abc import Sequence

import numpy as np

from painnet.config.composition import usual_sets
from painnet.config.settings import Settings
from painnet.corpora.corpus import LeftOut
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.features.joined import lacks
from painnet.protocol.splits import Fold

_FUSING = "late_fusion=set or model=branches"
_SWAMPING = 0.9  # of the columns


def left_out(features: Features, names: Sequence[str], rows: np.ndarray) -> list[LeftOut]:
    """For the samples in `rows`, which the study uses."""
    used = set(rows.tolist())
    return [
        LeftOut(f"{block} block", names[row], why)
        for block, reasons in features.gaps.items()
        for row, why in sorted(reasons.items())
        if row in used
    ]


def describe_blocks(features: Features) -> list[str]:
    parts = []
    for block in features.blocks:
        width, absent = len(features.names[block.columns]), lacks(features, block)
        gaps = f", missing in {absent.sum():,} of {len(absent):,} samples" * bool(absent.any())
        parts.append(f"{block.name} ({width:,} columns{gaps})")
    return [f"Joined {', '.join(parts)}."] if parts else []


def lost_on_model(features: Features, folds: Sequence[Fold], settings: Settings) -> list[str]:
    """Caveats for a model that sees one table, cleans it by column and weighs columns alike."""
    model = settings.model
    if len(features.blocks) < 2 or usual_sets(model) or settings.late_fusion:
        return []
    from painnet.protocol.cleaning import MOST_MISSING  # numba is slow to import

    caveats, name, lost = [], f"model={model.get('_name_')}", []
    for block in features.blocks:
        absent = lacks(features, block)
        dropped = sum(absent[fold.train].mean() > MOST_MISSING for fold in folds)
        if dropped == len(folds):
            lost.append(f"{block.name} in {absent.sum():,}")
        if dropped:
            caveats.append(
                f"{block.name} is missing in {absent.sum():,} of {len(absent):,} samples, so "
                f"{name} drops it in {dropped} of {len(folds)} folds and does not fuse it there. "
                f"Use {_FUSING}, which cope with a missing modality."
            )
        elif (share := len(features.names[block.columns]) / len(features.names)) > _SWAMPING:
            caveats.append(
                f"{block.name} has {share:.1%} of the columns, and may drown the rest in {name}. "
                f"To weigh the sets apart, use {_FUSING}."
            )
    if len(lost) == len(features.blocks):
        raise PainnetError(
            f"Each set is missing in over {MOST_MISSING:.0%} of the {len(features.values):,} "
            f"samples ({', '.join(lost)}), so {name} would drop them all. Use {_FUSING}."
        )
    return caveats
