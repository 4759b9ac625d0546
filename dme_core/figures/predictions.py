"""A summary's predictions against the flexible fit's."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from dme_core.arrays import Floats
from dme_core.figures.theme import BLUE, ORANGE, canvas, tint
from dme_core.models.survey import shown_rows

MOST_POINTS = 1_500


def projected_against_full(
    full: ArrayLike,
    projected: ArrayLike,
    outcome: str,
    most: int = MOST_POINTS,
    weights: Floats | None = None,
) -> go.Figure:
    """One point a row, or a fixed random sample of the rows when there are many.

    With sampling `weights`, rows are drawn in proportion to them.
    """
    x, y = np.asarray(full), np.asarray(projected)
    shown = shown_rows(len(x), most, weights)
    name = "Rows" if len(shown) == len(x) else f"{len(shown):,} random rows"
    ends = [np.min([x[shown], y[shown]]), np.max([x[shown], y[shown]])]
    figure = canvas(f"{outcome}: flexible fit", f"{outcome}: projection")
    figure.add_scatter(
        x=x[shown],
        y=y[shown],
        name=name if weights is None else "Rows, drawn by weight",
        mode="markers",
        marker={"color": tint(BLUE, 0.45 if len(shown) > 400 else 0.7), "size": 5},
        hovertemplate="Flexible fit %{x:.4~r}<br>Projection %{y:.4~r}<extra></extra>",
    )
    figure.add_scatter(
        x=ends,
        y=ends,
        name="Equal",
        mode="lines",
        line={"color": ORANGE, "width": 2},
        hoverinfo="skip",
    )
    return figure
