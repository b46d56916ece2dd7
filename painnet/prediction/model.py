"""A run's final model, loaded: from a corpus to a table of predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from painnet.config.parts import version_of
from painnet.config.settings import Machine, Section, check
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Corpus, places_of
from painnet.corpora.selection import only, with_labels
from painnet.digests import content_of
from painnet.errors import PainnetError, listed
from painnet.features.extraction import Extraction, Features
from painnet.features.joined import sets_of
from painnet.features.subject_scaling import Baseline, fit_baselines, scaled_by_person
from painnet.prediction.card import Card, FeatureSetCard, part_name
from painnet.prediction.describing import (
    Described,
    Describer,
    NoCache,
    concatenated,
    describe_joined,
    flags_with_gaps,
)
from painnet.prediction.flags import FlagKind, flagged, in_words
from painnet.protocol.positive import positive_class
from painnet.protocol.preparation.baselines import baseline_labels
from painnet.protocol.problem import Problem
from painnet.protocol.task import Task
from painnet.runs.folder import FinalModel, RunFolder
from painnet.runs.python_objects import holding
from painnet.runs.trust import finished_run, trusted_settings
from painnet.training.contract import Predicted, Predictor
from painnet.training.learners import make_learner
from painnet.training.search.space import as_chosen

NEEDS_SUBJECTS = (
    "This model was trained with subject_zscore=true, so it needs several samples of each person. "
    "Give the data a subject column, or name the person of input= with subject=NAME."
)
Baselines = Mapping[str, Baseline]


class Model:
    """Made by `painnet.load_model`. It reads no cache, and writes nothing."""

    def __init__(
        self,
        machine: Machine,
        trusted: Sequence[str] = (),
        moved: Section | None = None,
        own: object = None,
    ) -> None:
        """`moved` says, by key, where pretrained weights lie. `own` is a model given in Python."""
        self.run = finished_run(machine)
        settings = trusted_settings(self.run, machine, trusted, unused=("data", "protocol"))
        self.final = load_final(self.run)
        self.card = check(Card, self.final.card, str(self.run.final_path))
        self.task = Task(self.card.classes)
        self.settings = as_chosen(settings, self.final.model.chosen)
        self.positive = positive_class(self.card.classes, settings.positive)
        set_cards: Mapping[str, FeatureSetCard] = self.card.sets or {"": self.card}
        self.sets = {
            name: self._describer(name, own, moved or {}) for name, own in set_cards.items()
        }
        keys = [own.key for own in self.sets.values()]
        if stray := [key for key in moved or {} if key.rpartition(".")[0] not in keys]:
            raise PainnetError(
                f"{stray[0]} is no setting of this run. Its sets are {listed(keys)}."
            )
        self._own = own
        self._learner: Predictor | None = None

    @property
    def caveats(self) -> list[str]:
        """What its predictions must be shown with."""
        caveats = [f"On the training: {caveat}" for caveat in self.card.caveats]
        identity = self.run.record()["identity"]
        if any(
            identity.get(f"the {own.key} code")
            != version_of(own.section, [channel.kind for channel in own.set_card.channels])
            for own in self.sets.values()
        ):
            caveats.append(
                "The features' code has changed since the model was trained, so its predictions "
                "may differ from those it gave then. Train it again."
            )
        return caveats

    def predict(self, data: Corpus, baseline: Corpus | None = None) -> pd.DataFrame:
        """A row for each sample: `sample`, `prediction`, `p_<class>` and `flag`.

        A model that was trained with `baseline=` takes each person's baseline from the samples
        of `baseline`, or else from those of `data` that have the baseline's label.
        """
        baselines: Baselines = {}
        if self.settings.baseline:
            baselines = self.baselines([self.describe(baseline or self.resting(data), Reporter())])
        elif baseline:
            raise PainnetError("This model was trained without baseline=, so it takes none.")
        return in_words(self.tabulate([self.describe(data, Reporter())], baselines))

    def describe(self, corpus: Corpus, reporter: Reporter, skip_bad: bool = False) -> Described:
        settings = self.settings
        if settings.subject_zscore and (corpus.samples["subject"] == "").any():
            raise PainnetError(NEEDS_SUBJECTS)
        extraction = Extraction.on(settings, NoCache(), reporter, skip_bad)
        if self.card.sets:
            return describe_joined(self.sets, corpus, extraction)
        return self.sets[""](corpus, extraction)

    @property
    def needs_baseline(self) -> str:
        labels = listed(baseline_labels(self.settings))
        return (
            f"This model was trained with baseline={labels}, so it needs baseline samples of each "
            f"person. Give those a subject and the label {labels} in the data, or with input=, "
            "name a baseline recording with baseline=FILE."
        )

    def resting(self, corpus: Corpus) -> Corpus:
        """The samples that have the baseline's label."""
        marked = with_labels(corpus, baseline_labels(self.settings))
        if not marked.any():
            raise PainnetError(self.needs_baseline)
        return only(corpus, marked)

    def baselines(self, parts: Iterable[Described]) -> Baselines:
        """All of these samples serve."""
        whole = concatenated(list(parts))
        rows = np.arange(len(whole.samples))
        return fit_baselines(whole.features, whole.samples["subject"], rows)

    def tabulate(
        self, parts: Iterable[Described], baselines: Baselines | None = None
    ) -> pd.DataFrame:
        """Holds one part's features at a time, unless they are z-scored together."""
        if self.settings.subject_zscore:
            parts = [concatenated(list(parts))]
        tables = (self.table_of(self.scaled(part, baselines)) for part in parts)
        return pd.concat(tables, ignore_index=True)

    def scaled(self, part: Described, baselines: Baselines | None = None) -> Described:
        subjects = part.samples["subject"]
        features = scaled_by_person(part.features, subjects, self.settings, baselines or {})
        return replace(part, features=features)

    def table_of(self, part: Described) -> pd.DataFrame:
        """`part` is `scaled` already. The column `flag` holds `Flag`s, not yet words."""
        samples, unusable = part.samples, dict(part.features.unusable)
        count, classes = len(samples), self.task.classes or []
        rows = np.delete(np.arange(count), list(unusable))
        predictions = np.full(count, None if classes else np.nan)
        probabilities = np.full((count, len(classes)), np.nan)
        if len(rows):
            predicted = self._predict(part.features, rows)
            finite = np.isfinite(np.c_[predicted.targets, predicted.probabilities]).all(axis=1)
            unusable |= dict.fromkeys(rows[~finite].tolist(), "the model gives no number for it")
            predictions[rows[finite]] = self.task.decode(predicted.targets[finite])
            probabilities[rows[finite]] = predicted.probabilities[finite]
        flags = flags_with_gaps(part) | flagged(FlagKind.UNUSABLE, unusable)
        kept = ["sample", *["subject"] * bool((samples["subject"] != "").any())]
        kept += places_of(samples).columns.tolist()
        return pd.DataFrame(
            {name: samples[name] for name in kept}
            | {"prediction": predictions}
            | {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)}
            | {"flag": [flags.get(row, ()) for row in range(count)]}
        )

    def _predict(self, features: Features, rows: np.ndarray) -> Predicted:
        if self._learner is None:
            problem = Problem(features, np.empty(0), np.empty(0), self.task)
            with holding(None, self._own):
                self._learner = cast(Predictor, make_learner(self.settings, problem))
        else:
            self._learner.switch_to(features)
        try:
            return self._learner.predict(self.final.model, rows)
        except (KeyError, RuntimeError) as error:
            raise PainnetError(
                f"{self.run.final_path} does not fit the run's settings and today's code "
                f"({str(error).partition(chr(10))[0]}). Train it again in a new run_dir."
            ) from error

    def _describer(self, name: str, set_card: FeatureSetCard, moved: Section) -> Describer:
        place, features = f"features.sets.{name}" if name else "features", self.settings.features
        section = sets_of(features).get(name, {}) if name else dict(features)
        for key, value in moved.items():
            if key.rpartition(".")[0] == place:
                section = section | {key.rpartition(".")[2]: value}
        identity = self.run.record()["identity"]
        for key, value in section.items():
            saved = identity.get(f"the content of {place}.{key}")
            searched = f"{place}.{key}" in self.final.model.chosen
            if saved and not searched and saved != content_of(value):
                raise PainnetError(
                    f"{place}.{key}={value} is missing, or is not what the run was trained with. "
                    f"Say where that lies now with {place}.{key}=PATH."
                )
        return Describer(place, section, set_card, self.final.part(part_name("ranges", name)))


def load_final(run: RunFolder) -> FinalModel:
    if not run.final_path.exists():
        raise PainnetError(
            f"The run in {run.path} has no final model. Run its training command again with "
            "final_model=true, which fits only that."
        )
    final = run.load_final()
    if final.model.failure:
        raise PainnetError(
            f"The final model in {run.path} cannot predict: {final.model.failure}. "
            "Train again with a lower model.learning_rate, or with model.clip_norm=1."
        )
    return final
