"""Projection predictive selection: the fewest terms that keep what the full fit knows."""

from dme_core.summaries.selection.options import (
    CLUSTERS,
    FOLDS,
    PROJECTIONS,
    SEARCHES,
    SIZES,
    THRESHOLDS,
)
from dme_core.summaries.selection.selecting import Selection, select

__all__ = [
    "CLUSTERS",
    "FOLDS",
    "PROJECTIONS",
    "SEARCHES",
    "SIZES",
    "THRESHOLDS",
    "Selection",
    "select",
]
