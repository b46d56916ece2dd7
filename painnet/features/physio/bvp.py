"""The blood-volume pulse: pulse waves, their variability and their shape."""

import numpy as np

from . import rhythm
from .conditioning import high_pass, low_pass
from .events import first_fall_to, highest_between, refine_peaks
from .pulse_rate import pulse_rate
from .rhythm import Beats
from .traces import Features, Traces, skewness

PULSE_HERTZ = (0.5, 8.0)
# A dicrotic wave rises at most about half as steeply as the upstroke before it.
LEAST_UPSTROKE_SHARE = 0.6
# The foot and the crest lie within this time of the upstroke's steepest point.
UPSTROKE_REACH_SECONDS = 0.25
PULSE_REACH_SECONDS = 0.5
LEAST_LIKENESS = 0.8
# Where more intervals than this are doubtful, the beats must agree with the spectrum's rate.
MOST_DOUBTFUL_SHARE = 0.1
MOST_DISAGREEMENT_PER_MINUTE = 5.0


def features(wave: Traces) -> Features:
    beats, upright, likeness = find_pulses(wave)
    beats, per_minute = _checked_by_spectrum(beats, pulse_rate(upright, wave.rate).per_minute)
    events, upstroke = beats.events, np.rint(beats.time * wave.rate).astype(np.intp)
    reach, last = round(UPSTROKE_REACH_SECONDS * wave.rate), upright.shape[1] - 1
    foot = highest_between(-upright, events, upstroke - reach, upstroke)
    crest = highest_between(upright, events, upstroke, upstroke + reach)
    whole = np.where((foot > 0) & (crest < last) & ~np.asarray(beats.doubtful), 1, np.nan)
    top = upright[events.window, crest]
    height = whole * (top - upright[events.window, foot])
    rise = whole * (refine_peaks(upright, events, crest) - refine_peaks(-upright, events, foot))
    before, after = (
        first_fall_to(upright, events, crest, end, top - height / 2)
        for end in (foot, events.following(foot, otherwise=last))
    )
    return rhythm.features(beats, wave.seconds) | {
        "heart_rate": per_minute,
        "beat_likeness": likeness,
        "log_pulse_amplitude": wave.log_in_units(events.mean(height)),
        "pulse_amplitude_variation": events.variation(height),
        "pulse_amplitude_slope": events.trend(height, beats.time) / events.mean(height),
        "pulse_rise_time": events.median(rise) / wave.rate,
        "pulse_width": events.median(after - before) / wave.rate,
    }


def _checked_by_spectrum(beats: Beats, by_spectrum: np.ndarray) -> tuple[Beats, np.ndarray]:
    """The beats that can be trusted, and each window's rate: theirs, or else the spectrum's."""
    events, intervals = beats.events, beats.intervals
    by_beats = 60 / events.mean(intervals)
    is_clean = events.count(intervals) >= (1 - MOST_DOUBTFUL_SHARE) * (events.count() - 1)
    trusted = is_clean | ~(np.abs(by_beats - by_spectrum) > MOST_DISAGREEMENT_PER_MINUTE)
    trusted &= ~np.isnan(by_beats)
    kept = trusted[events.window]
    beats = Beats(events.where(kept), beats.time[kept], np.asarray(beats.doubtful)[kept])
    return beats, np.where(trusted, by_beats, by_spectrum)


def find_pulses(wave: Traces) -> tuple[Beats, np.ndarray, np.ndarray]:
    """Each upstroke's steepest moment, the pulse with upstrokes rising, and how alike they are.

    A window whose upstrokes do not look like pulse waves has none.
    """
    rate = wave.rate
    pulse = low_pass(high_pass(wave.z, rate, PULSE_HERTZ[0]), rate, PULSE_HERTZ[1])
    # Some sensors report light, which falls as the vessels fill. The right way up, crests are
    # narrower than troughs and rises steeper than falls; either sign alone fails on some sensors.
    inverted = skewness(pulse) + skewness(np.diff(pulse, axis=1)) < 0
    upright = np.where(inverted[:, None], -pulse, pulse)
    slope = np.gradient(upright, axis=1)
    events, upstroke = rhythm.pick_beats(slope, rate, LEAST_UPSTROKE_SHARE)
    margin = 0.1 * rate
    whole = (upstroke >= margin) & (upstroke < pulse.shape[1] - margin)
    events, upstroke = events.where(whole), upstroke[whole]

    of_each = rhythm.likeness(slope, events, upstroke, round(PULSE_REACH_SECONDS * rate))
    likeness = events.median(of_each)
    trusted = (likeness >= LEAST_LIKENESS)[events.window]
    time = refine_peaks(slope, events, upstroke) / rate
    # The shape of a beat near the window's edge is cut short, and so says little of it.
    inner = np.abs(time - wave.seconds / 2) < wave.seconds / 2 - PULSE_REACH_SECONDS
    doubtful = inner & (of_each < LEAST_LIKENESS)
    return Beats(events.where(trusted), time[trusted], doubtful[trusted]), upright, likeness
