"""Which parameters each part of a mixture has, with their default priors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture, Regression, Response
from cedcli.model.priors import Prior
from cedcli.model.written import Written, most_specific, wishart_scale

STRATA_DEFAULTS = {
    "intercept": Prior("normal", (0, 1)),
    "slopes": Prior("normal", (0, 0.5)),
    "cluster_sd": Prior("half_normal", (1,)),
    "cluster_correlation": Prior("lkj", (2,)),
}


def response_defaults(family: Family) -> dict[str, Prior]:
    return {
        "intercept": Prior("normal", (family.typical_predictor, 2)),
        "slopes": Prior("normal", (0, 1)),
        "cell_slopes": Prior("normal", (0, 0.25)),
        "cluster_sd": Prior("half_normal", (family.cluster_sd,)),
        "cluster_correlation": Prior("lkj", (2,)),
        "stratum_cluster_sd": Prior("half_normal", (0.5,)),
        **{extra.name: extra.prior for extra in family.extras},
    }


class Kind(IntEnum):
    """In the order in which they are stored."""

    CLUSTER_SD = 0
    CORRELATION = 1
    EXTRA = 2
    COEFFICIENT = 3


@dataclass(frozen=True)
class Parameter:
    part: str  # "strata", or a response's name
    role: str  # its key among that part's priors
    labels: tuple[str, ...]
    kind: Kind
    prior: Prior
    unit: float  # one standardized unit, in the user's units
    predictors: tuple[int, ...] = ()
    column: int = 0  # of the design, for a coefficient
    origin: float = 0.0  # the standardized zero, in the user's units

    @property
    def name(self) -> str:
        return f"{self.part}.{self.role}" + (f"[{', '.join(self.labels)}]" if self.labels else "")


@dataclass(frozen=True)
class EffectSet:
    """One normal effect for each cluster, times a design column, in some of the predictors."""

    name: str
    sd: Parameter
    predictors: tuple[int, ...]
    column: int = 0


class Covariance(NamedTuple):
    copies: list[list[EffectSet]]  # independent of each other
    correlations: list[Parameter]
    df: float = 0  # of an inverse-Wishart prior
    scale: Array = np.zeros(())


@dataclass
class Part:
    """Collects the parameters of the strata model, or of one response."""

    mixture: Mixture
    name: str
    defaults: Mapping[str, Prior]
    written: Written
    location: float = 0.0
    scale: float = 1.0
    parameters: list[Parameter] = field(default_factory=list)
    covariances: list[Covariance] = field(default_factory=list)

    def add(
        self,
        role: str,
        labels: tuple[str, ...],
        kind: Kind,
        unit: float,
        predictors: Iterable[int] = (),
        column: int = 0,
        prior: Prior | None = None,
    ) -> Parameter:
        origin = self.location if role == "intercept" else 0.0
        prior = prior or most_specific(self.written.get(role, ()), labels) or self.defaults[role]
        parameter = Parameter(
            self.name, role, labels, kind, prior, unit, (*predictors,), column, origin
        )
        self.parameters.append(parameter)
        return parameter

    def _column(self, column: int) -> tuple[str, float]:
        """Its name, and the unit of a coefficient on it."""
        if not column:
            return "intercept", self.scale
        design = self.mixture.design
        return design.names[column - 1], self.scale / design.scale[column - 1]

    def intercept(self, label: str, predictor: int) -> None:
        self.add("intercept", (label,), Kind.COEFFICIENT, self.scale, [predictor])

    def slopes(
        self, role: str, labels: tuple[str, ...], predictors: Sequence[int], columns: Iterable[int]
    ) -> None:
        for column in columns:
            name, unit = self._column(column)
            self.add(role, (*labels, name), Kind.COEFFICIENT, unit, predictors, column)

    def effects(
        self, labels: tuple[str, ...], predictors: Sequence[int], slopes: Sequence[int]
    ) -> None:
        """An intercept and any slopes for each cluster, with a full covariance."""
        if not self.mixture.clusters:
            return
        columns = 0, *slopes
        names, units = zip(*map(self._column, columns), strict=True)
        wishart = most_specific(self.written.get("cluster_covariance", ()), labels)
        sets = []
        for column, name, unit in zip(columns, names, units, strict=True):
            own = (*labels, name) if slopes else labels
            sd = self.add("cluster_sd", own, Kind.CLUSTER_SD, unit, prior=wishart)
            key = ", ".join([*(labels or ["all"]), *[name] * bool(column)])
            sets.append(EffectSet(f"{self.name}[{key}]", sd, (*predictors,), column))
        correlations = [
            self.add("cluster_correlation", (*labels, one, two), Kind.CORRELATION, 1, prior=wishart)
            for row, two in enumerate(names)
            for one in names[:row]
        ]
        covariance = Covariance([sets], correlations)
        if wishart:
            scale = wishart_scale(wishart, names, np.array(units))
            covariance = covariance._replace(df=wishart.arguments[0], scale=scale)
        self.covariances.append(covariance)

    def deviations(self, by_stratum: Mapping[str, list[int]]) -> None:
        """A further intercept for each stratum in each cluster, with one SD."""
        if self.mixture.clusters:
            sd = self.add("stratum_cluster_sd", (), Kind.CLUSTER_SD, self.scale)
            copies = [[EffectSet(f"{self.name}[{k}]", sd, (*at,))] for k, at in by_stratum.items()]
            self.covariances.append(Covariance(copies, []))


def strata_part(mixture: Mixture) -> Part:
    part = Part(mixture, "strata", STRATA_DEFAULTS, mixture.strata_priors)
    for step, stratum in enumerate(mixture.strata[:-1]):
        if not step and mixture.first_share:
            continue
        label = f"beyond_{stratum}"
        part.intercept(label, step)
        part.slopes("slopes", (label,), [step], range(1, mixture.design.covariates + 1))
        part.effects((label,), [step], mixture.cluster_slopes)
    return part


def regressions_of(response: Response) -> list[Regression]:
    return list(dict.fromkeys(cell.regression for cell in response.cells))


def response_part(mixture: Mixture, response: Response, first: int) -> Part:
    family, design = response.family, mixture.design
    units = (family.location, family.scale) if family.linear else (0, 1)
    part = Part(mixture, response.name, response_defaults(family), response.priors, *units)
    cells = dict(enumerate(regressions_of(response), first))
    by_stratum = {
        name: own
        for stratum, name in enumerate(mixture.strata)
        if (own := [predictor for predictor, cell in cells.items() if cell.stratum == stratum])
    }
    pooled = [column for column in range(1, design.covariates + 1) if column not in design.free]
    for predictor, cell in cells.items():
        part.intercept(cell.name, predictor)
    if response.slopes == "shared":
        part.slopes("slopes", (), list(cells), pooled)
    else:
        for name, predictors in by_stratum.items():
            part.slopes("slopes", (name,), predictors, pooled)
    if response.slopes == "by_cell":
        for predictor, cell in cells.items():
            part.slopes("cell_slopes", (cell.name,), [predictor], pooled)
    for predictor, cell in cells.items():
        part.slopes("slopes", (cell.name,), [predictor], (*design.free, *response.inputs))
    for extra in family.extras:
        unit = family.scale**extra.unit_power
        if extra.entries is None:
            for predictor, cell in cells.items():
                part.add(extra.name, (cell.name,), Kind.EXTRA, unit, [predictor])
        for shape in dict.fromkeys(cell.shape for cell in cells.values()):
            sharers = [predictor for predictor, cell in cells.items() if cell.shape == shape]
            for entry in extra.entries or ():
                part.add(extra.name, (shape, entry), Kind.EXTRA, unit, sharers)
    part.effects((), list(cells), response.cluster_slopes)
    if response.cluster_effects == "by_stratum":
        part.deviations(by_stratum)
    return part
