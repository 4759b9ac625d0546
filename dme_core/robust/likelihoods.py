"""The standard posterior, and the Q-posterior (Frazier et al. 2023)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.runner import Draws
from dme_core.robust.metropolis import IndependenceChain
from dme_core.robust.regression import Regression, Unsuitable
from dme_core.robust.result import IndependentDraws, RobustPosterior, Runner

# A score can be bounded, so the Q-posterior needs a proper prior: this share of one row's worth.
_PRIOR_ROWS = 0.01


def standard(regression: Regression, runner: Runner) -> RobustPosterior:
    """Under a flat prior on the coefficients, and on log σ."""
    regression.require_independent_rows()
    size, weights = regression.basis.shape[1], regression.response.weights
    if regression.family != "gaussian":
        scoring, link = regression.scoring(), regression.link

        def log_density(points: Floats) -> Floats:
            return link.log_likelihood(scoring.predictor(points), regression.observed) @ weights

        return _sampled(regression, runner, log_density, np.eye(size))

    def draw(count: int, rng: np.random.Generator) -> Draws:
        freedom = regression.classical.degrees_of_freedom
        sigma = np.sqrt(freedom / rng.chisquare(freedom, count))
        return {"coefficients": sigma[:, None] * rng.standard_normal((count, size)), "sigma": sigma}

    draws = runner.run(partial(IndependentDraws, draw), 20.0 * size)
    coefficients = regression.coefficients(draws["coefficients"])
    traces = {"sigma": draws["sigma"] * regression.classical.sigma}
    return RobustPosterior(regression.data.design.names, coefficients, traces)


def q_posterior(regression: Regression, runner: Runner) -> RobustPosterior:
    """exp(-m'W⁻¹m/2) for the summed score m, with its covariance W held at the classical fit's."""
    basis, link, weights = regression.basis, regression.link, regression.response.weights
    root = _score_root(regression)
    whitened = np.linalg.solve(root, basis.T).T * weights[:, None]
    scoring = regression.scoring()

    def log_density(points: Floats) -> Floats:
        scores = link.score(scoring.predictor(points), regression.observed) @ whitened
        return (
            -(np.vecdot(scores, scores) + _PRIOR_ROWS / len(basis) * np.vecdot(points, points)) / 2
        )

    return _sampled(regression, runner, log_density, root)


def _score_root(regression: Regression) -> Floats:
    """A Cholesky factor of W: by the design, or from rows' scores corrected for their leverage."""
    basis, response = regression.basis, regression.response
    score, information = regression.link.slopes(regression.base, regression.observed)
    scores = basis * (response.weights * score)[:, None]
    if response.survey is not None:
        scores = response.survey.deviations(scores)
    else:
        leverage = response.weights * information * np.vecdot(basis, basis)
        scores /= np.sqrt(np.maximum(1 - leverage, 1e-8))[:, None]
    covariance = scores.T @ scores
    spectrum = np.linalg.eigvalsh(covariance)
    if spectrum[0] <= 1e-7 * spectrum[-1]:
        raise Unsuitable(
            "The scores' covariance is singular: a coefficient rests on a single row, or there "
            "are fewer sampling units than coefficients."
        )
    return np.linalg.cholesky(covariance)


def _sampled(
    regression: Regression, runner: Runner, log_density: Callable[[Floats], Floats], root: Floats
) -> RobustPosterior:
    rows, size = regression.basis.shape
    chain = partial(IndependenceChain, log_density, np.zeros(size), root)
    draws = runner.run(chain, 1_000 + rows * (40 + 0.1 * size), warmup=20)
    return RobustPosterior(
        regression.data.design.names, regression.coefficients(draws["coefficients"])
    )
