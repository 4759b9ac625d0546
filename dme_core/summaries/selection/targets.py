"""What is projected: the posterior mean, clusters of draws, or single draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.models.posterior import Posterior
from dme_core.summaries.selection.options import MOST_DRAWS, Options

# A long table uses fewer draws, so that they fit in memory; each then says more.
_FEWEST_DRAWS, _MOST_NUMBERS = 50, 2**23
_CLUSTERED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Targets:
    """One entry for each group of draws."""

    predictors: Floats  # (groups, rows), without the offset
    shares: Floats  # of the draws
    variances: Floats  # of a Gaussian row of weight one about the group's mean


def targets_of(posterior: Posterior, options: Options) -> Targets:
    weights = posterior.response.weights
    if options.projection == "mean":
        spread = np.mean(weights * posterior.outcome_variance)
        variance = noise_variances(posterior).mean() + spread
        return Targets(posterior.central_predictor[None], np.ones(1), np.array([variance]))
    draws = spaced_draws(posterior)
    predictors, variances = read_draws(posterior, draws), noise_variances(posterior)[draws]
    if options.projection == "draws" or options.clusters >= len(draws):
        return Targets(predictors, np.full(len(draws), 1 / len(draws)), variances)

    labels = _cluster(predictors, weights, options.clusters)
    groups = [labels == label for label in np.unique(labels)]
    return Targets(
        np.array([_centre(posterior, predictors[group]) for group in groups]),
        np.mean(groups, axis=1),
        np.array(
            [variances[at].mean() + np.mean(weights * predictors[at].var(0)) for at in groups]
        ),
    )


def spaced_draws(posterior: Posterior) -> Array:
    wanted = np.clip(_MOST_NUMBERS // len(posterior.data.table), _FEWEST_DRAWS, MOST_DRAWS)
    count = posterior.anchor_r2.size
    return np.linspace(0, count - 1, min(count, wanted)).round().astype(int)


def read_draws(posterior: Posterior, draws: Array, table: pd.DataFrame | None = None) -> Floats:
    read = posterior.predictor_at(table)
    return np.concatenate([read(slice(draw, draw + 1)) for draw in draws])


def noise_variances(posterior: Posterior) -> Floats:
    """σ² in each draw. A density's σ is that of the curve before its tilt, so it is not used."""
    if "sigma" in posterior.traces and posterior.settings.family == "gaussian":
        return posterior.traces["sigma"].ravel() ** 2
    response = posterior.response
    squares = (response.values - posterior.mean_outcome) ** 2 + posterior.outcome_variance
    return np.full(posterior.anchor_r2.size, np.mean(response.weights * squares))


def _cluster(predictors: Floats, weights: Floats, clusters: int) -> Array:
    from sklearn.cluster import KMeans

    rows = np.random.default_rng(0).permutation(len(weights))[:_CLUSTERED_ROWS]
    points = predictors[:, rows] * np.sqrt(weights[rows])
    return KMeans(clusters, n_init=1, random_state=0).fit_predict(points)


def _centre(posterior: Posterior, predictors: Floats) -> Floats:
    """The predictor that gives these draws' average prediction."""
    link, offset = posterior.family.link, posterior.response.offset
    if link is None:
        return predictors.mean(axis=0)
    chance = link.mean(predictors + offset).mean(axis=0)
    return link.inverse(np.clip(chance, 1e-15, 1 - 1e-15)) - offset
