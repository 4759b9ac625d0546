"""What the exact restricted samplers share: the normal linear model, its priors and its result."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.formatting import figures
from dme_core.models.runner import Draws
from dme_core.robust.m_estimators import whitened
from dme_core.robust.regression import Regression
from dme_core.robust.result import RobustPosterior

Pair = tuple[float, float]


@dataclass(frozen=True, eq=False)
class NormalModel:
    """Coefficients are `centre + root @ u`, where u multiplies the columns of `whitened`."""

    regression: Regression
    centre: Floats
    directions: Floats  # orthonormal rows, along which u has independent priors
    precisions: Floats
    pulls: Floats  # precision × mean
    variance_prior: Pair  # inverse-gamma shape and scale; zeros are flat on log σ

    @classmethod
    def of(
        cls,
        regression: Regression,
        centre: Floats,
        coefficient_prior: Mapping[str, Pair] | None,
        variance_prior: Pair | None,
    ) -> "NormalModel":
        places, means, sds = _normal_priors(regression.data.design.names, coefficient_prior)
        rows = regression.classical.root[places] / sds[:, None]
        left, strengths, directions = np.linalg.svd(rows, full_matrices=False)
        pulls = strengths * ((means - centre[places]) / sds @ left)
        gamma = (0.0, 0.0)
        if variance_prior is not None:
            gamma = checked_pair(variance_prior, "variance_prior", "(shape, scale)")
            if not 0 < min(gamma) <= max(gamma) < np.inf:
                raise InputError("The shape and scale of variance_prior must be above 0.")
        return cls(regression, centre, directions, strengths**2, pulls, gamma)

    def update(
        self, point: Floats, fit: Floats, squares: float, rng: np.random.Generator
    ) -> tuple[Floats, float]:
        """Draw σ, then u, given a whole table's least-squares `fit` and residual `squares`."""
        (shape, scale), gap = self.variance_prior, point - fit
        rows = len(self.regression.basis)
        variance = (scale + (squares + gap @ gap) / 2) / rng.standard_gamma(shape + rows / 2)
        sigma = float(np.sqrt(variance))
        noise = sigma * rng.standard_normal(len(fit))
        kept = 1 / (1 + variance * self.precisions)
        along, noise_along = self.directions @ fit, self.directions @ noise
        wanted = kept * (along + variance * self.pulls) + np.sqrt(kept) * noise_along
        return fit + noise + (wanted - along - noise_along) @ self.directions, sigma

    def posterior(
        self, draws: Draws, row_weights: Floats, notes: tuple[str, ...] = ()
    ) -> RobustPosterior:
        data = self.regression.data
        return RobustPosterior(
            data.design.names,
            self.centre + draws["coefficients"] @ self.regression.classical.root.T,
            {"sigma": draws["sigma"]},
            pd.Series(row_weights, data.table.index),
            notes=notes,
        )


def changed_estimand(regression: Regression, fit: Floats, row_weights: Floats) -> str | None:
    """A sentence, if discounting rows moves the level of the `fit` by more than chance would."""
    outcome, weights = whitened(regression)[1], regression.response.weights
    moved = regression.data.matrix @ (regression.classical.estimate - fit)
    gap = np.average(moved, weights=weights)
    residuals = outcome - np.sqrt(weights) * (regression.data.matrix @ fit)
    kept, chance = np.std(row_weights * residuals), np.std((1 - row_weights) * residuals)
    if abs(gap) * np.sqrt(weights.sum()) <= max(kept, 2 * chance):
        return None
    return (
        "The residuals are lopsided, so this fit describes typical rows and does not estimate "
        f"the mean of {regression.data.formula.outcome!r}: on average it lies {figures(abs(gap))} "
        f"{'below' if gap > 0 else 'above'} the classical fit."
    )


def checked_pair(given: object, name: str, form: str) -> Pair:
    try:
        first, second = np.asarray(given, dtype=float).reshape(2)
    except (TypeError, ValueError):
        first = second = np.nan
    if np.isnan([first, second]).any():
        raise InputError(f"{name} must be two numbers, {form}; it is {given!r}.")
    return float(first), float(second)


def _normal_priors(
    names: tuple[str, ...], given: Mapping[str, Pair] | None
) -> tuple[list[int], Floats, Floats]:
    """The places of the coefficients that have a prior, with its means and SDs."""
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputError("coefficient_prior must map names of coefficients to (mean, sd).")
    pairs = []
    for name, pair in given.items():
        if name not in names:
            raise InputError(f"coefficient_prior names {name!r}, not one of {', '.join(names)}.")
        mean, sd = checked_pair(pair, f"The prior of {name!r}", "(mean, sd)")
        if not (np.isfinite(mean) and sd > 0):
            raise InputError(f"The prior of {name!r} needs a finite mean and an SD above 0.")
        pairs.append((mean, sd))
    means, sds = np.reshape(pairs, (-1, 2)).T
    return [names.index(name) for name in given], means, sds
