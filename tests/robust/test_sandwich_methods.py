"""The standard posterior, the Q-posterior and the bootstraps."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special, stats

import dme_core as dme
from benchmarks.simulations import clustered_sample, misspecified_noise
from tests.monte_carlo import mean_and_error

DRAWS = {"draws": 1_000, "seed": 1}
ORACLES = {
    "gaussian": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "logistic": sm.families.Binomial(),
}


def posterior(table, method, formula="y ~ x1 + x2", **options):
    return dme.robust.posterior(formula, table, method=method, **(DRAWS | options))


def assert_moments(draws, mean, sd, slack=0.0):
    """`slack`, in SDs, allows for an oracle that is right only in large samples."""
    for values, wanted in (((draws - mean) / sd, 0), (((draws - mean) / sd) ** 2, 1)):
        found, error = mean_and_error(values.ravel())
        assert abs(found - wanted) < 4 * error + slack


@pytest.mark.parametrize("family", ORACLES)
@pytest.mark.parametrize("method", ["standard", "q_posterior", "bayesian_bootstrap"])
def test_in_a_large_table_each_has_its_classical_twin(family, method):
    table = misspecified_noise(2_000, family, 0)
    share = table.y / table.get("n", 1)
    model = smf.glm(
        "share ~ x1 + x2",
        table.assign(share=share),
        family=ORACLES[family],
        var_weights=table.get("n"),
    )
    twin = model.fit(cov_type="nonrobust" if method == "standard" else "HC0")
    found = posterior(table, method, family=family, **({"trials": "n"} if "n" in table else {}))
    assert_moments(found.draws[:, :, 1], twin.params["x1"], twin.bse["x1"], slack=0.06)


def test_the_standard_posterior_of_a_poisson_rate_is_gamma():
    table = pd.DataFrame({"y": [0, 2, 1, 0], "t": [1.0, 3.0, 2.0, 0.5]})
    found = posterior(table, "standard", "y ~ offset(log(t))", family="poisson")
    assert_moments(found.draws, special.digamma(3) - np.log(6.5), special.polygamma(1, 3) ** 0.5)


def test_the_q_posterior_of_a_poisson_rate_matches_quadrature():
    counts = np.array([0, 9, 1, 0, 4, 2.0])
    grid = np.linspace(-6, 6, 20_001)
    covariance = 6 * counts.var(ddof=1) * np.exp(grid) / counts.mean()
    density = stats.norm.pdf(counts.sum() - 6 * np.exp(grid), scale=np.sqrt(covariance))
    mean = np.average(grid, weights=density)
    found = posterior(pd.DataFrame({"y": counts}), "q_posterior", "y ~ 1", family="poisson")
    assert_moments(found.draws, mean, np.average((grid - mean) ** 2, weights=density) ** 0.5)


def test_the_bootstrap_of_a_mean_has_the_dirichlet_s_moments():
    values = np.array([1.0, 2, 4, 8, 30]) + 1e9
    found = posterior(pd.DataFrame({"y": values}), "bayesian_bootstrap", "y ~ 1")
    assert_moments(found.draws, values.mean(), values.std() / np.sqrt(6))


def test_a_loss_of_the_user_s():
    table = misspecified_noise(300, "gaussian", 0)
    quick = {"draws": 10, "chains": 1}
    squared = posterior(table, "bayesian_bootstrap", loss=lambda y, f: 1e-6 * (y - f) ** 2, **quick)
    np.testing.assert_allclose(
        squared.draws, posterior(table, "bayesian_bootstrap", **quick).draws, atol=1e-3
    )
    skewed = table.assign(y=np.exp(table.y))
    absolute = posterior(
        skewed, "bayesian_bootstrap", "y ~ 1", loss=lambda y, f: abs(y - f), draws=50
    )
    assert absolute.coefficients["mean"].iloc[0] == pytest.approx(skewed.y.median(), rel=0.1)
    with pytest.raises(dme.InputError, match="one finite number for each row"):
        posterior(table, "bayesian_bootstrap", loss=lambda y, f: 0.0)


def test_the_posterior_bootstrap_shrinks_as_ridge_regression_does():
    table = misspecified_noise(2_000, "gaussian", 0).eval("x1 = 10 * x1 + 50")
    found = posterior(
        table, "bayesian_bootstrap", "y ~ x1", coefficient_sd=2_000**-0.5
    ).coefficients
    slope = np.polyfit(table.x1, table.y, 1)[0] / 2  # the prior is worth as much as the table
    wanted = [table.y.mean() - slope * table.x1.mean(), slope]
    assert (abs(found["mean"] - wanted) < 0.1 * found["sd"]).all()


@pytest.mark.parametrize("per_stratum", [2, 5])
@pytest.mark.parametrize("method", ["q_posterior", "bayesian_bootstrap"])
def test_a_design_is_followed(method, per_stratum):
    table = clustered_sample(0, "gaussian", 100).eval("unit = 2 * stratum + unit")
    table["stratum"] = table.unit // per_stratum
    design = {"weights": "w", "strata": "stratum", "clusters": "unit"}
    twin = dme.fit("y ~ x1 + x2", table, expansion="none", draws=4, **design).classical.coefficients
    found = posterior(table, method, draws=300, **design)
    assert_moments(found.draws[:, :, 0], twin.estimate.iloc[0], twin.se.iloc[0], slack=0.1)
    with pytest.raises(dme.robust.Unsuitable, match="independent"):
        posterior(table, "standard", **design)


@pytest.mark.parametrize("method", ["q_posterior", "bayesian_bootstrap"])
def test_a_level_of_one_row_is_declined_and_workers_change_nothing(method):
    table = misspecified_noise(60, "poisson", 0)
    one, two = (posterior(table, method, family="poisson", draws=20, workers=n) for n in (1, 2))
    np.testing.assert_array_equal(one.draws, two.draws)
    with pytest.raises(dme.robust.Unsuitable, match="rests on"):
        posterior(table.assign(g=table.index == 7), method, "y ~ x1 + g")


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("x1", {"family": "poisson"}, "must hold counts"),
        ("x1 > 0", {"family": "logistic"}, "Separation"),
        ("x1 + x2", {}, "exactly"),
        ("y", {"family": "density"}, "family must be one of"),
        ("y", {"estimator": "huber"}, "no option 'estimator'"),
    ],
)
def test_bad_input_is_named(outcome, options, message):
    table = misspecified_noise(60, "gaussian", 0)
    with pytest.raises(dme.InputError, match=message):
        posterior(table.assign(y=table.eval(outcome)), "q_posterior", **options)


def test_the_paper_s_carrots(reference_data):
    table = dme.read_table(reference_data / "carrots.csv")
    standard, robust = (
        posterior(
            table, method, "success ~ logdose + block", family="logistic", trials="total"
        ).coefficients.loc["logdose"]
        for method in ("standard", "q_posterior")
    )
    assert robust["mean"] == pytest.approx(-1.82, abs=0.15)
    assert robust["sd"] > 1.15 * standard["sd"]
