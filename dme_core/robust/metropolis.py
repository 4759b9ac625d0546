"""Metropolis-Hastings for a density that is near a known normal and can be evaluated in batches."""

from collections.abc import Callable

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.runner import Draws


def student_steps(count: int, size: int, freedom: int, rng: np.random.Generator) -> Floats:
    widths = np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
    return rng.standard_normal((count, size)) * widths


class IndependenceChain:
    """Proposals are Student's t about `centre`, with scale matrix root @ root.T.

    They do not depend on the state, so a chunk's densities come from one call of `log_density`,
    which takes (points, columns). An unbiased estimate of the density will do.
    """

    def __init__(
        self,
        log_density: Callable[[Floats], Floats],
        centre: Floats,
        root: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._log_density, self._centre, self._root, self._rng = log_density, centre, root, rng
        self._freedom = 4 + len(centre)  # fewer would waste proposals in many dimensions
        self._point, self._log_ratio = centre, -np.inf

    def advance(self, draws: int, thin: int) -> Draws:
        rng, count, size, freedom = self._rng, draws * thin, len(self._centre), self._freedom
        steps = student_steps(count, size, freedom, rng)
        points = self._centre + steps @ self._root.T
        proposal = -(freedom + size) / 2 * np.log1p(np.vecdot(steps, steps) / freedom)
        log_ratios = self._log_density(points) - proposal
        for place, slack in enumerate(rng.standard_exponential(count)):
            if log_ratios[place] + slack > self._log_ratio:
                self._point, self._log_ratio = points[place].copy(), log_ratios[place]
            points[place] = self._point
        return {"coefficients": points[thin - 1 :: thin]}
