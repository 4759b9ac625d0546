"""Whether chains agree, and how many independent draws they are worth."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dme_core.arrays import Floats

MAX_RHAT = 1.02
MIN_ESS = 400


def diagnose(draws: Floats) -> tuple[float, float]:
    """Rank-normalised split R-hat and bulk effective sample size of (chains, draws)."""
    from arviz_stats.base import array_stats

    if np.ptp(draws) == 0:  # a constant is known exactly
        return 1.0, float(draws.size)
    half = draws.shape[1] // 2
    several = draws if len(draws) > 1 else draws[0, : 2 * half].reshape(2, half)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(array_stats.rhat(several)), float(array_stats.ess(draws, method="bulk"))


def passes(rhat: float, ess: float) -> bool:
    return rhat <= MAX_RHAT and ess >= MIN_ESS


def convergence_table(quantities: Mapping[str, Floats]) -> pd.DataFrame:
    """By quantity: rhat, ess and converged."""
    rows = [diagnose(draws) for draws in quantities.values()]
    table = pd.DataFrame(rows, index=list(quantities), columns=["rhat", "ess"])
    return table.assign(converged=[passes(*row) for row in rows])
