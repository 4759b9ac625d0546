"""The Diagnose page: the anchor against the flexible fit."""

import pandas as pd
import streamlit as st

from dme_core.api import Fit
from dme_core.figures import draws
from dme_core.figures.numbers import figures, with_interval
from dme_core.ui import projection_view, wording
from dme_core.ui.markdown import plain
from dme_core.ui.widgets import choice, headline, next_step, panel, text_table


def opening(fit: Fit) -> None:
    detail = "These figures compare your model with itself. Choose an expansion on the Fit page."
    if fit.expansion is not None:
        detail = wording.uncertainty(fit.project())
    headline(wording.anchor_result(fit), detail)


def panels(fit: Fit) -> None:
    projection, names = fit.project(), fit.data.design.names
    left, middle, right = st.columns(3)
    with st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    ):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Coefficient to show", width="content")
            first = names[min(int(fit.data.design.intercept), len(names) - 1)]
            name = choice(
                st.selectbox,
                "Coefficient to show",
                "coefficient",
                first,
                options=names,
                label_visibility="collapsed",
                width=300,
            )
        if fit.expansion is not None:
            next_step("refine", "See where it is off")
    with left:
        projection_view.r2_panel(projection, "your model")
    with middle:
        estimate, se = fit.classical.coefficients.loc[name, ["estimate", "se"]]
        values = projection.coefficient_draws[:, :, names.index(name)]
        title = f"Coefficient of {name} on {wording.outcome_of(fit.data.formula)}"
        panel(
            f"Does the coefficient of {name} move?",
            draws.coefficient_posterior(values, estimate, se, title),
            wording.coefficient_result(projection, name),
            "coefficient-posterior",
        )
    with right:
        projection_view.predictions_panel(projection, "your model")


def what_was_fitted(fit: Fit) -> None:
    st.caption(plain(wording.rows_used(fit.data)))
    st.code(str(fit.data.formula), language=None, wrap_lines=True)


def coefficients(fit: Fit) -> None:
    st.subheader("All coefficients", anchor=False)
    st.caption(
        "Classical is your model fitted alone. Projected is the same coefficient read off the "
        "flexible fit. Brackets hold 95% intervals."
    )
    table = fit.project().comparison
    projected = table[["mean", "lower", "upper"]]
    classical = table[["classical_estimate", "classical_lower", "classical_upper"]]
    shift = (table["mean"] - table["classical_estimate"]) / table["classical_se"]
    shown = {
        "Term": table.index,
        "Projected": [with_interval(*row) for row in projected.to_numpy()],
        "Posterior SD": table["sd"].map(figures),
        "Classical": [with_interval(*row) for row in classical.to_numpy()],
        "Standard error": table["classical_se"].map(figures),
        "Shift, in standard errors": shift.map("{:+z.2f}".format).str.replace("-", "−"),
    }
    text_table(pd.DataFrame(shown))
