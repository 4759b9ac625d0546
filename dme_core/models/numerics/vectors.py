"""Single-precision row passes, written so that the compiler vectorises them."""

import numpy as np
from numpy.typing import DTypeLike

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel

# Rows are handled in blocks that stay in the first-level cache. Sums within a block are single
# precision and those across blocks double, so rounding does not grow with the table.
BLOCK = 1024
_CACHE_LINE = 64


def padded_length(rows: int) -> int:
    """A length that needs no scalar tail in a loop, and whose rows do not share cache sets."""
    length = -(-rows // 64) * 64
    return length if length % BLOCK else length + 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Zeros that start on a cache line: a vector that straddles two loads at half the speed."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


@kernel()
def block_dot(left: Array, right: Array) -> float:
    total = np.float32(0)
    for row in range(len(left)):
        total += left[row] * right[row]
    return float(total)


@kernel()
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for start in range(0, len(left), BLOCK):
        total += block_dot(left[start : start + BLOCK], right[start : start + BLOCK])
    return total


@kernel()
def add_scaled(target: Array, factor: float, source: Array) -> None:
    single = np.float32(factor)
    for row in range(len(source)):
        target[row] += single * source[row]


@kernel()
def add_block_dots(totals: Floats, matrix: Array, start: int, block: Array) -> None:
    """totals += matrix[:, start:][:, :len(block)] @ block, four rows of the matrix at a time."""
    stop, whole = start + len(block), len(matrix) - len(matrix) % 4
    for first in range(0, whole, 4):
        a, b = matrix[first][start:stop], matrix[first + 1][start:stop]
        c, d = matrix[first + 2][start:stop], matrix[first + 3][start:stop]
        with_a = with_b = with_c = with_d = np.float32(0)
        for row in range(len(block)):
            with_a += a[row] * block[row]
            with_b += b[row] * block[row]
            with_c += c[row] * block[row]
            with_d += d[row] * block[row]
        totals[first] += with_a
        totals[first + 1] += with_b
        totals[first + 2] += with_c
        totals[first + 3] += with_d
    for last in range(whole, len(matrix)):
        totals[last] += block_dot(matrix[last][start:stop], block)


@kernel()
def multiply(product: Floats, matrix: Array, vector: Array) -> None:
    """product = matrix @ vector."""
    for entry in range(len(matrix)):
        product[entry] = 0
    for start in range(0, len(vector), BLOCK):
        add_block_dots(product, matrix, start, vector[start : start + BLOCK])
