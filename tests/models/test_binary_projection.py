"""Classical binary fits and projections, against statsmodels and their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from dme_core.models.families import family_named
from dme_core.models.response import Response
from tests.models.binary_tables import LINKS, binary_table, glm, quick_fit

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
CASES = {
    "plain": (200, "y ~ x + z + g", {}),
    "small": (14, "y ~ x", {}),
    "offset and weights": (200, "y ~ x + g", {"offset": "shift", "weights": "copies"}),
    "trials": (40, "wins ~ x + offset(shift)", {"trials": "games"}),
    "no intercept": (100, "y ~ 0 + x + z", {}),
    "constant": (100, "y ~ 1", {"offset": "shift", "predictors": "x"}),
}


@pytest.fixture(scope="module", params=[(f, case) for f in LINKS for case in CASES], ids=str)
def fit(request):
    family, case = request.param
    rows, formula, options = CASES[case]
    return quick_fit(formula, binary_table(rows), family=family, k=2, draws=6, **options)


def oracle(fit, shares, matrix):
    return glm(fit.settings.family, shares, matrix, fit.response.weights, fit.response.offset)


def test_the_classical_fit_is_maximum_likelihood(fit):
    expected, found = oracle(fit, fit.response.values, fit.data.matrix), fit.classical
    np.testing.assert_allclose(found.coefficients["estimate"], expected.params, atol=1e-6)
    np.testing.assert_allclose(found.coefficients["se"], expected.bse, rtol=1e-5)
    np.testing.assert_allclose(
        found.coefficients[["lower", "upper"]], expected.conf_int(), atol=1e-5
    )
    assert not found.separated


@pytest.mark.parametrize("terms", [None, "x * z"])
def test_each_draw_is_projected_by_a_regression_on_its_probabilities(fit, terms):
    summary, link = fit.project(terms), LINKS[fit.settings.family]
    matrix = summary.design.matrix(fit.data.table)
    chances = link.inverse(fit.predictor_at()(slice(None)) + fit.response.offset)

    def r2(shares):
        own, constant = (oracle(fit, shares, m) for m in (matrix, np.ones(len(shares))))
        return 1 - own.deviance / constant.deviance

    for draw, shares in enumerate(chances):
        expected = oracle(fit, shares, matrix)
        assert (
            abs(summary.coefficient_draws[0, draw] - expected.params) < 2e-3 * expected.bse
        ).all()
        assert summary.r2_draws[0, draw] == pytest.approx(r2(shares), abs=1e-4)
    assert summary.r2 == pytest.approx(r2(chances.mean(axis=0)), abs=1e-4)


def test_the_information_projection_is_weighted_least_squares(fit):
    link, matrix, offset = LINKS[fit.settings.family], fit.data.matrix, fit.response.offset
    draws = fit.predictor_at()(slice(None))
    chance = link.inverse(draws + offset).mean(axis=0)
    weights = fit.response.weights / (link.deriv(chance) ** 2 * chance * (1 - chance))
    expected = np.linalg.solve(matrix.T * weights @ matrix, matrix.T * weights @ draws.T).T
    found = fit.project(method="information").coefficient_draws[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("family", LINKS)
@pytest.mark.parametrize("strength", [0.0, 3.0])
def test_unlike_draws_reach_the_least_penalised_divergence(family, strength):
    """Draws this far apart get little from a shared curvature."""
    rng, link = np.random.default_rng(0), LINKS[family]
    x, offset = rng.normal(size=(2, 60))
    matrix, weights = np.vander(x, 3, increasing=True), rng.uniform(0.5, 3, 60)
    draws = rng.normal(0, 1.5, (8, 3)) @ np.array([np.ones(60), x, np.sin(2 * x)])
    penalty = np.diag([0, strength, 5 * strength])
    projector = family_named(family).projector(matrix, Response(x, weights, offset), True, penalty)

    def divergence(coefficients, draw):
        sides = [
            special.rel_entr(
                *(link.inverse(s * (p + offset)) for p in (draw, matrix @ coefficients))
            )
            for s in (1, -1)
        ]
        return 2 * weights @ sum(sides) + coefficients @ penalty @ coefficients

    for draw, found in zip(draws, projector(draws).coefficients, strict=True):
        best = optimize.minimize(divergence, found, (draw,), method="Nelder-Mead")
        assert divergence(found, draw) - best.fun < 1e-4


def test_odds_ratios_are_the_exponentials_of_the_slopes():
    summary = quick_fit("y ~ x", binary_table(), draws=41).project()
    found, slopes = summary.odds_ratios, summary.coefficient_draws[0, :, 1]
    assert list(found.index) == ["x"]
    expected = np.quantile(np.exp(slopes), [0.5, 0.025, 0.975])
    np.testing.assert_allclose(found.loc["x", ["odds_ratio", "lower", "upper"]], expected)


@pytest.mark.parametrize("family", LINKS)
@pytest.mark.parametrize("expansion", ["none", "soft_trees", "trees"])
@pytest.mark.parametrize("kind", ["complete", "quasi"])
def test_separation_is_named_and_every_summary_is_finite(family, expansion, kind):
    table = binary_table(120)
    table["y"] = table["x"] > 0 if kind == "complete" else (table["y"] == 1) | (table["g"] == "c")
    fit = quick_fit("y ~ x + g", table, family=family, expansion=expansion, draws=60)
    culprit = "x" if kind == "complete" else fit.data.design.names[-1]
    assert culprit in fit.classical.separated
    assert kind == "complete" or fit.classical.separated == (culprit,)
    assert "Separation: the outcome is predicted perfectly in some rows" in repr(fit)
    assert np.isfinite(fit.predict_interval()).all(axis=None)
    for summary in (fit.project(), fit.project(method="information"), fit.project("s(x) + g")):
        assert np.isfinite(summary.coefficients).all(axis=None)
        assert np.isfinite([summary.r2, summary.misfit, *summary.r2_interval]).all()
        assert np.isfinite(summary.residual_tree().leaves[["mean", "lower", "upper"]]).all(
            axis=None
        )
    assert 0 < fit.project().coefficients.loc[culprit, "mean"] < 50
    assert np.isfinite(fit.project().comparison).all(axis=None)
    assert family == "probit" or np.isfinite(fit.project().odds_ratios).all(axis=None)


def separated_in(table, formula, family, **options):
    fit = quick_fit(formula, table, family=family, expansion="none", warmup=0, draws=4, **options)
    return fit.classical.separated


@pytest.mark.parametrize("family", LINKS)
@pytest.mark.parametrize("rows", [30, 1_000])
def test_one_overlapping_pair_of_rows_is_not_separation(family, rows):
    table = pd.DataFrame({"x": np.linspace(-1, 1, rows), "y": np.arange(rows) >= rows // 2})
    assert "x" in separated_in(table, "y ~ x", family)
    table.loc[[rows // 2 - 1, rows // 2], "y"] = [True, False]
    assert not separated_in(table, "y ~ x", family)


@pytest.mark.parametrize("family", LINKS)
def test_a_steep_slope_in_many_rows_is_not_separation(family):
    x, noise = np.random.default_rng(0).normal(size=(2, 30_000))
    assert not separated_in(pd.DataFrame({"x": x, "y": 100 * x > noise}), "y ~ x", family)
    assert "x" in separated_in(pd.DataFrame({"x": x, "y": x > 0.3}), "y ~ x", family)


@pytest.mark.parametrize("weight", [1e-7, 1, 1e7])
def test_separation_of_one_row_is_found_in_any_units_of_weight(weight):
    table = binary_table(2_000).assign(w=weight, rare=lambda t: 1e6 * (t.index == 0))
    assert separated_in(table, "y ~ x + rare", "logistic", weights="w") == ("rare",)
    assert not separated_in(table, "y ~ x", "logistic", weights="w")
