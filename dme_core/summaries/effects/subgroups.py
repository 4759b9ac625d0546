"""Who is in a node of the residual tree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.settings import check_count
from dme_core.summaries.projection import Projection
from dme_core.summaries.residual_tree import Node
from dme_core.terms.expressions import numbers
from dme_core.terms.rows import Factor, Rows
from dme_core.terms.syntax import read

_PROFILE = ["kind", "level", "inside", "outside", "difference"]


@dataclass(frozen=True, eq=False)
class Subgroup:
    """Means are weighted, and on the outcome's scale.

    `profile` is by predictor, the most distinctive first. Its `inside` and `outside` are of the
    `kind` "mean", "date" (a mean in days since 1970) or "share" (of the factor's `level` that is
    most in excess). Their `difference` is in SDs of the whole table. The root has no outside: NaN.
    """

    node: Node
    index: pd.Index  # the labels of its rows in the table
    positions: Array  # their places among the fitted rows, for labels that repeat
    size: int
    share: float  # of the fitted rows; with sampling weights, of the population
    observed: float
    full: float
    summary: float
    profile: pd.DataFrame


def subgroup(projection: Projection, node: Node | int) -> Subgroup:
    """For a node of any of the projection's residual trees, or an id in the default one."""
    if not isinstance(node, Node):
        nodes = projection.residual_tree().nodes
        check_count("node", node, 0, len(nodes) - 1)
        node = nodes[node]
    data, response = projection.posterior.data, projection.posterior.response
    rows = Rows(data.table)
    inside = numbers(read(node.expression), rows) > 0
    if inside.sum() != node.rows:
        raise InputError(f"The subgroup {node.rule} comes from the tree of another fit.")
    observed, full, summary = (
        float(np.average(values, weights=response.weights * inside))
        for values in (response.values, projection.full, projection.projected)
    )
    names = data.predictors.names
    profile = pd.DataFrame(
        [_contrast(rows, name, inside, response.weights) for name in names],
        index=pd.Index(names, name="predictor"),
        columns=_PROFILE,
    ).sort_values("difference", key=abs, ascending=False, kind="stable")
    index, places = data.table.index[inside], np.flatnonzero(inside)
    return Subgroup(node, index, places, node.rows, node.share, observed, full, summary, profile)


def _contrast(
    rows: Rows, name: str, inside: Array, weights: Floats
) -> tuple[str, str, float, float, float]:
    values, kind, level = rows[name], "date" if rows.holds(name, "date") else "mean", ""
    own, every = weights * inside / (weights @ inside), weights / weights.sum()
    if isinstance(values, Factor):
        excess = np.bincount(values.codes, own if inside.all() else own - every).argmax()
        values, kind, level = values.codes == excess, "share", values.levels[excess]
    within = float(own @ values)
    without = np.nan if inside.all() else float(np.average(values, weights=weights * ~inside))
    sd = float(np.sqrt(every @ (values - every @ values) ** 2))
    return kind, level, within, without, (within - without) / sd
