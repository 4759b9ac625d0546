import numpy as np
import pandas as pd
import pytest

import dme_core as dme
from dme_core.robust import Unsuitable, incompatible_summaries, posterior
from tests.monte_carlo import assert_means_agree


def line(rows=60, outliers=0):
    rng = np.random.default_rng(4)
    x = rng.normal(size=rows)
    table = pd.DataFrame({"x": x, "y": 100 + 2 * x + rng.normal(size=rows) / 2})
    table.loc[: outliers - 1, "y"] += 15
    return table.assign(count=rng.poisson(np.exp(1 + x / 2)), w=1 + np.arange(rows) % 3)


def synthetic(formula, table, **options):
    return posterior(formula, table, **{"method": "synthetic", "seed": 1, "draws": 300} | options)


def test_the_carrots_slope_moves_to_the_robust_estimate(reference_data):
    table = pd.read_csv(reference_data / "carrots.csv")
    options = {"family": "logistic", "trials": "total", "simulations": 20, "draws": 500}
    result = synthetic("success ~ logdose + block", table, **options)
    assert result.coefficients.loc["logdose", "mean"] == pytest.approx(-2.05, abs=0.1)
    assert result.coefficients.loc["logdose", "sd"] == pytest.approx(0.368, abs=0.06)
    assert result.row_weights.idxmin() == 13


def test_the_linear_posterior_by_abc_is_the_exact_restricted_one():
    table, options = line(20, outliers=2), {"weights": "w", "draws": 1_000}
    results = [
        synthetic("y ~ x", table, method="abc", tolerance=0.15, **options),
        synthetic("y ~ x", table, method="restricted", scale="mad", **options),
    ]
    quantities = [
        {
            "level": result.draws[..., 0],
            "slope": result.draws[..., 1],
            "width": np.abs(result.draws[..., 1] - results[1].draws[..., 1].mean()),
            "noise": np.log(result.traces["sigma"]),
        }
        for result in results
    ]
    assert_means_agree(*quantities)


def test_trimmed_squares_ignores_a_third_of_the_rows():
    result = synthetic("y ~ x", line(30, outliers=10), summary="lts")
    error = (result.coefficients["mean"] - [100, 2]).abs()
    assert (error < 3 * result.coefficients["sd"]).all()
    assert result.coefficients["sd"].max() < 1
    assert result.row_weights.tolist() == [0] * 10 + [1] * 20


def test_unclipped_counts_give_the_standard_posterior():
    options = {"family": "poisson", "offset": np.linspace(0, 0.3, 25), "draws": 400}
    standard = synthetic("count ~ x", line(25), method="standard", **options).coefficients
    result = synthetic("count ~ x", line(25), c=100, **options).coefficients
    assert ((result["mean"] - standard["mean"]).abs() < 0.25 * standard["sd"]).all()
    assert result["sd"].to_numpy() == pytest.approx(standard["sd"].to_numpy(), rel=0.2)


def test_wild_estimates_near_separation_do_not_stretch_the_posterior():
    table = line(50).eval("event = count > 2")
    standard = synthetic("event ~ x", table, family="logistic", method="standard").coefficients
    result = synthetic("event ~ x", table, family="logistic", draws=400).coefficients
    assert ((result["mean"] - standard["mean"]).abs() < standard["sd"]).all()
    assert (result["sd"] < 1.5 * standard["sd"]).all()


@pytest.mark.parametrize("form", ["mean", "variance"])
def test_robust_forms_flag_outliers_and_nothing_else(form):
    assert not incompatible_summaries(synthetic("y ~ x", line(), form=form))["flagged"].any()
    flagged = incompatible_summaries(synthetic("y ~ x", line(outliers=2), form=form))["flagged"]
    assert list(flagged.index[flagged]) == ["skew of the residuals", "tails of the residuals"]


@pytest.mark.parametrize("options", [{"form": "variance"}, {"method": "abc", "tolerance": 0.5}])
def test_a_seed_gives_the_same_draws_on_any_workers(options):
    first, second = (synthetic("y ~ x", line(), workers=n, draws=20, **options) for n in (1, 3))
    assert np.array_equal(first.draws, second.draws)


def test_the_pilot_can_be_cancelled():
    def cancel(progress):
        raise dme.Cancelled(progress.stage)

    with pytest.raises(dme.Cancelled, match="Simulating"):
        synthetic("y ~ x", line(), progress=cancel)


@pytest.mark.parametrize(
    ("formula", "rows", "options", "message"),
    [
        ("count ~ x", 5_000, {"family": "poisson"}, "Too many rows"),
        ("y ~ x", 5_000, {"summary": "lts"}, "Too many rows"),
        ("y ~ x", 60, {"clusters": np.arange(60) // 3}, "survey design"),
        ("count ~ x", 60, {"family": "poisson", "weights": "w"}, "precision weights 'w'"),
        ("many ~ x", 20, {"family": "poisson", "checks": "zeros"}, "singular: 'share of zeros'"),
        ("tied ~ 1", 60, {}, "too many ties"),
    ],
)
def test_what_does_not_suit_says_why(formula, rows, options, message):
    table = line(rows).eval("many = count + 40").eval("tied = (x > 1) * x")
    with pytest.raises(Unsuitable, match=message):
        synthetic(formula, table, **options)


@pytest.mark.parametrize(
    "options", [{"form": "robust"}, {"summary": "median"}, {"checks": ["zeros"]}, {"c": 2}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(dme.InputError, match=next(iter(options)).rstrip("s")):
        synthetic("y ~ x", line(), **options)


def test_only_robust_forms_have_incompatible_summaries():
    with pytest.raises(dme.InputError, match='form="mean"'):
        incompatible_summaries(synthetic("y ~ x", line(), draws=10))
