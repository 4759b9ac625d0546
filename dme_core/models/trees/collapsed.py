"""Update a tree, soft or hard, with its leaves and the anchor's coefficients integrated out.

Trees and the anchor can explain the same slope, so a tree judged against fixed coefficients
hardly moves. A tree is written as a sum of columns: number 0 is the root's weight in each row,
and number j the weight that split j sends right. A move alters only the columns beneath it.
"""

from typing import Any, NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.cholesky import draw_gaussian, integrate_gaussian
from dme_core.models.numerics.vectors import (
    BLOCK,
    add_block_dots,
    add_scaled,
    aligned_zeros,
    block_dot,
)
from dme_core.models.trees.gates import cut_position, gate_slope, split_levels, split_numbers
from dme_core.models.trees.moves import (
    CHANGE,
    GROW,
    NUDGE,
    PRUNE,
    SOFTEN,
    Forest,
    accepts,
    propose,
    toggle,
)
from dme_core.models.trees.prior import TreePrior
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import NODES, SPLIT_NODES, Record, descends, split_at, step_at

# Only this many of the anchor's columns are integrated out; the rest wait for their Gibbs step.
MAX_COLLAPSED = 64
# The share of a column's squared length below which single precision cannot see it.
_RESOLUTION = 1e-5
_ATTEMPTS = 6  # moves in one visit to a tree

# Inner products of a tree's columns, indexed by their numbers.
PRODUCTS = np.dtype(
    [
        ("own", np.float64, (SPLIT_NODES, SPLIT_NODES)),
        ("anchor", np.float64, (SPLIT_NODES, MAX_COLLAPSED)),
        ("residual", np.float64, SPLIT_NODES),
    ]
)
ALGEBRA = np.dtype(
    [
        ("leaves_under", np.float64, NODES),
        ("system", np.float64, (SPLIT_NODES + 1, SPLIT_NODES)),
    ]
)
# Nodes to measure beneath. As plain integers, each would have its callee compiled anew.
EVERY_COLUMN: Any = np.int64(0)
NO_COLUMN: Any = np.int64(NODES)


class Collapsed(NamedTuple):
    products: Array  # of PRODUCTS: one a tree, then one for a proposal
    algebra: Array  # one ALGEBRA
    weights: Array  # (NODES, a block of rows): what reaches each node
    fit: Array  # the forest's fit, summed afresh in each sweep
    scores: Floats  # the anchor's columns times the residual


def collapsed_workspace(trees: int, rows: Rows) -> Collapsed:
    return Collapsed(
        np.zeros(trees + 1, PRODUCTS),
        np.zeros(1, ALGEBRA),
        aligned_zeros((NODES, BLOCK + 16)),
        aligned_zeros(rows.root.shape),
        np.zeros(len(rows.anchor)),
    )


@kernel(returns_view=True)
def _reaching(node: int, rows: Rows, weights: Array, start: int) -> Array:
    root = rows.root[start : start + BLOCK]
    return root if node == 1 else weights[node][: len(root)]


@kernel()
def _descend(
    tree: Record, rules: Array, prior: TreePrior, rows: Rows, weights: Array, start: int
) -> None:
    """Send one block of rows down the tree."""
    for index in range(tree.size):
        node = split_at(tree, index)
        rule, parent = rules[node], _reaching(node, rows, weights, start)
        left, right = weights[2 * node], weights[2 * node + 1]
        positions, levels = rows.positions[rule.variable][start:], prior.levels[rule.variable]
        if levels:
            split_levels(left, right, parent, positions, rule.subset, levels)
        else:
            cut = cut_position(rule.cut, prior.cuts)
            split_numbers(left, right, parent, positions, cut, gate_slope(tree.bandwidth))


@kernel()
def _column_at(tree: Record, index: int) -> int:
    return split_at(tree, index - 1) if index else 0


