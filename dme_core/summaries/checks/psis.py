"""Pareto-smoothed importance sampling (Vehtari et al., 2024), for many rows at once.

arviz-stats, against which it is tested, goes row by row and takes several times as long.
"""

import numpy as np
from scipy import special

from dme_core.arrays import Floats

_PRIOR_DRAWS = 10  # the weight of a prior that pulls k toward 1/2


def smoothed_loo(log_likelihood: Floats, power: Floats) -> tuple[Floats, Floats]:
    """For (rows, draws): each row's log predictive density without it, and its Pareto k.

    The posterior holds each row's likelihood raised to its `power`.
    """
    draws = log_likelihood.shape[1]
    size = int(3 * np.sqrt(draws)) if draws > 225 else draws // 5
    ordered = np.partition(log_likelihood, size, axis=1)
    ordered[:, :size].sort(axis=1)
    worst = ordered[:, 0].copy()
    ordered -= worst[:, None]
    log_ratios = ordered * -power[:, None]
    ratios = np.exp(log_ratios)
    cutoff = ratios[:, size, None]
    tail = ratios[:, :size][:, ::-1]
    with np.errstate(all="ignore"):
        k, scale = _fit_pareto(tail - cutoff)
        survival = np.log1p(-(np.arange(size) + 0.5) / size)
        smooth = np.minimum(cutoff + (scale / k)[:, None] * np.expm1(-k[:, None] * survival), 1)
    fitted = (smooth > 0).all(axis=1) & np.isfinite(k)
    tail[fitted] = smooth[fitted]
    log_ratios[fitted, :size] = np.log(smooth[fitted, ::-1])
    # Ties defeat the fit. They are harmless where the ratios hardly vary, and the worst otherwise.
    k = np.where(fitted, k, np.where(cutoff[:, 0] > 0.5, 0.0, np.inf))
    ordered += log_ratios
    top = ordered.max(axis=1)
    ordered -= top[:, None]
    return worst + top + np.log(np.exp(ordered, out=ordered).sum(axis=1) / ratios.sum(axis=1)), k


def _fit_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """Zhang and Stephens's estimate of shape and scale, from each row's rising excesses."""
    size, largest = excess.shape[1], excess[:, -1]
    unit, points = excess / largest[:, None], 30 + int(np.sqrt(size))
    quartile = unit[:, int(size / 4 + 0.5) - 1, None]
    grid = 1 + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.column_stack([np.log1p(-b[:, None] * unit).mean(axis=1) for b in grid.T])
    weights = special.softmax(size * (np.log(-grid / shapes) - shapes), axis=1)
    best = np.vecdot(grid, weights)
    shape = np.log1p(-best[:, None] * unit).mean(axis=1)
    return (size * shape + _PRIOR_DRAWS / 2) / (size + _PRIOR_DRAWS), -shape / best * largest
