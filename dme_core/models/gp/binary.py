"""Binary outcomes: a Gaussian stand-in for the likelihood, and moves that correct it exactly.

Latent variables would change the weights, and so every spectrum, in each sweep. The stand-in is
fitted once. Under it, a cell of the grid and standard normal noise in each row give a draw of the
predictor, and the true posterior is that law times the likelihood over its stand-in.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from dme_core.arrays import Floats
from dme_core.models.anchor import WorkingRegression, whitener
from dme_core.models.gp.grid import Grid, hyperparameter_grid
from dme_core.models.gp.prior import GpPrior
from dme_core.models.gp.spectrum import Span, anchor_scores
from dme_core.models.links import Logit, Probit
from dme_core.models.numerics.latents import LOGISTIC, Latents

_MOST_SEARCHES, _MOST_UPDATES = 3, 15
_SETTLED = 0.1  # the root mean square change of the predictor, in its posterior SDs
_SCALE_REACH = 12  # cells, in a random walk


def log_likelihood(latents: Latents, predictor: Floats) -> Floats:
    """By row, given the predictor less its base."""
    link = Logit() if latents.kind == LOGISTIC else Probit()
    shares = latents.successes / latents.trials
    return latents.trials * link.log_likelihood(latents.base + predictor, shares)


def stand_in_grid(span: Span, regression: WorkingRegression, prior: GpPrior) -> Grid:
    """Search rho and fit the stand-in at the best one, in turn, until they agree."""
    flat = np.zeros(regression.rows)
    regression = _matched(regression, flat, flat + 0.1, 1.0)
    regression, _ = _settled(span, regression, prior, prior.rho or 1.0)
    for _ in range(_MOST_SEARCHES - 1):
        grid = hyperparameter_grid(span, regression, prior, prior.rho)
        best = grid.spectra[np.bincount(grid.spectrum, grid.mass).argmax()].rho
        regression, updates = _settled(span, regression, prior, best)
        if updates <= 1:
            return grid
        del grid  # two at once would double the peak memory
    return hyperparameter_grid(span, regression, prior, prior.rho)


def _settled(
    span: Span, regression: WorkingRegression, prior: GpPrior, rho: float
) -> tuple[WorkingRegression, int]:
    """Variational updates of the stand-in at one rho, and how many of them moved it."""
    previous = None
    for updates in range(_MOST_UPDATES):
        mean, sd = _marginals(hyperparameter_grid(span, regression, prior, rho))
        if previous is not None and np.mean(((mean - previous) / sd) ** 2) < _SETTLED**2:
            return regression, updates - 1
        regression, previous = _matched(regression, mean, sd, 0.7), mean
    return regression, _MOST_UPDATES


def _marginals(grid: Grid) -> tuple[Floats, Floats]:
    """Each row's posterior mean and SD, at the median scale of a grid with one rho."""
    (spectrum,), regression = grid.spectra, grid.regression
    order = np.argsort(grid.scale)
    scale = grid.scale[order[np.searchsorted(np.cumsum(grid.mass[order]), 0.5)]]
    centre, spread = spectrum.moments(scale, 1.0)
    mean = regression.basis @ anchor_scores(regression) + spectrum.on_rows(centre)
    parts = spectrum.features @ (spectrum.rotation * spread).astype(np.float32)
    variance = np.vecdot(parts, parts) + np.vecdot(regression.basis, regression.basis)
    return mean[: regression.rows], np.sqrt(np.maximum(variance[: regression.rows], 1e-10))


def _matched(
    regression: WorkingRegression, mean: Floats, sd: Floats, step: float
) -> WorkingRegression:
    """A `step` toward the parabolas that fit the log-likelihood best under Normal(mean, sd²)."""
    rows, latents = regression.rows, regression.latents
    nodes, masses = hermegauss(12)
    masses = masses / masses.sum()
    heights = log_likelihood(latents, mean + sd * nodes[:, None])
    slope = (masses * nodes) @ heights / sd
    curvature = np.maximum((masses * (1 - nodes**2)) @ heights / sd**2, 1e-6 * latents.trials)
    weights, pull = regression.weights.copy(), regression.weights * regression.target
    weights[:rows] += step * (curvature - weights[:rows])
    pull[:rows] += step * (slope + curvature * mean - pull[:rows])
    whitening = whitener(regression.basis, weights)
    return replace(
        regression,
        basis=regression.basis @ whitening,
        target=pull / weights,
        weights=weights,
        to_coefficients=regression.to_coefficients @ whitening,
    )


