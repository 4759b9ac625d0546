"""Predictors on the scale where trees cut them, which is free of their units."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.numerics.vectors import aligned_zeros, padded_length

HARD_CUTS = 255  # so that a bin fits in a byte
SOFT_CUTS = 65_535
_KNOTS = 129


@dataclass(frozen=True, eq=False)
class Positions:
    """Maps each numeric predictor onto 0 to 1: the mean of its rank and its place in its range.

    Ranks alone leave few cuts in the tails, where curves bend most; the range alone, few in the
    bulk of a skewed column. Beyond the fitted range a position stays at 0 or 1.
    """

    levels: Array  # of each predictor; zero for a numeric one
    knots: tuple[Floats, ...]  # for each predictor, (2, knots): values, and their positions
    binned: bool

    @classmethod
    def learn(cls, codes: Floats, levels: Array, binned: bool) -> "Positions":
        knots = (
            np.empty((2, 0)) if count else _knots(x)
            for x, count in zip(codes.T, levels, strict=True)
        )
        return cls(levels, tuple(knots), binned)

    def of(self, codes: Floats, length: int | None = None) -> Array:
        """(predictors, padded rows), single precision."""
        placed = aligned_zeros((len(self.levels), length or padded_length(len(codes))))
        for target, column, knots in zip(placed, codes.T, self.knots, strict=True):
            if knots.size:
                column = np.interp(column, *knots)
                column = np.rint(column * HARD_CUTS) / HARD_CUTS if self.binned else column
            target[: len(column)] = column
        return placed


def _knots(column: Floats) -> Floats:
    ordered = np.sort(column)
    values = np.unique(ordered[np.linspace(0, len(ordered) - 1, _KNOTS).round().astype(int)])
    if len(values) == 1:
        return np.array([values, [0.0]])
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    shares = [(scale - scale[0]) / (scale[-1] - scale[0]) for scale in (ranks, values)]
    return np.array([values, (shares[0] + shares[1]) / 2])
