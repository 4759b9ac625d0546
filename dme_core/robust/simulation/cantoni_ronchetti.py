"""Cantoni and Ronchetti's (2001) robust estimates of binomial and Poisson regressions.

They solve Σ (ψ(r) - Eψ(r)) x (dμ/dη) / √V = 0, for Huber's ψ of the Pearson residuals r.
"""

import math
from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.cholesky import back_substitute, integrate_gaussian

_FAMILIES = _LOGISTIC, _PROBIT, _POISSON = range(3)
_CODES = dict(zip(("logistic", "probit", "poisson"), _FAMILIES, strict=True))
SMOOTH_VARIANCE = 400.0  # past it, an Edgeworth series gives Eψ to 1e-4, and sums get long
_NEGLIGIBLE = 1e-8  # of the most likely count's probability
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True, eq=False)
class CantoniRonchetti:
    """For the predictor `base + basis @ u`, in which u's standard errors are near one."""

    family: str
    basis: Floats
    base: Floats
    trials: Floats  # ones, for a Poisson outcome
    c: float

    def fit(
        self, counts: Array, start: Floats, tolerance: float = 0.01, steps: int = 100
    ) -> tuple[Floats, Floats]:
        """(tables, rows) -> estimates, NaN where there is no finite one, and Pearson residuals."""
        estimates, size = np.tile(start, (len(counts), 1)), len(start)
        counts = np.ascontiguousarray(counts, dtype=float)
        residuals, system = np.empty_like(counts), np.empty((size + 1, size))
        model = _CODES[self.family], np.array(self.base), np.array(self.trials), float(self.c)
        basis, opening = np.array(self.basis, order="C"), np.empty((len(self.base), 2))
        _fit(*model, basis, counts, tolerance, steps, estimates, residuals, system, opening)
        return estimates, residuals


@kernel()
def _expectations(
    poisson: bool, trials: float, mean: float, variance: float, c: float
) -> tuple[float, float]:
    """Eψ(r) and E rψ(r), by sums outward from the most likely count."""
    unit, miss = 1 / math.sqrt(variance), variance / mean
    if variance > SMOOTH_VARIANCE:
        skew = (2 * miss - 1) * unit
        return -skew * c * math.exp(-c * c / 2) / (3 * _ROOT_TWO_PI), math.erf(c / math.sqrt(2))
    # P(k + 1) / P(k) is (top - fall k) / (k + 1).
    top = mean / miss
    fall = 0.0 if poisson else top / trials
    mode = np.floor(mean) if poisson else min(np.floor(mean + mean / trials), trials)
    total = first = second = 0.0
    for upward in (True, False):
        count, mass = mode, 1.0
        if not upward:
            count, mass = mode - 1, mode / (top - fall * (mode - 1))
        while mass > 0:
            residual = (count - mean) * unit
            term = mass * min(max(residual, -c), c)
            total, first, second = total + mass, first + term, second + term * residual
            if mass < _NEGLIGIBLE or (upward and not poisson and count == trials):
                break
            if upward:
                mass, count = mass * ((top - fall * count) / (count + 1)), count + 1
            else:
                mass, count = mass * (count / (top - fall * (count - 1))), count - 1
    return first / total, second / total


@kernel()
def _moments(family: int, predictor: float) -> tuple[float, float, float]:
    """One trial's mean and variance, and the mean's slope."""
    if family == _PROBIT:
        z = min(max(predictor, -7.0), 7.0)
        mean = math.erfc(-z / math.sqrt(2)) / 2
        return mean, mean * (1 - mean), math.exp(-z * z / 2) / _ROOT_TWO_PI
    odds = math.exp(min(max(predictor, -30.0), 30.0))
    if family == _POISSON:
        return odds, odds, odds
    miss = 1 / (1 + odds)
    return odds * miss, odds * miss * miss, odds * miss * miss


@kernel()
def _fit(
    family: int,
    base: Floats,
    trials: Floats,
    c: float,
    basis: Floats,
    counts: Floats,
    tolerance: float,
    steps: int,
    estimates: Floats,
    residuals: Floats,
    system: Floats,
    opening: Floats,
) -> None:
    """Fisher scoring. All `estimates` hold one start, whose expectations `opening` will keep."""
    rows, size = basis.shape
    for table in range(len(counts)):
        longest = np.inf
        for step in range(steps):
            system[:] = 0.0
            for row in range(rows):
                predictor, n = base[row], trials[row]
                for column in range(size):
                    predictor += basis[row, column] * estimates[table, column]
                mean, variance, slope = _moments(family, predictor)
                bias, response = opening[row, 0], opening[row, 1]
                if step > 0 or table == 0:
                    bias, response = _expectations(family == _POISSON, n, n * mean, n * variance, c)
                if step == 0:
                    opening[row, 0], opening[row, 1] = bias, response
                unit = 1 / math.sqrt(n * variance)
                residual, reach = (counts[table, row] - n * mean) * unit, n * slope * unit
                residuals[table, row] = residual
                pull, weight = (min(max(residual, -c), c) - bias) * reach, response * reach**2
                for column in range(size):
                    system[size, column] += pull * basis[row, column]
                    weighted = weight * basis[row, column]
                    for other in range(column + 1):
                        system[column, other] += weighted * basis[row, other]
            integrate_gaussian(system, size)
            back_substitute(system, size)
            longest = 0.0
            for column in range(size):
                estimates[table, column] += system[size, column]
                longest = max(longest, abs(system[size, column]))
                if not system[column, column] > 1e-4:  # information fades as an estimate runs off
                    longest = np.inf
            if not tolerance < longest < np.inf:
                break
        if not longest <= tolerance:
            estimates[table] = np.nan
