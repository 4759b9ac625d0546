"""The anchor in the form that samplers work with: orthonormal, and free of units."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.models.settings import Settings
from dme_core.terms import ModelData


@dataclass(frozen=True, eq=False)
class WorkingRegression:
    """target ~ Normal(basis @ c + r, σ²/weights), with a flat prior on c.

    A normal prior on the coefficients is stated by further rows, after the table's `rows`, in
    which r is zero. The user's predictor is `base + scale * (basis @ c + r)`.
    """

    rows: int
    basis: Floats  # orthonormal under the weights; the columns of small terms come first
    target: Floats
    weights: Floats
    degrees_of_freedom: float  # for σ, once c is integrated out
    scale: float
    base: Floats
    base_coefficients: Floats
    to_coefficients: Floats
    sigma_unit: float  # σ for a row of weight one is this times the working σ

    def coefficients(self, working: Floats) -> Floats:
        return self.base_coefficients + self.scale * working @ self.to_coefficients.T


def gaussian_regression(
    data: ModelData, response: Response, settings: Settings
) -> WorkingRegression:
    """The residuals of least squares, scaled to variance one.

    Taking the anchor out first, in double precision, is what lets single-precision kernels cope
    with any mean and any signal-to-noise ratio.
    """
    outcome = response.values - response.offset
    shares = response.weights / response.weights.mean()
    intercept, order = data.design.intercept, _small_terms_first(data)
    anchor = LeastSquares(
        data.matrix[:, order], Response(outcome, shares, response.offset), intercept
    )
    to_coefficients = anchor.to_coefficients[np.argsort(order)]
    basis = anchor.basis / np.sqrt(shares)[:, None]
    level = np.average(outcome, weights=shares) if intercept else 0.0
    scores = (shares * (outcome - level)) @ basis
    residual = outcome - level - basis @ scores
    scale = float(np.sqrt(shares @ residual**2 / (len(outcome) - len(order))))
    if scale <= 4 * np.finfo(float).eps * np.abs(outcome).max():
        raise InputError(
            f"The formula reproduces {data.formula.outcome!r} exactly, so there is no misfit to "
            "look for. Is the outcome computed from the predictors?"
        )
    base_coefficients = to_coefficients @ scores
    base_coefficients[: int(intercept)] += level

    target, weights = residual / scale, settings.alpha * shares
    degrees_of_freedom = settings.alpha * len(outcome) - len(order)
    if settings.coefficient_sd is not None:
        prior = prior_rows(data, shares, settings.coefficient_sd)
        basis = np.vstack([basis, prior @ to_coefficients])
        target = np.append(target, -prior @ base_coefficients / scale)
        weights = np.append(weights, np.ones(len(prior)))
        degrees_of_freedom += len(prior)
    if degrees_of_freedom <= 0:
        raise InputError(
            f"alpha = {settings.alpha:g} leaves the worth of {settings.alpha * len(outcome):.1f} "
            f"rows, too few for {len(order)} coefficients."
        )
    whitening = whitener(basis, weights)
    return WorkingRegression(
        rows=len(outcome),
        basis=basis @ whitening,
        target=target,
        weights=weights,
        degrees_of_freedom=degrees_of_freedom,
        scale=scale,
        base=outcome - residual,
        base_coefficients=base_coefficients,
        to_coefficients=to_coefficients @ whitening,
        sigma_unit=scale * np.sqrt(response.weights.mean()),
    )


def prior_rows(data: ModelData, weights: Floats, sd: float) -> Floats:
    """Rows that give each coefficient but the intercept this SD, per SD of its column."""
    centre = np.average(data.matrix, axis=0, weights=weights) * data.design.intercept
    spread = np.sqrt(np.average((data.matrix - centre) ** 2, axis=0, weights=weights))
    return np.diag(spread / sd)[int(data.design.intercept) :]


def whitener(basis: Floats, weights: Floats) -> Floats:
    """The triangular matrix that makes a well-conditioned basis orthonormal under `weights`."""
    scaled = basis * np.sqrt(weights)[:, None]
    return linalg.solve_triangular(linalg.cholesky(scaled.T @ scaled), np.eye(basis.shape[1]))


def _small_terms_first(data: ModelData) -> list[int]:
    terms = sorted(data.design.slices.values(), key=lambda part: part.stop - part.start)
    return [0] * data.design.intercept + [c for part in terms for c in range(part.start, part.stop)]
