"""The types of people that one assignment and its uptake show, and who could be of which."""

from collections.abc import Sequence

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Assumptions
from cedcli.data.column import Column
from cedcli.designs.randomization import ARMS

# In each arm.
UPTAKE = {"never_taker": (0, 0), "complier": (0, 1), "always_taker": (1, 1), "defier": (1, 0)}


def implied(arm: Array, uptake: Array) -> Array:
    """Filled in for an arm that has no record of it, where the strata leave no doubt."""
    unrecorded = [index for index in (0, 1) if np.isnan(uptake[arm == index]).all()]
    return np.where(np.isin(arm, unrecorded), arm, uptake)


def _strata_seen(
    column: Column, arm: Array, uptake: Array, *, defiers: bool
) -> tuple[list[str], list[str]]:
    """Leave out a stratum if nobody shows the uptake that only it could show."""
    for index, name in enumerate(ARMS):
        if np.isnan(uptake[arm == index]).all():
            example = ("never_taker, complier", "complier, always_taker")[index]
            raise column.refuse(
                f"it is blank for the whole {name} arm, so the data cannot say which strata "
                "exist. Declare them under assumptions.strata; if "
                f"{('no control could take up', 'all the encouraged took up')[index]}:\n"
                f"    assumptions: {{strata: [{example}]}}"
            )
    names, notes = list(UPTAKE), []
    if not np.any(uptake[arm == 0] == 1):
        names.remove("always_taker")
        notes.append("No control took up, so the model has no always-takers.")
    if not np.any(uptake[arm == 1] == 0):
        names.remove("never_taker")
        notes.append("All of the encouraged took up, so the model has no never-takers.")
    if defiers and notes:
        notes.append("That rules out defiers too, so monotonicity holds without being assumed.")
    if notes or not defiers:
        names.remove("defier")
    return names, notes


def _require_compliers(column: Column, arm: Array, uptake: Array, names: list[str]) -> None:
    rates, variance = [], 0.0
    for index, only in enumerate(("always_taker", "never_taker")):
        recorded = uptake[(arm == index) & ~np.isnan(uptake)]
        stratum = only if only in names else "defier"
        if not len(recorded) and stratum in names:
            raise column.refuse(
                f"it is blank for the whole {ARMS[index]} arm, so nothing tells a {stratum} from "
                f"a complier. Remove {stratum} from assumptions.strata, if there can be none."
            )
        rates.append(recorded.mean() if len(recorded) else float(index))
        variance += rates[-1] * (1 - rates[-1]) / max(len(recorded), 1)
    # With only one other stratum, a single person can prove that compliers exist.
    noise = np.sqrt(variance) if len(names) > 2 else 0
    if rates[1] - rates[0] <= noise:
        raise column.refuse(
            f"there is no sign of any complier: {rates[1]:.1%} took up in the encouraged arm and "
            f"{rates[0]:.1%} in the control arm"
            f"{', which is within one standard error' if rates[1] > rates[0] else ''}. "
            "Check that neither the assignment nor the uptake is coded the wrong way round."
        )


def possible_types(names: Sequence[str], column: Column, arm: Array, uptake: Array) -> Array:
    """(person, type). Without an assignment or an uptake, every type is possible."""
    shown = np.array([UPTAKE[name] for name in names]).T[(arm == 1).astype(int)]
    possible = (shown == uptake[:, None]) | np.isnan(uptake + arm)[:, None]

    for index, stratum in enumerate(("always_taker", "never_taker")):
        misfit = ~possible.any(axis=1) & (arm == index)
        if misfit.any():
            raise column.refuse_rows(
                misfit,
                f"They {('took up', 'did not take up')[index]} in the {ARMS[index]} arm, which "
                f"fits no declared stratum. Add {stratum} to assumptions.strata, or correct them.",
            )
    return possible


def find_types(
    assumptions: Assumptions, column: Column, arm: Array, uptake: Array
) -> tuple[list[str], Array, list[str]]:
    """Their names, which of them each person could be, and notes."""
    if np.isnan(uptake).all():
        raise column.refuse("every value is missing.")
    if (declared := assumptions.strata) is None:
        names, notes = _strata_seen(column, arm, uptake, defiers=not assumptions.monotonicity)
    else:
        names, notes = [name for name in UPTAKE if name in declared], []
    possible = possible_types(names, column, arm, uptake)
    _require_compliers(column, arm, uptake, names)
    return names, possible, notes
