"""Rows that the model cannot tell apart, merged: a census of a few factors is a small table."""

from dataclasses import dataclass

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.response import Response
from dme_core.terms import ModelData

_LEAST_SAVING = 0.25


@dataclass(frozen=True, eq=False)
class Pooled:
    """The likelihood and every projection are the same on these rows as on the table's."""

    source: Array | slice  # a row of the table for each pooled row
    matrix: Floats
    response: Response  # weighted mean outcomes, and summed weights
    squares: float  # the weighted sum of squares of the outcome about those means
    group: Array | slice  # the pooled row of each row of the table
    departures: Floats | float  # of each of the table's outcomes from its pooled mean


def pooled_columns(data: ModelData) -> tuple[str, ...]:
    """The columns in which pooled rows are alike."""
    return tuple(dict.fromkeys((*data.formula.columns, *data.predictors.names)))


def pool(data: ModelData, response: Response, merge: bool = True) -> Pooled:
    """Do not `merge` for a likelihood that depends on more than the outcome's mean and squares."""
    columns = pooled_columns(data)
    most = (1 - _LEAST_SAVING) * len(data.table)
    # One column with that many values settles it, without the cost of grouping on them all.
    if merge and columns and all(data.table[name].nunique() <= most for name in columns):
        keys = [*(data.table[name].array for name in columns), response.offset]
        group = data.table.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
        if data.matrix.shape[1] < group.max() < most:
            source = np.unique(group, return_index=True)[1]
            weights = np.bincount(group, response.weights).astype(float)
            first = response.values[source]  # a mean near 1e9 keeps its digits as a difference
            excess = response.weights * (response.values - first[group])
            means = first + np.bincount(group, excess) / weights
            departures = response.values - means[group]
            squares = float(response.weights @ departures**2)
            merged = Response(means, weights, response.offset[source], response.event)
            return Pooled(source, data.matrix[source], merged, squares, group, departures)
    return Pooled(slice(None), data.matrix, response, 0.0, slice(None), 0.0)


def is_saturated(data: ModelData) -> bool:
    """Whether the anchor has a coefficient for each combination of the predictors that occurs."""
    columns = list(dict.fromkeys((*data.formula.term_columns, *data.predictors.names)))
    size = data.matrix.shape[1]
    if not data.predictors.names or any(data.table[name].nunique() > size for name in columns):
        return False
    return len(data.table[columns].drop_duplicates()) <= size
