"""Records of earlier formats, brought up to date as they are read. The files are left alone."""

from typing import Any


def migrate(record: dict[str, Any]) -> dict[str, Any]:
    if record["format_version"] < 2:  # it had no design.csv, and judged convergence alone
        config, verdict = record["config"], record["verdict"]
        config["data"]["block"] = record["counts"]["blocks"] = None
        config["model"] |= {"cluster_size": False, "trust_shape": False}
        verdict |= {"converged": verdict["trusted"], "shape": None, "itt": None, "exclusion": None}
    return record
