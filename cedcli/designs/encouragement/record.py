"""What was read and how, as plain data for run.json and for the tables' descriptions."""

from typing import Any

from cedcli.config.load import Settings
from cedcli.designs.encouragement.trial import Trial


def _resolved_config(settings: Settings, trial: Trial) -> dict[str, Any]:
    """Every setting, with what the data decided filled in and unordered lists put in order."""
    config = settings.config.model_dump(mode="json")
    config["model"]["family"] = trial.outcome.family.name
    config["assumptions"]["strata"] = list(trial.strata.names)
    config["assumptions"]["exclusion"] = list(trial.strata.excluded)
    config["assumptions"]["homogeneity"].sort()
    config["estimands"]["population"].sort(reverse=True)
    return config


def describe_trial(settings: Settings, trial: Trial) -> dict[str, Any]:
    return {
        "name": settings.name,
        "config": _resolved_config(settings, trial),
        "data_hash": trial.fingerprint(),
        "counts": trial.counts(),
        "coding": trial.coding,
        "measure": trial.outcome.family.measure,
        "notes": trial.strata.notes
        + [f"Cannot be fitted. {trial.obstacle}"] * bool(trial.obstacle),
    }