@kernel()
def _coefficient(tree: Record, column: int) -> float:
    return step_at(tree, column) if column else tree.value[1]


@kernel()
def _is_altered(column: int, beneath: int) -> bool:
    return beneath == EVERY_COLUMN or descends(column, beneath)


@kernel()
def _measure(
    products: Record,
    known: Record,
    beneath: int,
    tree: Record,
    rules: Array,
    prior: TreePrior,
    rows: Rows,
    weights: Array,
) -> None:
    """Fill `products` for the columns at and `beneath` a node, and copy the rest from `known`."""
    anchor, altered = rows.anchor[:MAX_COLLAPSED], 0
    for index in range(tree.size + 1):
        column = _column_at(tree, index)
        altered |= _is_altered(column, beneath) << index
        keep = not (altered >> index) & 1
        products.residual[column] = known.residual[column] if keep else 0.0
        for entry in range(len(anchor)):
            products.anchor[column, entry] = known.anchor[column, entry] if keep else 0.0
        for earlier in range(index + 1):
            other = _column_at(tree, earlier)
            high, low = max(column, other), min(column, other)
            both = keep and not (altered >> earlier) & 1
            products.own[high, low] = known.own[high, low] if both else 0.0
    if not altered:
        return
    for start in range(0, len(rows.root), BLOCK):
        _descend(tree, rules, prior, rows, weights, start)
        for index in range(tree.size + 1):
            column = _column_at(tree, index)
            block = _reaching(2 * column + 1, rows, weights, start)
            if (altered >> index) & 1:
                add_block_dots(products.anchor[column], anchor, start, block)
                products.residual[column] += block_dot(block, rows.residual[start:])
            for earlier in range(index + 1):
                if ((altered >> index) | (altered >> earlier)) & 1:
                    other = _column_at(tree, earlier)
                    product = block_dot(block, _reaching(2 * other + 1, rows, weights, start))
                    products.own[max(column, other), min(column, other)] += product


@kernel()
def _log_evidence(
    tree: Record, products: Record, scores: Floats, sigma: float, leaf_sd: float, algebra: Record
) -> float:
    """The tree's marginal likelihood, leaving the posterior of its coefficients in `algebra`."""
    size, leaves_under = tree.size + 1, algebra.leaves_under
    leaves_under[1] = 1
    for index in range(tree.size - 1, -1, -1):
        node = split_at(tree, index)
        for child in range(2 * node, 2 * node + 2):
            if not tree.is_split[child]:
                leaves_under[child] = 1
        leaves_under[node] = leaves_under[2 * node] + leaves_under[2 * node + 1]
    # Coefficients are in units of leaf_sd. Leaves are independent, so the prior precision of two
    # coefficients is the number of leaves that both reach.
    signal = leaf_sd / sigma
    for index in range(size):
        column = _column_at(tree, index)
        for earlier in range(index + 1):
            other = _column_at(tree, earlier)
            product = products.own[max(column, other), min(column, other)]
            for entry in range(len(scores)):
                product -= products.anchor[column, entry] * products.anchor[other, entry]
            shared = leaves_under[2 * column + 1] if descends(2 * column + 1, 2 * other + 1) else 0
            algebra.system[index, earlier] = product * signal**2 + shared
        fit = products.residual[column]
        for entry in range(len(scores)):
            fit -= products.anchor[column, entry] * scores[entry]
        algebra.system[size, index] = fit * signal / sigma
        # Where rounding could outweigh the prior, the prior is stiffened to stay in charge.
        rounding = _RESOLUTION * products.own[column, column] * signal**2
        algebra.system[index, index] += max(0.0, rounding - 1.0)
    return integrate_gaussian(algebra.system, size)


