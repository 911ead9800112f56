import warnings

import pytest
from hypothesis import settings

import cedcli
from cedcli.jobs.workers import numerics
from cedcli.sampling import hmc, modes
from tests.helpers import QUICK

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with numerics():
        yield


@pytest.fixture
def quick_fit(monkeypatch):
    """A fit too short to converge, for what must hold in every draw."""
    monkeypatch.setattr(hmc, "MOST_STEPS", 1)
    monkeypatch.setattr(modes, "MOST_MODES", 2)
    monkeypatch.setattr(modes, "MOST_PASSES", 1)

    def fit(config, frame=None, overrides=None, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cedcli.UntrustedRunWarning)
            options = {"workers": 1, "quiet": True, **options}
            return cedcli.fit(config, frame, overrides=QUICK | (overrides or {}), **options)

    return fit
