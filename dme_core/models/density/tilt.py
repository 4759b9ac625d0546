"""The tilt Φ(γ + r(x, z)) on a table of rows by knots of z, and the normal integrals under it.

z is the outcome's least-squares residual, in SDs. The tilt is a straight line between knots and
level beyond them, so its integrals against a normal curve have closed forms.
"""

import math
from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.vectors import add_scaled, aligned_zeros
from dme_core.models.trees.draws import CUT, NODE, SLOPE, STEP, VARIABLE
from dme_core.models.trees.gates import split_levels, split_numbers
from dme_core.models.trees.structure import NODES

KNOTS = 32
GAMMA = 0.5  # with no forest, 69% of proposals are accepted
ROWS = 256  # in a block, which then stays in the first-level cache
_STEPS = 32  # in one σ: the centres at which integrals are taken, and then interpolated
_SLOTS = 512
_ON_X, _ON_Z = 1, 2
# Abramowitz and Stegun 26.2.19, highest power first. Unlike erfc it vectorises.
_D6, _D5, _D4, _D3, _D2, _D1, _ONE, _HALF = np.array(
    [5.383e-6, 4.88906e-5, 3.80036e-5, 3.2776263e-3, 2.11410061e-2, 4.9867347e-2, 1, 0.5],
    np.float32,
)


class Scratch(NamedTuple):
    by_row: Array  # (NODES, ROWS): the product of the gates on x above each node
    by_knot: Array  # (NODES, KNOTS): and of those on z
    kinds: Array  # (NODES,): which of the two there are
    block: Array  # (KNOTS, ROWS)
    places: Array  # (KNOTS,): the knots' positions, from 0 to 1
    integrals: Array  # (_SLOTS, 2, KNOTS): those at recently used centres
    centres: Floats  # (_SLOTS,): the centre in each slot, in steps

    @classmethod
    def new(cls) -> "Scratch":
        return cls(
            aligned_zeros((NODES, ROWS)),
            aligned_zeros((NODES, KNOTS)),
            np.zeros(NODES, np.int64),
            aligned_zeros((KNOTS, ROWS + 16)),
            np.linspace(0, 1, KNOTS, dtype=np.float32),
            aligned_zeros((_SLOTS, 2, KNOTS)),
            np.zeros(_SLOTS),
        )


@kernel()
def normal_cdf(value: float) -> float:
    return math.erfc(-value / math.sqrt(2)) / 2


@kernel()
def _quick_cdf(value: np.float32) -> np.float32:
    """Within 10⁻⁶ of Φ, and never zero."""
    x = min(abs(value), np.float32(8))
    tail = _ONE / (_ONE + x * (_D1 + x * (_D2 + x * (_D3 + x * (_D4 + x * (_D5 + x * _D6))))))
    for _ in range(4):
        tail *= tail
    return _ONE - _HALF * tail if value > 0 else _HALF * tail


@kernel()
def _copy(target: Array, source: Array) -> None:
    for entry in range(len(source)):
        target[entry] = source[entry]


@kernel()
def _descend(
    words: Array, floats: Array, levels: Array, placed: Array, start: int, length: int, s: Scratch
) -> np.int64:
    """Pass one recorded split, and return its right child."""
    node, variable = np.int64(words[NODE]), np.int64(words[VARIABLE])
    left, right, on_z = 2 * node, 2 * node + 1, variable >= len(levels)
    cut, slope = np.float64(floats[CUT]), np.float64(floats[SLOPE])
    if on_z:
        split_numbers(s.by_knot[left], s.by_knot[right], s.by_knot[node], s.places, cut, slope)
    else:
        parent, column = s.by_row[node][:length], placed[variable][start:]
        below, above = s.by_row[left], s.by_row[right]
        if levels[variable]:
            split_levels(below, above, parent, column, words[CUT:], levels[variable])
        else:
            split_numbers(below, above, parent, column, cut, slope)
    ungated = s.by_row if on_z else s.by_knot
    for child in (left, right):
        _copy(ungated[child], ungated[node])
        s.kinds[child] = s.kinds[node] | (_ON_Z if on_z else _ON_X)
    return right


