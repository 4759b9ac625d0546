"""The anchor alone, by maximum likelihood: what the analyst would otherwise have reported."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy import special

from dme_core.arrays import Floats
from dme_core.models.links import Link
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.models.scoring import Scoring
from dme_core.models.settings import check_choice
from dme_core.terms import ModelData

ERRORS = {
    "classical": "Classical: every row has the noise that the model states.",
    "sandwich": "Sandwich (HC0): the noise may differ from row to row.",
    "design": "Design-based: allows for the clusters, strata and sampling weights.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Classical:
    data: ModelData
    response: Response
    estimate: Floats
    root: Floats  # root @ root.T is the inverse of the information at unit dispersion
    scores: Floats  # by row: the weighted log-likelihood's slope along the predictor
    sigma: float  # the residual standard deviation of a row of weight 1; 1 for a binary outcome
    fitted: Floats  # on the outcome's scale, offset included
    degrees_of_freedom: float  # of the t intervals without a design; infinite if binary
    separated: tuple[str, ...] = ()  # coefficients that have no finite estimate

    @property
    def error_kinds(self) -> list[str]:
        return error_kinds(self.response)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return self.with_errors(self.error_kinds[0])

    def with_errors(self, kind: str) -> pd.DataFrame:
        """By name: estimate, se, and the 95% interval as lower and upper."""
        check_choice("The kind of standard error", kind, self.error_kinds)
        survey, freedom = self.response.survey, self.degrees_of_freedom
        if kind == "classical":
            deviations = self.sigma * self.root.T
        elif kind == "design" and survey is not None:
            deviations, freedom = survey.deviations(self.influence), survey.degrees_of_freedom
        else:
            deviations = self.influence
        se = np.linalg.norm(deviations, axis=0)
        margin, estimate = special.stdtrit(freedom, 0.975) * se, self.estimate
        return pd.DataFrame(
            {
                "estimate": estimate,
                "se": se,
                "lower": estimate - margin,
                "upper": estimate + margin,
            },
            index=pd.Index(self.data.design.names, name="term"),
        )

    @property
    def influence(self) -> Floats:
        """(rows, columns): what each row adds to the estimate's error, to first order."""
        return (self.data.matrix @ self.root * self.scores[:, None]) @ self.root.T

    @property
    def separation_note(self) -> str | None:
        if not self.separated:
            return None
        shown = _listed(self.separated)
        return (
            f"Separation: the outcome is predicted perfectly in some rows ({shown}). The classical "
            "estimates of these run off to infinity, and their projections owe their size to the "
            "prior: trust the sign, not the value."
        )

    @cached_property
    def few_units_note(self) -> str | None:
        """A unit cannot show its own luck, so a coefficient that it decides looks too certain."""
        if self.response.survey is None:
            return None
        response, pulls = self.response, self.data.matrix @ self.root @ self.root.T
        noise = 1 if response.event is None else self.fitted * (1 - self.fitted)
        variances = pulls**2 * (noise * response.weights**2 / response.precision)[:, None]
        few = self.response.survey.rests_on_few(variances)
        if not few.any():
            return None
        return (
            "Some coefficients rest on one or two sampling units "
            f"({_listed(tuple(compress(self.data.design.names, few)))}). The design cannot measure "
            "their uncertainty: do not trust their intervals, classical or projected."
        )

    def __repr__(self) -> str:
        return f"Classical fit, with {self.error_kinds[0]} standard errors\n{self.coefficients}"


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:6]) + ", …" * (len(names) > 6)


def error_kinds(response: Response) -> list[str]:
    """The standard errors that make sense for a fit, the default first."""
    if response.survey is None:
        return ["classical", "sandwich"]
    return ["design", "sandwich"] + ["classical"] * (not response.sampled)


def classical_fit(data: ModelData, response: Response, link: Link | None = None) -> Classical:
    solver = LeastSquares(data.matrix, response, data.design.intercept)
    if link is not None:
        return _generalised_fit(data, response, link, solver)
    estimate = solver((response.values - response.offset)[None]).coefficients[0]
    fitted = data.matrix @ estimate + response.offset
    freedom, residuals = len(fitted) - len(estimate), response.values - fitted
    sigma = float(np.sqrt(response.weights @ residuals**2 / freedom))
    scores = response.weights * residuals
    return Classical(
        data, response, estimate, solver.to_coefficients, scores, sigma, fitted, freedom
    )


def _generalised_fit(
    data: ModelData, response: Response, link: Link, solver: LeastSquares
) -> Classical:
    values, weights, change = response.values, response.weights, solver.to_coefficients
    basis = solver.basis / np.sqrt(weights)[:, None]
    start, tolerance = np.zeros((1, len(change))), 1e-14 * weights.mean()
    if data.design.intercept:
        rate = link.inverse(np.average(values, weights=weights, keepdims=True))
        start[0] = (rate - np.average(response.offset, weights=weights)) * (weights @ basis)

    def under(ridge: float) -> tuple[Floats, Floats]:
        scoring = Scoring(link, basis, response.offset, np.zeros_like(change), ridge, tolerance)
        fitted = scoring.solve(values, weights, start)[0]
        information = weights * link.slopes(scoring.predictor(fitted), values).information
        factor = np.linalg.cholesky(scoring.curvature(information))
        return change @ fitted, np.linalg.solve(factor, change.T).T

    estimate, root = under(1e-13)
    # A finite estimate ignores so slight a ridge. For one that is running off, the ridge is all
    # the curvature there is, and a thousand times as much cuts the standard error some thirtyfold.
    running = np.linalg.norm(root, axis=1) > 5 * np.linalg.norm(under(1e-10)[1], axis=1)
    separated = tuple(name for name, runs in zip(data.design.names, running, strict=True) if runs)
    predictor = data.matrix @ estimate + response.offset
    scores, mean = weights * link.score(predictor, values), link.mean(predictor)
    return Classical(data, response, estimate, root, scores, 1.0, mean, np.inf, separated)
