"""Telling of several faults in one message, so that they can be mended in one go."""

from collections.abc import Sequence

from painnet.errors import BadSample

SKIP_BAD = "data.skip_bad=true leaves out, and counts, samples that cannot be read."
_MOST_SHOWN = 30


def faults_at_once(faults: Sequence[str], *advice: str) -> str:
    if len(faults) == 1:
        return "\n".join([faults[0], *advice])
    lines = [f"- {fault}" for fault in faults[:_MOST_SHOWN]]
    if len(faults) > _MOST_SHOWN:
        lines.append(f"- and {len(faults) - _MOST_SHOWN:,} more.")
    return "\n".join([f"The data has {len(faults):,} faults:", *lines, *advice])


class BadSamples(BadSample):
    def __init__(self, faults: Sequence[str], *advice: str) -> None:
        super().__init__(faults_at_once(faults, *advice))
        self.faults = list(faults)
