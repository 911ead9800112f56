"""A power curve, and the ranks' distribution functions within their band."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cedcli.calibration.uniformity import GRID, band, ranks_below, ranks_by_quantity
from cedcli.designs.effects import Effect, focal
from cedcli.reporting.html.canvas import DESIGN, GREY, MODEL, PALE, panels, wrapped
from cedcli.reporting.names import effect_name

MOST_PANELS = 12


def power_curves(table: pd.DataFrame, unit: str) -> Figure:
    rows = {Effect(*k): own for k, own in table.groupby([*Effect._fields], sort=False)}  # type: ignore[arg-type]
    shown = [*[each for each in rows if each.estimand == "ITT"][:1], *focal(rows)][:MOST_PANELS]
    figure, every = panels(len(shown), 3, 2.2, sharey=True)
    for axes, effect in zip(every, shown, strict=True):
        own = rows[effect]
        axes.errorbar(own[unit], own["power"], 2 * own["power_mcse"], color=MODEL, marker="o")
        axes.axhline(0.8, color=GREY, linewidth=0.6, linestyle="dashed")
        axes.set(title=wrapped(effect_name(effect), 32), xlabel=unit, ylim=(0, 1.03))
        axes.set_yticks(np.arange(6) / 5)
    figure.supylabel("power, with two Monte Carlo errors", fontsize="medium")
    return figure


def rank_curves(replicates: pd.DataFrame, judged: pd.DataFrame) -> Figure:
    ranks = ranks_by_quantity(replicates)
    figure, (effects, parameters) = panels(2, 2, 2.8, sharey=True)
    for axes, title in ((effects, "effects"), (parameters, "parameters")):
        axes.fill_between(GRID, *band(max(map(len, ranks.values())), len(ranks)) - GRID, color=PALE)
        axes.set(title=title, xlabel="rank of the truth among the draws", xlim=(0, 1))
    for (effect, own), uniform in zip(ranks.items(), judged["uniform"], strict=True):
        style = {"color": MODEL, "alpha": 0.4} if uniform else {"color": DESIGN}
        axes = effects if effect.population else parameters
        axes.plot(GRID, ranks_below(own) / len(own) - GRID, linewidth=0.8, **style)
    effects.set_ylabel("fraction below, less the uniform one")
    return figure
