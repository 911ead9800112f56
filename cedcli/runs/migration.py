"""Records of earlier formats, brought up to date as they are read. The files are left alone."""

from typing import Any

from cedcli.config.schema import Config


def migrate(record: dict[str, Any]) -> dict[str, Any]:
    # A setting that did not exist yet had its default.
    record["config"] = Config.model_validate(record["config"]).model_dump(mode="json")
    if record["format_version"] < 2:  # it had no design.csv, and judged convergence alone
        verdict, record["counts"]["blocks"] = record["verdict"], None
        verdict |= {"converged": verdict["trusted"], "shape": None, "itt": None, "exclusion": None}
    return record
