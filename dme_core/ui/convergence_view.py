"""Whether the sampler's numbers can be trusted."""

import pandas as pd
import streamlit as st

from dme_core.api import Fit
from dme_core.figures import draws
from dme_core.formatting import count
from dme_core.models.convergence import MAX_RHAT, MIN_ESS
from dme_core.models.posterior import R2
from dme_core.ui.markdown import plain
from dme_core.ui.widgets import choice, panel, text_table

_TRACE_TITLES = {
    "sigma": "Noise SD (σ)",
    "expansion_scale": "Scale of the expansion",
    "rho": "Decay of the process (ρ)",
    "expansion_probability": "P(r ≠ 0), given the rest of the draw",
}


def warning(fit: Fit) -> None:
    if not fit.converged:
        st.warning(plain(fit.convergence_note))


def details(fit: Fit) -> None:
    chains, length = fit.shape
    st.subheader("Convergence", anchor=False)
    st.markdown(
        plain(
            f"{fit.convergence_note} {count(chains, 'chain')} of {length:,} draws took "
            f"{fit.seconds:.1f} s, with seed {fit.settings.seed}."
        )
    )
    others = {_TRACE_TITLES.get(name, name): values for name, values in fit.traces.items()}
    quantities = others | fit.watched
    left, right = st.columns(2)
    with left:
        options = list(dict.fromkeys([R2, *quantities]))
        name = choice(st.selectbox, "Quantity to trace", "traced", options[0], options=options)
        panel(
            "Are the chains mixing?",
            draws.trace(quantities[name], name),
            "Each colour is an independent run of the sampler. They should overlap, with no drift.",
            "trace",
        )
    with right:
        table = fit.convergence
        shown = {
            "Quantity": table.index,
            "R-hat": table["rhat"].map("{:.3f}".format),
            "ESS": table["ess"].map("{:,.0f}".format),
            "Converged": table["converged"].map({True: "Yes", False: "No"}),
        }
        text_table(pd.DataFrame(shown).sort_values("Converged", kind="stable"), most_rows=10)
        st.caption(
            f"R-hat compares the chains, and should be at most {MAX_RHAT}. ESS, the effective "
            f"sample size, is how many independent draws they are worth: at least {MIN_ESS}."
        )
