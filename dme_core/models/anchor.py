"""The anchor in the form that samplers work with: orthonormal, and free of units."""

from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.links import Link, Probit
from dme_core.models.numerics.latents import LOGISTIC, PROBIT, Latents, no_latents
from dme_core.models.numerics.noise import NoisePrior
from dme_core.models.pooling import Pooled
from dme_core.models.projectors import LeastSquares
from dme_core.models.scoring import Scoring
from dme_core.models.settings import Settings
from dme_core.terms import ModelData

_WEAK_PRIOR_SD = 3.0  # of a binary anchor's predictor, in SDs of the latent noise
MAX_PROBIT_TRIALS = 20_000_000  # each needs a latent draw in every sweep


@dataclass(frozen=True, eq=False)
class WorkingRegression:
    """target ~ Normal(basis @ c + r, σ²/weights), with a flat prior on c.

    A normal prior on the coefficients is stated by further rows, after the first `rows`, in which
    r is zero. The user's predictor is `base + scale * (basis @ c + r)`. With `latents`, σ is one
    and the first rows' target and weights are redrawn in every sweep.
    """

    rows: int
    basis: Floats  # orthonormal under the weights; the columns of small terms come first
    target: Floats
    weights: Floats
    noise: NoisePrior
    scale: float
    base: Floats
    base_coefficients: Floats
    to_coefficients: Floats
    sigma_unit: float  # σ for a row of weight one is this times the working σ
    half_range: float = 3.0  # of the working response: k prior SDs of a fixed-scale forest span it
    unit: float = 1.0  # the SD of one row's noise under the anchor, on the working scale
    latents: Latents = field(default_factory=no_latents)

    def coefficients(self, working: Floats) -> Floats:
        return self.base_coefficients + self.scale * working @ self.to_coefficients.T


def gaussian_regression(data: ModelData, pooled: Pooled, settings: Settings) -> WorkingRegression:
    """The residuals of least squares, scaled to variance one.

    Taking the anchor out first, in double precision, is what lets single-precision kernels cope
    with any mean and any signal-to-noise ratio.
    """
    response, (count, columns) = pooled.response, data.matrix.shape
    outcome, typical = response.values - response.offset, response.weights.sum() / count
    basis, to_coefficients = _orthonormal(data, pooled)
    level = np.average(outcome, weights=response.weights) if data.design.intercept else 0.0
    scores = (response.weights * (outcome - level)) @ basis
    residual = outcome - level - basis @ scores
    squares = (response.weights @ residual**2 + pooled.squares) / typical
    scale = float(np.sqrt(squares / (count - columns)))
    if scale <= 4 * np.finfo(float).eps * np.abs(outcome).max():
        raise InputError(
            f"The formula reproduces {data.formula.outcome!r} exactly, so there is no misfit to "
            "look for. Is the outcome computed from the predictors?"
        )
    base_coefficients = to_coefficients @ scores
    base_coefficients[: int(data.design.intercept)] += level

    prior = coefficient_prior(data, pooled.matrix, response.weights, settings.coefficient_sd)
    degrees_of_freedom = settings.alpha * count - columns + len(prior)
    if degrees_of_freedom <= 0:
        raise InputError(
            f"alpha = {settings.alpha:g} leaves the worth of {settings.alpha * count:.1f} rows, "
            f"too few for {columns} coefficients."
        )
    basis = np.vstack([basis, prior @ to_coefficients])
    weights = np.append(settings.alpha * response.weights / typical, np.ones(len(prior)))
    whitening = whitener(basis, weights)
    unseen_squares = settings.alpha * pooled.squares / (typical * scale**2)
    return WorkingRegression(
        rows=len(outcome),
        basis=basis @ whitening,
        target=np.append(residual, -prior @ base_coefficients) / scale,
        weights=weights,
        noise=NoisePrior(1.0, float(degrees_of_freedom), float(unseen_squares)),
        scale=scale,
        base=outcome - residual,
        base_coefficients=base_coefficients,
        to_coefficients=to_coefficients @ whitening,
        sigma_unit=scale * np.sqrt(typical),
        half_range=max(
            float(np.ptp(residual[pooled.group] + pooled.departures)) / (2 * scale), 1.0
        ),
    )


