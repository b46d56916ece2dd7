"""Files that give one channel in different units, and do not say so."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from painnet.checks.findings import Finding
from painnet.checks.survey import Survey
from painnet.corpora.corpus import Corpus, Signals
from painnet.errors import listed

# As powers of ten. People differ by a few times, and fill the range between its ends.
_LEAST_GAP, _LEAST_RATIO, _SURE_RATIO = 2.0, 2.5, 4.5


def find_mixed_units(corpus: Corpus, found: Survey) -> Iterator[Finding]:
    """One file that is a thousand times smaller may be a loose electrode. Several are not."""
    assert isinstance(corpus.source, Signals)
    recordings = corpus.source.recordings
    rows = [recording.rows[0] for recording in recordings]
    subjects = corpus.samples["subject"].to_numpy()[rows]
    names = [
        str(r.files[0]) if r.files else who for r, who in zip(recordings, subjects, strict=True)
    ]
    dead = np.array([(found.flat[r.rows] == 1).all(axis=0) for r in recordings])
    with np.errstate(divide="ignore"):
        sizes = (
            pd.DataFrame(np.where(dead, np.nan, np.log10(found.size[rows]))).groupby(names).median()
        )
    for place, channel in enumerate(corpus.source.channels):
        own = sizes[place][np.isfinite(sizes[place])].sort_values()
        if len(own) < 2 or channel.kind == "au" or (gaps := np.diff(own)).max() < _LEAST_GAP:
            continue
        small, large = own.iloc[: gaps.argmax() + 1], own.iloc[gaps.argmax() + 1 :]
        if (ratio := large.median() - small.median()) < _LEAST_RATIO:
            continue
        odd, how = (small, "smaller") if len(small) <= len(large) else (large, "larger")
        is_sure = ratio >= _SURE_RATIO or len(small) > 1
        yield Finding(
            "fault" if is_sure else "caveat",
            "units",
            f"{channel.name} is about {10 ** round(ratio):,} times {how} in {listed(odd.index, 4)} "
            "than elsewhere, as if in another unit.",
            f"Save all in one unit, or state each in its header, as in '{channel.name} (mV)'.",
        )
