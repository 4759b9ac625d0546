"""Polynomial and spline bases of one variable, all held as piecewise polynomials."""

from math import factorial
from typing import Any, NamedTuple

import numpy as np

from dme_core.arrays import Floats
from dme_core.terms.rows import varies


class Pieces(NamedTuple):
    """scipy's PPoly form: coefficients by (falling power, interval, basis function)."""

    breaks: Floats
    coefficients: Floats

    def at(self, x: Floats) -> Floats:
        from scipy.interpolate import PPoly

        basis: Floats = PPoly(self.coefficients, self.breaks)(x)
        return basis


def polynomial(x: Floats, degree: int, raw: bool) -> Pieces:
    """R's poly(): powers of x, or those made orthonormal on these rows."""
    if raw:
        return Pieces(np.array([0.0, 1.0]), np.eye(degree + 1)[::-1, None, 1:].copy())
    centre, spread = x.mean(), x.std()
    triangle = np.linalg.qr(np.vander((x - centre) / spread, degree + 1, increasing=True), mode="r")
    weights = np.linalg.inv(triangle) * np.sign(np.diag(triangle))
    weights /= spread ** np.arange(degree + 1.0)[:, None]
    return Pieces(np.array([centre, x.max()]), weights[::-1, None, 1:].copy())


def b_spline(knots: Floats, degree: int) -> Pieces:
    """R's bs(). `knots` includes the two ends, past which the outer polynomials go on."""
    spline = _b_splines(knots, degree)
    pieces = _pieces(spline, np.unique(knots), degree)
    return Pieces(pieces.breaks, pieces.coefficients[:, :, 1:].copy())


def natural_spline(knots: Floats) -> Pieces:
    """R's ns(): the cubic B-splines, less the first, constrained to be straight at the ends."""
    spline = _b_splines(knots, 3)
    bends = spline(knots[[0, -1]], nu=2)[:, 1:]
    straight = np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
    pieces = _straight_beyond(spline, np.unique(knots))
    return Pieces(pieces.breaks, pieces.coefficients[:, :, 1:] @ straight)


def smoothing_spline(x: Floats, size: int) -> tuple[Pieces, Floats]:
    """A centred natural cubic spline with mgcv's "cr" knots, and each function's roughness.

    The basis is Demmler and Reinsch's: the functions have mean 0 and variance 1 and are
    uncorrelated on these rows, and the integral of the squared second derivative is diagonal.
    The first is the straight line; the others grow rougher, with mean roughness 1.
    """
    from scipy.interpolate import CubicSpline

    if not varies(x):
        return Pieces(np.array([0.0, 1.0]), np.zeros((1, 1, 1))), np.zeros(1)
    distinct, counts = np.unique(x, return_counts=True)
    # Knots on values that differ only by rounding would make the basis singular.
    rounded = np.round((distinct - distinct[0]) / np.ptp(x), 9)
    apart = distinct[np.unique(rounded, return_index=True)[1]]
    knots = np.unique(np.quantile(apart, np.linspace(0, 1, min(size, len(apart)))))
    unit = (knots - knots[0]) / np.ptp(knots)
    heights = np.column_stack([np.ones(len(knots)), unit, np.eye(len(knots))[:, 1:-1]])
    basis = CubicSpline(knots, heights, bc_type="natural")(distinct)
    triangle = np.linalg.qr(basis * np.sqrt(counts / len(x))[:, None], mode="r")
    heights = (heights @ np.linalg.inv(triangle) * np.sign(np.diag(triangle)))[:, 1:]

    roughness = np.zeros(len(knots) - 1)
    if len(knots) > 2:
        # Two Gauss points an interval integrate the squared, piecewise linear, bend exactly.
        widths = np.diff(unit)[:, None]
        points = unit[:-1, None] + widths * (0.5 + np.array([-1, 1]) / np.sqrt(12))
        bends = CubicSpline(unit, heights[:, 1:], bc_type="natural")(points.ravel(), 2)
        _, sizes, turn = np.linalg.svd(bends * np.sqrt(widths).repeat(2, 0), full_matrices=False)
        curved = heights[:, 1:] @ turn[::-1].T
        heights[:, 1:] = curved * np.where(curved[-1] < 0, -1, 1)
        roughness[1:] = sizes[::-1] ** 2 / np.mean(sizes**2)
    return _straight_beyond(CubicSpline(knots, heights, bc_type="natural"), knots), roughness


def _b_splines(knots: Floats, degree: int) -> Any:
    from scipy.interpolate import BSpline

    padded = np.pad(knots, degree, mode="edge")
    return BSpline(padded, np.eye(len(padded) - degree - 1), degree)


def _pieces(spline: Any, breaks: Floats, degree: int) -> Pieces:
    powers = range(degree, -1, -1)
    return Pieces(breaks, np.stack([spline(breaks[:-1], nu=n) / factorial(n) for n in powers]))


def _straight_beyond(spline: Any, knots: Floats) -> Pieces:
    """A cubic spline with one more piece at each end, along its tangent there."""
    margin = knots[-1] - knots[0]
    breaks = np.concatenate([[knots[0] - margin], knots, [knots[-1] + margin]])
    coefficients = _pieces(spline, breaks, 3).coefficients
    coefficients[:2, [0, -1]] = 0
    slope = coefficients[2, 1]
    coefficients[2:, 0] = slope, coefficients[3, 1] - slope * (knots[0] - breaks[0])
    return Pieces(breaks, coefficients)
