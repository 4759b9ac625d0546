"""The subgroups in which a summary misses the full fit."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior
from dme_core.models.settings import check_count
from dme_core.summaries.intervals import interval
from dme_core.summaries.partition import Branch, partition
from dme_core.summaries.rules import Condition, LevelSet, Range
from dme_core.terms import ModelData
from dme_core.terms.rows import Rows

MAX_LEAVES, MIN_SHARE = 8, 0.02  # the defaults
LEAF_LIMIT = 64
EVERYONE = "all rows"


@dataclass(frozen=True)
class Node:
    """A subgroup. A positive mean says that the summary predicts too little there."""

    id: int  # its place in `ResidualTree.nodes`
    parent: int | None
    depth: int
    condition: str  # what sets it apart from its sibling
    rule: str  # every condition from the root down
    expression: str  # the same, to go inside I(...)
    rows: int
    share: float  # of the rows; with sampling weights, of the population
    mean: float  # of full - projected
    lower: float
    upper: float
    is_leaf: bool


@dataclass(frozen=True, eq=False, repr=False)
class ResidualTree:
    nodes: tuple[Node, ...]  # the root, then its left subtree, then its right
    leaf_of_row: Array  # the id of each fitted row's leaf
    explained: float  # the share of the misfit's variance

    @property
    def leaves(self) -> pd.DataFrame:
        """By node id, largest misfit first: rule, rows, mean, lower, upper."""
        leaves = sorted((n for n in self.nodes if n.is_leaf), key=lambda n: -abs(n.mean))
        return pd.DataFrame(leaves).set_index("id")[["rule", "rows", "mean", "lower", "upper"]]

    def __repr__(self) -> str:
        return (
            f"Residual tree, explaining {self.explained:.0%} of the misfit\n"
            f"{self.leaves.to_string(index=False)}"
        )


class _Group(NamedTuple):
    parent: int | None
    depth: int
    conditions: dict[int, Condition]  # by variable
    newest: Condition | None
    rows: int
    is_leaf: bool


def check_tree_size(max_leaves: int, min_share: float) -> None:
    check_count("max_leaves", max_leaves, 1, LEAF_LIMIT)
    if not isinstance(min_share, Real) or not 0 < min_share <= 0.5:
        raise InputError(f"min_share must be above 0 and at most 0.5; it is {min_share!r}.")


def residual_tree(
    posterior: Posterior,
    misfit: Floats,
    node_means: Callable[[Array, Floats], Floats] | None = None,
    max_leaves: int = MAX_LEAVES,
    min_share: float = MIN_SHARE,
) -> ResidualTree:
    """Grow a tree on `misfit`, the mean of the draws' residuals, and push each draw through it.

    `node_means(leaf_of_row, inside)` gives each draw's mean residual in each node. Without it the
    intervals have no width.
    """
    data, weights = posterior.data, posterior.response.weights
    codes = data.predictors.encode(data.table)
    is_factor = [levels is not None for levels in data.predictors.levels]
    root = partition(
        codes, is_factor, misfit, weights, max_leaves, min_share, posterior.response.sampled
    )
    groups, leaf_of_row = _groups(root, codes, _unrestricted(data))

    def totals(values: Floats) -> Array:
        return np.bincount(leaf_of_row, weights * values, len(groups))

    # inside[leaf, node] says whether the leaf lies in the node.
    inside = np.eye(len(groups))
    for place, group in enumerate(groups[1:], 1):
        inside[place] += inside[group.parent]
    to_means = inside / (totals(np.ones(len(misfit))) @ inside)
    means = totals(misfit) @ to_means
    sizes = np.bincount(leaf_of_row, posterior.response.sizes, len(groups)) @ inside
    lower, upper = interval(node_means(leaf_of_row, inside) if node_means else means[None])
    # Least squares leaves a mean of exactly zero in the root, which rounding would give a sign.
    for ends in (means, lower, upper):
        ends[np.abs(ends) < 1e-6 * np.abs(misfit).max()] = 0

    nodes = tuple(
        Node(
            id=place,
            parent=group.parent,
            depth=group.depth,
            condition=group.newest.text if group.newest else EVERYONE,
            rule=" and ".join(each.text for each in group.conditions.values()) or EVERYONE,
            expression=" & ".join(each.expression for each in group.conditions.values()) or "TRUE",
            rows=group.rows,
            share=float(sizes[place] / sizes[0]),
            mean=float(means[place]),
            lower=float(lower[place]),
            upper=float(upper[place]),
            is_leaf=group.is_leaf,
        )
        for place, group in enumerate(groups)
    )
    between, total = (weights @ (each - means[0]) ** 2 for each in (means[leaf_of_row], misfit))
    return ResidualTree(nodes, leaf_of_row, float(between / total) if root else 0.0)


def _unrestricted(data: ModelData) -> list[Condition]:
    columns = Rows(data.table)
    return [
        Range(name, columns.holds(name, "date"))
        if levels is None
        else LevelSet(name, levels, frozenset(range(len(levels))))
        for name, levels in zip(data.predictors.names, data.predictors.levels, strict=True)
    ]


def _groups(
    root: Branch | None, codes: Floats, unrestricted: list[Condition]
) -> tuple[list[_Group], Array]:
    groups: list[_Group] = []
    leaf_of_row = np.zeros(len(codes), dtype=np.intp)

    def visit(branch: Branch | None, rows: Array, group: _Group) -> None:
        place = len(groups)
        groups.append(group)
        if branch is None:
            leaf_of_row[rows] = place
            return
        variable = branch.split.variable
        left = branch.split.goes_left(codes[rows, variable])
        so_far = group.conditions.get(variable, unrestricted[variable])
        sides: list[Condition] = list(so_far.sides(branch.split))
        children = zip((branch.left, branch.right), (rows[left], rows[~left]), sides, strict=True)
        for child, inside, side in children:
            conditions = group.conditions | {variable: side}
            below = _Group(place, group.depth + 1, conditions, side, len(inside), child is None)
            visit(child, inside, below)

    visit(root, np.arange(len(codes)), _Group(None, 0, {}, None, len(codes), root is None))
    return groups, leaf_of_row
