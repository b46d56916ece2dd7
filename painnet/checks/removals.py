"""Deciding what to take out of a corpus, so that only the person's response can earn a score."""

from dataclasses import replace

import numpy as np
import pandas as pd

from painnet.checks.codes import kind_of_code
from painnet.checks.columns import find_counters
from painnet.checks.giveaways import accuracy, all_but_separates, beyond_chance, rounded, sides_of
from painnet.checks.survey import Survey, extraction_for_checks, survey
from painnet.config.settings import Removals, Settings, take
from painnet.core.progress import Reporter
from painnet.core.storage import Arrays
from painnet.corpora.corpus import Corpus, Signals, Table, shares_of
from painnet.corpora.removal import without
from painnet.corpora.selection import Selection, allowed_checks, only
from painnet.errors import BadSample, PainnetError, listed
from painnet.features.extraction import Extraction
from painnet.formats.tables.sheet import folded
from painnet.protocol.design import is_between_people
from painnet.protocol.preparation.reading import filters_windows_alone, in_study, is_regression

_SHORT = "its window is far shorter than the others"
_OTHER_DEVICE = "its rate goes with the class, and resampling does not hide which device it was"
_LEAST_HUMMING = 0.05  # of a recording's seconds
_DIFFERENCES = (2, 6)  # orders, which see the upper half of the band and its very top


def remove_giveaways(
    corpus: Corpus, settings: Settings, reporter: Reporter
) -> tuple[Corpus, Settings]:
    """The corpus without them, and the settings that record what went."""
    if corpus.simulated:
        return corpus, settings
    removals, allowed = Removals(), allowed_checks(settings.data)
    scored, regression = in_study(corpus, settings), is_regression(corpus, settings)
    for own, rows in shares_of(corpus).values():
        if isinstance(own.source, Table) and "codes" not in allowed:
            codes = codes_in_table(own.samples, own.source)
            if len(codes) < len(own.source.names):
                removals = removals.model_copy(update={"columns": codes})
        elif isinstance(own.source, Signals):
            signals = _Signals(
                own, scored[rows], regression, extraction_for_checks(settings, reporter)
            )
            found = signals.removals(allowed, take(Selection, settings.data, "data")[0].min_quality)
            samples = {why: rows[places].tolist() for why, places in found.samples.items()}
            removals = found.model_copy(update={"samples": samples})
    if removals == Removals():
        return corpus, settings
    settings = settings.model_copy(update={"removed": removals})
    return without(corpus, removals, filters_windows_alone(settings.features)), settings


def codes_in_table(samples: pd.DataFrame, table: Table) -> dict[str, str]:
    found = find_counters(table.values, samples["subject"].to_numpy())
    return {table.names[column]: "a clock or a counter" for column in np.flatnonzero(found)}


def codes_in_signals(corpus: Corpus, found: Survey, regression: bool) -> dict[str, str]:
    """An action unit may be on or off, like a trigger, but is known to be the face's."""
    assert isinstance(corpus.source, Signals)
    points, samples = found.seconds * found.rate, corpus.samples
    kinds = (
        channel.kind != "au"
        and kind_of_code(found.shape[:, n], found.rate[:, n], points[:, n], samples, regression)
        for n, channel in enumerate(corpus.source.channels)
    )
    return {name: kind for name, kind in zip(found.channels, kinds, strict=True) if kind}


