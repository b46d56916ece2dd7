"""A study's data and network as ordinary Lightning objects, for a Trainer of your own."""

import torch

from painnet.checks import refuse_false_results, remove_giveaways
from painnet.config.composition import compose_settings
from painnet.config.overrides import key_of
from painnet.config.settings import USUAL_VALIDATION, Settings, check
from painnet.core.progress import Reporter, Terminal
from painnet.corpora.corpus import Corpus
from painnet.datamodules.augmentation import Augmenter, refuse_mixup
from painnet.datamodules.choice import balanced, make_datamodule
from painnet.datamodules.one_fold import SubjectDataModule
from painnet.errors import PainnetError, listed
from painnet.protocol.preparation import Prepared, prepare, read_corpus, with_absolute_root
from painnet.protocol.splits import Fold
from painnet.runs.python_objects import holding
from painnet.training.networks.blueprint import Blueprint
from painnet.training.networks.module import NetworkModule

_CPU = torch.device("cpu")  # the Trainer moves each batch


def datamodule(
    *settings: str,
    fold: int | str = 0,
    data: Corpus | None = None,
    config_dir: str | None = None,
    quiet: bool = False,
) -> SubjectDataModule:
    """One fold of a study, by its number or by its held-out subject.

    Unless `validation` says otherwise, 15% of its other subjects are set aside to validate on.
    """
    keys = set(map(key_of, settings))
    # The features alone may say which form the inputs have.
    any_form = ["model.form=any"] * ("features" in keys and "model" not in keys)
    own, prepared = _prepared([*settings, *any_form], data, config_dir, quiet)
    problem = prepared.problem
    chosen = balanced(_fold(prepared, fold), problem, own, own_loss=bool(own.model.get("loss")))
    source = make_datamodule(own, problem, _CPU)
    augment = Augmenter(own, source) if own.augment else None
    refuse_mixup(augment)
    module = SubjectDataModule(source, chosen, source.fit([chosen])[0], own.batch_size, augment)
    module.folds = len(prepared.folds)
    return module


def lightning_module(
    *settings: str, data: Corpus | None = None, config_dir: str | None = None, quiet: bool = False
) -> NetworkModule:
    """An untrained network, sized for the data that the settings name."""
    own, prepared = _prepared(list(settings), data, config_dir, quiet)
    if own.model.get("family", "network") != "network":
        raise PainnetError(f"model={own.model['_name_']} is no network. Choose one, as model=mlp.")
    blueprint = Blueprint.of(own, make_datamodule(own, prepared.problem, _CPU))
    return NetworkModule(blueprint.model_dump())


def _prepared(
    overrides: list[str], data: Corpus | None, config_dir: str | None, quiet: bool
) -> tuple[Settings, Prepared]:
    reporter = Reporter() if quiet else Terminal()
    with holding(data, None) as choices:
        config = compose_settings([*overrides, *choices], config_dir)
        for key in ("callbacks", "trainer", "search", "adapt", "late_fusion", "calibrate"):
            if config.get(key):
                raise PainnetError(f"`{key}` is for painnet.train, and has no effect here.")
        if config["validation"] is None:
            config["validation"] = USUAL_VALIDATION
        settings = with_absolute_root(check(Settings, config))
        corpus, settings = remove_giveaways(read_corpus(settings), settings, reporter)
        refuse_false_results(corpus, settings, reporter)
        return settings, prepare(corpus, settings, reporter)


def _fold(prepared: Prepared, wanted: int | str) -> Fold:
    subjects, folds = prepared.problem.subjects, prepared.folds
    for fold in folds:
        if wanted in subjects[fold.test] if isinstance(wanted, str) else wanted == fold.number:
            return fold
    raise PainnetError(
        f"fold={wanted!r} does not exist. Give a number from 0 to {len(folds) - 1}, or a held-out "
        f"subject: {listed(dict.fromkeys(subjects))}."
    )
