"""An outcome's cells: one for each stratum and arm, less those that an assumption ties."""

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.encouragement.strata import Strata
from cedcli.designs.responses import shape_of
from cedcli.designs.uptake import UPTAKE
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.mixture import Cell, Regression


def observed_groups(strata: Strata) -> Array:
    """(stratum, arm): twice the arm, plus the uptake."""
    return 2 * np.arange(2) + np.array([UPTAKE[name] for name in strata.names])


def cell_table(strata: Strata) -> Array:
    """Which cell each (stratum, arm) is."""
    table = np.arange(2 * len(strata.names)).reshape(-1, 2)
    complier = strata.names.index("complier")
    for stratum, name in enumerate(strata.names):
        if name in strata.excluded:
            table[stratum, 1] = table[stratum, 0]
        if name in strata.ignorable:
            arm = UPTAKE[name][0]  # the one in which compliers do as they do
            table[table == table[stratum, arm]] = table[complier, arm]
    return np.unique(table, return_inverse=True)[1].reshape(-1, 2)


def _named(strata: Strata, members: Array) -> tuple[str, int]:
    """Some of the (stratum, arm), and whose slopes they have: a mover's, if there is one."""
    own = {name: arms for name, arms in zip(strata.names, members, strict=True) if arms.any()}
    label = " + ".join(n if arms.all() else f"{n}({arms.argmax()})" for n, arms in own.items())
    return label, strata.names.index(max(own, key=lambda name: len({*UPTAKE[name]})))


def cells_of(strata: Strata, family: Family) -> tuple[Cell, ...]:
    """The flexible family tells two strata apart only where exclusion does. See `division`."""
    table, groups, cells = cell_table(strata), observed_groups(strata), []
    excluded = np.isin(strata.names, strata.excluded)
    for cell in range(table.max() + 1):
        fitted = own = table == cell
        group = groups[own][0]
        if isinstance(family, Flexible) and not (groups == group)[excluded].any():
            fitted = groups == group
        regression = Regression(*_named(strata, fitted), shape_of(family, bool(group % 2)))
        cells.append(Cell(*_named(strata, own), regression))
    return tuple(cells)
