"""The table as the tree kernels read it."""

from typing import NamedTuple

from dme_core.arrays import Array


class Rows(NamedTuple):
    """Single-precision arrays whose last axis runs over rows, padded with zeros.

    The anchor, residual and fit are multiplied by the root of each row's weight, so that every
    inner product is a plain one. Rows that state a prior on the anchor have no `root`.
    """

    positions: Array  # (predictors, rows): a place from 0 to 1, or a level's code
    root: Array  # the weight with which each row enters a tree
    anchor: Array  # (columns, rows), orthonormal
    residual: Array  # the response less the anchor and the forest
