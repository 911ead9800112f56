"""The `sensitivity` section of a config. It never changes the fit."""

from typing import Annotated

from pydantic import Field

from cedcli.config.fields import Section, Several, Whole, key, one_of

ANALYSES = (
    *("homogeneity", "correlation", "priors", "direct_effect", "defiers"),
    *("missing_outcome", "missing_uptake", "influence"),
)
MOST_VALUES = 50
CHOSEN = "from the fit"


class Sensitivity(Section):
    analyses: Several[Annotated[str, one_of(*ANALYSES)]] = key(
        [], "which [analyses](sensitivity.md) to run", "all that apply"
    )
    homogeneity: Several[float] = key(
        [], "departures from 4b and 5b, in the outcome's units", CHOSEN, max_length=MOST_VALUES
    )
    correlation: Several[Annotated[float, Field(ge=0, le=1)]] = key(
        [0, 0.5, 1], "correlations of potential outcomes", max_length=MOST_VALUES
    )
    priors: Several[Annotated[float, Field(ge=0.1, le=10)]] = key(
        [0.5, 2], "powers to which the priors are raised", max_length=MOST_VALUES
    )
    direct_effect: Several[float] = key(
        [], "direct effects in a stratum under exclusion", CHOSEN, max_length=MOST_VALUES
    )
    defiers: Several[Annotated[float, Field(ge=0, lt=0.5)]] = key(
        [], "shares of defiers", CHOSEN, max_length=MOST_VALUES
    )
    missing_outcome: Several[float] = key(
        [], "shifts of the missing outcomes", CHOSEN, max_length=MOST_VALUES
    )
    influence: Whole = key(3, "how many clusters to leave out, one at a time", ge=1, le=1000)
