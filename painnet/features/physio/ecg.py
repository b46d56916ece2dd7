"""The electrocardiogram: heartbeats, their variability and their shape."""

import numpy as np

from painnet.features.quantiles import quantiles

from . import rhythm
from .conditioning import high_pass, low_pass, running_rms
from .events import first_fall_to, highest_between, refine_peaks, snippets
from .rhythm import Beats
from .traces import Features, Traces

# The QRS complex stands out from P and T waves, muscle and mains in this band.
QRS_HERTZ = (6.0, 25.0)
QRS_REACH_SECONDS = 0.06
BEAT_REACH_SECONDS = 0.25
LEAST_QRS_SHARE = 0.35
# Noise has peaks too, but they neither stand far above the rest nor resemble each other.
LEAST_CONTRAST = 4.0
LEAST_LIKENESS = 0.6


def features(wave: Traces) -> Features:
    beats, upright, likeness = find_beats(wave)
    events, peak = beats.events, np.rint(beats.time * wave.rate).astype(np.intp)
    reach = round(QRS_REACH_SECONDS * wave.rate)
    complexes = snippets(upright, events, peak, reach)
    height = np.ptp(complexes, axis=1)
    half = upright[events.window, peak] / 2
    before, after = (first_fall_to(upright, events, peak, peak + k, half) for k in (-reach, reach))
    return rhythm.features(beats, wave.seconds) | {
        "beat_likeness": likeness,
        "log_qrs_amplitude": wave.log_in_units(events.mean(height)),
        "qrs_amplitude_variation": events.variation(height),
        "qrs_amplitude_slope": events.trend(height, beats.time) / events.mean(height),
        "r_width": events.median(after - before) / wave.rate,
    }


def find_beats(wave: Traces) -> tuple[Beats, np.ndarray, np.ndarray]:
    """The R peaks, the levelled signal with those peaks upwards, and how alike the beats are.

    A window whose peaks do not look like heartbeats has none.
    """
    rate, reach = wave.rate, round(QRS_REACH_SECONDS * wave.rate)
    qrs = low_pass(high_pass(wave.z, rate, QRS_HERTZ[0]), rate, QRS_HERTZ[1])
    energy = running_rms(qrs, rate, QRS_REACH_SECONDS)
    events, centre = rhythm.pick_beats(energy, rate, LEAST_QRS_SHARE)
    # A complex cut by the window's edge cannot be timed.
    whole = (centre >= reach) & (centre < energy.shape[1] - reach)
    events, centre = events.where(whole), centre[whole]

    levelled = low_pass(high_pass(wave.z, rate, 2.0), rate, 30.0)
    complexes = snippets(levelled, events, centre, reach)
    inverted = events.median(complexes.max(axis=1) + complexes.min(axis=1)) < 0
    upright = np.where(inverted[:, None], -levelled, levelled)
    peak = highest_between(upright, events, centre - reach, centre + reach)

    likeness = events.median(
        rhythm.likeness(upright, events, peak, round(BEAT_REACH_SECONDS * rate))
    )
    contrast = events.median(energy[events.window, centre]) / quantiles(energy, [0.25])[0]
    trusted = ((likeness >= LEAST_LIKENESS) & (contrast >= LEAST_CONTRAST))[events.window]
    time = refine_peaks(upright, events, peak) / rate
    return Beats(events.where(trusted), time[trusted]), upright, likeness
