"""Give the tree sampler a new working response, and an anchor orthonormal under its weights."""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.cholesky import integrate_gaussian
from dme_core.models.numerics.latents import LOGISTIC, Latents, draw_latents
from dme_core.models.numerics.vectors import BLOCK, add_scaled, multiply
from dme_core.models.trees.rows import Rows


class Working(NamedTuple):
    """The working response. Only the table's rows have a target, a weight and a predictor."""

    latents: Latents
    target: Array
    weights: Array
    predictor: Array  # scratch
    basis: Array  # (columns, rows) as `Rows.anchor`, but unweighted; only if weights change
    triangle: Floats  # (columns + 1, columns): weighted basis = triangle @ anchor; then scratch


@kernel()
def read_predictor(predictor: Array, working: Working, rows: Rows) -> None:
    target, residual, root = working.target, rows.residual, rows.root
    for row in range(len(target)):
        predictor[row] = target[row] - residual[row] / root[row]


@kernel()
def redraw_response(working: Working, rows: Rows, rng: np.random.Generator) -> bool:
    """Whether the weights changed."""
    target, weights, predictor = working.target, working.weights, working.predictor
    read_predictor(predictor, working, rows)
    draw_latents(working.latents, predictor, target, weights, rng)
    root, residual = rows.root, rows.residual
    for row in range(len(target)):
        root[row] = np.sqrt(weights[row])
        residual[row] = root[row] * (target[row] - predictor[row])
    if working.latents.kind == LOGISTIC:
        _orthonormalise(working, rows)
    return working.latents.kind == LOGISTIC


@kernel()
def _orthonormalise(working: Working, rows: Rows) -> None:
    """By Cholesky, which is safe because the basis is nearly orthonormal already."""
    anchor, triangle, root, count = rows.anchor, working.triangle, rows.root, len(working.target)
    for column in range(len(anchor)):
        weighted, plain = anchor[column], working.basis[column]
        for row in range(count):
            weighted[row] = plain[row] * root[row]
        for row in range(count, len(plain)):
            weighted[row] = plain[row]
        multiply(triangle[column], anchor[: column + 1], weighted)
    triangle[len(anchor), :] = 0
    integrate_gaussian(triangle, len(anchor))
    for start in range(0, anchor.shape[1], BLOCK):
        for column in range(len(anchor)):
            block = anchor[column][start : start + BLOCK]
            for earlier in range(column):
                add_scaled(
                    block, -triangle[column, earlier], anchor[earlier][start : start + BLOCK]
                )
            inverse = np.float32(1 / triangle[column, column])
            for row in range(len(block)):
                block[row] *= inverse
