"""Ties a browser tab to its workspace, through the id in the address."""

from typing import Any, NoReturn

import streamlit as st

from dme_core.ui.workspace import WORKSPACES, Workspace

PARAMETER = "analysis"
_LEFT = "analysis left"


def attach() -> bool:
    """Open the workspace that the address names, or a new one. True if the named one is gone."""
    wanted = st.query_params.get(PARAMETER) or st.session_state.get(PARAMETER)
    opened = WORKSPACES.open(wanted).id
    st.session_state[PARAMETER] = opened
    if st.query_params.get(PARAMETER) != opened:
        st.query_params[PARAMETER] = opened
    WORKSPACES.trim()
    return wanted not in (None, opened)


def current_workspace() -> Workspace:
    return WORKSPACES.open(st.session_state[PARAMETER])


def new_workspace() -> Workspace:
    """Move this tab to an empty workspace. Follow it with `go_to`, which updates the address."""
    st.session_state[_LEFT] = st.session_state[PARAMETER]
    st.session_state[PARAMETER] = WORKSPACES.open(None).id
    return current_workspace()


def link_back() -> None:
    """After `new_workspace`, a link to the workspace that this tab left."""
    left = st.session_state.get(_LEFT)
    if left not in (None, st.session_state[PARAMETER]):
        st.page_link(
            "pages/fit.py",
            label="Back to my analysis",
            icon=":material/undo:",
            query_params={PARAMETER: str(left)},
        )


def link_to(page: Any, label: str | None = None, **options: Any) -> None:
    """A link that carries the workspace, so that it also works in a new tab."""
    st.page_link(page, label=label, query_params=_address(), **options)


def go_to(page: str) -> NoReturn:
    st.switch_page(page, query_params=_address())


def _address() -> dict[str, str]:
    return {PARAMETER: st.session_state[PARAMETER]}
