"""Pólya-Gamma and truncated-normal draws against their exact laws."""

import numpy as np
import pytest
from scipy import special, stats

from dme_core.models.numerics.latents import LOGISTIC, PROBIT, Latents, draw_latents
from tests.monte_carlo import assert_means_agree

DRAWS = 30_000
# Both sides of every switch between methods.
TILTS = [0, 0.009, 0.011, 1, 3.1, 3.2, -8, 39.9, 40.1, 200, 1e4]
LEVELS = [0.002, 0.05, 0.5, 0.95, 0.998]


def latents(kind, successes, trials, predictor):
    """The working target and weight of many like rows."""
    rows = Latents(kind, *(np.full(DRAWS, float(v)) for v in (successes, trials, predictor)))
    target, weights = np.empty((2, DRAWS))
    draw_latents(rows, np.zeros(DRAWS), target, weights, np.random.default_rng(0))
    return target, weights


def moments(shape, tilt):
    """From the defining sum of gammas."""
    terms = 1 / (2 * np.pi**2 * (np.arange(100_000) + 0.5) ** 2 + tilt**2 / 2)
    return shape * (np.tanh(tilt / 2) / (2 * tilt) if tilt else 1 / 4), shape * terms @ terms


def log_cosh(value):
    return np.logaddexp(value, -value) - np.log(2)


def polya_gamma_cdf(x, shape, tilt):
    """The density is an alternating mixture of inverse Gaussian ones, integrated term by term."""
    n, z = np.arange(300), abs(tilt) / 2
    reach, time = 2 * n + shape, 4 * x
    counts = special.gammaln(n + shape) - special.gammaln(n + 1) - special.gammaln(shape)
    passage = np.logaddexp(
        special.log_ndtr((z * time - reach) / np.sqrt(time)) - reach * z,
        special.log_ndtr(-(z * time + reach) / np.sqrt(time)) + reach * z,
    )
    return (-1.0) ** n @ np.exp(shape * np.logaddexp(z, -z) + counts + passage)


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 2, 3, 4, 7.5, 1e3, 1e6])
def test_polya_gamma_has_the_exact_moments_and_laplace_transform(shape):
    for tilt in TILTS:
        draws, (mean, variance) = latents(LOGISTIC, 0, shape, tilt)[1], moments(shape, tilt)
        found = {"mean": draws, "variance": (draws - mean) ** 2}
        exact = {"mean": mean, "variance": variance}
        for rate in np.array([0.3, 1.5]) / np.sqrt(variance):
            found[rate] = np.exp(-rate * (draws - mean))
            fall = log_cosh(tilt / 2) - log_cosh(np.sqrt(tilt**2 / 4 + rate / 2))
            exact[rate] = np.exp(shape * fall + rate * mean)
        assert_means_agree(
            *({(tilt, name): value for name, value in side.items()} for side in (found, exact))
        )


@pytest.mark.parametrize("shape", [0.5, 1, 3, 4, 7.5])
def test_polya_gamma_has_the_exact_distribution_function(shape):
    for tilt in TILTS:
        quantiles = np.quantile(latents(LOGISTIC, 0, shape, tilt)[1], LEVELS)
        for level, quantile in zip(LEVELS, quantiles, strict=True):
            error = np.sqrt(level * (1 - level) / DRAWS)
            assert polya_gamma_cdf(quantile, shape, tilt) == pytest.approx(level, abs=4.5 * error)


@pytest.mark.parametrize("bound", [-40, -2, -0.1, 0, 0.49, 0.5, 3, 8, 40, 1e4])
@pytest.mark.parametrize("event", [0, 1])
def test_a_probit_latent_is_a_truncated_normal(bound, event):
    side = 2 * event - 1
    noise = side * latents(PROBIT, event, 1, -side * bound)[0]
    assert noise.min() > bound
    beyond = np.exp(special.log_ndtr(-noise) - special.log_ndtr(-bound))
    assert stats.kstest(beyond, "uniform").pvalue > 1e-5


def test_the_latents_of_several_probit_trials_are_averaged():
    target, weights = latents(PROBIT, 2, 5, 0.7)
    above, below = stats.truncnorm(-0.7, np.inf), stats.truncnorm(-np.inf, -0.7)
    mean, variance = (2 * above.mean() + 3 * below.mean()) / 5, 2 * above.var() + 3 * below.var()
    assert (weights == 5).all()
    assert_means_agree(
        {"mean": target, "variance": (target - mean) ** 2},
        {"mean": mean, "variance": variance / 25},
    )
