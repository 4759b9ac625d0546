"""What surrounds every page."""

from pathlib import Path
from typing import Any

import streamlit as st

from dme_core.ui import session
from dme_core.ui.kernels import COMPILATION
from dme_core.ui.markdown import plain
from dme_core.ui.widgets import explained_errors

_HERE = Path(__file__).parent


def show_page(pages: list[Any]) -> None:
    page = st.navigation(pages, position="hidden")
    st.set_page_config(f"{page.title} · DME", str(_HERE / "icon.svg"), layout="wide")
    st.html(_HERE / "style.css")
    lost = session.attach()
    _navigation_bar(pages)
    # Always present, so that a note that comes or goes does not rebuild the page below it.
    with st.container(key="notes"):
        if lost:
            st.warning(
                "The analysis at that address is no longer in memory: the server was restarted "
                "or needed the room. This is a new one."
            )
        if COMPILATION.state == "running":
            _compiling_note()
    with st.container(key=f"page-{page.title}"), explained_errors():
        page.run()


def _navigation_bar(pages: list[Any]) -> None:
    with st.container(key="navigation", horizontal=True, vertical_alignment="center"):
        st.markdown("**DME**", width="content")
        for page in pages:
            session.link_to(page)
        if dataset := session.current_workspace().dataset:
            st.caption(plain(dataset.name), width="stretch", text_alignment="right")
        session.link_back()


@st.fragment(run_every=2)
def _compiling_note() -> None:
    if not COMPILATION.active:
        st.rerun()
    st.caption(
        ":material/hourglass_top: Compiling the sampler for this computer. That takes about a "
        "minute the first time only, and you can carry on meanwhile."
    )
