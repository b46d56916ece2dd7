"""Which data module serves a study's features, and which rows a network draws from."""

from dataclasses import replace

import torch

from painnet.config.parts import TARGET
from painnet.config.settings import Settings, bind
from painnet.datamodules.base import FoldDataModule
from painnet.datamodules.branches import BranchDataModule
from painnet.datamodules.sequences import SequenceDataModule, ViewDataModule
from painnet.datamodules.tables import TableDataModule
from painnet.datamodules.windows import WindowDataModule
from painnet.protocol.balancing import repeated_evenly, subsets_of_people
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold


def make_datamodule(settings: Settings, problem: Problem, device: torch.device) -> FoldDataModule:
    features, network = problem.features, bind("model", {TARGET: settings.model[TARGET]}).func
    kind: type[FoldDataModule] = TableDataModule if features.values.ndim == 2 else WindowDataModule
    if features.sequence == "pictures":
        from painnet.datamodules.pictures import PictureDataModule  # timm is slow to import

        kind = PictureDataModule
    elif features.sequence:
        kind = SequenceDataModule if features.sequence == "embeddings" else ViewDataModule
    elif getattr(network, "takes_groups", False):
        kind = BranchDataModule
    return kind(problem, device, problem.weighs_classes(settings.class_weight))


def balanced(fold: Fold, problem: Problem, settings: Settings, own_loss: bool) -> Fold:
    """Each member of an ensemble takes the next subset of people.

    A loss of the user's takes no class weights, so the rarer classes are drawn more often.
    """
    rows = fold.train
    if problem.between_people:
        subsets = subsets_of_people(problem.targets[rows], problem.subjects[rows], settings.seed)
        return replace(fold, balanced=rows[subsets[fold.member % len(subsets)]])
    if own_loss and problem.weighs_classes(settings.class_weight):
        drawn = repeated_evenly(problem.targets[rows], problem.subjects[rows], settings.seed)
        return replace(fold, balanced=rows[drawn])
    return fold
