"""Which summaries a model cannot match: each γ's posterior against its prior."""

import pandas as pd
import plotly.graph_objects as go

from dme_core.figures.theme import BLUE, GREY, ORANGE, canvas, error_bars, literal, tint


def prior_against_posterior(table: pd.DataFrame) -> go.Figure:
    """For the table of `dme.robust.incompatible_summaries`: means and 95% intervals."""
    figure = canvas(
        "Adjustment γ, in standard deviations of the summary", "", 110 + 34 * len(table)
    )
    table = table.reset_index()
    figure.add_bar(
        base=table["prior_lower"],
        x=table["prior_upper"] - table["prior_lower"],
        y=table.index,
        orientation="h",
        width=0.6,
        name="Prior, 95%",
        marker={"color": tint(GREY, 0.25), "line": {"width": 0}},
        hoverinfo="name",
    )
    kinds = (False, "Posterior", BLUE, "circle"), (True, "Cannot be matched", ORANGE, "diamond")
    for flagged, name, colour, symbol in kinds:
        if len(rows := table[table["flagged"] == flagged]):
            figure.add_scatter(
                x=rows["mean"],
                y=rows.index,
                error_x=error_bars(rows["mean"], rows["lower"], rows["upper"], colour),
                name=name,
                mode="markers",
                marker={"color": colour, "size": 10, "symbol": symbol},
                hoverinfo="x+name",
            )
    labels = [
        f"<b>{literal(name)}</b>" if flagged else literal(name)
        for name, flagged in zip(table["summary"], table["flagged"], strict=True)
    ]
    return figure.update_yaxes(
        tickvals=table.index, ticktext=labels, range=[len(table) - 0.5, -0.5], showgrid=False
    )
