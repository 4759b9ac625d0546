"""Draws of a conditional density, frozen."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.density.tilt import KNOTS, ROWS, Scratch, fill_moments, fill_table
from dme_core.models.numerics.vectors import aligned_zeros
from dme_core.models.posterior import DrawReader
from dme_core.models.trees.draws import ForestDraws


@kernel()
def _fill_pulls(
    centres: Floats,
    sigmas: Floats,
    words: Array,
    floats: Array,
    starts: Array,
    levels: Array,
    placed: Array,
    knots: Floats,
    table: Array,
    masses: Floats,
    scratch: Scratch,
) -> None:
    """Replace each centre (draws, rows) by the tilt's pull on the mean."""
    for draw in range(len(centres)):
        scratch.centres[:] = np.inf
        own = slice(starts[draw], starts[draw + 1])
        for start in range(0, centres.shape[1], ROWS):
            block = centres[draw][start : start + ROWS]
            rows = table[: len(block)]
            fill_table(rows, words[own], floats[own], levels, placed, start, scratch)
            fill_moments(masses, block, rows, knots, block, sigmas[draw], scratch)


@dataclass(frozen=True, eq=False)
class DensityDraws:
    """The density of z = (y - least squares)/`forest.scale`, for any rows."""

    forest: ForestDraws  # its positions are those of x alone
    knots: Floats
    departures: Floats  # (draws, columns): the design times these is the normal's centre in z
    sigmas: Floats  # (draws,), in z

    def at_design(self, codes: Floats, matrix: Floats) -> DrawReader:
        """The conditional mean of the outcome, less the centre x'β of its normal curve."""
        forest, placed = self.forest, self.forest.positions.of(codes)
        matrix = np.nan_to_num(matrix)

        def read(draws: slice) -> Floats:
            first, last, _ = draws.indices(len(self.sigmas))
            values = self.departures[draws] @ matrix.T
            _fill_pulls(
                values,
                self.sigmas[draws],
                forest.words,
                forest.words.view(np.float32),
                forest.starts[first : last + 1],
                forest.positions.levels,
                placed,
                self.knots,
                aligned_zeros((ROWS, KNOTS)),
                np.empty(ROWS),
                Scratch.new(),
            )
            values *= forest.scale
            return values

        return read

    def densities(self, codes: Floats, matrix: Floats, z: Floats, draws: Array) -> Floats:
        """By (draw, row, value of z)."""
        forest, placed, scratch = self.forest, self.forest.positions.of(codes), Scratch.new()
        centres, sigmas = self.departures[draws] @ matrix.T, self.sigmas[draws]
        tables = np.empty((*centres.shape, KNOTS), np.float32)
        masses, pulls = np.empty(centres.shape), np.empty(len(codes))
        for draw, table, mass, centre in zip(draws, tables, masses, centres, strict=True):
            words = forest.words[forest.starts[draw] : forest.starts[draw + 1]]
            floats, levels = words.view(np.float32), forest.positions.levels
            fill_table(table, words, floats, levels, placed, 0, scratch)
            scratch.centres[:] = np.inf
            fill_moments(mass, pulls, table, self.knots, centre, self.sigmas[draw], scratch)
        place = np.interp(z, self.knots, np.arange(KNOTS))
        below = np.minimum(place.astype(int), KNOTS - 2)
        tilts, share = special.ndtr(tables), place - below
        tilt = tilts[..., below] * (1 - share) + tilts[..., below + 1] * share
        spread = sigmas[:, None, None]
        return tilt * normal_curve(z, centres[..., None], spread) / masses[..., None]


def normal_curve(values: Floats, centre: Floats | float, sd: Floats | float) -> Floats:
    return np.exp(-(((values - centre) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
