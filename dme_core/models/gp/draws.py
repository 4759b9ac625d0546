"""Draws of a Gaussian process, kept as weights of the kernel at landmark rows."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.gp.kernels import Metric, correlation, features_of, landmark_root
from dme_core.models.posterior import BLOCK_SIZE, DrawReader

_WINDOW = 2**24  # the most numbers that a reader works out ahead


@dataclass(frozen=True, eq=False)
class GpDraws:
    """r(x) = Σ weight × kernel(x, landmark), and in the exact form a remainder.

    The remainder is what r's values on the fitted rows leave open at any other row. It is one wave
    a draw, with a Rayleigh amplitude, so it has the exact normal law in each row.
    """

    kernel: str
    metric: Metric
    landmarks: Floats
    rho: Floats  # (draws,)
    weights: Floats  # (draws, landmarks)
    waves: Floats | None  # (draws, 2 + predictors): amplitude, phase and frequencies

    def at(self, codes: Floats) -> DrawReader:
        """Kernels cost more than draws, so a window of the draws to come is worked out at once."""
        count, ahead = len(self.rho), _WINDOW // max(len(codes), 1)
        window = (0, np.empty((0, len(codes))))

        def read(draws: slice) -> Floats:
            nonlocal window
            wanted, (start, values) = np.arange(count)[draws], window
            if not len(wanted) or np.ptp(wanted) >= min(ahead, count - 1):
                return self._evaluate(codes, wanted)
            if wanted.min() < start or wanted.max() >= start + len(values):
                start = 0 if count <= ahead else int(wanted.min())
                values = self._evaluate(codes, np.arange(start, min(start + ahead, count)))
                window = start, values
            return values[wanted - start]

        return read

    def _evaluate(self, codes: Floats, draws: Array) -> Floats:
        values = np.empty((len(draws), len(codes)))
        groups = {rho: np.flatnonzero(self.rho[draws] == rho) for rho in np.unique(self.rho[draws])}
        roots: dict[float, tuple[Array, Floats]] = {}
        step = BLOCK_SIZE // len(self.landmarks)
        for start in range(0, len(codes), step):
            rows = slice(start, start + step)
            squares = self.metric.squared_distances(codes[rows], self.landmarks)
            unseen = np.flatnonzero(squares.min(axis=1) > 0)
            for rho, group in groups.items():
                block = self.weights[draws[group]] @ correlation(self.kernel, rho, squares).T
                if self.waves is not None and len(unseen):
                    if rho not in roots:
                        among = self.metric.squared_distances(self.landmarks, self.landmarks)
                        roots[rho] = landmark_root(self.kernel, rho, among)
                    _, missing = features_of(self.kernel, rho, squares[unseen], *roots[rho])
                    waves = self.waves[draws[group]]
                    angles = waves[:, 2:] @ (codes[rows][unseen] - self.landmarks[0]).T
                    wave = waves[:, :1] * np.cos(angles + waves[:, 1:2])
                    block[:, unseen] += np.sqrt(missing) * wave
                values[group, rows] = block
        return values


def draw_waves(metric: Metric, rho: Floats, scale: Floats, rng: np.random.Generator) -> Floats:
    """About half as long as the kernel's own: the fitted rows have settled the longer ones."""
    frequencies = rng.standard_normal((len(rho), len(metric.units))) / metric.units
    amplitude, phase = scale * rng.rayleigh(size=len(rho)), rng.uniform(0, 2 * np.pi, len(rho))
    return np.column_stack([amplitude, phase, np.sqrt(8 * rho)[:, None] * frequencies])