@kernel()
def _shift_residual(
    putting_back: np.bool_,
    tree: Record,
    rules: Array,
    products: Record,
    prior: TreePrior,
    rows: Rows,
    work: Collapsed,
) -> None:
    """Put the tree's fit back into the residual before its update, or take it out afterwards."""
    sign, tree_fit = (1.0 if putting_back else -1.0), work.weights[0]
    for index in range(tree.size + 1):
        column = _column_at(tree, index)
        products.residual[column] = 0
        for entry in range(min(len(work.scores), MAX_COLLAPSED)):
            work.scores[entry] += sign * _coefficient(tree, column) * products.anchor[column, entry]
    for start in range(0, len(rows.root), BLOCK):
        _descend(tree, rules, prior, rows, work.weights, start)
        residual = rows.residual[start : start + BLOCK]
        tree_fit[:] = 0
        for index in range(tree.size + 1):
            column = _column_at(tree, index)
            block = _reaching(2 * column + 1, rows, work.weights, start)
            add_scaled(tree_fit, _coefficient(tree, column), block)
        add_scaled(residual, sign, tree_fit[: len(residual)])
        if not putting_back:
            add_scaled(work.fit[start:], 1.0, tree_fit[: len(residual)])
            continue
        for index in range(tree.size + 1):
            column = _column_at(tree, index)
            block = _reaching(2 * column + 1, rows, work.weights, start)
            products.residual[column] += block_dot(block, residual)


@kernel()
def _draw_kind(attempt: int, soft: bool, rng: np.random.Generator) -> int:
    """Mostly the cheap moves, which alter one column; only the last attempt may alter them all."""
    ticket = rng.random()
    if attempt % 2 == 0:
        return GROW if ticket < 0.5 else PRUNE
    if attempt < _ATTEMPTS - 1 or ticket < 0.4:
        return CHANGE
    return SOFTEN if soft and ticket < 0.7 else NUDGE


@kernel()
def update_collapsed(
    forest: Forest,
    index: int,
    reweighted: bool,
    prior: TreePrior,
    rows: Rows,
    work: Collapsed,
    rng: np.random.Generator,
) -> None:
    """`work.scores` must be current; so must the tree's products, unless `reweighted`."""
    tree, rules, algebra = forest.trees[index], forest.rules[index], work.algebra[0]
    current, proposed = work.products[index], work.products[-1]
    sigma, leaf_sd = forest.hyper[0].sigma, forest.hyper[0].scale / np.sqrt(len(forest.trees))
    scores = work.scores[:MAX_COLLAPSED]
    if reweighted:
        _measure(current, current, EVERY_COLUMN, tree, rules, prior, rows, work.weights)
    _shift_residual(np.bool_(True), tree, rules, current, prior, rows, work)
    evidence = _log_evidence(tree, current, scores, sigma, leaf_sd, algebra)
    for attempt in range(_ATTEMPTS):
        kind = _draw_kind(attempt, prior.mean_bandwidth > 0, rng)
        move = propose(forest, index, kind, attempt < _ATTEMPTS - 1, prior, rng)
        if move.ratio == 0:
            continue
        toggle(forest, index, prior.levels)
        _measure(proposed, current, move.node, tree, rules, prior, rows, work.weights)
        new_evidence = _log_evidence(tree, proposed, scores, sigma, leaf_sd, algebra)
        if accepts(move, new_evidence - evidence, rng):
            _measure(current, proposed, NO_COLUMN, tree, rules, prior, rows, work.weights)
            evidence = new_evidence
        else:
            toggle(forest, index, prior.levels)

    _log_evidence(tree, current, scores, sigma, leaf_sd, algebra)
    draw_gaussian(algebra.system, tree.size + 1, rng)
    drawn = algebra.system[tree.size + 1]
    tree.value[1] = drawn[0] * leaf_sd
    for place in range(tree.size):
        node = split_at(tree, place)
        tree.value[2 * node] = tree.value[node]
        tree.value[2 * node + 1] = tree.value[node] + drawn[place + 1] * leaf_sd
    _shift_residual(np.bool_(False), tree, rules, current, prior, rows, work)
