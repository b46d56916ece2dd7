"""Who in new data is no stranger to a model."""

from collections import Counter

import numpy as np

from painnet.config.settings import Section
from painnet.corpora.corpus import Corpus
from painnet.prediction import people
from painnet.prediction.card import each_set, part_name
from painnet.prediction.describing import Described
from painnet.prediction.model import Model


def familiar_subjects(
    model: Model, corpus: Corpus, described: Described, section: Section, same_people: bool
) -> dict[str, str]:
    """Each with why. `described` is scaled as the model's own features were."""
    card, subjects = model.card, corpus.samples["subject"]
    contents = people.contents_of(corpus, model.settings.cache_dir)
    matches = {who: card.contents[key] for key, who in contents.items() if key in card.contents}
    for of_set, features, held in each_set(described.features):
        sketches = model.final.part(part_name("sketches", of_set))
        held = np.setdiff1d(held, list(described.features.unusable)).astype(int)
        if not len(held) or not len(sketches["points"]):
            continue
        alike = np.full(len(subjects), -1)
        alike[held] = people.matching_subjects(features.values, held, sketches)
        for name, rows in subjects.groupby(subjects).indices.items():
            for trained, count in Counter(alike[rows][alike[rows] >= 0].tolist()).most_common(1):
                # One sample alike may be two dead sensors.
                if count > 1 or 2 * count > len(rows):
                    matches.setdefault(str(name), card.subjects[trained])
    same_corpus = same_people or bool(section and people.is_named(card.corpus, section))
    return people.seen_subjects(subjects.unique(), card.subjects, matches, same_corpus)
