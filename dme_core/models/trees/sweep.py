"""The Gibbs sweep of a Gaussian regression on an anchor and a forest."""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.cholesky import back_substitute
from dme_core.models.numerics.latents import LOGISTIC, NO_LATENTS
from dme_core.models.numerics.noise import NoisePrior, draw_sigma
from dme_core.models.numerics.vectors import add_scaled, dot, multiply
from dme_core.models.trees.collapsed import MAX_COLLAPSED, Collapsed, update_collapsed
from dme_core.models.trees.draws import record_forest
from dme_core.models.trees.indexed import Indexed, update_indexed
from dme_core.models.trees.moves import Forest
from dme_core.models.trees.prior import (
    ScaleLikelihood,
    TreePrior,
    draw_scale,
    update_concentration,
)
from dme_core.models.trees.reweighting import Working, read_predictor, redraw_response
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import list_leaves


class Model(NamedTuple):
    prior: TreePrior
    noise: NoisePrior
    rows: Rows
    working: Working
    shift: Floats  # the coefficients of the regression's basis
    scores: Floats  # scratch, as long as the anchor has columns


class Kept(NamedTuple):
    """Where the kept draws are written."""

    predictors: Array  # (draws, rows)
    shifts: Floats  # (draws, columns)
    hypers: Array  # of HYPER
    words: Array
    floats: Array  # a view of the words
    starts: Array  # (draws + 1,), into the words


@kernel()
def _update_scale_given_leaves(forest: Forest, prior: TreePrior, rng: np.random.Generator) -> None:
    leaves, count, squares = forest.move[0].nodes, 0, 0.0
    for index in range(len(forest.trees)):
        tree = forest.trees[index]
        for leaf in leaves[: list_leaves(tree, leaves)]:
            count, squares = count + 1, squares + tree.value[leaf] ** 2
    shape = ScaleLikelihood(float(count), squares * len(forest.trees), 0.0, 0.0)
    forest.hyper[0].scale = draw_scale(forest.hyper[0].scale, prior.scale, shape, rng)


@kernel()
def _stretch_forest(
    forest: Forest, model: Model, work: Collapsed, rng: np.random.Generator
) -> None:
    """Redraw the scale with the leaves in proportion, which frees it where the data are weak."""
    hyper, rows = forest.hyper[0], model.rows
    multiply(model.scores, rows.anchor, work.fit)
    length, overlap = dot(work.fit, work.fit), dot(work.fit, rows.residual)
    for column in range(len(model.scores)):
        length -= model.scores[column] ** 2
        overlap -= model.scores[column] * work.scores[column]
    length, unit = max(length, 0.0), hyper.scale * hyper.sigma
    shape = ScaleLikelihood(0.0, 0.0, (overlap + length) / (unit * hyper.sigma), length / unit**2)
    factor = draw_scale(hyper.scale, model.prior.scale, shape, rng) / hyper.scale
    hyper.scale *= factor
    add_scaled(rows.residual, 1 - factor, work.fit)
    for column in range(len(model.scores)):
        work.scores[column] += (1 - factor) * model.scores[column]
    for index in range(len(forest.trees)):
        tree = forest.trees[index]
        tree.value[1] *= factor
        for place in range(tree.size):
            tree.value[2 * tree.splits[place]] *= factor
            tree.value[2 * tree.splits[place] + 1] *= factor


@kernel()
def _move_anchor(model: Model, count: int) -> None:
    """Add the changes in the triangle's spare row to the first `count` orthonormal coefficients."""
    rows, triangle = model.rows, model.working.triangle
    changes = triangle[len(rows.anchor)]
    changes[count:] = 0
    for column in range(count):
        add_scaled(rows.residual, -changes[column], rows.anchor[column])
    if model.working.latents.kind == LOGISTIC:
        back_substitute(triangle, len(rows.anchor))
    for column in range(count):
        model.shift[column] += changes[column]


