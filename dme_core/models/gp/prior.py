"""The prior of a Gaussian process's hyperparameters, on the working scale."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.settings import Settings

SHRINKING_SCALE = 0.1  # of the half-Cauchy prior, in SDs of the anchor's noise
# The range of log rho.
SCALED_RANGE, PAPER_RANGE = (-4, 6), (-5, 10)


@dataclass(frozen=True)
class GpPrior:
    """Densities are of the logarithm of rho and of the scale, and are normalised."""

    own_units: bool  # distances are in the table's units, not standardised
    paper: bool
    rho: float | None  # None where it is learned
    scale: float | None
    scale_unit: float
    shrinks: bool
    has_spike: bool

    @classmethod
    def of(cls, settings: Settings, regression: WorkingRegression) -> "GpPrior":
        paper, fixed = settings.gp_prior == "paper", settings.expansion == "fixed_gp"
        scale = settings.gp_sd / regression.scale if settings.gp_sd else regression.unit
        return cls(
            own_units=paper or settings.rho is not None,
            paper=paper,
            rho=settings.rho or (1.0 if fixed else None),
            scale=scale if fixed else None,
            scale_unit=1 / regression.scale if paper else regression.unit,
            shrinks=settings.expansion == "gp" and not paper,
            has_spike=settings.expansion == "spike_gp",
        )

    @property
    def log_rho_range(self) -> tuple[int, int]:
        return PAPER_RANGE if self.paper else SCALED_RANGE

    def rho_density(self, log_rho: float) -> float:
        if self.rho is not None:
            return 0.0
        if self.paper:
            return float(-log_rho - np.exp(-log_rho))
        return float(-(log_rho**2) / 2 - np.log(2 * np.pi) / 2)

    def scale_density(self, scale: Floats) -> Floats:
        if self.shrinks:
            return half_cauchy(scale / (SHRINKING_SCALE * self.scale_unit))
        precision = (self.scale_unit / scale) ** 2
        return np.log(2 * precision) - precision


def half_cauchy(value: Floats) -> Floats:
    """The log density of the logarithm of a standard half-Cauchy variable."""
    return np.log(2 / np.pi * value / (1 + value**2))
