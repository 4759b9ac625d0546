"""A fit in ArviZ, in a pickle and in a copy."""

import copy
import pickle

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dme_core as dme
from dme_core.models.likelihood import log_likelihood
from tests.models.binary_tables import LINKS, binary_table, quick_fit

TABLE = binary_table(80)


@pytest.mark.parametrize("family", ["gaussian", *LINKS])
def test_the_log_likelihood_is_that_of_scipy(family):
    options = {"trials": "games"} if family in LINKS else {}
    fit = quick_fit(
        "wins ~ x", TABLE, family=family, weights="copies", offset="shift", chains=2, **options
    )
    predictor = fit.predictor_at()(slice(None))
    wins, games, copies, shift = TABLE[["wins", "games", "copies", "shift"]].to_numpy().T
    if family in LINKS:
        expected = copies * stats.binom.logpmf(
            wins, games, LINKS[family].inverse(predictor + shift)
        )
    else:
        sd = fit.traces["sigma"].reshape(-1, 1) / np.sqrt(copies)
        expected = stats.norm.logpdf(wins, predictor + shift, sd)
    found = fit.to_arviz(log_likelihood=True).log_likelihood["y"]
    np.testing.assert_allclose(found, expected.reshape(*fit.shape, -1), atol=1e-9)
    draws, rows = slice(10, 15), slice(3, 9)
    block = log_likelihood(fit, predictor[draws, rows], rows, draws)
    np.testing.assert_allclose(block, expected[draws, rows], atol=1e-9)


def test_arviz_summarises_a_fit_and_cross_validates_it():
    fit = quick_fit("z ~ x + g", TABLE, family="gaussian", expansion="none", chains=2, draws=500)
    tree = fit.to_arviz(log_likelihood=True)
    summary = arviz_stats.summary(tree, ["coefficients", "sigma"], kind="stats", round_to="none")
    expected = fit.project().coefficients.loc["x", "mean"]
    assert summary.loc["coefficients[x]", "mean"] == pytest.approx(expected)
    np.testing.assert_array_equal(tree.observed_data["y"], TABLE["z"])

    # Left out of a flat-prior regression, a row's studentised residual follows Student's t.
    hat, freedom = np.diag(fit.data.matrix @ np.linalg.pinv(fit.data.matrix)), len(TABLE) - 5
    errors = TABLE["z"].to_numpy() - fit.classical.fitted
    spread = np.sqrt((errors @ errors - errors**2 / (1 - hat)) / freedom / (1 - hat))
    exact = stats.t.logpdf(errors / (1 - hat), freedom, scale=spread).sum()
    assert arviz_stats.loo(tree).elpd == pytest.approx(exact, abs=0.6)
    assert "log_likelihood" not in fit.to_arviz()


def test_imported_draws_need_sigma_for_a_log_likelihood():
    draws, sigma = np.zeros((2, 5, 80)), np.arange(1.0, 11)
    with pytest.raises(dme.InputError, match="sigma"):
        dme.from_draws(draws, "z ~ x", TABLE).to_arviz(log_likelihood=True)
    tree = dme.from_draws(draws, "z ~ x", TABLE, sigma=sigma).to_arviz(log_likelihood=True)
    expected = stats.norm.logpdf(TABLE["z"], scale=sigma.reshape(2, 5, 1))
    np.testing.assert_allclose(tree.log_likelihood["y"], expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize("expansion", ["soft_trees", "trees", "none"])
def test_a_used_fit_survives_copying(duplicate, family, expansion):
    fit = quick_fit("y ~ x + g", TABLE, family=family, expansion=expansion)
    fit.project("s(x)").residual_tree()
    twin, new = duplicate(fit), binary_table(9, seed=1)
    pd.testing.assert_series_equal(twin.predict(new), fit.predict(new))
    pd.testing.assert_frame_equal(twin.project("x").comparison, fit.project("x").comparison)
    assert twin.project("s(x)").posterior is twin
    imported = duplicate(dme.from_draws(fit.predictor_at()(slice(None)), "y ~ x", TABLE))
    np.testing.assert_allclose(imported.predict(), fit.mean_predictor)
