"""Estimates of the summaries' log-likelihood, from (points, tables, summaries) of gaps.

The observed table had summaries, so its likelihood is the chance of having them times their
density given that. A simulated table without them lowers the first, and is left out of the second.
"""

import numpy as np
from scipy import special

from dme_core.arrays import Floats
from dme_core.robust.simulation.simulator import Moments


def gaussian(gaps: Floats) -> Floats:
    moments = Moments.of(gaps)
    density = _log_normal(moments.distance, moments.correlation)
    return moments.log_share + density - np.log(moments.sd).sum(axis=1)


def semiparametric(gaps: Floats) -> Floats:
    """Kernel margins, joined by a Gaussian copula of the ranks (An, Nott and Drovandi 2020)."""
    from scipy.stats import rankdata

    moments, present = Moments.of(gaps), ~np.isnan(gaps[..., :1])
    count = np.maximum(present.sum(axis=1, keepdims=True), 1)
    ranks = rankdata(np.where(present, gaps, np.inf), axis=1)
    copula = Moments.of(special.ndtri(np.where(present, ranks / (count + 1), np.nan)))

    # The kernels' centres are drawn in toward their mean, so that smoothing adds no variance.
    width, distance = 0.9 * count**-0.2, moments.distance[:, None]
    centres = np.sqrt(1 - width**2) * (gaps / moments.sd[:, None] + distance)
    reach = np.where(present, (distance - centres) / width, -1e100)
    margins = special.logsumexp(-(reach**2) / 2, axis=1) - np.log(count * width)[:, 0]
    below = special.ndtr(reach).sum(axis=1) / count[:, 0]
    scores = special.ndtri(np.clip(below, 1e-12, 1 - 1e-12))
    dependence = _log_normal(scores, copula.correlation) + np.vecdot(scores, scores) / 2
    log_share = np.minimum(moments.log_share, copula.log_share)
    return log_share + dependence + (margins - np.log(moments.sd)).sum(axis=1)


def log_kernels(whitener: Floats, gaps: Floats) -> Floats:
    """ABC's Gaussian kernel, by point and table."""
    whitened = gaps @ whitener.T
    return np.nan_to_num(-np.einsum("ptk,ptk->pt", whitened, whitened) / 2, nan=-np.inf)


def kernel_sum(whitener: Floats, gaps: Floats) -> Floats:
    return special.logsumexp(log_kernels(whitener, gaps), axis=1)


def _log_normal(values: Floats, covariance: Floats) -> Floats:
    solved = np.linalg.solve(covariance, values[..., None])[..., 0]
    return -(np.vecdot(values, solved) + np.linalg.slogdet(covariance).logabsdet) / 2