class _Point(NamedTuple):
    cell: int
    normals: Floats  # the noise, in the coordinates of the cell's spectrum
    predictor: Floats
    excess: float  # the log of the likelihood over its stand-in


class Corrector:
    """One chain's Markov state.

    The noise lives on the rows, not in a spectrum's coordinates. A move to another rho or scale,
    or to the spike, then changes the predictor little, and is likely to be accepted.
    """

    def __init__(self, grid: Grid, rng: np.random.Generator) -> None:
        self._grid, self._rng, regression = grid, rng, grid.regression
        self._root = np.sqrt(regression.weights)
        self._scores = anchor_scores(regression)
        self._noise = rng.standard_normal(len(self._root))
        self._point = self._at(int(grid.draw(1, rng)[0]))

    def sweep(self) -> float:
        """Returns the chance of being outside the spike after the jump."""
        grid, rng = self._grid, self._rng
        self._turn_noise()
        if len(grid.scale) == 1:
            return 1.0
        width = len(grid.scale) // len(grid.spectra)
        here, place = self._point.cell, np.array(divmod(self._point.cell, width))
        place += rng.integers(-1, 2), rng.integers(-_SCALE_REACH, _SCALE_REACH + 1)
        if 0 <= place[0] < len(grid.spectra) and 0 <= place[1] < width:
            cell = int(place[0] * width + place[1])
            self._try(cell, grid.log_mass[cell] - grid.log_mass[here])
        here, cell = self._point.cell, int(grid.draw(1, rng)[0])
        chance = self._try(cell, 0.0)
        return float(chance * (grid.scale[cell] > 0) + (1 - chance) * (grid.scale[here] > 0))

    def state(self) -> tuple[int, Floats, Floats]:
        """The cell, and the standard normals of the anchor and of r."""
        cell, normals = self._point.cell, self._point.normals
        unseen = self._grid.spectra[self._grid.spectrum[cell]].values == 0
        normals = np.where(unseen, self._rng.standard_normal(len(normals)), normals)
        return cell, self._anchor_normals(self._noise), normals

    def _try(self, cell: int, log_odds: float) -> float:
        proposed = self._at(cell)
        chance = float(np.exp(min(0.0, log_odds + proposed.excess - self._point.excess)))
        if self._rng.random() < chance:
            self._point = proposed
        return chance

    def _turn_noise(self) -> None:
        """Elliptical slice sampling (Murray, Adams and MacKay 2010)."""
        rng, now = self._rng, self._point
        fresh = rng.standard_normal(len(self._noise))
        normals = self._normals(now.cell, fresh)
        centre = self._predictor(now.cell, 0.0 * self._scores, 0.0 * normals)
        across = self._predictor(now.cell, self._anchor_normals(fresh), normals) - centre
        level, angle = now.excess - rng.standard_exponential(), rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while high - low > 1e-9:
            cos, sin = np.cos(angle), np.sin(angle)
            predictor = centre + cos * (now.predictor - centre) + sin * across
            if (excess := self._excess(predictor)) > level:
                self._noise = cos * self._noise + sin * fresh
                self._point = _Point(now.cell, cos * now.normals + sin * normals, predictor, excess)
                return
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)

    def _at(self, cell: int) -> _Point:
        normals = self._normals(cell, self._noise)
        predictor = self._predictor(cell, self._anchor_normals(self._noise), normals)
        return _Point(cell, normals, predictor, self._excess(predictor))

    def _anchor_normals(self, noise: Floats) -> Floats:
        return (self._root * noise) @ self._grid.regression.basis

    def _normals(self, cell: int, noise: Floats) -> Floats:
        spectrum = self._grid.spectra[self._grid.spectrum[cell]]
        products = (self._root * noise).astype(np.float32) @ spectrum.features @ spectrum.rotation
        return products / np.sqrt(np.where(spectrum.values > 0, spectrum.values, np.inf))

    def _predictor(self, cell: int, anchor_normals: Floats, normals: Floats) -> Floats:
        grid = self._grid
        predictor = grid.regression.basis @ (self._scores + anchor_normals)
        if grid.scale[cell]:
            spectrum = grid.spectra[grid.spectrum[cell]]
            mean, sd = spectrum.moments(grid.scale[cell], 1.0)
            predictor += spectrum.on_rows(mean + sd * normals)
        return predictor[: grid.regression.rows]

    def _excess(self, predictor: Floats) -> float:
        regression, rows = self._grid.regression, len(predictor)
        stand_in = (regression.weights[:rows] * predictor) @ (
            regression.target[:rows] - predictor / 2
        )
        return float(log_likelihood(regression.latents, predictor).sum() - stand_in)
