"""Whole binary fits against numerical integration, R's glm, and each other."""

import numpy as np
import pandas as pd
import pytest

import dme_core as dme
from dme_core.models import pooling
from tests.models.binary_tables import LINKS, binary_table, quick_fit
from tests.monte_carlo import assert_means_agree

NOISE_SD = {"logistic": np.pi / np.sqrt(3), "probit": 1.0}


def integrated(table, family, alpha=1.0, coefficient_sd=None):
    """The two moments of the intercept and the slope, under the documented prior, on a grid."""
    link, matrix = LINKS[family], np.column_stack([np.ones(len(table)), table["x"]])
    trials = (table["games"] * table["copies"]).to_numpy()
    wins, offset = (table["wins"] * table["copies"]).to_numpy(), table["shift"].to_numpy()
    centre = link(wins.sum() / trials.sum()) - np.average(offset, weights=trials)
    leverage = trials * np.vecdot(matrix @ np.linalg.inv(matrix.T * trials @ matrix), matrix)
    grid = np.stack(np.meshgrid(*[np.linspace(-24, 24, 241)] * 2), axis=-1).reshape(-1, 2)
    linear, spread = grid @ matrix.T, 3 * NOISE_SD[family]
    if coefficient_sd is None:
        log_prior = -((linear - centre) ** 2) @ leverage / (2 * spread**2)
    else:
        sd = np.sqrt(np.cov(table["x"], aweights=trials, ddof=0))
        log_prior = -(((linear - centre) @ leverage) ** 2) / (2 * leverage.sum() * spread**2)
        log_prior -= (grid[:, 1] * sd / coefficient_sd) ** 2 / 2
    yes, no = (np.log(link.inverse(side * (linear + offset)) + 1e-300) for side in (1, -1))
    density = np.exp(log_prior + alpha * (yes @ wins + no @ (trials - wins)))
    return np.average(np.hstack([grid, grid**2]), axis=0, weights=density)


def moments(fit):
    draws = fit.anchor_coefficients.reshape(fit.anchor_r2.size, -1)
    return dict(enumerate(np.hstack([draws, draws**2]).T))


@pytest.mark.parametrize(
    ("family", "separated", "options"),
    [
        ("logistic", False, {}),
        ("probit", False, {}),
        ("logistic", True, {}),
        ("probit", True, {}),
        ("logistic", False, {"alpha": 0.3}),
        ("logistic", False, {"alpha": 0.002}),
        ("logistic", False, {"coefficient_sd": 0.3}),
        ("probit", True, {"coefficient_sd": 1.0}),
    ],
)
def test_the_anchor_alone_matches_numerical_integration(family, separated, options):
    table = binary_table(8)
    if separated:
        table = table.assign(games=1, copies=1, wins=1 * (table["x"] > 0))
    columns = {"trials": "games", "weights": "copies", "offset": "shift"}
    fit = quick_fit(
        "wins ~ x", table, family=family, expansion="none", draws=10_000, **columns, **options
    )
    assert_means_agree(moments(fit), dict(enumerate(integrated(table, family, **options))))


@pytest.mark.parametrize(
    ("name", "formula", "options", "term", "estimate", "se"),
    [
        ("wells", "switch ~ .", {}, "arsenic", 0.467022, 0.0416023),
        ("wells", "switch ~ .", {"family": "probit"}, "arsenic", 0.276508, 0.0242945),
        ("carrots", "success ~ .", {"trials": "total"}, "logdose", -1.8174, 0.3439),
    ],
)
def test_the_anchor_alone_agrees_with_r(reference_data, name, formula, options, term, estimate, se):
    table = dme.read_table(reference_data / f"{name}.csv")
    fit = quick_fit(formula, table, expansion="none", draws=2_000, **options)
    found = fit.project().comparison.loc[term]
    assert found["classical_estimate"] == pytest.approx(estimate, rel=5e-5)
    assert found["classical_se"] == pytest.approx(se, rel=2e-4)
    assert found["mean"] == pytest.approx(estimate, abs=0.2 * se)
    assert found["sd"] == pytest.approx(se, rel=0.1)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize("expansion", ["none", "soft_trees"])
def test_half_the_power_doubles_the_variance(family, expansion):
    options = {"family": family, "expansion": expansion}
    options["offset"] = "shift" if family == "logistic" else None
    fit = quick_fit("y ~ x + z", binary_table(500), alpha=0.5, warmup=100, draws=1_500, **options)
    draws, se = fit.anchor_coefficients[0], fit.classical.coefficients["se"].to_numpy()
    ratios = (draws - draws.mean(axis=0)) ** 2 / se**2
    assert_means_agree({"ratio": ratios.mean(axis=1)}, {"ratio": 2.0})


@pytest.mark.parametrize("expansion", ["none", "soft_trees"])
def test_rows_of_slight_weight_keep_their_predictor(expansion):
    table = binary_table()
    weights = np.resize([1, 1, 1, 0.01, 1e-3, 1e-6], len(table))
    fit = quick_fit("y ~ x", table, expansion=expansion, weights=weights, draws=200)
    again = fit.project("x")
    np.testing.assert_allclose(again.coefficient_draws, fit.anchor_coefficients, atol=2e-3)
    assert again.coefficients.loc["x", "sd"] < 0.4


def coarse_table():
    table = binary_table(90)
    return table.assign(x=np.sign(table["x"]), shift=table["shift"].gt(0) / 2)


def watched(fit):
    extra = {name: trace.ravel() for name, trace in fit.traces.items() if name == "sigma"}
    return moments(fit) | extra | {"R²": fit.anchor_r2.ravel()}


@pytest.mark.parametrize("family", ["gaussian", "logistic", "probit"])
def test_pooling_rows_leaves_the_posterior_as_it_is(family, monkeypatch):
    options = {"family": family, "weights": "copies", "offset": "shift", "trees": 4, "k": 3}
    fit = quick_fit("y ~ x + g", coarse_table(), draws=2_000, **options)
    assert len(pooling.pool(fit.data, fit.response).matrix) == 12
    monkeypatch.setattr(pooling, "_LEAST_SAVING", 1.0)
    assert len(pooling.pool(fit.data, fit.response).matrix) == 90
    apart = quick_fit("y ~ x + g", coarse_table(), draws=2_000, seed=2, **options)
    assert_means_agree(watched(fit), watched(apart))


@pytest.mark.parametrize("family", LINKS)
def test_successes_of_trials_are_the_same_as_a_row_a_trial(family):
    counts = binary_table(30)
    rows = counts.loc[counts.index.repeat(counts["games"])]
    rows = rows.assign(y=rows.groupby(level=0).cumcount() < rows["wins"])
    options = {"family": family, "predictors": "g", "trees": 4, "draws": 2_000}
    short = quick_fit("wins ~ x", counts, trials="games", **options)
    long = quick_fit("y ~ x", rows, seed=2, **options)
    pd.testing.assert_frame_equal(short.classical.coefficients, long.classical.coefficients)
    assert_means_agree(watched(short), watched(long))
