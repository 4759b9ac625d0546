"""Update a hard tree by backfitting, from a record of the leaf that each row is in.

This is plain BART's update: a few masked sums over bytes, for forests of many small trees.
"""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.vectors import aligned_zeros
from dme_core.models.trees.gates import has_bit
from dme_core.models.trees.moves import (
    CHANGE,
    GROW,
    NUDGE,
    PRUNE,
    SPARE,
    Forest,
    accepts,
    propose,
    toggle,
)
from dme_core.models.trees.prior import TreePrior
from dme_core.models.trees.rows import Rows
from dme_core.models.trees.structure import NODES, Record, list_leaves

_ZERO = np.float32(0)
_NOWHERE = 255  # a leaf that no row is in
_SPAN = 8192  # rows summed in single precision at a time
_RESOLUTION = 1e-6  # of such a sum of weights; a count of rows is exact


class Indexed(NamedTuple):
    bins: Array  # (predictors, rows): a numeric row goes right if its bin is above the cut
    leaf_of: Array  # (trees, rows); zero in rows that trees do not see
    sides: Array  # scratch: a factor's rule as bins, to be cut at zero
    leaves: Array  # scratch: the nodes of a tree's leaves
    by_node: Floats  # scratch


def indexed_workspace(trees: int, bins: Array, rows: Rows) -> Indexed:
    leaf_of = aligned_zeros((trees, len(rows.root)), np.uint8)
    leaf_of[:] = rows.root > 0
    sides = aligned_zeros(rows.root.shape, np.uint8)
    return Indexed(bins, leaf_of, sides, np.zeros(NODES, np.uint8), np.zeros(_NOWHERE + 1))


# In the row passes, `root` is None where every weight is one, and is then compiled away.
@kernel()
def _weighted(value: np.float32, root: Array | None, row: int) -> np.float32:
    if root is None:
        return value
    return value * root[np.uint64(row)]


@kernel()
def _sum_by_leaf(
    sums: Floats, leaves: Array, leaf_of: Array, values: Array, root: Array | None
) -> None:
    """Four leaves a pass; `leaves` is padded to a multiple of four."""
    for first in range(0, len(leaves), 4):
        a, b, c, d = leaves[first], leaves[first + 1], leaves[first + 2], leaves[first + 3]
        sums[a] = sums[b] = sums[c] = sums[d] = 0
        for start in range(0, len(values), _SPAN):
            span, leaf = values[start : start + _SPAN], leaf_of[start:]
            in_a = in_b = in_c = in_d = _ZERO
            for row in range(len(span)):
                value = _weighted(span[row], root, start + row)
                in_a += value if leaf[row] == a else _ZERO
                in_b += value if leaf[row] == b else _ZERO
                in_c += value if leaf[row] == c else _ZERO
                in_d += value if leaf[row] == d else _ZERO
            sums[a] += in_a
            sums[b] += in_b
            sums[c] += in_c
            sums[d] += in_d


@kernel()
def _add_by_leaf(
    residual: Array, leaves: Array, leaf_of: Array, amounts: Floats, root: Array | None
) -> None:
    for first in range(0, len(leaves), 4):
        a, b, c, d = leaves[first], leaves[first + 1], leaves[first + 2], leaves[first + 3]
        to_a, to_b = np.float32(amounts[a]), np.float32(amounts[b])
        to_c, to_d = np.float32(amounts[c]), np.float32(amounts[d])
        for row in range(len(residual)):
            leaf = leaf_of[row]
            amount = to_a if leaf == a else _ZERO
            amount = to_b if leaf == b else amount
            amount = to_c if leaf == c else amount
            amount = to_d if leaf == d else amount
            residual[row] += _weighted(amount, root, row)


class _Region(NamedTuple):
    """The rows of a twig's two leaves, or of one leaf named twice, and a rule to divide them."""

    left: np.uint8
    right: np.uint8
    step: np.float32  # the right leaf's value less the left's
    bins: Array
    cut: np.uint8


@kernel()
def _sum_right(
    region: _Region, leaf_of: Array, residual: Array, root: Array | None
) -> tuple[float, float]:
    """Over the rows sent right: the residual as if all had the left value, and the weight."""
    total = mass = 0.0
    left, right, step, cut = region.left, region.right, region.step, region.cut
    for start in range(0, len(residual), _SPAN):
        span = residual[start : start + _SPAN]
        leaf, bins = leaf_of[start:], region.bins[start:]
        span_total = span_mass = _ZERO
        for row in range(len(span)):
            is_sent = ((leaf[row] == left) | (leaf[row] == right)) & (bins[row] > cut)
            sent = _weighted(np.float32(is_sent), root, start + row)  # a branch would not vectorise
            value = span[row] + _weighted(step if leaf[row] == right else _ZERO, root, start + row)
            span_total += sent * value
            span_mass += _weighted(sent, root, start + row)
        total += float(span_total)
        mass += float(span_mass)
    return total, mass


@kernel()
def _redivide(
    region: _Region,
    new_left: np.uint8,
    new_right: np.uint8,
    leaf_of: Array,
    residual: Array,
    root: Array | None,
) -> None:
    """Move the region's rows to their new leaves, both of which start with the left value."""
    left, right, step, cut, bins = region.left, region.right, region.step, region.cut, region.bins
    if left != right:
        for row in range(len(residual)):
            residual[row] += _weighted(step if leaf_of[row] == right else _ZERO, root, row)
    for row in range(len(leaf_of)):
        leaf, moved = leaf_of[row], new_right if bins[row] > cut else new_left
        leaf_of[row] = moved if (leaf == left) | (leaf == right) else leaf


