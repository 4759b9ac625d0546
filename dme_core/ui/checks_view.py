"""Diagnose's checks beyond the verdict: the noise, and prediction of left-out rows."""

import streamlit as st

from dme_core.api import Fit
from dme_core.errors import InputError
from dme_core.figures.checks import loo_figure, residual_figures
from dme_core.formatting import count
from dme_core.ui.markdown import plain
from dme_core.ui.widgets import kept, panel


def residuals(fit: Fit) -> None:
    st.subheader("Do the residuals behave?", anchor=False)
    checks = kept(fit, "residuals", None, fit.residual_checks, "Checking the residuals…")
    lines = [
        (":orange[:material/warning:] **Flagged.**" if finding.flagged else ":material/check:")
        + f" **{plain(finding.name)}.** {plain(finding.sentence)}"
        for finding in checks.findings
    ]
    st.markdown("  \n".join(lines))
    for note in checks.notes:
        st.caption(plain(note))
    shown = residual_figures(checks)
    places = st.columns(max(len(shown), 2))
    for index, (title, figure) in enumerate(shown.items()):
        with places[index]:
            panel(title, figure, "", f"residuals-{index}")


def left_out_rows(fit: Fit) -> None:
    st.subheader("Does the flexible fit predict new rows better?", anchor=False)
    try:
        loo = kept(fit, "loo", None, fit.loo, "Leaving out each row in turn…")
    except InputError as reason:
        st.caption(plain(reason))
        return
    left, right = st.columns([2, 3])
    with left:
        st.markdown(f"**{plain(loo.sentence)}**")
        good = loo.k_counts["good"]
        st.markdown(
            f"The estimate is {'reliable' if loo.reliable else 'unreliable'}. Pareto k is at most "
            f"{loo.k_threshold:.2g} in {good:,} of {count(sum(loo.k_counts.values()), 'row')}."
        )
        st.caption(
            plain(
                "This is PSIS-LOO: each row is predicted as if it had been left out, with no "
                "refit. The elpd sums the log predictive densities, and higher is better. In a "
                "large table, a clear gain can still be too small to matter. " + " ".join(loo.notes)
            )
        )
    with right:
        reading = "Rows above zero favour the flexible fit. Those right of the dashes are doubtful."
        panel("Which rows gain?", loo_figure(loo), reading, "loo")
