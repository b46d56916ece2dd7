"""Running a feature set over a corpus with its cache, or several sets, to be joined."""

import re

from painnet.config.parts import about, version_of
from painnet.config.settings import Section, Settings, bind
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Corpus, shares_of
from painnet.digests import content_of
from painnet.errors import PainnetError, WriteError
from painnet.features.extraction import Extraction, Features
from painnet.features.joined import Piece, is_joined, join, sets_of


def extract(corpus: Corpus, settings: Settings, section: Section, reporter: Reporter) -> Features:
    if not is_joined(section):
        return _extract_set(corpus, settings, section, "features", reporter)
    shares, sets, pieces = shares_of(corpus), sets_of(section), {}
    for name, own in sets.items():  # a misspelt setting must not wait for the sets before it
        bind(f"features.sets.{name}", own)
    for name, own in sets.items():
        if share := shares.get(own["modality"]):
            reporter.say(f"Feature set: {name}")
            key = f"features.sets.{name}"
            try:
                features = _extract_set(share.corpus, settings, own, key, reporter)
            except WriteError:
                raise
            except PainnetError as error:
                raise _of_set(error, name, sets) from None
            pieces[name] = Piece(_table(features, name), share.rows)
            del features  # or joining could not free it
    return join(pieces, len(corpus.samples), section["of"], sets)


def without_oversized_sets(settings: Settings, corpus: Corpus, reporter: Reporter) -> Settings:
    """Decided before any is computed. A modality's only set stays, and is refused later."""
    features, shares = settings.features, shares_of(corpus)
    for name, most in about(settings.model).most_samples.items():
        sets = sets_of(features)
        modality = sets.get(name, {}).get("modality")
        alike = [own for own in sets.values() if own["modality"] == modality]
        if len(alike) > 1 and modality in shares and len(shares[modality].rows) > most:
            reporter.say(f"Going without {name}, which is too wide for over {most:,} samples.")
            del sets[name]
            features = features | {"of": list(sets), "sets": sets}
    return settings.model_copy(update={"features": features})


def can_embed_in_half(settings: Settings) -> bool:
    sections = sets_of(settings.features).values()
    embeds = any(about(own).embeds and not own.get("tune_blocks") for own in sections)
    if not embeds or settings.precision == "float32":
        return False
    from painnet.core.devices import choose_device  # most studies need no torch

    return choose_device(settings.first_device).type == "cuda"


def _extract_set(
    corpus: Corpus, settings: Settings, section: Section, key: str, reporter: Reporter
) -> Features:
    describe = bind(key, section)
    sources = [version_of(settings.data), version_of(section)]
    cache = Cache(settings.cache_dir, [section, sources, list(map(content_of, section.values()))])
    cache.remove_abandoned_writes()
    skip_bad = bool(settings.data.get("skip_bad"))
    features: Features = describe(corpus, Extraction.on(settings, cache, reporter, skip_bad))
    return features


def _of_set(error: PainnetError, name: str, sets: dict[str, Section]) -> PainnetError:
    """A set names its settings as it has them alone, as in `features.weights`."""
    keys = "|".join(map(re.escape, sets[name]))
    text, count = re.subn(rf"\bfeatures\.({keys})\b", rf"features.sets.{name}.\1", str(error))
    if not count:
        return error
    others = ",".join(other for other in sets if other != name)
    return PainnetError(text + f" Or go without {name}: features.of=[{others}]." * bool(others))


def _table(features: Features, name: str) -> Features:
    if features.values.shape[1:] != (len(features.names),) or not features.names:
        raise PainnetError(
            f"features={name} gave values of shape {features.values.shape} for "
            f"{len(features.names):,} names. To be joined, it must give a column for each name."
        )
    return features
