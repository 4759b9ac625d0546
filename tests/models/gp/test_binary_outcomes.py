"""Binary outcomes against importance sampling from the prior, which shares no code with them."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import dme_core as dme
from benchmarks.dense_gp import orthogonalised
from dme_core.models.gp.binary import Corrector
from tests.monte_carlo import assert_none_fail, failures, mean_and_error

X = np.linspace(-1, 1, 7)
TABLE = pd.DataFrame({"x": X, "y": [2, 1, 0, 0, 1, 1, 3], "n": 3})
LINKS = {
    "logistic": (special.expit, special.logit, np.pi / np.sqrt(3)),
    "probit": (special.ndtr, special.ndtri, 1.0),
}


def quantities(predictor, scale, rho):
    slab = scale > 0
    rows = {"edge": predictor[:, 0], "middle": predictor[:, 3], "last": predictor[:, 6]}
    squares = {f"{name}²": values**2 for name, values in rows.items()}
    return rows | squares | {"slab": slab, "scale": np.log1p(scale), "rho": slab * np.log(rho)}


def weighted_prior(family, expansion, alpha, count=600_000):
    """Each quantity's posterior mean, and its standard error."""
    rng, (mean, inverse, unit) = np.random.default_rng(0), LINKS[family]
    anchor = np.column_stack([np.ones(7), X])
    leverage = np.diag(anchor @ np.linalg.pinv(anchor))
    covariance = (3 * unit) ** 2 * np.linalg.inv(anchor.T * leverage @ anchor)
    centre = [inverse(TABLE["y"].sum() / 21), 0]
    predictor = rng.multivariate_normal(centre, covariance, count) @ anchor.T
    law = stats.halfcauchy(scale=0.1) if expansion == "gp" else stats.invweibull(2)
    scale = unit * law.ppf(rng.random(count) * law.cdf(10))
    if expansion == "spike_gp":
        scale *= rng.random(count) < 0.5
    rho = np.exp(np.round(rng.normal(size=count), 1))
    for value in np.unique(rho):
        kernel = orthogonalised(np.exp(-value * (X - X[:, None]) ** 2 / (2 * X.var())), anchor)
        own = rho == value
        shapes = rng.multivariate_normal(np.zeros(7), kernel, own.sum(), check_valid="ignore")
        predictor[own] += scale[own, None] * shapes
    chance, events = mean(predictor), TABLE["y"].to_numpy()
    weights = np.prod(chance**events * (1 - chance) ** (3 - events), axis=1) ** alpha
    weights /= weights.sum()
    return {
        name: (weights @ values, np.linalg.norm(weights * (values - weights @ values)))
        for name, values in quantities(predictor, scale, rho).items()
    }


def scores(family, expansion, alpha):
    options = {"family": family, "expansion": expansion, "alpha": alpha, "trials": "n"}
    fit = dme.fit("y ~ x", TABLE, draws=2_000, workers=1, seed=1, **options)
    traces = (fit.traces[name].ravel() for name in ("expansion_scale", "rho"))
    sampled = quantities(fit.predictor_at()(slice(None)), *traces)
    expected = weighted_prior(family, expansion, alpha)
    if expansion == "gp":
        del expected["slab"]
    else:
        sampled["P"], expected["P"] = fit.traces["expansion_probability"], expected["slab"]
    found = {name: mean_and_error(values) for name, values in sampled.items()}
    return {
        name: (found[name][0] - truth) / np.hypot(found[name][1], doubt)
        for name, (truth, doubt) in expected.items()
    }


@pytest.mark.parametrize(
    "case", [("logistic", "spike_gp", 1.0), ("probit", "spike_gp", 1.0), ("logistic", "gp", 0.5)]
)
def test_the_posterior_is_the_prior_times_the_likelihood(case):
    assert_none_fail(scores(*case))


def test_the_stand_in_alone_would_be_caught(monkeypatch):
    monkeypatch.setattr(Corrector, "_excess", lambda self, predictor: 0.0)
    assert failures(scores("logistic", "spike_gp", 1.0))


def test_classes_that_a_curve_separates_give_finite_draws_on_any_workers():
    x = np.random.default_rng(0).normal(size=(80, 2))
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.hypot(*x.T) > 1.2})
    options = {"family": "logistic", "expansion": "spike_gp", "draws": 100, "seed": 1}
    one, two = (dme.fit("y ~ .", table, workers=workers, **options) for workers in (1, 2))
    assert np.array_equal(one.anchor_coefficients, two.anchor_coefficients)
    assert one.expansion_probability > 0.99
    assert np.mean((one.predict() > 0.5) == table["y"]) > 0.95
