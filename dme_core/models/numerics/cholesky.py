"""Gaussian integrals and draws in a handful of dimensions, where a LAPACK call costs too much."""

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.compiled import kernel


@kernel()
def integrate_gaussian(system: Floats, size: int) -> float:
    """Return log ∫ exp(b'x - x'Ax/2) dx / (2π)^(size/2), and factorise in place.

    A is the lower triangle of the first `size` rows of `system`, and b the next row. They become
    the Cholesky factor L and L⁻¹b.
    """
    total, determinant = 0.0, 1.0
    for column in range(size):
        for row in range(column, size + 1):
            for earlier in range(column):
                system[row, column] -= system[row, earlier] * system[column, earlier]
        root = np.sqrt(system[column, column])
        system[column, column] = root
        for row in range(column + 1, size + 1):
            system[row, column] /= root
        total += system[size, column] ** 2 / 2
        determinant *= root
        if column % 8 == 7:  # before the product can overflow
            total, determinant = total - np.log(determinant), 1.0
    return total - np.log(determinant)


@kernel()
def back_substitute(system: Floats, size: int) -> None:
    """Replace row `size` by L⁻ᵀ times it, where L is the lower triangle of the rows above."""
    for row in range(size - 1, -1, -1):
        value = system[size, row]
        for later in range(row + 1, size):
            value -= system[later, row] * system[size, later]
        system[size, row] = value / system[row, row]


@kernel()
def draw_gaussian(system: Floats, size: int, rng: np.random.Generator) -> None:
    """After `integrate_gaussian`, replace row `size` by a draw from N(A⁻¹b, A⁻¹)."""
    for row in range(size):
        system[size, row] += rng.standard_normal()
    back_substitute(system, size)
