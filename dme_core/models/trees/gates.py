"""How a split shares a block of rows between its children."""

import numpy as np

from dme_core.arrays import Array
from dme_core.models.compiled import kernel

_ONE, _HALF, _ZERO = np.float32(1), np.float32(0.5), np.float32(0)
_STEP = 1e9  # a slope that takes any position off a cut to 0 or 1


@kernel()
def cut_position(cut: int, cuts: int) -> float:
    return (cut + 0.5) / cuts


@kernel()
def gate_slope(bandwidth: float) -> float:
    """Makes the gate as steep at its cut as the logistic function of (x - cut)/bandwidth."""
    return 1 / max(12 * bandwidth, 1 / _STEP)


@kernel()
def split_numbers(
    left: Array, right: Array, parent: Array, positions: Array, cut: float, slope: float
) -> None:
    """The share a³/(a³ + (1-a)³) of a clipped ramp a: close to logistic, and it vectorises."""
    centre, steepness = np.float32(cut), np.float32(slope)
    for row in range(len(parent)):
        ramp = min(max((positions[row] - centre) * steepness + _HALF, _ZERO), _ONE)
        rising, falling = ramp * ramp * ramp, (_ONE - ramp) * (_ONE - ramp) * (_ONE - ramp)
        weight = parent[row]
        share = weight * rising / (rising + falling)
        left[row] = weight - share
        right[row] = share


@kernel()
def has_bit(word: int, level: np.int32) -> bool:
    return np.uint32(word) & np.uint32(1 << (level & 31)) != 0


@kernel()
def split_levels(
    left: Array, right: Array, parent: Array, codes: Array, subset: Array, levels: int
) -> None:
    first = subset[0]
    for row in range(len(parent)):
        level, weight = np.int32(codes[row]), parent[row]
        word = first if levels <= 32 else subset[level >> 5]
        share = weight if has_bit(word, level) else _ZERO
        left[row] = weight - share
        right[row] = share
