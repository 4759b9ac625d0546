from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dme_core.robust.methods import regression_of
from dme_core.robust.simulation.cantoni_ronchetti import CantoniRonchetti
from dme_core.robust.simulation.trimmed_squares import TrimmedSquares


def robust_fit(formula, table, family, c=1.2, **options):
    regression, _ = regression_of(formula, table, family, **options)
    trials, basis = regression.response.weights, regression.basis
    estimator = CantoniRonchetti(family, basis, regression.base, trials, c)
    counts = np.round(regression.observed * trials)[None]
    estimate = estimator.fit(counts, np.zeros(basis.shape[1]), 1e-9, 1_000)[0][0]
    return regression.coefficients(estimate)


def test_the_carrots_estimate_is_glmrobs(reference_data):
    table = pd.read_csv(reference_data / "carrots.csv")
    estimate = robust_fit("success ~ logdose + block", table, "logistic", trials="total")
    # glmrob stops at a relative change of 1e-4.
    assert estimate == pytest.approx([2.388252, -2.049108, 0.235104, -0.449631], abs=3e-4)


@pytest.mark.parametrize(
    ("family", "trials", "level"),
    [
        ("poisson", 1, 0.0),
        ("poisson", 1, 6.5),
        ("logistic", 1, -1.0),
        ("logistic", 12, 2.0),
        ("logistic", 5_000, -1.5),
        ("probit", 7, 0.5),
    ],
)
def test_the_estimate_solves_its_equation(family, trials, level):
    rng = np.random.default_rng(1)
    x, grid = rng.normal(size=60), np.arange(6_000)[:, None]

    def law(predictor):
        if family == "poisson":
            return stats.poisson(np.exp(predictor)), np.exp(predictor)
        noise = stats.norm if family == "probit" else stats.logistic
        return stats.binom(trials, noise.cdf(predictor)), trials * noise.pdf(predictor)

    y = law(level + 0.4 * x)[0].rvs(random_state=rng)
    y[:3] = 0
    options = {} if family == "poisson" else {"trials": np.full(60, trials)}
    intercept, slope = robust_fit("y ~ x", pd.DataFrame({"x": x, "y": y}), family, **options)
    fitted, rate = law(intercept + slope * x)

    def psi(counts):
        return np.clip((counts - fitted.mean()) / fitted.std(), -1.2, 1.2)

    reach = np.array([np.ones(60), x]) * rate / fitted.std()
    scores = reach @ (psi(y) - (fitted.pmf(grid) * psi(grid)).sum(axis=0))
    assert np.abs(scores / np.linalg.norm(reach, axis=1)).max() < (2e-4 if y.max() > 400 else 1e-6)


def test_a_table_without_a_finite_estimate_spoils_no_other():
    groups = np.repeat(np.eye(2), 4, axis=0) / 2
    estimator = CantoniRonchetti("poisson", groups, np.zeros(8), np.ones(8), 1.2)
    counts = np.array([[0, 0, 0, 0, 1, 2, 0, 1], [1, 0, 2, 1, 1, 2, 0, 1]])
    estimates, _ = estimator.fit(counts, np.zeros(2))
    assert np.isnan(estimates[0]).all()
    assert np.array_equal(estimates[1], estimator.fit(counts[1:], np.zeros(2))[0][0])


def test_trimmed_squares_finds_the_best_of_all_subsets():
    rng = np.random.default_rng(2)
    basis = np.linalg.qr(np.column_stack([np.ones(11), rng.normal(size=11)])).Q
    tables = rng.standard_t(2, (6, 11))
    subsets = map(list, combinations(range(11), 7))
    least = np.min([np.linalg.lstsq(basis[rows], tables.T[rows])[1] for rows in subsets], axis=0)
    assert 7 * TrimmedSquares(basis).fit(tables)[1] ** 2 == pytest.approx(least)


def test_trimmed_squares_shifts_and_scales_with_a_table_of_rare_levels():
    rng = np.random.default_rng(3)
    basis = np.linalg.qr(np.repeat(np.eye(3), [25, 3, 2], axis=0)).Q
    table, shift = rng.normal(size=30), np.array([3.0, -8.0, 20.0])
    estimates, scales = TrimmedSquares(basis).fit(np.array([table, 5 * table + basis @ shift]))
    assert estimates[1] == pytest.approx(5 * estimates[0] + shift, abs=1e-6)
    assert scales[1] == pytest.approx(5 * scales[0])
