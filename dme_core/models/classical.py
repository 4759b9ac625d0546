"""The anchor alone, by maximum likelihood: what the analyst would otherwise have reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
from dme_core.models.links import Link
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.models.scoring import Scoring
from dme_core.terms import ModelData


@dataclass(frozen=True, eq=False)
class Classical:
    coefficients: pd.DataFrame  # by name: estimate, se, and the 95% interval as lower and upper
    sigma: float  # the residual standard deviation of a row of weight 1; 1 for a binary outcome
    fitted: Floats  # on the outcome's scale, offset included
    degrees_of_freedom: float  # of the t intervals; infinite for a binary outcome
    separated: tuple[str, ...] = ()  # coefficients that have no finite estimate

    @property
    def separation_note(self) -> str | None:
        if not self.separated:
            return None
        shown = ", ".join(self.separated[:6]) + ", …" * (len(self.separated) > 6)
        return (
            f"Separation: the outcome is predicted perfectly in some rows ({shown}). The classical "
            "estimates of these run off to infinity, and their projections owe their size to the "
            "prior: trust the sign, not the value."
        )


def classical_fit(data: ModelData, response: Response, link: Link | None = None) -> Classical:
    solver = LeastSquares(data.matrix, response, data.design.intercept)
    if link is not None:
        return _binary_fit(data, response, link, solver)
    estimate = solver((response.values - response.offset)[None]).coefficients[0]
    fitted = data.matrix @ estimate + response.offset
    freedom = len(fitted) - len(estimate)
    sigma = float(np.sqrt(response.weights @ (response.values - fitted) ** 2 / freedom))
    se = sigma * np.linalg.norm(solver.to_coefficients, axis=1)
    return Classical(_table(data, estimate, se, freedom), sigma, fitted, freedom)


def _binary_fit(data: ModelData, response: Response, link: Link, solver: LeastSquares) -> Classical:
    values, weights, change = response.values, response.weights, solver.to_coefficients
    basis = solver.basis / np.sqrt(weights)[:, None]
    start, tolerance = np.zeros((1, len(change))), 1e-14 * weights.mean()

    def under(ridge: float) -> tuple[Floats, Floats]:
        scoring = Scoring(link, basis, response.offset, np.zeros_like(change), ridge, tolerance)
        fitted = scoring.solve(values, weights, start)[0]
        information = weights * link.slopes(scoring.predictor(fitted), values).information
        root = np.linalg.cholesky(scoring.curvature(information))
        return change @ fitted, np.linalg.norm(np.linalg.solve(root, change.T), axis=0)

    estimate, se = under(1e-13)
    # A finite estimate ignores so slight a ridge. For one that is running off, the ridge is all
    # the curvature there is, and a thousand times as much cuts the standard error some thirtyfold.
    running = se > 5 * under(1e-10)[1]
    separated = [name for name, runs in zip(data.design.names, running, strict=True) if runs]
    mean = link.mean(data.matrix @ estimate + response.offset)
    return Classical(_table(data, estimate, se, np.inf), 1.0, mean, np.inf, tuple(separated))


def _table(data: ModelData, estimate: Floats, se: Floats, freedom: float) -> pd.DataFrame:
    margin = special.stdtrit(freedom, 0.975) * se
    return pd.DataFrame(
        {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin},
        index=pd.Index(data.design.names, name="term"),
    )
