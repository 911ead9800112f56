"""An encouragement trial, and its effects, if one of the assumptions fails."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cedcli.arrays import Array
from cedcli.config.homogeneity import borrowing
from cedcli.config.schema import Config
from cedcli.designs.effects import Draws, Effect, headline, on_scale
from cedcli.designs.encouragement.cells import cell_table, observed_groups
from cedcli.designs.encouragement.contrasts import Contrasts
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.uptake import UPTAKE
from cedcli.model.correction import cell_offsets
from cedcli.model.populations import StratumMeans


def _with_strata(trial: Trial, names: tuple[str, ...], uptake: Array) -> Trial:
    shown = np.array([UPTAKE[name] for name in names]).T[trial.arm]
    possible = (shown == uptake[:, None]) | np.isnan(uptake)[:, None]
    return replace(
        trial, uptake=uptake, strata=trial.strata._replace(names=names, possible=possible)
    )


def with_uptake(trial: Trial, value: int) -> Trial:
    arms = [arm for arm in (0, 1) if any(UPTAKE[name][arm] == value for name in trial.strata.names)]
    filled = np.isnan(trial.uptake) & np.isin(trial.arm, arms)
    return _with_strata(trial, trial.strata.names, np.where(filled, value, trial.uptake))


def with_defiers(trial: Trial, present: bool) -> Trial:
    """They come first, since only the first stratum's share can be fixed."""
    others = (name for name in trial.strata.names if name != "defier")
    return _with_strata(trial, (*["defier"] * present, *others), trial.uptake)


def _changes(
    config: Config, trial: Trial, draws: Draws, scale: str, moves: Callable[[Array], Array]
) -> Draws:
    """In the effects, if the means move. `moves` takes shares to (..., stratum, arm)."""
    names, found = trial.strata.names, {}
    untied = trial.strata._replace(excluded=(), ignorable=())
    contrasts = Contrasts(untied, borrowing(config.assumptions.homogeneity))
    for population in config.estimands.population:
        shares = np.stack([draws[Effect("share", name, "", population)] for name in names], axis=-1)
        cells = moves(shares).reshape(*shares.shape[:-1], 1, -1)
        values = contrasts(StratumMeans(shares, cells.repeat(len(names), axis=-2)))
        for at, (estimand, *rest) in enumerate(contrasts.keys):
            found[Effect(on_scale(estimand, scale), rest[0], rest[1], population)] = values[..., at]
    return {effect: found[effect] for effect in headline(found)}


def with_direct_effect(
    config: Config, trial: Trial, draws: Draws, stratum: str, sizes: dict[str, Array]
) -> Draws:
    where, result = np.outer(np.equal(trial.strata.names, stratum), [0, 1]), dict(draws)
    for scale, size in sizes.items():
        moves = size[..., None, None] * where
        for effect, change in _changes(config, trial, draws, scale, lambda _: moves).items():  # noqa: B023
            result[effect] = draws[effect] + change
    return result


def _missing_parts(trial: Trial, arm: int) -> Array:
    """Of each observed group. Those without an uptake are shared out as the others are."""
    weight, parts = trial.regressors.averaging.weight * (trial.arm == arm), np.zeros(4)
    uptake, lacking = trial.implied_uptake, weight * np.isnan(trial.outcome.values)
    known, unknown = weight @ ~np.isnan(uptake), lacking @ np.isnan(uptake)
    for took_up in (0, 1):
        if size := weight @ (uptake == took_up):
            own = lacking @ (uptake == took_up) / size
            parts[2 * arm + took_up] = (own * known + unknown) / weight.sum()
    return parts


def missing_outcome_slopes(config: Config, trial: Trial, draws: Draws, arm: int) -> Draws:
    """Ties between cells hold for the complete outcomes, so their company takes up the rest."""
    table, group = cell_table(trial.strata), observed_groups(trial.strata)
    groups = tuple(tuple(dict.fromkeys(table[group == each].tolist())) for each in range(4))
    in_group = (table[..., None] == np.arange(table.max() + 1)).any(axis=1)  # (stratum, cell)

    def moves(shares: Array) -> Array:
        parts = np.broadcast_to(_missing_parts(trial, arm), (*shares.shape[:-1], 4))
        mass = np.stack([shares @ (group == each).any(axis=1) for each in range(4)], axis=-1)
        return cell_offsets(groups, parts, mass + 1e-12, shares @ in_group + 1e-12)[..., table]

    return _changes(config, trial, draws, "", moves)
