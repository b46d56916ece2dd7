"""The picture that `painnet check` draws."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painnet.checks.responses import MeanResponses, Panel
from painnet.report.style import COLOURS, drawing, png, short

_ACROSS = 3


def draw_responses(responses: MeanResponses) -> bytes:
    with drawing():
        return png(figure_of(responses), dpi=130)


def figure_of(responses: MeanResponses) -> Figure:
    pictures = dict(responses.pictures)
    count = max(1, len(responses.panels) + len(pictures) + (len(pictures) > 1))
    across = 2 if count == 4 else min(count, _ACROSS)
    down = math.ceil(count / across)
    figure = Figure((4.4 * across + 2.6 * (across == 1), 3.4 * down + 1.6 * (count == 1)))
    figure.set_layout_engine("constrained")
    figure.suptitle(responses.title if responses.panels else "Mean pictures")
    places = (figure.add_subplot(down, across, number + 1) for number in range(count))
    for number, panel in enumerate(responses.panels):
        axes = next(places)
        _draw_panel(axes, panel)
        if not number:
            names = list(map(short, panel.curves))
            figure.legend(axes.lines, names, title="Label", loc="outside right center")
    for label, frame in pictures.items():
        axes = next(places)
        axes.imshow(frame, cmap="gray", vmin=0, vmax=255)
        axes.set(title=f"Mean frame: {short(label)}", xticks=[], yticks=[])
    if len(pictures) > 1:
        labels = list(pictures)
        change = pictures[labels[-1]] - pictures[labels[0]]
        axes, reach = next(places), max(1, np.abs(change).max())
        shown = axes.imshow(change, cmap="RdBu_r", vmin=-reach, vmax=reach)
        axes.set(title=f"{short(labels[-1])} less {short(labels[0])}", xticks=[], yticks=[])
        figure.colorbar(shown, ax=axes, label="Grey levels")
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    axes.set_title(short(panel.title))
    for number, (mean, error) in enumerate(panel.curves.values()):
        colour = COLOURS[number % len(COLOURS)]
        if isinstance(panel.axis, list):
            rows = np.arange(len(mean))
            axes.plot(mean, rows, "o", color=colour, markersize=4)
            axes.hlines(rows, mean - error, mean + error, color=colour)
        else:
            axes.plot(panel.axis, mean)
            axes.fill_between(panel.axis, mean - error, mean + error, color=colour, alpha=0.2, lw=0)
    if isinstance(panel.axis, list):
        axes.set_yticks(range(len(panel.axis)), list(map(short, panel.axis)))
        axes.invert_yaxis()
        axes.set_xlabel(panel.measure)
    else:
        axes.set(xlabel="Seconds", ylabel=panel.measure)
