"""Distances between rows, the kernels on them, and the landmark rows that span a kernel."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from dme_core.arrays import Array, Floats

# A landmark that the others explain to within this share of its variance adds only rounding.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Metric:
    """A number counts by its difference, and a factor by whether the levels differ."""

    is_factor: Array
    units: Floats  # a difference is divided by these

    @classmethod
    def standardised(cls, codes: Floats, is_factor: Array) -> "Metric":
        """Two random rows are at a mean squared distance of one, a like part from each column."""
        squares = [
            1 - np.sum((np.bincount(column.astype(int)) / len(column)) ** 2)
            if factor
            else 2 * np.var(column)
            for column, factor in zip(codes.T, is_factor, strict=True)
        ]
        units = np.sqrt(len(squares) * np.array(squares))
        return cls(is_factor, np.where(units > 0, units, 1.0))

    def squared_distances(self, rows: Floats, others: Floats) -> Floats:
        numeric, origin = ~self.is_factor, others[0]
        left, right = (((codes - origin) / self.units)[:, numeric] for codes in (rows, others))
        squares = cdist(left, right, "sqeuclidean")
        if self.is_factor.any():
            costs = self.units[self.is_factor] ** -2.0
            left, right = rows[:, self.is_factor], others[:, self.is_factor]
            squares += costs.sum() * cdist(left, right, "hamming", w=costs)
        return squares


def correlation(kernel: str, rho: float, squares: Floats) -> Floats:
    """The kernel at these squared distances; rho is its inverse squared length."""
    if kernel == "squared_exponential":
        return _decay(rho * squares)
    order = {"laplace": 1, "matern32": 3, "matern52": 5}[kernel]
    reach = np.sqrt(order * rho * squares)
    if order == 1:
        return _decay(reach)
    polynomial = 1 + reach if order == 3 else 1 + reach * (1 + reach / 3)
    return np.multiply(polynomial, _decay(reach), out=polynomial)


def _decay(exponent: Floats) -> Floats:
    """exp(-exponent), in place. It stops short of subnormal numbers, which are very slow."""
    np.minimum(exponent, 40.0, out=exponent)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)


def pick_landmarks(metric: Metric, codes: Floats, most: int) -> tuple[Floats, bool]:
    """Rows spread over the table as k-means++ spreads them, and whether they are all of it."""
    distinct = np.unique(codes, axis=0)
    if len(distinct) <= most:
        return distinct, True
    rng = np.random.default_rng(0)  # the basis is part of the model, so no seed changes it
    chosen, nearest = [int(rng.integers(len(distinct)))], np.full(len(distinct), np.inf)
    while len(chosen) < most:
        latest = metric.squared_distances(distinct[chosen[-1:]], distinct)[0]
        total = np.cumsum(np.minimum(nearest, latest, out=nearest))
        chosen.append(int(np.searchsorted(total, rng.random() * total[-1])))
    return distinct[chosen], False


def landmark_root(kernel: str, rho: float, among: Floats) -> tuple[Array, Floats]:
    """The landmarks that matter at this rho, and the Cholesky factor of the kernel among them."""
    root, order, rank, _ = linalg.lapack.dpstrf(correlation(kernel, rho, among), TOLERANCE, lower=1)
    return order[:rank] - 1, np.tril(root[:rank, :rank])


def features_of(
    kernel: str, rho: float, squares: Floats, used: Array, root: Floats
) -> tuple[Floats, Floats]:
    """Nyström features (rows, rank), and the share of each row's variance that they miss."""
    similarity = correlation(kernel, rho, squares.take(used, axis=1))
    features = linalg.solve_triangular(
        root, similarity.T, lower=True, overwrite_b=True, check_finite=False
    ).T
    missing = 1 - np.vecdot(features, features)
    return features, np.where(missing > 10 * TOLERANCE, missing, 0.0)
