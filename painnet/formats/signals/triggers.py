"""Events from a channel of trigger codes."""

import numpy as np

from painnet.formats.signals.contents import Event, Signal

IDLE = "0"  # the code between events
_MOST_NOISE = 0.3  # of a line whose levels are whole numbers
_SETTLING_POINTS = 2


def events_in(trigger: Signal) -> list[Event]:
    """One for each stretch of one code, the idle one included."""
    values = np.nan_to_num(trigger.values)
    codes = np.rint(values)
    if np.mean(np.diff(values) == 0) > 0.9 and len(np.unique(values)) < 256:
        codes = np.where(np.abs(values - codes) < 0.02, codes, values.round(3))
    elif np.quantile(np.abs(values - codes), 0.99) > _MOST_NOISE or np.ptp(codes) == 0:
        codes = 1.0 * (values > (values.min() + values.max()) / 2)  # an analogue line: off or on
    firsts = np.r_[0, np.flatnonzero(np.diff(codes)) + 1]
    lengths, codes = np.diff(firsts, append=len(codes)), codes[firsts]
    # On its way between two levels, a line passes through others.
    before, after = np.r_[codes[0], codes[:-1]], np.r_[codes[1:], codes[-1]]
    passing = (lengths <= _SETTLING_POINTS) & ((codes - before) * (after - codes) > 0)
    return [
        Event(trigger.origin + first / trigger.rate, length / trigger.rate, f"{code + 0.0:.12g}")
        for first, length, code in zip(
            *(own[~passing].tolist() for own in (firsts, lengths, codes)), strict=True
        )
    ]
