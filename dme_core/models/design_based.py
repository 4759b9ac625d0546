"""Make a weighted fit's uncertainty that of the survey design. docs/weights.md has the method."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dme_core.arrays import Floats
from dme_core.models.classical import Classical
from dme_core.models.families import Family
from dme_core.models.posterior import Posterior
from dme_core.models.projectors import LeastSquares
from dme_core.models.response import Response
from dme_core.terms import ModelData

_MOST_LEVELS = 8  # of a factor, in the probes


def design_effect(data: ModelData, response: Response, family: Family, anchor: Classical) -> float:
    """How many times its model-based variance a departure from the anchor has under the design.

    It is measured on curves and products of each predictor, and the worst predictor decides: the
    expansion would take the luck of a few units for a pattern in whatever describes those units.
    """
    assert response.survey is not None
    predictor = data.matrix @ anchor.coefficients["estimate"].to_numpy() + response.offset
    weights = response.weights * np.maximum(family.information(predictor), 1e-9)
    basis = LeastSquares(
        data.matrix, replace(response, weights=weights), data.design.intercept
    ).basis
    scaled_scores = anchor.scores / (np.sqrt(weights) * anchor.sigma)
    worst = 1.0
    for probes in _probes(data, predictor):
        probes *= np.sqrt(weights)[:, None]
        length = np.linalg.norm(probes)
        directions, sizes, _ = np.linalg.svd(probes - basis @ (basis.T @ probes), False)
        directions = directions[:, sizes > 1e-6 * length]
        if directions.size:
            deviations = response.survey.deviations(directions * scaled_scores[:, None])
            worst = max(worst, float(np.sum(deviations**2)) / directions.shape[1])
    return max(1.0, min(worst, len(weights) / (2 * basis.shape[1])))


def _probes(data: ModelData, predictor: Floats) -> Iterator[Floats]:
    """For each predictor, a few functions of it that the expansion might take up."""
    codes, signal = data.predictors.encode(data.table), _ranks(predictor)
    for column, levels in zip(codes.T, data.predictors.levels, strict=True):
        if levels is None:
            own = np.cos(np.pi * np.outer(_ranks(column), np.arange(1, 6)))
        else:
            own = (column[:, None] % _MOST_LEVELS == np.arange(_MOST_LEVELS)).astype(float)
        yield np.column_stack([own, own[:, 0] * signal])


def _ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return np.searchsorted(ordered, values) / len(values)


def with_design_variance(posterior: Posterior) -> Posterior:
    """Replace each draw's part along the anchor by one with the design's variance.

    That part is independent of the rest of a Gaussian draw, and nearly so of a binary one. Its
    replacement is a multiplier bootstrap over units, with Student's tails for their number.
    """
    data, survey, settings = posterior.data, posterior.response.survey, posterior.settings
    assert survey is not None
    rng = np.random.default_rng([int(settings.seed or 0), settings.chains])
    root = np.linalg.qr(survey.deviations(posterior.classical.influence), mode="r")
    freedom = survey.degrees_of_freedom
    tails = np.sqrt(freedom / (rng.chisquare(freedom, (*posterior.shape, 1)) * settings.alpha))
    wanted = tails * rng.standard_normal((*posterior.shape, len(root))) @ root
    present = posterior.anchor_coefficients
    change = wanted - wanted.mean(axis=(0, 1)) - (present - present.mean(axis=(0, 1)))
    # A separated coefficient has no sampling variance to speak of: it keeps its posterior.
    change[:, :, np.isin(data.design.names, posterior.classical.separated)] = 0
    moved = replace(posterior, raw_coefficients=posterior.raw_coefficients + change)
    projector = moved.family.projector(data.matrix, moved.response, data.design.intercept)
    parts = [projector(block) for block in moved.draw_blocks()]
    return replace(
        moved,
        anchor_r2=np.concatenate([part.r2 for part in parts]).reshape(moved.shape),
        anchor_coefficients=np.vstack([part.coefficients for part in parts]).reshape(present.shape),
    )