@kernel()
def _add_product(block: Array, step: float, by_knot: Array, by_row: Array) -> None:
    for knot in range(KNOTS):
        if by_knot[knot] > 0:
            add_scaled(block[knot], step * by_knot[knot], by_row)


@kernel()
def fill_table(
    table: Array, words: Array, floats: Array, levels: Array, placed: Array, first: int, s: Scratch
) -> None:
    """γ + r by (row, knot), for one recorded forest and the rows of `placed` from `first` on.

    What reaches a node is a function of x times a function of z, so each gate is evaluated on the
    rows or on the knots, never on both. Variables past those of `levels` are z.
    """
    by_row, by_knot, block = s.by_row, s.by_knot, s.block
    by_row[1, :], by_knot[1, :], s.kinds[1] = 1, 1, 0
    for start in range(0, len(table), ROWS):
        length = min(ROWS, len(table) - start)
        of_x, of_z = by_row[0], by_knot[0]
        of_x[:], of_z[:], block[:] = 0, GAMMA + floats[0, STEP], 0
        for split in range(1, len(words)):
            node = _descend(words[split], floats[split], levels, placed, first + start, length, s)
            step = np.float64(floats[split, STEP])
            if s.kinds[node] == _ON_X:
                add_scaled(of_x, step, by_row[node][:length])
            elif s.kinds[node] == _ON_Z:
                add_scaled(of_z, step, by_knot[node])
            else:
                _add_product(block, step, by_knot[node], by_row[node][:length])
        for row in range(length):
            for knot in range(KNOTS):
                table[start + row, knot] = block[knot, row] + of_x[row] + of_z[knot]


@kernel()
def _integrate(integrals: Array, knots: Floats, centre: float, sigma: float) -> None:
    """Of each knot's tent against φ(u) and uφ(u), where u = (z - centre)/σ."""
    low = (knots[0] - centre) / sigma
    low_tail, low_height = normal_cdf(-abs(low)), math.exp(-low * low / 2) / math.sqrt(2 * np.pi)
    integrals[0, 0], integrals[1, 0] = normal_cdf(low), -low_height
    for knot in range(1, KNOTS):
        high = (knots[knot] - centre) / sigma
        tail, height = normal_cdf(-abs(high)), math.exp(-high * high / 2) / math.sqrt(2 * np.pi)
        mass = 1 - tail - low_tail if low < 0 <= high else abs(tail - low_tail)
        first = low_height - height
        second = mass + low * low_height - high * height
        rising, rising_first = first - low * mass, second - low * first
        integrals[0, knot], integrals[1, knot] = rising / (high - low), rising_first / (high - low)
        integrals[0, knot - 1] += mass - rising / (high - low)
        integrals[1, knot - 1] += first - rising_first / (high - low)
        low, low_tail, low_height = high, tail, height
    integrals[0, KNOTS - 1] += normal_cdf(-low)
    integrals[1, KNOTS - 1] += low_height


@kernel()
def _slot_of(steps: float, knots: Floats, sigma: float, s: Scratch) -> np.int64:
    slot = np.int64(steps) & (_SLOTS - 1)
    if s.centres[slot] != steps:
        _integrate(s.integrals[slot], knots, steps * sigma / _STEPS, sigma)
        s.centres[slot] = steps
    return slot


@kernel()
def fill_moments(
    masses: Floats,
    pulls: Floats,
    table: Array,
    knots: Floats,
    centres: Floats,
    sigma: float,
    s: Scratch,
) -> None:
    """By row: the chance that a proposal is accepted, and the mean of z less the normal's centre.

    `s.centres` must have been cleared, to infinity, since σ last changed.
    """
    for row in range(len(table)):
        steps = centres[row] * _STEPS / sigma
        floor = np.floor(steps)
        below = s.integrals[_slot_of(floor, knots, sigma, s)]
        above = s.integrals[_slot_of(floor + 1, knots, sigma, s)]
        share, mass, first = np.float32(steps - floor), np.float32(0), np.float32(0)
        for knot in range(KNOTS):
            tilt = _quick_cdf(table[row, knot])
            mass += tilt * (below[0, knot] + share * (above[0, knot] - below[0, knot]))
            first += tilt * (below[1, knot] + share * (above[1, knot] - below[1, knot]))
        masses[row], pulls[row] = mass, sigma * first / mass