class _Signals:
    def __init__(
        self, corpus: Corpus, scored: np.ndarray, regression: bool, extraction: Extraction
    ) -> None:
        self.corpus, self.regression, self.extraction = corpus, regression, extraction
        self.found = survey(corpus, extraction)
        self.used = scored & np.isfinite(self.found.seconds).all(axis=1)
        self.sides = [
            _placed(side, scored) for _, side in sides_of(corpus.samples[scored], regression)
        ]
        self.subjects = pd.factorize(corpus.samples["subject"])[0]

    def removals(self, allowed: list[str], least: float | dict[str, float] | None) -> Removals:
        found, used = self.found, self.used
        if not used.any():
            return Removals()
        judged = replace(
            found, shape=found.shape[used], rate=found.rate[used], seconds=found.seconds[used]
        )
        codes = codes_in_signals(only(self.corpus, used), judged, self.regression)
        # With nothing else in the files, there is no study, and the checks refuse it.
        codes = {} if "codes" in allowed or len(codes) == len(found.channels) else codes
        kept = [place for place, name in enumerate(found.channels) if name not in codes]
        hums = np.fmax.reduce(found.hum, axis=0) > _LEAST_HUMMING
        removals = Removals(channels=codes, hum=[found.channels[n] for n in kept if hums[n]])
        if least is not None:
            removals = self._of_good_quality(removals, least, kept)
        if "length" not in allowed:
            removals = self._of_one_length(removals, found.seconds[:, kept])
        if "rate" not in allowed:
            removals = self._of_one_rate(removals, kept)
        return removals

    def _of_good_quality(
        self, removals: Removals, least: float | dict[str, float], channels: list[int]
    ) -> Removals:
        names = {folded(self.found.channels[n]): n for n in channels}
        samples = {}
        for name, own in (
            least if isinstance(least, dict) else dict.fromkeys(names, least)
        ).items():
            if (place := names.get(folded(name))) is None:
                raise PainnetError(f"data.min_quality names no channel '{name}': {listed(names)}.")
            if (poor := self.used & (self.found.quality[:, place] < own)).any():
                why = f"the quality of {self.found.channels[place]} is under {own:g}"
                samples[why], self.used = np.flatnonzero(poor).tolist(), self.used & ~poor
        if not self.used.any():
            raise PainnetError("No sample reaches data.min_quality. `painnet check` shows theirs.")
        return removals.model_copy(update={"samples": samples})

    def _of_one_length(self, removals: Removals, seconds: np.ndarray) -> Removals:
        if not any(self._goes_with_class(own) for own in np.unique(rounded(seconds), axis=1).T):
            return removals
        lengths = seconds.min(axis=1)
        short = self.used & (lengths < np.quantile(lengths[self.used], 0.05, method="higher") / 2)
        self.used = self.used & ~short
        samples = {_SHORT: np.flatnonzero(short).tolist()} if short.any() else {}
        shortest = float(lengths[self.used].min())
        return removals.model_copy(
            update={"seconds": shortest, "samples": removals.samples | samples}
        )

    def _of_one_rate(self, removals: Removals, channels: list[int]) -> Removals:
        """A device's noise may outlast resampling. Then only samples of one rate are compared."""
        rates = rounded(self.found.rate)
        telling = [place for place in channels if self._goes_with_class(rates[:, place])]
        if not telling:
            return removals
        lowest = {
            self.found.channels[n]: float(self.found.rate[self.used, n].min()) for n in telling
        }
        devices = np.unique(np.nan_to_num(rates[:, telling]), axis=0, return_inverse=True)[
            1
        ].ravel()
        for anti_alias in (True, False):
            tried = removals.model_copy(update={"rates": lowest, "anti_alias": anti_alias})
            if not self._shows_device(self._noise(tried), devices):
                return tried
        for device in np.argsort(-np.bincount(devices[self.used]), kind="stable"):
            own = self.used & (devices == device)
            sides = [side for side in self.sides if (side & self.used).any()]
            if all(len(set(self.subjects[own & side])) > 1 for side in sides):
                others = {_OTHER_DEVICE: np.flatnonzero(self.used & ~own).tolist()}
                return removals.model_copy(update={"samples": removals.samples | others})
        return removals

    def _goes_with_class(self, values: np.ndarray) -> bool:
        """Evening out costs little, so weak evidence is enough. Few people can give no other."""
        distinct, ranks = np.unique(values[self.used], return_inverse=True)
        if len(distinct) < 2:
            return False
        subjects = pd.factorize(self.subjects[self.used])[0]
        for side in (side[self.used] for side in self.sides):
            score = accuracy(ranks, side)
            if all_but_separates(ranks, side) or (
                score >= 0.6 and is_between_people(subjects, side)
            ):
                return True
            if score >= 0.52 and beyond_chance(ranks, side, subjects, 0.05):
                return True
        return False

    def _shows_device(self, noise: np.ndarray, devices: np.ndarray) -> bool:
        """Within a class where it has several devices, so that a true response is not blamed."""
        known = self.used & np.isfinite(noise).all(axis=1)
        mixed = [own for side in self.sides if len(set(devices[own := side & known])) > 1]
        for own in mixed or [known]:
            side = devices[own] == np.bincount(devices[own], minlength=1).argmax()
            subjects = pd.factorize(self.subjects[own])[0]
            for measure in noise[own].T:
                ranks = np.unique(measure, return_inverse=True)[1]
                if all_but_separates(ranks, side) or (
                    accuracy(ranks, side) >= 0.6 and beyond_chance(ranks, side, subjects, 0.01)
                ):
                    return True
        return False

    def _noise(self, removals: Removals) -> np.ndarray:
        """(samples, measures): how rough each resampled channel is."""
        corpus = without(self.corpus, removals.model_copy(update={"samples": {}}), True)
        assert isinstance(corpus.source, Signals)
        recordings = corpus.source.recordings

        def measure() -> Arrays:
            noise = np.full((len(self.used), len(removals.rates), len(_DIFFERENCES)), np.nan)
            for recording in recordings:
                try:
                    traces = recording.load()
                except BadSample:
                    continue
                for channel, trace in enumerate(traces[name] for name in removals.rates):
                    for row, start, stop in zip(
                        recording.rows, trace.starts, trace.stops, strict=True
                    ):
                        if stop - start > max(_DIFFERENCES):
                            window = trace.values[start:stop]
                            noise[row, channel] = [
                                np.abs(np.diff(window, n)).mean() for n in _DIFFERENCES
                            ]
            return {"noise": noise.reshape(len(noise), -1)}

        return self.extraction.cache.fetch(["noise", corpus.source.fingerprint()], measure)["noise"]


def _placed(side: np.ndarray, among: np.ndarray) -> np.ndarray:
    whole = np.zeros(len(among), bool)
    whole[among] = side
    return whole
