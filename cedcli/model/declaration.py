"""Which parameters each part of a mixture has, with their default priors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture, Regression, Response
from cedcli.model.priors import Prior

STRATA_DEFAULTS = {
    "intercept": Prior("normal", (0, 1)),
    "slopes": Prior("normal", (0, 0.5)),
    "cluster_sd": Prior("half_normal", (1,)),
}


def response_defaults(family: Family) -> dict[str, Prior]:
    return {
        "intercept": Prior("normal", (family.typical_predictor, 2)),
        "slopes": Prior("normal", (0, 1)),
        "cell_slopes": Prior("normal", (0, 0.25)),
        "cluster_sd": Prior("half_normal", (family.cluster_sd,)),
        "stratum_cluster_sd": Prior("half_normal", (0.5,)),
        **{extra.name: extra.prior for extra in family.extras},
    }


class Kind(IntEnum):
    """In the order in which they are stored."""

    CLUSTER_SD = 0
    EXTRA = 1
    COEFFICIENT = 2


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
    """One normal effect for each cluster, added to some of the predictors."""

    name: str
    sd: Parameter
    predictors: tuple[int, ...]


@dataclass
class Part:
    """Collects the parameters of the strata model, or of one response."""

    mixture: Mixture
    name: str
    priors: Mapping[str, Prior]
    location: float = 0.0
    scale: float = 1.0
    parameters: list[Parameter] = field(default_factory=list)
    sets: list[EffectSet] = field(default_factory=list)

    def add(
        self,
        role: str,
        labels: tuple[str, ...],
        kind: Kind,
        unit: float,
        predictors: Iterable[int] = (),
        column: int = 0,
    ) -> Parameter:
        origin = self.location if role == "intercept" else 0.0
        parameter = Parameter(
            self.name, role, labels, kind, self.priors[role], unit, (*predictors,), column, origin
        )
        self.parameters.append(parameter)
        return parameter

    def intercept(self, label: str, predictor: int) -> None:
        self.add("intercept", (label,), Kind.COEFFICIENT, self.scale, [predictor])

    def slopes(
        self,
        role: str,
        labels: tuple[str, ...],
        predictors: Sequence[int],
        columns: Sequence[int] | None = None,
    ) -> None:
        """On the baseline covariates, unless other design `columns` are given."""
        design = self.mixture.design
        for column in range(1, design.covariates + 1) if columns is None else columns:
            name, unit = design.names[column - 1], self.scale / design.scale[column - 1]
            self.add(role, (*labels, name), Kind.COEFFICIENT, unit, predictors, column)

    def effects(self, role: str, labels: tuple[str, ...], sets: Mapping[str, list[int]]) -> None:
        """Sets of cluster effects that share one SD."""
        if self.mixture.clusters:
            sd = self.add(role, labels, Kind.CLUSTER_SD, self.scale)
            self.sets += [EffectSet(f"{self.name}[{key}]", sd, (*at,)) for key, at in sets.items()]


def strata_part(mixture: Mixture) -> Part:
    part = Part(mixture, "strata", {**STRATA_DEFAULTS, **mixture.strata_priors})
    for step, stratum in enumerate(mixture.strata[:-1]):
        label = f"beyond_{stratum}"
        part.intercept(label, step)
        part.slopes("slopes", (label,), [step])
        part.effects("cluster_sd", (label,), {label: [step]})
    return part


def regressions_of(response: Response) -> list[Regression]:
    return list(dict.fromkeys(cell.regression for cell in response.cells))


def response_part(mixture: Mixture, response: Response, first: int) -> Part:
    family = response.family
    priors = {**response_defaults(family), **response.priors}
    units = (family.location, family.scale) if family.linear else (0, 1)
    part = Part(mixture, response.name, priors, *units)
    cells = dict(enumerate(regressions_of(response), first))
    by_stratum = {
        name: [predictor for predictor, cell in cells.items() if cell.stratum == stratum]
        for stratum, name in enumerate(mixture.strata)
    }
    for predictor, cell in cells.items():
        part.intercept(cell.name, predictor)
    if response.slopes == "shared":
        part.slopes("slopes", (), list(cells))
    else:
        for name, predictors in by_stratum.items():
            part.slopes("slopes", (name,), predictors)
    if response.slopes == "by_cell":
        for predictor, cell in cells.items():
            part.slopes("cell_slopes", (cell.name,), [predictor])
    for predictor, cell in cells.items():
        part.slopes("slopes", (cell.name,), [predictor], response.inputs)
    for extra in family.extras:
        unit = family.scale**extra.unit_power
        if extra.entries is None:
            for predictor, cell in cells.items():
                part.add(extra.name, (cell.name,), Kind.EXTRA, unit, [predictor])
        for shape in dict.fromkeys(cell.shape for cell in cells.values()):
            sharers = [predictor for predictor, cell in cells.items() if cell.shape == shape]
            for entry in extra.entries or ():
                part.add(extra.name, (shape, entry), Kind.EXTRA, unit, sharers)
    part.effects("cluster_sd", (), {"all": list(cells)})
    if response.cluster_effects == "by_stratum":
        part.effects("stratum_cluster_sd", (), by_stratum)
    return part
