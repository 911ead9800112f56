"""The diagnostics are ArviZ's, whatever the chains."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from cedcli.sampling.convergence import mixing, precision


@given(
    chains=st.integers(2, 9),
    length=st.integers(4, 300),
    memory=st.floats(-0.9, 0.99),
    apart=st.sampled_from([0, 0.1, 3]),
    digits=st.sampled_from([1, 12]),
)
def test_they_match_arviz(chains, length, memory, apart, digits):
    noise = np.random.default_rng(length).standard_t(3, (chains, length))
    draws = (lfilter([1], [1, -memory], noise) + apart * np.arange(chains)[:, None]).round(digits)
    expected = [array_stats.ess(draws), array_stats.rhat(draws), array_stats.mcse(draws)]
    expected.append(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)))
    assert [*mixing(draws), *precision(draws)] == pytest.approx(np.array(expected), rel=1e-8)
