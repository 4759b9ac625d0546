"""Pólya-Gamma draws (Polson, Scott and Windle 2013), for any shape and any tilt."""

import math

import numpy as np

from dme_core.models.compiled import kernel

_JOIN = 0.64  # where the two series for the density take over from each other
_FLAT_LEFT_MASS = 2 * math.erfc(1 / math.sqrt(2 * _JOIN))
_MOST_SUMMED = 3
_WALD_TILT = 40.0  # beyond it the law is inverse Gaussian, up to a factor of 1 + shape·e⁻⁴⁰


@kernel()
def _inverse_gaussian(mean: float, shape: float, rng: np.random.Generator) -> float:
    half = mean * rng.standard_normal() ** 2 / (2 * shape)
    ratio = 1 + half + np.sqrt(half * (2 + half))  # the larger root, which loses no digits
    return mean / ratio if rng.random() * (1 + ratio) < ratio else mean * ratio


@kernel()
def _under_density(draw: float, rng: np.random.Generator) -> bool:
    """Decide against the alternating series, of which the envelope is the first term."""
    height, partial = rng.random(), 1.0
    if height < 0.994:  # the second term is never 0.6% of the first
        return True
    rate = 2 / draw if draw <= _JOIN else np.pi**2 * draw / 2
    for term in range(1, 100, 2):
        partial -= (2 * term + 1) * np.exp(-rate * term * (term + 1))
        if height <= partial:
            return True
        partial += (2 * term + 3) * np.exp(-rate * (term + 1) * (term + 2))
        if height > partial:
            break
    return False


@kernel()
def _unit_shape(tilt: float, rng: np.random.Generator) -> float:
    """Devroye's exact method. A failed proposal starts afresh, which spares the normal CDF."""
    z = tilt / 2
    rate = np.pi**2 / 8 + z * z / 2
    right = np.pi / (2 * rate) * np.exp(-rate * _JOIN)
    flat = z < 1 / _JOIN
    left = _FLAT_LEFT_MASS if flat else 2 * np.exp(-z)
    while True:
        if rng.random() * (left + right) < right:
            draw = _JOIN + rng.standard_exponential() / rate
        elif flat:
            excess = rng.standard_exponential()
            while _JOIN * excess**2 > 2 * rng.standard_exponential():
                excess = rng.standard_exponential()
            draw = _JOIN / (1 + _JOIN * excess) ** 2
            if z * z * draw / 2 > rng.standard_exponential():
                continue
        else:
            draw = _inverse_gaussian(1 / z, 1.0, rng)
            if draw > _JOIN:
                continue
        if _under_density(draw, rng):
            return draw / 4


@kernel()
def _gamma_series(shape: float, tilt: float, rng: np.random.Generator) -> float:
    """The defining sum of gammas, with one gamma of the same two moments for its far terms."""
    if tilt < 0.01:
        mean, variance = 1 / 4 - tilt**2 / 48 + tilt**4 / 480, 1 / 24 - tilt**2 / 120
    else:
        mean = np.tanh(tilt / 2) / (2 * tilt)
        variance = (np.sinh(tilt) - tilt) / (4 * tilt**3 * np.cosh(tilt / 2) ** 2)
    total = 0.0
    for term in range(6 + int(tilt / 2)):
        weight = 1 / (2 * np.pi**2 * (term + 0.5) ** 2 + tilt**2 / 2)
        total += weight * rng.standard_gamma(shape)
        mean, variance = mean - weight, variance - weight**2
    return total + variance / mean * rng.standard_gamma(shape * mean**2 / variance)


@kernel()
def polya_gamma(shape: float, tilt: float, rng: np.random.Generator) -> float:
    tilt = abs(tilt)
    if not tilt <= _WALD_TILT:  # NaN too, which must not enter a rejection loop
        return _inverse_gaussian(shape / (2 * tilt), shape**2 / 4, rng)
    if shape > _MOST_SUMMED or shape != int(shape):
        return _gamma_series(shape, tilt, rng)
    total = 0.0
    for _ in range(int(shape)):
        total += _unit_shape(tilt, rng)
    return total
