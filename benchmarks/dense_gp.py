"""Gaussian processes by their textbook formulas, on dense matrices: the samplers' slow twin."""

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from dme_core.arrays import Floats


def orthogonalised(kernel: Floats, anchor: Floats) -> Floats:
    """The projected kernel. The anchor's rows are the kernel's first ones."""
    across = kernel[:, : len(anchor)] @ anchor
    return kernel - across @ np.linalg.solve(anchor.T @ across[: len(anchor)], across.T)


def spike_posterior(x: Floats, y: Floats, paper: bool) -> dict[str, float]:
    """P(r ≠ 0) and the posterior means of σ and, in the slab, log rho: a sum over a fine grid.

    The anchor is linear, with an intercept, and the kernel is the orthogonal squared exponential.
    """
    anchor = np.column_stack([np.ones(len(x)), x])
    contrasts = linalg.null_space(anchor.T)
    unit = np.sqrt(np.mean((contrasts.T @ y) ** 2))
    points = x if paper else x / x.std(axis=0) / np.sqrt(2 * x.shape[1])
    squares = cdist(points, points, "sqeuclidean")
    rho_prior = stats.invgamma(1) if paper else stats.lognorm(1)
    variance_prior = stats.invgamma(1, scale=1 if paper else unit**2)
    rhos, rho_mass = _nodes(rho_prior, np.exp(-5), np.exp(9), 57)
    # Where r is nearly white noise, its variance is as sharply known as σ², so the steps are small.
    variances, variance_mass = _nodes(variance_prior, *variance_prior.ppf([1e-15, 1 - 1e-6]), 240)
    sigmas, sigma_mass = _nodes(stats.halfcauchy(scale=unit), unit / 200, 3 * unit, 200)

    def likelihood(signal: Floats, rotated: Floats) -> Floats:
        variance = sigmas[:, None] ** 2 + signal
        return sigma_mass - np.sum(np.log(variance) + rotated**2 / variance, axis=1) / 2

    slab = np.empty((len(rhos), len(sigmas)))
    for place, rho in enumerate(rhos):
        kernel = orthogonalised(np.exp(-rho * squares), anchor)
        values, vectors = np.linalg.eigh(contrasts.T @ kernel @ contrasts)
        rotated = vectors.T @ (contrasts.T @ y)
        cells = np.array([likelihood(v * values.clip(0), rotated) for v in variances])
        slab[place] = rho_mass[place] + logsumexp(cells + variance_mass[:, None], axis=0)
    mass = softmax(np.vstack([slab, likelihood(np.zeros(1), contrasts.T @ y)]))
    return {
        "probability": mass[:-1].sum(),
        "sigma": mass.sum(axis=0) @ sigmas,
        "log_rho": np.average(np.log(rhos), weights=mass[:-1].sum(axis=1)),
    }


def _nodes(
    prior: stats.rv_continuous, low: float, high: float, count: int
) -> tuple[Floats, Floats]:
    nodes = np.geomspace(low, high, count)
    return nodes, prior.logpdf(nodes) + np.log(nodes * np.log(nodes[1] / nodes[0]))
