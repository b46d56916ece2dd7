"""The headline against the number of training subjects."""

import numpy as np
from matplotlib.figure import Figure

from painnet.report.figures import measure_of, sheet
from painnet.report.record import Record
from painnet.report.style import COLOURS


def against_subjects(record: Record) -> Figure:
    (scale, measure), points = measure_of(record), record.metrics["learning_curve"]["points"]
    sizes = [point["trained_on"] for point in points]
    ends = scale * np.array([point["interval"] or [np.nan] * 2 for point in points]).T
    figure = sheet(record, 4.2, 2.8)
    axes = figure.subplots()
    axes.vlines(sizes, *ends, color=COLOURS[0], alpha=0.35, lw=3)
    axes.plot(sizes, scale * np.array([p["value"] for p in points], float), "o-", ms=4, lw=1)
    axes.axhline(scale * record.metrics["headline"]["chance"], color=COLOURS[1], ls="--", lw=1)
    axes.set(xscale="log", xlabel="Training subjects in each fold", ylabel=measure)
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    return figure
