"""The table of histories: what people were assigned, what they took, and what that makes them."""

from itertools import compress

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.designs.sequential.stages import Stage
from cedcli.designs.sequential.trial import Trial

MARKS = np.array(list("01-?"))  # the last is for what is missing


def _marks(stage: Stage, values: Array) -> Array:
    return np.where(stage.eligible == 0, 2, np.nan_to_num(values, nan=3)).astype(int)


def history_keys(trial: Trial) -> tuple[Array, Array]:
    """Each person's marks, and one number that stands for them all."""
    stages = trial.recorded
    marks = np.array(
        [_marks(each, each.assignment) for each in stages]
        + [_marks(each, each.uptake) for each in stages]
    )
    return marks, np.ravel_multi_index(tuple(marks), (len(MARKS),) * len(marks))


def history_table(trial: Trial) -> pd.DataFrame:
    (marks, keys), possible, rows = history_keys(trial), trial.strata.possible(trial.recorded), []
    for key, first in zip(*np.unique(keys, return_index=True), strict=True):
        assigned, took = ("".join(part) for part in np.split(MARKS[marks[:, first]], 2))
        strata = " or ".join(compress(trial.strata.names, possible[first]))
        row = {"assigned": assigned, "took": took, "strata": strata, "contradicts": not strata}
        rows.append(row | trial.tally(keys == key))
    return pd.DataFrame(rows)
