import numpy as np

from cedcli.sampling import adaptation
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
