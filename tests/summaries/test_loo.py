import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import dme_core as dme
from dme_core.summaries.checks import compare_loo
from dme_core.summaries.checks.anchor_loo import anchor_loo
from dme_core.summaries.checks.loo import expansion_loo
from dme_core.summaries.checks.psis import smoothed_loo
from tests.summaries.posteriors import random_table

LINEAR = {"expansion": "none", "chains": 1, "warmup": 100, "draws": 4_000, "seed": 1}


@pytest.mark.parametrize(("draws", "power"), [(120, 1.0), (2_000, 1.0), (1_000, 0.4)])
def test_smoothing_is_that_of_arviz(draws, power):
    noise = np.random.default_rng(0).normal(1, np.geomspace(0.01, 3, 30)[:, None], (30, draws))
    pointwise = -(noise**2) / 2
    weights, k = array_stats.psislw(power * pointwise)
    found = smoothed_loo(pointwise, np.full(30, power))
    np.testing.assert_allclose(
        found, [special.logsumexp(weights + pointwise, axis=1), k], atol=1e-8
    )


def test_a_constant_likelihood_is_its_own_prediction():
    np.testing.assert_allclose(smoothed_loo(np.full((1, 400), -2.0), np.ones(1)), [[-2], [0]])


@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_both_sides_match_refitting_a_linear_model(alpha):
    table = random_table(80).assign(y=lambda t: 5 * t.y / np.sqrt(t.w) + t.x)
    fit = dme.fit("y ~ x + g", table, weights="w", offset="z", alpha=alpha, **LINEAR)
    matrix, y, w = fit.data.matrix, (table.y - table.z).to_numpy(), table.w.to_numpy()
    exact = []
    for row in range(80):
        kept = alpha * w * (np.arange(80) != row)
        inverse = np.linalg.inv(matrix.T @ (matrix * kept[:, None]))
        fitted, freedom = matrix @ inverse @ (matrix.T @ (kept * y)), alpha * 79 - 5
        variance = kept @ (y - fitted) ** 2 / freedom
        variance *= 1 / w[row] + matrix[row] @ inverse @ matrix[row]
        exact.append(stats.t.logpdf(y[row], freedom, fitted[row], np.sqrt(variance)))
    np.testing.assert_allclose(anchor_loo(fit), exact)
    sampled = expansion_loo(fit)[0]
    np.testing.assert_allclose(sampled, exact, atol=0.1)
    assert sampled.sum() == pytest.approx(sum(exact), abs=0.3)


@pytest.mark.parametrize(
    ("family", "trials", "options"),
    [("probit", 1, {}), ("logistic", 20, {"alpha": 0.5}), ("logistic", 1, {"weights": "w"})],
)
def test_the_laplace_approximation_matches_the_sampled_anchor(family, trials, options):
    table = random_table(150).assign(n=trials)
    table["y"] = np.random.default_rng(0).binomial(trials, special.expit(table.x + table.z))
    fit = dme.fit("y ~ x + g", table, family=family, trials="n", offset="z", **options, **LINEAR)
    approximate, sampled = anchor_loo(fit), expansion_loo(fit)[0]
    np.testing.assert_allclose(approximate, sampled, atol=0.1)
    assert approximate.sum() == pytest.approx(sampled.sum(), abs=0.5)


def test_a_binary_weight_is_so_many_rows():
    table = random_table(60).assign(y=lambda t: t.y > t.x, w=lambda t: np.ceil(t.w))
    copied = table.loc[table.index.repeat(table.w)]
    quick = LINEAR | {"draws": 10, "family": "logistic"}
    weighted = table.w @ anchor_loo(dme.fit("y ~ x", table, weights="w", **quick))
    assert weighted == pytest.approx(anchor_loo(dme.fit("y ~ x", copied, **quick)).sum())


@pytest.mark.parametrize(("bend", "better"), [(0, "neither"), (3, "expansion")])
def test_the_expansion_wins_only_with_a_curve(bend, better):
    table = random_table(300).assign(y=lambda t: t.y + t.x + bend * t.x**2)
    table.loc[0, "g"] = "alone"
    run = {"chains": 2, "warmup": 100, "draws": 200, "seed": 1}
    result = compare_loo(dme.fit("y ~ x + g", table, **run))
    assert result.better == better
    assert result.difference == pytest.approx(result.expansion - result.anchor)
    assert result.se == pytest.approx(np.sqrt(299) * np.nanstd(result.pointwise))
    assert sum(result.k_counts.values()) == 299
    assert "cannot be left out" in result.notes[0]


def test_draws_that_follow_each_row_are_unreliable():
    table = random_table(50)
    draws = np.random.default_rng(0).normal(table.y, 0.1, (4, 300, 50))
    result = compare_loo(dme.from_draws(draws, "y ~ x", table, sigma=np.full((4, 300), 0.1)))
    assert not result.reliable
    assert "Pareto k is too high" in result.sentence
    with pytest.raises(dme.InputError, match="sigma"):
        compare_loo(dme.from_draws(draws, "y ~ x", table))


def test_exact_draws_of_the_anchor_are_reliable_and_no_better_than_it():
    table, random = random_table(300), np.random.default_rng(0)
    classical = dme.fit("y ~ 1", table, **LINEAR | {"draws": 10}).classical
    sigma = classical.sigma * np.sqrt(299 / random.chisquare(299, (4, 500)))
    draws = random.normal(classical.fitted[0], sigma / np.sqrt(300))[..., None] + np.zeros(300)
    result = compare_loo(dme.from_draws(draws, "y ~ 1", table, sigma=sigma, predictors="x"))
    assert result.reliable
    assert result.difference == pytest.approx(0, abs=0.2)
