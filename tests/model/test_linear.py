import numpy as np
import pytest

from cedcli.model.linear import ClusterRuns


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("people", "clusters"), [(1, 1), (30, 60), (900, 20), (900, 1200)])
def test_totals_are_each_clusters_sum_however_short_the_runs(people, clusters, dtype):
    generator = np.random.default_rng(people + clusters)
    cluster = np.sort(generator.integers(5, 5 + clusters, people))
    values = generator.standard_normal((3, 2, people)).astype(dtype)
    runs = ClusterRuns(cluster)
    expected = values @ (cluster[:, None] == np.arange(5 + clusters)[runs.clusters])
    found = runs.totals(values)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, atol=1000 * np.finfo(dtype).eps)
