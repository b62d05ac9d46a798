"""Laplace's approximation, against a posterior that is known."""

import numpy as np
import pytest
from scipy import stats

import mentalese as mt

LETTERS = mt.Grammar('s: "a" -> a | "b" -> b | "c" -> c')


def test_it_matches_a_dirichlet_posterior_within_monte_carlo_error():
    counts, draws = np.array([300, 80, 20]), 600
    data = mt.Strings.of(["a", "b", "c"], count=counts)
    summary = mt.fit(data, LETTERS, method="laplace", draws=draws, progress=False).summary()
    exact = stats.dirichlet(counts + 1)
    sd = np.sqrt(exact.var())
    assert (np.abs(summary["mean"] - exact.mean()) < 4 * sd / np.sqrt(draws)).all()
    assert np.allclose(summary["sd"], sd, rtol=4 / np.sqrt(2 * draws))
    assert summary["r_hat"].isna().all()


@pytest.mark.parametrize("option", ["chains", "warmup"])
def test_it_has_no_chains(option):
    with pytest.raises(mt.ModelError, match=f"leave {option} out"):
        mt.fit(mt.Strings.of(["a"]), LETTERS, method="laplace", **{option: 2})
