"""Pooled rows and held draws change nothing but the time."""

import numpy as np
import pytest

import dme_core as dme
from dme_core.models import posterior
from tests.summaries.posteriors import all_draws, known_fit, random_table


def assert_same_summary(fit, plain, terms, tolerance, method="kl"):
    mine, its = fit.project(terms, method), plain.project(terms, method)
    for name in ("r2", "r2_draws", "coefficient_draws", "full", "projected"):
        np.testing.assert_allclose(getattr(mine, name), getattr(its, name), 1e-12, tolerance)
    np.testing.assert_allclose(fit.outcome_variance, plain.outcome_variance, atol=tolerance)

    matrix, tree = mine.design.matrix(fit.data.table), mine.residual_tree()
    fitted = mine.coefficient_draws.reshape(-1, matrix.shape[1]) @ matrix.T
    residuals = fit.family.mean(all_draws(fit)) - fit.family.mean(fitted)
    for leaf in tree.leaves.itertuples():
        means = np.average(residuals, 1, fit.response.weights * (tree.leaf_of_row == leaf.Index))
        ends = np.quantile(means, [0.025, 0.975])
        np.testing.assert_allclose([leaf.lower, leaf.upper], ends, atol=tolerance)


@pytest.mark.parametrize("terms", ["x + g", "s(x) + z*g", "0 + x + z"])
def test_held_draws_give_the_same_summary(monkeypatch, terms):
    def fit():
        def basis(codes):
            return [np.sin(3 * codes[:, 0]), codes[:, 0] * codes[:, 1]]

        return known_fit("y ~ x + z + g", random_table(), basis, weights="w")

    plain, held = fit(), fit()
    assert plain.held is None
    monkeypatch.setattr(posterior, "FEWEST_HELD", 0)
    assert held.held is not None
    assert_same_summary(held, plain, terms, 1e-6)
    assert "held" not in held.__getstate__()


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_pooled_rows_give_the_same_summary(family):
    table = random_table().assign(x=lambda table: (3 * table.x).round())
    table["y"] = (table.y + table.x**2 * (table.g == "a") > 1).astype(int)
    options = {"family": family, "weights": "w"}
    fit = dme.fit("y ~ x + g", table, chains=1, warmup=30, draws=20, seed=1, **options)
    plain = dme.from_draws(all_draws(fit)[None], "y ~ x + g", table, scale="link", **options)
    assert len(fit.pooled.matrix) == 28
    assert len(plain.pooled.matrix) == len(table)
    for terms in ("s(x) + g", "x + z"):  # z tells pooled rows apart
        assert_same_summary(fit, plain, terms, 1e-4)
    assert_same_summary(fit, plain, "x*g", 1e-4, "information")
