"""The Refine page: where a summary still misses the flexible fit."""

import pandas as pd
import streamlit as st

from dme_core.api import Fit
from dme_core.figures import subgroups
from dme_core.figures.numbers import percent, with_interval
from dme_core.summaries.projection import Projection
from dme_core.ui import projection_view, wording
from dme_core.ui.widgets import dead_end, headline, panel, text_table


def require_expansion(fit: Fit) -> None:
    if fit.expansion is None:
        dead_end(wording.NOTHING_CHECKED, "Choose an expansion and fit again.", "fit", "Go to Fit")


def opening(fit: Fit, summary: Projection | None) -> None:
    if summary is None:
        headline("This summary cannot be used.", "Mend its formula, or go back to your model.")
        return
    anchor = projection_view.projected(fit)
    sentence = (
        f"Your model captures {percent(anchor.r2)} of the flexible fit."
        if summary is anchor
        else f"This summary captures {percent(summary.r2)} of the flexible fit, against "
        f"{percent(anchor.r2)} for your model."
    )
    headline(sentence, wording.worst_subgroup(summary))


def panels(summary: Projection) -> None:
    left, right = st.columns(2)
    with left:
        projection_view.r2_panel(summary, "the summary")
    with right:
        projection_view.predictions_panel(summary, "the summary")


def misfit_tree(summary: Projection) -> None:
    tree, outcome = summary.residual_tree(), wording.predicted_by(summary.posterior)
    panel(
        "Where is the summary off?",
        subgroups.residual_tree(tree, outcome),
        "The residual tree: follow a branch from the left to read a subgroup, then its average "
        f"misfit with a 95% interval. These subgroups account for {tree.explained:.0%} of the "
        "misfit. They were picked for standing out, so treat a close call as a hint.",
        "tree",
    )
    leaves = tree.leaves
    misfits = [with_interval(*row) for row in leaves[["mean", "lower", "upper"]].to_numpy()]
    scale = " in probability" if summary.posterior.response.event else ""
    shown = {
        "Subgroup": leaves["rule"],
        "Rows": leaves["rows"].map("{:,}".format),
        f"Misfit{scale} (95% interval)": misfits,
    }
    text_table(pd.DataFrame(shown))
