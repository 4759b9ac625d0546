"""Leave-one-out for the anchor fitted alone, under the fit's own prior and `alpha`."""

import numpy as np
from scipy import linalg, special

from dme_core.arrays import Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.families import weights_of
from dme_core.models.likelihood import log_likelihood
from dme_core.models.links import Link
from dme_core.models.pooling import pool
from dme_core.models.posterior import Posterior

_NODES = 21


def copies_of(posterior: Posterior) -> Floats:
    """How many observations each row is: a binary weight counts rows, a Gaussian one does not."""
    weights = weights_of(posterior.data, posterior.settings)
    return np.ones(len(weights)) if posterior.family.link is None else weights


def left_out(posterior: Posterior) -> Floats:
    """The power of one observation's likelihood that leaving it out takes from the posterior."""
    return posterior.settings.alpha * np.minimum(copies_of(posterior), 1)


def anchor_loo(posterior: Posterior) -> Floats:
    """The log predictive density of one observation of each row; NaN if the rest cannot tell."""
    data, family = posterior.data, posterior.family
    regression = family.regression(data, pool(data, posterior.response, False), posterior.settings)
    if family.link is None:
        return _student(regression, posterior.settings.alpha)
    return _laplace(posterior, regression, family.link)


def _student(regression: WorkingRegression, alpha: float) -> Floats:
    """Exact with the prior 1/σ, whose slope the half-Cauchy shares at the classical estimate."""
    basis, weights, rows = regression.basis, regression.weights, slice(regression.rows)
    residuals = regression.target - basis @ ((weights * regression.target) @ basis)
    squares, freedom = weights @ residuals**2, regression.noise.degrees_of_freedom - alpha
    if freedom <= 0:
        return np.full(regression.rows, np.nan)
    residuals, weights = residuals[rows], weights[rows]
    free = 1 - weights * np.vecdot(basis[rows], basis[rows])
    free[free < 1e-8] = np.nan
    others = np.maximum(squares - weights * residuals**2 / free, 1e-12 * squares)
    width = others * (alpha + 1 / free - 1) / weights
    constant = -special.betaln(0.5, freedom / 2) - np.log(regression.scale)
    return (
        constant - (np.log(width) + (freedom + 1) * np.log1p((residuals / free) ** 2 / width)) / 2
    )


def _laplace(posterior: Posterior, regression: WorkingRegression, link: Link) -> Floats:
    """Take the row's own term out of the normal approximation, and integrate over what is left."""
    response, copies = posterior.response, copies_of(posterior)
    basis, prior = regression.basis[: regression.rows], regression.basis[regression.rows :]
    trials, mode = response.weights / copies, regression.base
    score, information = (trials * s for s in link.slopes(mode + response.offset, response.values))
    held = posterior.settings.alpha * copies * information
    root = linalg.cholesky(basis.T @ (basis * held[:, None]) + prior.T @ prior, lower=True)
    variance = np.sum(linalg.solve_triangular(root, basis.T, lower=True) ** 2, axis=0)
    variance, power = np.maximum(variance, 1e-12), left_out(posterior)
    precision = np.maximum(1 / variance - power * information, 1e-9 / variance)
    centre = mode - power * score / precision
    # The nodes follow the integrand, which many trials make far narrower than the normal curve.
    width = 1 / np.sqrt(precision + information)
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    at = mode + (1 - power) * score * width**2 + width * nodes[:, None]
    heights = log_likelihood(posterior, at) / copies - precision * (at - centre) ** 2 / 2
    heights += (np.log(weights) + nodes**2 / 2)[:, None]
    return special.logsumexp(heights, axis=0) + np.log(width * np.sqrt(precision / (2 * np.pi)))
