"""The anchor alone, by least squares: what the analyst would otherwise have reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.terms import ModelData


@dataclass(frozen=True, eq=False)
class Classical:
    coefficients: pd.DataFrame  # by name: estimate, se, and the 95% t interval as lower and upper
    sigma: float  # the residual standard deviation of a row of weight 1
    fitted: Floats  # offset included
    degrees_of_freedom: int


def classical_fit(data: ModelData, response: Response) -> Classical:
    solver = LeastSquares(data.matrix, response, data.design.intercept)
    estimate = solver((response.values - response.offset)[None]).coefficients[0]
    fitted = data.matrix @ estimate + response.offset
    freedom = len(fitted) - len(estimate)
    sigma = float(np.sqrt(response.weights @ (response.values - fitted) ** 2 / freedom))
    se = sigma * np.linalg.norm(solver.to_coefficients, axis=1)
    margin = special.stdtrit(freedom, 0.975) * se
    coefficients = pd.DataFrame(
        {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin},
        index=pd.Index(data.design.names, name="term"),
    )
    return Classical(coefficients, sigma, fitted, freedom)
