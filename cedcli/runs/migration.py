"""Records of earlier formats, brought up to date as they are read. The files are left alone."""

from typing import Any

from cedcli.config.schema import Config
from cedcli.designs.regressors import CLUSTER_SIZE
from cedcli.model.families import FAMILIES


def current_config(config: dict[str, Any]) -> dict[str, Any]:
    """A setting that did not exist yet had its default."""
    return Config.model_validate(config).model_dump(mode="json")


def migrate(record: dict[str, Any]) -> dict[str, Any]:
    record["config"] = current_config(record["config"])
    if record["format_version"] < 2:  # it had no design.csv, and judged convergence alone
        verdict, record["counts"]["blocks"] = record["verdict"], None
        verdict |= {"converged": verdict["trusted"], "shape": None, "itt": None, "exclusion": None}
    if record["format_version"] < 3:  # it had one scale, one link a family, and no subgroups
        model = record["config"]["model"]
        model["link"] = FAMILIES[model["family"]].links[0]
        covariates = record["config"]["data"]["covariates"] + [CLUSTER_SIZE] * model["cluster_size"]
        record |= {
            "measures": {"": record.pop("measure")},
            "covariates": covariates,
            "subgroups": {},
        }
    record.setdefault("aggregates", None)  # before format 4, nothing was stored for a report
    return record
