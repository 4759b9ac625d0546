"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from dme_core.ui.frame import show_page
from dme_core.ui.kernels import compile_at_startup


def main() -> None:
    show_page(
        [
            st.Page("pages/start.py", title="Start", icon=":material/home:", default=True),
            st.Page("pages/data.py", title="Data", icon=":material/table:"),
            st.Page("pages/fit.py", title="Fit", icon=":material/play_circle:"),
            st.Page("pages/diagnose.py", title="Diagnose", icon=":material/stethoscope:"),
            st.Page("pages/refine.py", title="Refine", icon=":material/account_tree:"),
        ]
    )


# Given a function, Streamlit ignores the pages/ folder, so a deep link cannot skip `main`.
app = st.App(main, lifespan=compile_at_startup)
