"""The Data page's account of how a table was read."""

from textwrap import shorten

import pandas as pd
import streamlit as st
from pandas.api import types

from dme_core.figures.numbers import count, figures
from dme_core.ui.markdown import plain
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import headline, text_table
from dme_core.ui.workspace import Dataset

_PREVIEW_ROWS = 200
_WIDTH = 60  # characters, of a list of levels


def opening(dataset: Dataset | None) -> None:
    if dataset is None:
        headline("Start with a table.", "Upload your own, or pick a sample to see how it works.")
        return
    table, sample = dataset.reading.table, dataset.sample
    incomplete = current_workspace().memo(
        "incomplete", dataset, lambda: int(table.isna().any(axis=1).sum())
    )
    gaps = f"; {count(incomplete, 'row')} with a missing value" if incomplete else ", none missing"
    headline(
        f"{dataset.name}: {count(len(table), 'row')} and {count(table.shape[1], 'column')}{gaps}.",
        sample.description if sample else "Check below that each column was read as you meant it.",
    )


def contents(dataset: Dataset) -> None:
    reading = dataset.reading
    notes = (dataset.sample.credit,) if dataset.sample else reading.decisions
    st.caption("  \n".join(map(plain, notes)))
    columns, rows = st.tabs(["Columns", "First rows"])
    overview = current_workspace().memo(
        "overview", dataset, lambda: describe(reading.table, reading.labels)
    )
    with columns:
        text_table(overview)
    rows.dataframe(reading.table.head(_PREVIEW_ROWS), hide_index=True, placeholder="")


def describe(table: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    overview = pd.DataFrame(
        [(name, *_kind_and_values(column)) for name, column in table.items()],
        columns=["Column", "Read as", "Values"],
    )
    overview.insert(2, "Missing", [f"{cells:,}" for cells in table.isna().sum()])
    if labels:
        overview.insert(1, "Label", [labels.get(name, "") for name in table])
    return overview


def _kind_and_values(column: pd.Series) -> tuple[str, str]:
    values = column.dropna()
    if values.empty:
        return "Empty", ""
    if types.is_datetime64_any_dtype(values):
        return "Date", f"{values.min().date()} to {values.max().date()}"
    if types.is_numeric_dtype(values) and not types.is_bool_dtype(values):
        style = "d" if types.is_integer_dtype(values) else ".7g"
        return (
            "Number",
            f"{values.min():{style}} to {values.max():{style}}, mean {figures(values.mean())}",
        )
    levels = values.value_counts().index
    named = shorten(", ".join(map(str, levels[:_WIDTH])), _WIDTH, placeholder=" …")
    return "Category", f"{count(len(levels), 'level')}: {named}"
