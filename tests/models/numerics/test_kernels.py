"""The shared kernels against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import integrate

from dme_core.models.numerics import vectors
from dme_core.models.numerics.cholesky import draw_gaussian, integrate_gaussian
from dme_core.models.numerics.noise import MIN_SIGMA, NoisePrior, draw_sigma
from tests.monte_carlo import assert_means_agree


def gaussian_system(size, rng, magnitude=1.0):
    factor = rng.normal(size=(size, size + 2))
    precision, linear = magnitude * factor @ factor.T, rng.normal(size=size)
    system = np.full((65, 64), np.nan)  # what lies outside the stated part must not be read
    system[np.tril_indices(size)] = precision[np.tril_indices(size)]
    system[size, :size] = linear
    return system, precision, linear


@pytest.mark.parametrize(("size", "magnitude"), [(1, 1), (3, 1), (8, 1), (9, 1), (64, 1e14)])
def test_the_gaussian_integral_has_its_closed_form(size, magnitude):
    system, precision, linear = gaussian_system(size, np.random.default_rng(size), magnitude)
    exact = (linear @ np.linalg.solve(precision, linear) - np.linalg.slogdet(precision)[1]) / 2
    assert integrate_gaussian(system, size) == pytest.approx(exact)


def test_gaussian_draws_have_the_right_mean_and_covariance():
    rng = np.random.default_rng(0)
    system, precision, linear = gaussian_system(3, rng)
    integrate_gaussian(system, 3)
    draws = np.empty((4_000, 3))
    for draw in draws:
        scratch = system.copy()
        draw_gaussian(scratch, 3, rng)
        draw[:] = scratch[3, :3]
    covariance = np.linalg.inv(precision)
    gaps = (draws - covariance @ linear).T
    assert_means_agree(dict(enumerate(gaps)), dict.fromkeys(range(3), 0.0))
    pairs = {(i, j): gaps[i] * gaps[j] for i in range(3) for j in range(i + 1)}
    assert_means_agree(pairs, {pair: covariance[pair] for pair in pairs})


@pytest.mark.parametrize(("scale", "freedom", "squares"), [(1.0, 1.0, 9.0), (0.3, 4.5, 2.0)])
def test_sigma_is_drawn_from_its_half_cauchy_posterior(scale, freedom, squares):
    def moment(power):
        def density(s):
            return (
                np.log(s) ** power * s**-freedom * np.exp(-squares / 2 / s**2) / (scale**2 + s**2)
            )

        return integrate.quad(density, 0, np.inf)[0]

    rng, draws = np.random.default_rng(0), [1.0]
    for _ in range(8_000):
        draws.append(draw_sigma(draws[-1], squares, NoisePrior(scale, freedom), rng))
    assert_means_agree(
        {power: np.log(draws) ** power for power in (1, 2)},
        {power: moment(power) / moment(0) for power in (1, 2)},
    )


def test_sigma_can_be_held_and_never_reaches_zero():
    rng = np.random.default_rng(0)
    assert draw_sigma(0.7, 5.0, NoisePrior(0.0, 10.0), rng) == 0.7
    assert draw_sigma(1e-9, -1e-9, NoisePrior(2.0, 1e3), rng) == 2 * MIN_SIGMA


@pytest.mark.parametrize("rows", [1, 65, vectors.BLOCK, 3 * vectors.BLOCK + 7])
@pytest.mark.parametrize("columns", [1, 4, 7])
def test_row_passes_equal_numpy(rows, columns):
    length = vectors.padded_length(rows)
    matrix, vector = vectors.aligned_zeros((columns, length)), vectors.aligned_zeros((length,))
    assert length >= rows
    assert matrix[-1].ctypes.data % 64 == 0
    rng = np.random.default_rng(rows)
    matrix[:, :rows], vector[:rows] = rng.normal(size=(columns, rows)), rng.normal(size=rows)
    exact, product = matrix.astype(float) @ vector, np.full(columns, np.nan)
    vectors.multiply(product, matrix, vector)
    np.testing.assert_allclose(product, exact, atol=1e-4)
    assert vectors.dot(matrix[0], vector) == pytest.approx(exact[0], abs=1e-4)
    expected = vector - 0.3 * matrix[0]
    vectors.add_scaled(vector, -0.3, matrix[0])
    np.testing.assert_allclose(vector, expected, atol=1e-6)


def test_rounding_does_not_grow_with_the_table():
    values = np.full(2_000_000, 0.1, np.float32)
    assert vectors.dot(values, values) == pytest.approx(20_000, rel=1e-5)