def binary_regression(
    data: ModelData, pooled: Pooled, settings: Settings, link: Link
) -> WorkingRegression:
    """Departures from the anchor's posterior mode, under a weak prior that separation needs."""
    response, is_probit = pooled.response, isinstance(link, Probit)
    trials = settings.alpha * response.weights
    successes = trials * response.values
    if is_probit and trials.sum() > MAX_PROBIT_TRIALS:
        raise InputError(
            f"Probit takes at most {MAX_PROBIT_TRIALS:,} trials, and there are "
            f"{trials.sum():,.0f}. The logistic family has no such limit."
        )
    basis, to_coefficients = _orthonormal(data, pooled)
    prior, centre = _weak_prior(data, pooled, basis, link)
    if settings.coefficient_sd is not None:
        stated = (
            coefficient_prior(data, pooled.matrix, response.weights, settings.coefficient_sd)
            @ to_coefficients
        )
        prior = np.vstack([prior[: int(data.design.intercept)], stated])
    scoring = Scoring(link, basis, response.offset + basis @ centre, prior.T @ prior)
    departure = scoring.solve(response.values, trials, np.zeros((1, len(centre))))[0]
    base = basis @ (centre + departure)

    # Pólya-Gamma weights are near a quarter of the trials, and are drawn before they are used.
    weights = np.append(trials if is_probit else trials / 4, np.ones(len(prior)))
    basis = np.vstack([basis, prior])
    whitening = whitener(basis, weights)
    kind, successes = (PROBIT, np.round(successes)) if is_probit else (LOGISTIC, successes)
    return WorkingRegression(
        rows=len(trials),
        basis=basis @ whitening,
        target=np.append(np.zeros(len(trials)), -prior @ departure),
        weights=weights,
        noise=NoisePrior(0.0, 0.0),
        scale=1.0,
        base=base,
        base_coefficients=to_coefficients @ (centre + departure),
        to_coefficients=to_coefficients @ whitening,
        sigma_unit=1.0,
        half_range=3 * link.noise_sd,
        unit=link.noise_sd,
        latents=Latents(kind, successes, trials, base + response.offset),
    )


def whitener(basis: Floats, weights: Floats) -> Floats:
    """The triangular matrix that makes a well-conditioned basis orthonormal under `weights`."""
    scaled = basis * np.sqrt(weights)[:, None]
    return linalg.solve_triangular(linalg.cholesky(scaled.T @ scaled), np.eye(basis.shape[1]))


def _orthonormal(data: ModelData, pooled: Pooled) -> tuple[Floats, Floats]:
    """A basis under the weights, and the map from its coefficients to the user's."""
    terms = sorted(data.design.slices.values(), key=lambda part: part.stop - part.start)
    order = [0] * data.design.intercept + [c for t in terms for c in range(t.start, t.stop)]
    anchor = LeastSquares(pooled.matrix[:, order], pooled.response, data.design.intercept)
    basis = anchor.basis / np.sqrt(pooled.response.weights)[:, None]
    return basis, anchor.to_coefficients[np.argsort(order)]


def coefficient_prior(data: ModelData, matrix: Floats, weights: Floats, sd: float | None) -> Floats:
    """Rows that give each coefficient but the intercept this SD, per SD of its column."""
    if sd is None:
        return np.empty((0, matrix.shape[1]))
    centre = np.average(matrix, axis=0, weights=weights) * data.design.intercept
    spread = np.sqrt(np.average((matrix - centre) ** 2, axis=0, weights=weights))
    return np.diag(spread / sd)[int(data.design.intercept) :]


def _weak_prior(
    data: ModelData, pooled: Pooled, basis: Floats, link: Link
) -> tuple[Floats, Floats]:
    """Prior rows for the basis, and their centre: the constant at the outcome's overall rate.

    Each row's predictor is pulled to the centre in proportion to its leverage. A rare level is then
    held as firmly as a common one, and how the columns are scaled or combined makes no difference.
    """
    response = pooled.response
    leverage = response.weights * np.vecdot(basis, basis)
    scaled = basis * np.sqrt(leverage)[:, None] / (_WEAK_PRIOR_SD * link.noise_sd)
    rate = np.average(response.values, weights=response.weights, keepdims=True)
    level = link.inverse(rate) - np.average(response.offset, weights=response.weights)
    centre = data.design.intercept * level * (response.weights @ basis)
    return linalg.cholesky(scaled.T @ scaled), centre