@kernel(returns_view=True)
def _region_of(
    tree: Record, rule: Record, move: Record, prior: TreePrior, rows: Rows, work: Indexed
) -> _Region:
    left, right = (
        (move.node, move.node) if move.kind == GROW else (2 * move.node, 2 * move.node + 1)
    )
    bins, cut, levels = work.bins[rule.variable], np.uint8(rule.cut), prior.levels[rule.variable]
    if levels and move.kind != PRUNE:
        bins, cut = work.sides, np.uint8(0)
        codes, subset, first = rows.positions[rule.variable], rule.subset, rule.subset[0]
        for row in range(len(bins)):
            level = np.int32(codes[row])
            bins[row] = has_bit(first if levels <= 32 else subset[level >> 5], level)
    step = np.float32(tree.value[right] - tree.value[left])
    return _Region(np.uint8(left), np.uint8(right), step, bins, cut)


@kernel(returns_view=True)
def _padded_leaves(tree: Record, scratch: Array) -> Array:
    count = list_leaves(tree, scratch)
    scratch[count] = scratch[count + 1] = scratch[count + 2] = _NOWHERE
    return scratch[: (count + 3) & ~3]


@kernel()
def _draw_kind(rng: np.random.Generator) -> int:
    ticket = rng.random()
    if ticket < 0.5:
        return GROW if ticket < 0.25 else PRUNE
    return CHANGE if ticket < 0.75 else NUDGE


@kernel()
def _try_move(
    forest: Forest,
    index: int,
    prior: TreePrior,
    rows: Rows,
    root: Array | None,
    work: Indexed,
    rng: np.random.Generator,
) -> None:
    """Keeps `work.by_node`, the leaves' sums of the residual without this tree, current."""
    move = propose(forest, index, _draw_kind(rng), True, prior, rng)
    if move.ratio == 0:
        return
    tree, hyper, sums, leaf_of = (
        forest.trees[index],
        forest.hyper[0],
        work.by_node,
        work.leaf_of[index],
    )
    region = _region_of(tree, forest.rules[index, SPARE], move, prior, rows, work)
    value, total, mass = tree.value[region.left], sums[region.left], tree.mass[region.left]
    # An undivided region scores as a division whose right side is empty.
    old_total = old_mass = new_total = new_mass = 0.0
    if move.kind != GROW:
        old_total, old_mass = sums[region.right], tree.mass[region.right]
        total, mass = total + old_total, mass + old_mass
    if move.kind != PRUNE:
        new_total, new_mass = _sum_right(region, leaf_of, rows.residual, root)
        new_total += value * new_mass
        # An empty left side must hold nothing: rounding over a tiny ridge would be a huge leaf.
        if mass - new_mass <= (0.0 if root is None else _RESOLUTION * mass):
            new_total, new_mass = total, mass
    ridge = len(forest.trees) * (hyper.sigma / hyper.scale) ** 2
    old_left, old_right = max(mass - old_mass, 0.0) + ridge, old_mass + ridge
    new_left, new_right = max(mass - new_mass, 0.0) + ridge, new_mass + ridge
    move.ratio *= np.sqrt(old_left * old_right / (new_left * new_right))
    gain = (total - new_total) ** 2 / new_left + new_total**2 / new_right
    gain -= (total - old_total) ** 2 / old_left + old_total**2 / old_right
    if not accepts(move, gain / (2 * hyper.sigma**2), rng):
        return
    node = move.node
    left, right = (node, node) if move.kind == PRUNE else (2 * node, 2 * node + 1)
    _redivide(region, np.uint8(left), np.uint8(right), leaf_of, rows.residual, root)
    toggle(forest, index, prior.levels)
    tree.value[right], tree.mass[right], sums[right] = value, new_mass, new_total
    tree.value[left], tree.mass[left], sums[left] = (
        value,
        max(mass - new_mass, 0.0),
        total - new_total,
    )


@kernel()
def update_indexed(
    forest: Forest,
    reweighted: bool,
    prior: TreePrior,
    rows: Rows,
    root: Array | None,
    work: Indexed,
    rng: np.random.Generator,
) -> None:
    """Update every tree in turn. Leaves' masses must be current, unless `reweighted`."""
    sigma, by_node = forest.hyper[0].sigma, work.by_node
    ridge = len(forest.trees) * (sigma / forest.hyper[0].scale) ** 2
    for index in range(len(forest.trees)):
        tree, leaf_of = forest.trees[index], work.leaf_of[index]
        leaves = _padded_leaves(tree, work.leaves)
        if reweighted:
            _sum_by_leaf(by_node, leaves, leaf_of, rows.root, root)
            for leaf in leaves[: tree.size + 1]:
                tree.mass[leaf] = by_node[leaf]
        _sum_by_leaf(by_node, leaves, leaf_of, rows.residual, root)
        for leaf in leaves[: tree.size + 1]:
            by_node[leaf] += tree.mass[leaf] * tree.value[leaf]

        _try_move(forest, index, prior, rows, root, work, rng)

        leaves = _padded_leaves(tree, work.leaves)
        for leaf in leaves[: tree.size + 1]:
            variance = 1 / (tree.mass[leaf] + ridge)
            drawn = by_node[leaf] * variance + sigma * np.sqrt(variance) * rng.standard_normal()
            by_node[leaf], tree.value[leaf] = tree.value[leaf] - drawn, drawn
        _add_by_leaf(rows.residual, leaves, leaf_of, by_node, root)
        for place in range(tree.size - 1, -1, -1):
            tree.value[tree.splits[place]] = tree.value[2 * tree.splits[place]]
