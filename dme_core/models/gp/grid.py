"""The posterior of rho, the scale and σ by quadrature, with r and the anchor integrated out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from dme_core.arrays import Array, Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.gp.prior import GpPrior, half_cauchy
from dme_core.models.gp.spectrum import Span, Spectrum
from dme_core.models.numerics.noise import MIN_SIGMA, NoisePrior

NEGLIGIBLE = 10.0  # a rho whose log posterior is this far under the best is dropped
MAX_BINARY_SCALE = 10.0  # in SDs of the latent noise: separated classes set no bound of their own
_FINEST_RHO_STEP, _SCALE_STEP = 1 / 32, 0.04  # of the logarithms
_SIGMA_NODES = np.arange(-6, 10, 0.25)  # in posterior SDs of log σ


class Cells(NamedTuple):
    """Nodes of the quadrature at one rho."""

    scale: Floats
    sigma: Floats
    log_mass: Floats


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of every rho, one rho after another. The spike's cells have a scale of zero."""

    regression: WorkingRegression
    spectra: tuple[Spectrum, ...]
    spectrum: Array  # of each cell
    scale: Floats
    sigma: Floats
    log_mass: Floats

    @cached_property
    def mass(self) -> Floats:
        return softmax(self.log_mass)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.mass)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])

    @cached_property
    def slab_probability(self) -> float:
        return min(1.0, float(self.mass[self.scale > 0].sum()))


def hyperparameter_grid(
    span: Span, regression: WorkingRegression, prior: GpPrior, rho: float | None
) -> Grid:
    """At this `rho`, or over all that matter."""
    if rho is None:
        slabs, step = _search_rho(span, regression, prior)
    else:
        slabs, step = [_slab(span, regression, prior, rho)], 1.0
    spectra = tuple(spectrum for spectrum, _ in slabs)
    parts = [cells._replace(log_mass=cells.log_mass + np.log(step)) for _, cells in slabs]
    if prior.has_spike:
        spike = _ratio_cells(spectra[0], regression.noise, np.zeros(1))
        shares = softmax([prior.rho_density(np.log(spectrum.rho)) for spectrum in spectra])
        spikes = [spike._replace(log_mass=spike.log_mass + np.log(share)) for share in shares]
        parts = [Cells(*np.hstack(pair)) for pair in zip(spikes, parts, strict=True)]
    owners = np.repeat(np.arange(len(parts)), [len(part.scale) for part in parts])
    return Grid(regression, spectra, owners, *np.hstack(parts))


def _search_rho(
    span: Span, regression: WorkingRegression, prior: GpPrior
) -> tuple[list[tuple[Spectrum, Cells]], float]:
    """Halve the step in log rho until the posterior spreads over several nodes."""
    (low, high), step = prior.log_rho_range, 1.0
    heights: dict[float, float] = {}
    live: dict[float, tuple[Spectrum, Cells]] = {}
    wanted = set(np.arange(low, high + 1, 2.0))
    while True:
        for place in sorted(wanted):
            live[place] = _slab(span, regression, prior, float(np.exp(place)))
            heights[place] = logsumexp(live[place][1].log_mass)
            floor = max(heights.values()) - NEGLIGIBLE
            live = {place: slab for place, slab in live.items() if heights[place] >= floor}
        beside = {place + side for place in live for side in (-step, step)}
        wanted = {place for place in beside if low <= place <= high} - set(heights)
        if not wanted:
            top_two = np.sort(softmax([heights[place] for place in live]))[-2:].sum()
            if top_two < 0.8 or step <= _FINEST_RHO_STEP:
                return [live[place] for place in sorted(live)], step
            step /= 2


def _slab(
    span: Span, regression: WorkingRegression, prior: GpPrior, rho: float
) -> tuple[Spectrum, Cells]:
    spectrum, noise = Spectrum.of(span, regression, rho), regression.noise
    if prior.scale is not None:
        return spectrum, _fixed_scale_cells(spectrum, noise, prior.scale)
    most = 1e3 * max(prior.scale_unit, 100) if noise.scale else MAX_BINARY_SCALE * regression.unit
    ratios = np.exp(np.arange(np.log(most), np.log(1e-4 * min(prior.scale_unit, 1)), -_SCALE_STEP))
    cells = _ratio_cells(spectrum, noise, ratios)
    density = prior.scale_density(cells.scale)
    density += np.log(_SCALE_STEP) if noise.scale else -logsumexp(density)
    log_mass = cells.log_mass + density + prior.rho_density(np.log(rho))
    # A binary outcome's masses are only a guide, so it keeps every cell.
    kept = log_mass > log_mass.max() - 25 if noise.scale else slice(None)
    return spectrum, Cells(cells.scale[kept], cells.sigma[kept], log_mass[kept])


def _ratio_cells(spectrum: Spectrum, noise: NoisePrior, ratios: Floats) -> Cells:
    """For each scale/σ, nodes of σ round its mode. The masses lack the scale's prior."""
    determinant, squares = (part[:, None] for part in spectrum.evidence(ratios))
    sigma = np.ones((len(ratios), 1))
    if noise.scale:
        degrees = max(noise.degrees_of_freedom, 1.0)
        mode = np.maximum(np.sqrt(squares / degrees), MIN_SIGMA)
        sigma = mode * np.exp(_SIGMA_NODES / np.sqrt(2 * degrees))
    log_mass = _log_mass(determinant, squares, sigma, noise)
    return Cells((ratios[:, None] * sigma).ravel(), sigma.ravel(), log_mass.ravel())


def _fixed_scale_cells(spectrum: Spectrum, noise: NoisePrior, scale: float) -> Cells:
    """Nodes of σ, closing in twice on where its mass is."""
    low, high, count = (MIN_SIGMA, 1e4, 400) if noise.scale else (1.0, 1.0, 1)
    for _ in range(3):
        sigma = np.geomspace(low, high, count)
        log_mass = _log_mass(*spectrum.evidence(scale / sigma), sigma, noise)
        first, last = np.flatnonzero(log_mass >= log_mass.max() - 25)[[0, -1]]
        low, high = sigma[max(first - 1, 0)], sigma[min(last + 1, count - 1)]
    return Cells(np.full(count, scale), sigma, log_mass)


def _log_mass(determinant: Floats, squares: Floats, sigma: Floats, noise: NoisePrior) -> Floats:
    likelihood = -determinant / 2 - noise.degrees_of_freedom * np.log(sigma)
    likelihood -= squares / (2 * sigma**2)
    return likelihood + half_cauchy(sigma / noise.scale) if noise.scale else likelihood
