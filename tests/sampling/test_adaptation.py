import numpy as np

from cedcli.jobs.workers import numerics
from cedcli.sampling import adaptation, group
from cedcli.sampling.atlas import Atlas
from cedcli.sampling.bends import Bends
from cedcli.sampling.centring import Centring
from cedcli.sampling.coordinates import Coordinates
from cedcli.sampling.metric import Metric
from cedcli.sampling.modes import find_modes
from tests.helpers import config_for, posterior_of, simulate


def test_a_stuck_chain_cannot_outweigh_the_true_mode():
    posterior = posterior_of(config_for(clustered=False), simulate(people=2000))
    generator = np.random.default_rng(0)
    true = find_modes(posterior, generator)[0]
    false = Metric(true.centre + 1, true.loading, true.factors)
    whitened = generator.standard_normal((2, 100, posterior.shared))
    whitened[1] = whitened[1, 0]
    position = np.vstack(
        [each.centre + each.offset(w) for each, w in zip((true, false), whitened, strict=True)]
    )
    density = Coordinates(posterior, Centring.none(posterior), Bends.none(posterior))
    history = adaptation.History(np.repeat([0, 1], 100), position, np.zeros((2, 2)))
    window = adaptation.WINDOWS[3]
    lesson = adaptation.learn(posterior, Atlas(density, [true, false]), history, window, generator)
    assert lesson.successor.tolist() == [0, 1]


def test_one_wide_direction_does_not_swing_the_others_to_their_mirror_image():
    posterior = posterior_of(config_for(), simulate())
    generator = np.random.default_rng(0)
    metric = find_modes(posterior, generator)[0]
    whitened = generator.standard_normal((4000, len(metric.centre)))
    whitened[:, 0] *= 2
    path, pace = adaptation._path(posterior, metric, metric.centre + metric.offset(whitened))
    turns = path * pace / (2 * np.pi)
    assert turns[0] > 0.75
    assert 0.25 <= turns[1:].min() <= turns[1:].max() < 0.375


def test_a_chain_on_a_cliff_starts_again_and_leaves_the_step_size_alone():
    posterior = posterior_of(config_for("weibull"), simulate("weibull", people=1000))
    steps = []
    for distance in (0, 100):
        generator = np.random.default_rng(0)
        with numerics():
            chains = group.start(posterior, find_modes(posterior, generator)[:1], 8, generator)
            chains.whitened[0, : posterior.shared] -= distance
            for window in adaptation.WINDOWS:
                runner = group.Runner(posterior, chains, generator)
                chains = runner.warm_up(adaptation.Stretch(window, 20, 0, 20), 0.9)
            heights = posterior.log_density(runner.advance().position.astype(float))
        # Among a posterior's own draws, the log density's SD is about the root of half their size.
        assert np.ptp(heights) < 20 * np.sqrt(chains.whitened.shape[1] / 2)
        steps.append(chains.step_size)
    assert steps[1] > steps[0] / 2


def test_a_chain_is_stuck_only_beside_others_that_move_in_its_mode():
    position = np.random.default_rng(0).standard_normal((12, 4, 2))
    position[:, [1, 3]] = position[0, [1, 3]]
    history = adaptation.History(np.tile([0, 0, 0, 1], 12), np.vstack(position), np.zeros((2, 2)))
    stuck = history.stuck(4)
    assert stuck.tolist() == [False, True, False, False]
    assert np.array_equal(history.without(stuck).position, np.vstack(position[:, ~stuck]))
