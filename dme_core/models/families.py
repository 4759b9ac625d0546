"""What differs between kinds of outcome: its checks, its link and its projection."""

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.projectors import LeastSquares, Projector
from dme_core.models.response import Response, numbers
from dme_core.models.settings import Settings
from dme_core.terms import ModelData


class Family:
    """The Gaussian family; the others override what differs."""

    def response(self, data: ModelData, settings: Settings) -> Response:
        name = data.formula.outcome
        if isinstance(data.outcome, pd.DataFrame):
            raise InputError(f"The outcome {name} counts successes: choose a binary family.")
        values = numbers(data.outcome, f"The outcome {name!r}")
        if np.ptp(values) == 0:
            raise InputError(f"The outcome {name!r} is constant: it is {values[0]:g} in every row.")
        return Response(values, weights_of(data, settings), offset_of(data.table, data, settings))

    def mean(self, predictor: Floats) -> Floats:
        """The outcome's mean, from the predictor with its offset added."""
        return predictor

    def projector(
        self, matrix: Floats, response: Response, intercept: bool, penalty: Floats | None = None
    ) -> Projector:
        return LeastSquares(matrix, response, intercept, penalty)


def family_named(name: str) -> Family:
    return {"gaussian": Family()}[name]


def weights_of(data: ModelData, settings: Settings) -> Floats:
    if settings.weights is None:
        return np.ones(len(data.table))
    role = f"The weights column {settings.weights!r}"
    weights = numbers(data.table[settings.weights], role)
    if (weights <= 0).any():
        raise InputError(f"{role} is not positive in row {data.table.index[weights <= 0][0]}.")
    return weights


def offset_of(table: pd.DataFrame, data: ModelData, settings: Settings) -> Floats:
    """The formula's offset() terms plus the offset column, for any rows."""
    from_formula = data.design.offset(table)
    offset = np.zeros(len(table)) if from_formula is None else from_formula
    if settings.offset is None:
        return offset
    if settings.offset not in table:
        raise InputError(f"The table has no offset column {settings.offset!r}.")
    return offset + numbers(table[settings.offset], f"The offset column {settings.offset!r}")
