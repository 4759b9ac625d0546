"""The proposals of the rejection sampler that could have made the table.

A proposal is a normal draw of z. It picks one of the two knots around it, the nearer the likelier,
and is accepted if γ + r there, plus standard normal noise, is positive.
"""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.density.tilt import KNOTS, normal_cdf
from dme_core.models.numerics.latents import normal_above


class Proposals(NamedTuple):
    """Row after row, accepted and rejected alike. The first two are as long as the budget."""

    places: Array  # the position of each one's knot
    noise: Array  # its probit latent less γ + r
    counts: Floats  # by row
    sums: Floats  # of z, by row
    squares: Floats  # of z, by row

    @classmethod
    def new(cls, rows: int, budget: int) -> "Proposals":
        places, noise = np.zeros((2, budget), np.float32)
        return cls(places, noise, *np.zeros((3, rows)))


@kernel()
def _between_knots(z: float, knots: Floats) -> tuple[int, float]:
    """The knot below z, and z's share of the way to the next."""
    below, step = 0, KNOTS // 2
    while step:
        below += step * (knots[below + step] <= z)
        step //= 2
    below = min(below, KNOTS - 2)
    return below, min(max((z - knots[below]) / (knots[below + 1] - knots[below]), 0.0), 1.0)


@kernel()
def _accepted_knot(z: float, heights: Array, knots: Floats, rng: np.random.Generator) -> int:
    below, share = _between_knots(z, knots)
    lower = (1 - share) * normal_cdf(heights[below])
    upper = share * normal_cdf(heights[below + 1])
    return below + (rng.random() * (lower + upper) < upper)


@kernel()
def draw_proposals(
    proposals: Proposals,
    outcome: Floats,
    table: Array,
    knots: Floats,
    centres: Floats,
    sigma: float,
    rng: np.random.Generator,
) -> bool:
    """False, leaving nothing of use, if they overrun the budget."""
    used = 0
    for row in range(len(outcome)):
        count, total, squares, accepted = 0, 0.0, 0.0, False
        while not accepted:
            if used == len(proposals.noise):
                return False
            z = centres[row] + sigma * rng.standard_normal()
            knot, share = _between_knots(z, knots)
            knot += rng.random() < share
            noise = rng.standard_normal()
            accepted = table[row, knot] + noise > 0
            if accepted:  # rejections are independent of what ends them: it may be the outcome
                z = outcome[row]
                knot = _accepted_knot(z, table[row], knots, rng)
                noise = normal_above(-np.float64(table[row, knot]), rng)
            proposals.places[used], proposals.noise[used] = knot / (KNOTS - 1), noise
            used, count, total, squares = used + 1, count + 1, total + z, squares + z * z
        proposals.counts[row], proposals.sums[row], proposals.squares[row] = count, total, squares
    return True


@kernel()
def lay_out(
    positions: Array,
    root: Array,
    residual: Array,
    proposals: Proposals,
    placed: Array,
    owner: Array,
) -> None:
    """Write the proposals as rows for the trees: the predictors' positions, then copies of z's."""
    used = 0
    for row in range(len(proposals.counts)):
        for _ in range(int(proposals.counts[row])):
            owner[used] = row
            used += 1
    for variable in range(len(positions)):
        target = positions[variable]
        if variable < len(placed):
            source = placed[variable]
            for point in range(used):
                target[point] = source[owner[point]]
        else:
            for point in range(used):
                target[point] = proposals.places[point]
        target[used:] = 0
    for point in range(used):
        root[point], residual[point] = 1, proposals.noise[point]
    root[used:], residual[used:] = 0, 0
