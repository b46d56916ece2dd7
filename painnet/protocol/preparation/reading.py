"""From settings to the corpus: read for each modality that the features need, joined, chosen."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.config.settings import Section, Settings, bind, take
from painnet.corpora.corpus import MODALITIES, Corpus, modality_of
from painnet.corpora.joining import join_modalities
from painnet.corpora.removal import without
from painnet.corpora.selection import Selection, allowed_checks, select, with_labels
from painnet.errors import PainnetError, listed
from painnet.features.joined import sets_of
from painnet.protocol.positive import positive_class
from painnet.protocol.preparation.baselines import baseline_labels, serves_only_as_baseline
from painnet.protocol.task import Task, task_kind


def read_corpus(settings: Settings) -> Corpus:
    corpus = read_data(settings)
    if settings.removed:
        corpus = without(corpus, settings.removed, filters_windows_alone(settings.features))
    positive_class(
        task_of(corpus.samples[in_study(corpus, settings)], settings).classes, settings.positive
    )
    return corpus


def read_data(
    settings: Settings, modalities: list[str] | None = None, **also_offered: object
) -> Corpus:
    """The chosen samples, however few. The reader gets those of the offers that it takes."""
    selection, section = take(Selection, settings.data, "data")
    if "root" in section and section["root"] in ("???", None):
        raise PainnetError(f"data={section['_name_']} needs data.root=PATH, where the data lies.")
    offered = {"cache_dir": settings.cache_dir, "skip_bad": selection.skip_bad, **also_offered}
    offered["allow"] = allowed_checks(settings.data)
    wanted = modalities or modalities_needed(settings.features)
    whole = join_modalities(*(_read(section, name, offered, wanted) for name in wanted))
    corpus = select(whole, _with_unscored_classes(selection, whole, settings))
    if corpus.numbers and settings.task == "regression":
        return corpus.relabelled(corpus.numbers)
    return corpus


def modalities_needed(features: Section) -> list[str]:
    needed = [own["modality"] for own in sets_of(features).values()]
    return [name for name in dict.fromkeys([*MODALITIES, *needed]) if name in needed]


def filters_windows_alone(features: Section) -> bool:
    return all(own.get("filter_over", "window") == "window" for own in sets_of(features).values())


def is_regression(corpus: Corpus, settings: Settings) -> bool:
    labels = corpus.samples["label"][in_study(corpus, settings)]
    return Task.of(labels, task_kind(settings)).classes is None


def in_study(corpus: Corpus, settings: Settings) -> np.ndarray:
    """The samples whose label is trained on and scored. The others only scale their person's."""
    classes = take(Selection, settings.data, "data")[0].classes
    if classes and (settings.subject_zscore or baseline_labels(settings)):
        return with_labels(corpus, classes, "data.classes")
    return ~serves_only_as_baseline(corpus, settings)


def with_absolute_root(settings: Settings) -> Settings:
    """So that the run can be evaluated from any folder."""
    root = settings.data.get("root")
    if root in ("???", None):
        return settings
    data = settings.data | {"root": str(Path(str(root)).expanduser().absolute())}
    return settings.model_copy(update={"data": data})


def task_of(samples: pd.DataFrame, settings: Settings) -> Task:
    subjects = samples["subject"].unique()
    if len(subjects) < 2:
        raise PainnetError(
            f"A study needs at least two subjects, but the data has {len(subjects)} with usable "
            f"samples ({listed(subjects) or 'none'}). Check the subject column and data.subjects."
        )
    return Task.of(samples["label"], task_kind(settings))


def _read(section: Section, modality: str, offered: Section, wanted: list[str]) -> Corpus:
    read = bind("data", section)
    taken = inspect.signature(read).parameters
    offers = offered | {"modality": modality}
    try:
        corpus: Corpus = read(**{name: offers[name] for name in offers if name in taken})
    except PainnetError as error:
        if modality == wanted[0] or type(error) is not PainnetError:
            raise
        others = ",".join(name for name in wanted if name != modality)
        raise PainnetError(
            f"{error} To do without {modality}: data.modalities=[{others}]."
        ) from None
    if modality_of(corpus) != modality:
        raise PainnetError(
            f"data={section.get('_name_')} gave {modality_of(corpus)} when asked for {modality}. "
            "Correct data.modalities, or give its reader a `modality` argument."
        )
    return corpus


def _with_unscored_classes(selection: Selection, corpus: Corpus, settings: Settings) -> Selection:
    classes, baseline = selection.classes, baseline_labels(settings)
    if settings.subject_zscore:  # z-scores use all of a person's samples, whatever their class
        classes = None
    elif classes and baseline:
        labels = corpus.samples["label"][with_labels(corpus, baseline, "baseline")]
        classes = [*classes, *labels.unique()]
    return selection.model_copy(update={"classes": classes})
