"""The posterior of the outcome's mean, row by row."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.families import Family
from dme_core.models.posterior import Posterior
from dme_core.summaries.intervals import interval


def has_identity_link(family: Family) -> bool:
    """If so, averages of the outcome's mean need no pass over the draws."""
    probe = np.array([-1.0, 2.0])
    return np.array_equal(family.mean(probe), probe)


def average_mean(family: Family, blocks: Iterable[Floats], offset: Floats) -> Floats:
    """The outcome's mean in each row, averaged over blocks (draws, rows) of the predictor."""
    total, draws = np.zeros(len(offset)), 0
    for block in blocks:
        total += family.mean(block + offset).sum(axis=0)
        draws += len(block)
    return total / draws


def posterior_mean(posterior: Posterior, table: pd.DataFrame | None = None) -> Floats:
    offset = posterior.offset_at(table)
    if table is None and has_identity_link(posterior.family):
        return posterior.mean_predictor + offset
    return average_mean(posterior.family, posterior.draw_blocks(table), offset)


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
