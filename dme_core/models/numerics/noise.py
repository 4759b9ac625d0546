"""The update of a Gaussian likelihood's standard deviation."""

from typing import NamedTuple

import numpy as np

from dme_core.models.compiled import kernel

# As a share of the prior's scale. Below it a single-precision residual is mostly rounding.
MIN_SIGMA = 1e-4


class NoisePrior(NamedTuple):
    scale: float  # of a half-Cauchy prior; zero holds σ where it is
    degrees_of_freedom: float  # the likelihood is proportional to σ to minus this power
    squares: float = 0.0  # of the outcome within pooled rows, which no residual shows


@kernel()
def draw_sigma(sigma: float, squares: float, prior: NoisePrior, rng: np.random.Generator) -> float:
    """A Gibbs step, the half-Cauchy being an inverse-gamma mixture of inverse gammas."""
    if prior.scale == 0:
        return sigma
    mixing = rng.standard_exponential() / (1 / sigma**2 + 1 / prior.scale**2)
    rate = mixing + (max(squares, 0.0) + prior.squares) / 2
    variance = rate / rng.standard_gamma((prior.degrees_of_freedom + 1) / 2)
    return max(np.sqrt(variance), MIN_SIGMA * prior.scale)
