"""The look that all figures share, and their two building blocks: panels and rows of intervals."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cedcli.text import printable

WIDTH = 7.0  # inches
# Okabe and Ito's colours, which readers of every kind of colour vision can tell apart.
MODEL, DESIGN, OTHER, GREY, PALE = "#0072b2", "#d55e00", "#009e73", "#555555", "#d9d9d9"
STYLE: Any = {
    "font.size": 8.5,
    "font.family": "sans-serif",
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with two dollar signs is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "ced",
    "pdf.fonttype": 42,
}
UNDATED = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


class Row(NamedTuple):
    """A heading if it has no figures. Each has the `lower` and `upper` of an interval."""

    label: str
    posterior: Any = None
    design: Any = None
    bounds: Any = None
    colour: str = MODEL


@contextmanager
def styled(kind: str = "svg") -> Iterator[None]:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | STYLE), warnings.catch_warnings():
        # In SVG the reader's own fonts draw the text, so a glyph that ours lacks is no loss.
        warnings.filterwarnings("ignore" if kind == "svg" else "default", "Glyph")
        yield


def drawn(figure: Figure, kind: str) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, metadata=UNDATED[kind])
    figure.set_layout_engine("none")  # it is laid out now, and that is the slow part
    return content.getvalue()


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="...")


def panels(count: int, across: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH, down * height + 0.3), layout="constrained")
    every = figure.subplots(down, across, squeeze=False, **options).ravel().tolist()
    for spare in every[count:]:
        spare.remove()
    for axes in every[:count]:
        axes.locator_params(nbins=4)
    return figure, every[:count]


def _interval(axes: Axes, place: float, point: float, row: Any, colour: str, marker: str) -> None:
    # An unbounded end runs off the edge, without stretching the axis.
    ends = np.nan_to_num([row.lower, row.upper], posinf=1e30, neginf=-1e30, nan=np.nan)
    line = Line2D(ends, [place] * 2, color=colour, linewidth=1.4)
    axes.add_line(line) if np.isfinite(row.upper - row.lower) else axes.add_artist(line)
    axes.plot(point, place, marker, color=colour, markersize=4.5)


def draw_rows(axes: Axes, rows: Sequence[Row], *, zero: bool = True, width: int = 44) -> None:
    for place, row in enumerate(rows):
        if row.bounds:
            span = row.bounds.lower_bound, row.bounds.upper_bound
            axes.plot(span, [place] * 2, color=PALE, linewidth=11, solid_capstyle="butt", zorder=0)
        lift = 0.16 * bool(row.posterior and row.design)
        if row.posterior:
            _interval(axes, place - lift, row.posterior.mean, row.posterior, row.colour, "o")
        if row.design:
            _interval(axes, place + lift, row.design.estimate, row.design, DESIGN, "s")
    axes.set_yticks(range(len(rows)), [wrapped(row.label, width) for row in rows])
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_fontweight("normal" if any(row[1:4]) else "bold")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if zero:
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)


def forest(rows: Sequence[Row], axis: str, *, zero: bool = True) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.27 * len(rows) + 0.95), layout="constrained")
    axes = figure.subplots()
    draw_rows(axes, rows, zero=zero)
    axes.set_xlabel(wrapped(axis, 60))
    keys = {
        "posterior": Line2D([], [], color=MODEL, marker="o", markersize=4.5),
        "design": Line2D([], [], color=DESIGN, marker="s", markersize=4.5),
        "bounds": Line2D([], [], color=PALE, linewidth=9),
    }
    names = {"posterior": "posterior", "design": "design-based", "bounds": "bounds"}
    used = [name for name in keys if any(getattr(row, name) for row in rows)]
    if used[1:]:
        handles, labels = [keys[name] for name in used], [names[name] for name in used]
        figure.legend(handles, labels, loc="outside upper right", ncols=3)
    return figure
