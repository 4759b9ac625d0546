"""The posterior of the outcome's mean, row by row."""

from numbers import Real

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior, average_mean
from dme_core.summaries.intervals import interval


def posterior_mean(posterior: Posterior, table: pd.DataFrame | None = None) -> Floats:
    if table is None:
        return posterior.mean_outcome
    return average_mean(posterior.family, posterior.draw_blocks(table), posterior.offset_at(table))


def posterior_interval(posterior: Posterior, table: pd.DataFrame | None, level: float) -> Floats:
    """(rows, 3): the posterior mean, and the two ends of its interval."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95; it is {level!r}.")
    offset = posterior.offset_at(table)
    result = np.empty((len(offset), 3))
    for rows, block in posterior.row_blocks(table):
        means = posterior.family.mean(block + offset[rows])
        result[rows, 0] = means.mean(axis=0)
        result[rows, 1:] = interval(means, level).T
    return result
