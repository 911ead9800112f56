import numpy as np
import pytest

from cedcli.sampling import hmc
from cedcli.sampling.adaptation import WINDOWS, Stretch
from cedcli.sampling.atlas import Atlas
from cedcli.sampling.coordinates import Coordinates
from cedcli.sampling.group import Runner, start
from cedcli.sampling.modes import find_modes
from tests.helpers import config_for, directional_derivative, posterior_of, simulate


@pytest.fixture(scope="module")
def adapted():
    posterior = posterior_of(config_for(), simulate(people=600))
    generator = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        group = start(posterior, find_modes(posterior, generator), 16, generator)
        for window in WINDOWS[:3]:
            group = Runner(posterior, group, generator).warm_up(Stretch(window, 20, 0, 20), 0.9)
    assert np.abs(group.bends.weights).max() > 0.01
    assert group.centring.information.max() > 1
    atlas = Atlas(Coordinates(posterior, group.centring, group.bends), group.metrics)
    return atlas, atlas.chains_at(group.mode, group.whitened)


def test_the_force_in_learnt_coordinates_is_the_gradient_of_their_density(adapted):
    atlas, chains = adapted
    for coordinate in range(atlas.metrics[0].shared + 2):
        direction = np.eye(chains.position.shape[1])[coordinate]
        expected = directional_derivative(atlas.density.log_density, chains.position, direction)
        force = atlas.density.force(chains.position)[:, coordinate]
        np.testing.assert_allclose(force, expected, atol=0.15, rtol=0.01)


def test_changes_of_coordinates_invert(adapted):
    atlas, chains = adapted
    original = atlas.density.to_target(chains.position)
    np.testing.assert_allclose(atlas.density.from_target(original), chains.position, atol=1e-9)
    whitened = atlas.whiten(chains.mode, chains.position)
    np.testing.assert_allclose(whitened, chains.whitened, atol=1e-3)


def test_a_path_run_backwards_returns_to_its_start(adapted):
    atlas, chains = adapted
    momentum = np.random.default_rng(1).standard_normal(chains.whitened.shape, np.float32)
    step = np.full((len(momentum), 1), 0.3, np.float32)
    whitened, final, force = hmc.integrate(atlas, chains, momentum, step, 4)
    assert np.abs(whitened - chains.whitened).max() > 1
    there = atlas.chains_at(chains.mode, whitened, force)
    back, reversed_momentum, _ = hmc.integrate(atlas, there, -final, step, 4)
    np.testing.assert_allclose(back, chains.whitened, atol=1e-3)
    np.testing.assert_allclose(reversed_momentum, -momentum, atol=1e-3)


def test_a_path_that_blows_up_is_rejected_and_counted(adapted):
    atlas, chains = adapted
    after, transition = hmc.transition(atlas, chains, 30.0, 900.0, np.random.default_rng(0))
    assert transition.diverging.all()
    np.testing.assert_array_equal(after.position, chains.position)


@pytest.mark.parametrize(("path", "expected"), [(0.2, 0.2), (0.4, 0.3), (0.5, 0.5), (0.7, 0.6)])
def test_whole_steps_never_overshoot_the_path(adapted, monkeypatch, path, expected):
    lengths, integrate = [], hmc.integrate

    def measured(atlas, chains, momentum, step, steps):
        lengths.append(step[:, 0] * steps)
        return integrate(atlas, chains, momentum, step, steps)

    monkeypatch.setattr(hmc, "integrate", measured)
    monkeypatch.setattr(hmc, "PATH_JITTER", 0)
    monkeypatch.setattr(hmc, "STEP_JITTER", 0)
    hmc.transition(*adapted, 0.1, path, np.random.default_rng(0))
    np.testing.assert_allclose(lengths[0], expected, rtol=1e-6)