@kernel()
def _recentre(model: Model, scores: Floats, sigma: float) -> None:
    """Take the anchor's part out of the residual, once rounding in it could rival the noise.

    Only for coefficients that are integrated out, whose present values are of no consequence.
    """
    rows, squares = model.rows, 0.0
    for score in scores:
        squares += score**2
    if squares < 100 * len(rows.residual) * sigma**2:
        return
    for column in range(len(scores)):
        model.working.triangle[-1, column] = scores[column]
    _move_anchor(model, len(scores))
    multiply(scores, rows.anchor[: len(scores)], rows.residual)


@kernel()
def _update_noise_and_anchor(
    forest: Forest, model: Model, scores: Floats, rng: np.random.Generator
) -> None:
    """σ with the coefficients integrated out, then the coefficients."""
    hyper, rows = forest.hyper[0], model.rows
    _recentre(model, scores, hyper.sigma)
    squares = dot(rows.residual, rows.residual)
    for score in scores:
        squares -= score**2
    hyper.sigma = draw_sigma(hyper.sigma, squares, model.noise, rng)
    changes = model.working.triangle[len(scores)]
    for column in range(len(scores)):
        changes[column] = scores[column] + hyper.sigma * rng.standard_normal()
        scores[column] -= changes[column]
    _move_anchor(model, len(scores))


@kernel()
def _keep(forest: Forest, model: Model, kept: Kept, draw: int) -> None:
    read_predictor(kept.predictors[draw], model.working, model.rows)
    for column in range(len(model.shift)):
        kept.shifts[draw, column] = model.shift[column]
    kept.hypers[draw] = forest.hyper[0]
    start = kept.starts[draw]
    used = record_forest(forest, model.prior, kept.words[start:], kept.floats[start:])
    kept.starts[draw + 1] = start + used


@kernel()
def sweep_collapsed(
    forest: Forest,
    model: Model,
    work: Collapsed,
    reweighted: bool,
    thin: int,
    kept: Kept,
    rng: np.random.Generator,
) -> None:
    prior, rows = model.prior, model.rows
    has_latents = model.working.latents.kind != NO_LATENTS
    for sweep in range(thin * len(kept.hypers)):
        reweighted &= sweep == 0
        if has_latents:
            reweighted |= redraw_response(model.working, rows, rng)
        if has_latents or sweep == 0:
            multiply(work.scores, rows.anchor, rows.residual)
        work.fit[:] = 0
        for index in range(len(forest.trees)):
            update_collapsed(forest, index, reweighted, prior, rows, work, rng)
            _recentre(model, work.scores[:MAX_COLLAPSED], forest.hyper[0].sigma)
        multiply(work.scores, rows.anchor, rows.residual)
        if prior.learns_scale:
            _update_scale_given_leaves(forest, prior, rng)
            _stretch_forest(forest, model, work, rng)
        if prior.sparse:
            update_concentration(forest.hyper[0], forest.uses, rng)
        _update_noise_and_anchor(forest, model, work.scores, rng)
        if (sweep + 1) % thin == 0:
            _keep(forest, model, kept, sweep // thin)


@kernel()
def sweep_indexed(
    forest: Forest,
    model: Model,
    work: Indexed,
    root: Array | None,
    reweighted: bool,
    thin: int,
    kept: Kept,
    rng: np.random.Generator,
) -> None:
    """For hard trees of a fixed scale. `root` is `rows.root`, or None if every weight is one."""
    prior, rows = model.prior, model.rows
    for sweep in range(thin * len(kept.hypers)):
        reweighted &= sweep == 0
        if model.working.latents.kind != NO_LATENTS:
            reweighted |= redraw_response(model.working, rows, rng)
        update_indexed(forest, reweighted, prior, rows, root, work, rng)
        multiply(model.scores, rows.anchor, rows.residual)
        _update_noise_and_anchor(forest, model, model.scores, rng)
        if (sweep + 1) % thin == 0:
            _keep(forest, model, kept, sweep // thin)
