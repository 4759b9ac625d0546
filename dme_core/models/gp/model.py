"""What the chains of one Gaussian-process fit share, and the choice of its rank."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.anchor import WorkingRegression
from dme_core.models.gp.binary import stand_in_grid
from dme_core.models.gp.grid import Grid, hyperparameter_grid
from dme_core.models.gp.kernels import Metric
from dme_core.models.gp.prior import GpPrior
from dme_core.models.gp.spectrum import Span
from dme_core.models.pooling import Pooled
from dme_core.models.settings import Settings
from dme_core.terms import ModelData

FIRST_RANK, MOST_RANK = 500, 2_000  # of a default fit
# Rows times rank: each rho keeps that many features. A stated rank may take twice as many.
MOST_FEATURES = 2**24
MOST_ROWS = 250_000
R2_TOLERANCE, PROBABILITY_TOLERANCE = 0.01, 0.02


class Shortfall(NamedTuple):
    """What a low rank leaves out, averaged over the hyperparameters' posterior."""

    captured: float  # the share of r's prior variance that is kept
    r2: float  # the rest, as a share of the predictor's variance: R² could fall by that much
    probability: float  # the part of P(r ≠ 0) that rests on kernels less than half captured

    @classmethod
    def of(cls, grid: Grid, shares: Floats, has_spike: bool) -> "Shortfall":
        regression = grid.regression
        captured, missing = np.array([(s.captured, s.missing) for s in grid.spectra]).T
        variance = np.bincount(grid.spectrum, grid.mass * grid.scale**2)
        slab = np.bincount(grid.spectrum, grid.mass * (grid.scale > 0))
        anchor = shares @ (regression.base - shares @ regression.base) ** 2 / regression.scale**2
        # The floor keeps a flat predictor, whose R² means little, from asking for a high rank.
        signal = anchor + _expansion_variance(grid, shares) + 0.05 * regression.unit**2
        lost = variance @ missing
        return cls(
            float(1 - lost / max(variance @ captured + lost, 1e-300)),
            float(lost / (signal + lost)),
            float(slab[missing > captured].sum()) if has_spike else 0.0,
        )

    @property
    def matters(self) -> bool:
        return self.r2 > R2_TOLERANCE or self.probability > PROBABILITY_TOLERANCE


@dataclass(frozen=True, eq=False)
class GpModel:
    prior: GpPrior
    metric: Metric
    landmarks: Floats
    is_exact: bool
    grid: Grid
    shortfall: Shortfall

    @classmethod
    def of(
        cls, data: ModelData, pooled: Pooled, regression: WorkingRegression, settings: Settings
    ) -> "GpModel":
        """Unless it is stated, the rank doubles while what it leaves out matters."""
        prior, rows = GpPrior.of(settings, regression), regression.rows
        _check_size(rows, settings.rank)
        codes = data.predictors.encode(data.table)
        is_factor = np.array([levels is not None for levels in data.predictors.levels])
        metric = Metric(is_factor, np.ones(len(is_factor)))
        if not prior.own_units:
            metric = Metric.standardised(codes, is_factor)
        codes, weights = codes[pooled.source], pooled.response.weights
        anchor = regression.basis[:rows] if settings.orthogonal else None
        most = settings.rank or min(MOST_RANK, MOST_FEATURES // rows)
        rank = settings.rank or min(FIRST_RANK, most)
        while True:
            span = Span.of(settings.kernel, metric, codes, rank, weights, anchor)
            if regression.noise.scale:
                grid = hyperparameter_grid(span, regression, prior, prior.rho)
            else:
                grid = stand_in_grid(span, regression, prior)
            shortfall = Shortfall.of(grid, span.shares, prior.has_spike)
            if span.is_exact or not shortfall.matters or 1.25 * rank > most:
                return cls(prior, metric, span.landmarks, span.is_exact, grid, shortfall)
            rank = min(2 * rank, most)
            del span, grid  # two at once would double the peak memory

    @property
    def sweep_cost(self) -> float:
        rows, rank = self.grid.regression.rows, max(len(s.values) for s in self.grid.spectra)
        product = 0.2 * rank * (rows + 2 * rank)
        if self.grid.regression.noise.scale:
            return product + 20_000
        return 5 * product + 100 * rows + 200_000

    @property
    def notes(self) -> tuple[str, ...]:
        if self.is_exact:
            return ("The Gaussian process is computed in its exact form, on every row.",)
        shortfall = self.shortfall
        form = (
            f"The Gaussian process is in low-rank form, on {len(self.landmarks):,} landmark rows. "
            f"They capture {np.floor(1000 * shortfall.captured) / 1000:.1%} of its variance."
        )
        if not shortfall.matters:
            return (form,)
        doubt = f"the summary R² may be too high by {shortfall.r2:.2f}"
        if shortfall.probability > PROBABILITY_TOLERANCE:
            doubt += f", and P(r ≠ 0) off by {shortfall.probability:.2f}"
        return form, f"That rank is too low for this table: {doubt}. Raise the rank, or use trees."


def _expansion_variance(grid: Grid, shares: Floats) -> float:
    """Of r's posterior mean over the rows, at the likeliest cell."""
    cell = grid.mass.argmax()
    spectrum = grid.spectra[grid.spectrum[cell]]
    mean, _ = spectrum.moments(grid.scale[cell], grid.sigma[cell])
    return float(shares @ spectrum.on_rows(mean)[: len(shares)] ** 2)


def _check_size(rows: int, rank: int | None) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"A Gaussian process takes at most {MOST_ROWS:,} distinct rows, and there are "
            f"{rows:,}. Trees have no such limit."
        )
    if rank and rows * min(rank, rows) > 2 * MOST_FEATURES:
        raise InputError(
            f"With {rows:,} distinct rows, rank can be at most {2 * MOST_FEATURES // rows:,}; "
            f"it is {rank:,}."
        )
