import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cedcli.analysis.regression import Comparison, block_weights, ratio

NO_COVARIATES = np.empty((0, 0))


def textbook(regressors, values, cluster):
    """CR2 for the first coefficient, with the full hat matrix."""
    solver = np.linalg.pinv(regressors)
    annihilator = np.eye(len(values)) - regressors @ solver
    rows = []
    for members in (cluster == each for each in np.unique(cluster)):
        sizes, vectors = np.linalg.eigh(annihilator[np.ix_(members, members)])
        root = vectors * np.where(sizes > 1e-9, np.abs(sizes) + 1e-300, np.inf) ** -0.5 @ vectors.T
        rows.append(solver[0, members] @ root @ annihilator[members])
    sizes = np.linalg.eigvalsh(np.array(rows) @ np.array(rows).T)
    return solver[0] @ values, np.linalg.norm(rows @ values), sizes.sum() ** 2 / (sizes @ sizes)


def trial(seed, clusters=18, largest=6, blocks=3):
    generator = np.random.default_rng(seed)
    cluster = generator.permutation(
        np.arange(clusters).repeat(generator.integers(1, largest + 1, clusters))
    )
    values = generator.normal(size=len(cluster)) + generator.normal(size=clusters)[cluster]
    return generator, cluster % 2, cluster, cluster // 2 % blocks, values


@given(st.integers(0, 1000), st.sampled_from([1, 6]), st.sampled_from([1, 3, 9]), st.integers(0, 3))
def test_cr2_matches_the_textbook_formulas(seed, largest, blocks, count):
    generator, arm, cluster, block, values = trial(seed, largest=largest, blocks=blocks)
    # One that varies, one that a single cluster has, and a copy that adds nothing.
    varying = generator.normal(size=len(arm))
    covariates = np.column_stack([varying, cluster == 0, 2 * varying])[:, :count]
    found = Comparison(arm, cluster, block, np.ones(len(arm)), covariates).estimate(values)
    expected = textbook(np.column_stack([arm, covariates, np.eye(blocks)[block]]), values, cluster)
    assert (found.value, found.error, found.df) == pytest.approx(expected)


@given(st.integers(0, 1000))
def test_blocks_count_by_their_size(seed):
    _, arm, cluster, block, values = trial(seed)
    gaps = [
        np.diff([values[(block == b) & (arm == a)].mean() for a in (0, 1)])[0] for b in range(3)
    ]
    found = Comparison(
        arm, cluster, block, block_weights(arm, block, np.ones(len(arm))), NO_COVARIATES
    ).estimate(values)
    assert found.value == pytest.approx(np.average(gaps, weights=np.bincount(block)))


def test_matched_pairs_give_the_paired_t_test():
    _, arm, cluster, block, values = trial(0, largest=1, blocks=9)
    found = Comparison(arm, cluster, block, np.ones(18), NO_COVARIATES).estimate(values)
    paired = stats.ttest_rel(*values[np.argsort(cluster)].reshape(9, 2).T[::-1])
    assert found.interval(0.95) == pytest.approx(tuple(paired.confidence_interval()))


def test_covariates_that_add_up_to_the_arm_leave_no_estimate():
    generator, arm, cluster, block, values = trial(0)
    noise = generator.normal(size=len(arm))
    covariates = np.column_stack([arm + noise, noise])
    found = Comparison(arm, cluster, block, np.ones(len(arm)), covariates).estimate(values)
    assert np.isnan([found.value, found.error, *found.interval(0.95)]).all()


def test_the_anderson_rubin_set_is_what_a_t_test_does_not_reject():
    kinds = set()
    for seed in range(30):
        generator, arm, cluster, block, values = trial(seed)
        uptake = generator.random(len(arm)) < 0.3 + 0.25 * arm
        comparison = Comparison(arm, cluster, block, np.ones(len(arm)), NO_COVARIATES)
        values = values + 2 * arm * (seed % 2)
        found = ratio(comparison.estimate(values), comparison.estimate(1.0 * uptake), 0.95)
        kinds.add((np.isfinite(found.lower), found.gap is None))
        for effect in generator.standard_cauchy(20) * 5:
            low, high = comparison.estimate(values - effect * uptake).interval(0.95)
            in_gap = found.gap is not None and found.gap[0] < effect < found.gap[1]
            assert (found.lower <= effect <= found.upper and not in_gap) == (low <= 0 <= high)
    assert len(kinds) == 3
