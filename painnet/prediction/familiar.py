"""Who in new data is no stranger to a model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from painnet.config.settings import Section
from painnet.core.storage import Arrays, group_of, nest
from painnet.corpora.corpus import Corpus
from painnet.corpora.sample_rows import person_key
from painnet.features.extraction import Features
from painnet.prediction import people
from painnet.prediction.card import Card, People, each_set, part_name
from painnet.prediction.describing import Described
from painnet.prediction.model import Model


@dataclass(frozen=True)
class Cohort:
    """The people of one corpus, and what they can be known by."""

    people: People
    arrays: Arrays  # each feature set's sketches

    @classmethod
    def of(cls, name: str, contents: dict[str, str], features: Features, who: np.ndarray) -> Self:
        subjects, codes = np.unique(who, return_inverse=True)
        sketches = {
            part_name("sketches", of_set): people.fit_sketches(own.values, rows, codes)
            for of_set, own, rows in each_set(features)
        }
        known = People(corpus=name, subjects=subjects.tolist(), contents=contents)
        return cls(known, nest(**sketches))

    @classmethod
    def all_of(cls, card: Card, training: Arrays) -> list[Self]:
        """That a final model has learnt from."""
        own = People(corpus=card.corpus, subjects=card.subjects, contents=card.contents)
        others = [cls(p, group_of(training, f"other{n}")) for n, p in enumerate(card.others)]
        sketches = {name: array for name, array in training.items() if name.startswith("sketches")}
        return [cls(own, sketches), *others]

    def recognise(
        self, subjects: pd.Series, features: Features, contents: dict[str, str], same_corpus: bool
    ) -> dict[str, tuple[set[str], str]]:
        """For each subject who is one of these people: as whom they are known, and by what."""
        known = self.people
        matches = {who: known.contents[k] for k, who in contents.items() if k in known.contents}
        for of_set, own, held in each_set(features):
            sketches = group_of(self.arrays, part_name("sketches", of_set))
            held = np.setdiff1d(held, list(features.unusable)).astype(int)
            if not len(held) or not len(sketches.get("points", ())):
                continue
            alike = np.full(len(subjects), -1)
            alike[held] = people.matching_subjects(own.values, held, sketches)
            for name, rows in subjects.groupby(subjects).indices.items():
                for match, count in Counter(alike[rows][alike[rows] >= 0].tolist()).most_common(1):
                    # One sample alike may be two dead sensors.
                    if count > 1 or 2 * count > len(rows):
                        matches.setdefault(str(name), known.subjects[match])
        spelt = {person_key(name): name for name in known.subjects}
        seen = people.seen_subjects(subjects.unique(), known.subjects, matches, same_corpus)

        def known_as(name: str, why: str) -> set[str]:
            names = [name] * (why == people.BY_NAME) + [matches.get(name, "")]
            return {spelt[key] for key in map(person_key, names) if key in spelt}

        return {name: (known_as(name, why), why) for name, why in seen.items()}


def with_cohorts(card: Card, training: Arrays, others: Iterable[Cohort]) -> tuple[Card, Arrays]:
    """A final model's card and arrays, which also know these people."""
    others = list(others)
    arrays = nest(**{f"other{number}": own.arrays for number, own in enumerate(others)})
    return card.model_copy(update={"others": [own.people for own in others]}), training | arrays


def familiar_subjects(
    model: Model, corpus: Corpus, described: Described, section: Section, same_people: bool
) -> dict[str, str]:
    """Each with why. `described` is scaled as the model's own features were."""
    contents = people.contents_of(corpus, model.settings.cache_dir)
    seen: dict[str, str] = {}
    for cohort in Cohort.all_of(model.card, model.final.training):
        same = same_people or bool(section and people.is_named(cohort.people.corpus, section))
        found = cohort.recognise(corpus.samples["subject"], described.features, contents, same)
        seen = {name: why for name, (_, why) in found.items()} | seen
    return seen
