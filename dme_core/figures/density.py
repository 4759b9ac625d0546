"""The outcome's distribution at chosen covariate values, over the anchor's normal curve."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from dme_core.figures.theme import SERIES, canvas, literal, tint
from dme_core.summaries.density import ConditionalDensity


def conditional_densities(profiles: Mapping[str, ConditionalDensity], outcome: str) -> go.Figure:
    """One colour a named profile: its density and band, and its normal curve dashed."""
    figure = canvas(outcome, "Density", height=340)
    for index, (name, density) in enumerate(profiles.items()):
        colour, group = SERIES[index % len(SERIES)], str(index)
        figure.add_scatter(
            x=np.append(density.grid, density.grid[::-1]),
            y=np.append(density.upper, density.lower[::-1]),
            mode="none",
            fill="toself",
            fillcolor=tint(colour, 0.2),
            legendgroup=group,
            showlegend=False,
            hoverinfo="skip",
        )
        for heights, label, line in (
            (density.mean, "flexible fit", {"width": 3}),
            (density.normal, "normal curve", {"width": 2, "dash": "dash"}),
        ):
            figure.add_scatter(
                x=density.grid,
                y=heights,
                name=f"{literal(name)}: {label}",
                mode="lines",
                line=line | {"color": colour},
                legendgroup=group,
                hoverinfo="x+y+name",
            )
    return figure.update_yaxes(rangemode="tozero").update_layout(hoverlabel_namelength=-1)
