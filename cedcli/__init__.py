"""Bayesian principal stratification for trials with noncompliance."""

from typing import TYPE_CHECKING, Any

from cedcli.errors import InputError, StoppedError, UntrustedRunWarning
from cedcli.version import __version__

if TYPE_CHECKING:
    from cedcli.analysis.findings import Check
    from cedcli.api import (
        calibrate,
        check,
        fit,
        fit_shard,
        load_run,
        report,
        sensitivity,
        simulate,
        summarize,
    )
    from cedcli.runs.folder import Run

__all__ = [
    "Check",
    "InputError",
    "Run",
    "StoppedError",
    "UntrustedRunWarning",
    "__version__",
    "calibrate",
    "check",
    "fit",
    "fit_shard",
    "load_run",
    "report",
    "sensitivity",
    "simulate",
    "summarize",
]


def __getattr__(name: str) -> Any:
    """Import the numerical libraries on first use, so that `ced --help` does not wait for them."""
    if name not in __all__:
        raise AttributeError(f"module 'cedcli' has no attribute '{name}'")
    import cedcli.api

    return getattr(cedcli.api, name)
