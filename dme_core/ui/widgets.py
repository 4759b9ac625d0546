"""Small pieces that every page uses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import pandas as pd
import streamlit as st
from plotly.graph_objects import Figure

from dme_core.errors import InputError
from dme_core.figures.theme import PLOT_CONFIG
from dme_core.ui.markdown import plain
from dme_core.ui.session import current_workspace, link_to
from dme_core.ui.workspace import Dataset


def bound(
    widget: Callable[..., Any],
    label: str,
    name: str,
    shown: Any,
    store: Callable[[Any], None],
    **options: Any,
) -> Any:
    """A widget that displays `shown`, and hands a change to `store` before the next run."""
    if name not in st.session_state or st.session_state[name] != shown:
        st.session_state[name] = shown
    return widget(label, key=name, on_change=lambda: store(st.session_state[name]), **options)


def choice(widget: Callable[..., Any], label: str, name: str, default: Any, **options: Any) -> Any:
    """A widget whose value lives in the workspace's `choices`, and so survives a refresh."""
    choices = current_workspace().choices
    value = choices.get(name, default)
    if widget is st.selectbox and value not in options["options"]:
        value = default
    return bound(widget, label, name, value, lambda new: choices.update({name: new}), **options)


def headline(sentence: str, detail: str = "") -> None:
    """The page's opening: plain text, which may hold users' names."""
    st.header(plain(sentence), anchor=False)
    if detail:
        st.markdown(plain(detail))


def panel(title: str, figure: Figure, reading: str, key: str) -> None:
    """A figure under its title, with a plain-text line on how to read it."""
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.markdown(f"**{plain(title)}**")
        st.plotly_chart(figure, theme=None, config=PLOT_CONFIG, key=key, alt=title)
        st.caption(plain(reading))


def next_step(page: str, label: str) -> None:
    with st.container(key=f"next-{page}", width="content"):
        link_to(f"pages/{page}.py", label, icon=":material/arrow_forward:", icon_position="right")


def dead_end(sentence: str, detail: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show yet by saying what to do next."""
    headline(sentence, detail)
    next_step(page, label)
    st.stop()


def require_dataset() -> Dataset:
    return current_workspace().dataset or dead_end(
        "There is no table yet.", "Upload your own, or pick a sample.", "data", "Choose a table"
    )


@contextmanager
def explained_errors() -> Iterator[None]:
    """Show what the user can mend as a message in place of the rest of the block."""
    try:
        yield
    except InputError as error:
        st.error(plain(error))


def text_table(table: pd.DataFrame) -> None:
    """Cells as plain text, without a scroll bar of their own unless there are many rows."""
    st.dataframe(table, hide_index=True, height="content" if len(table) <= 30 else 600)
