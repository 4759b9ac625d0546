"""The Refine page's controls, with which the user builds a richer summary."""

from collections.abc import Callable
from itertools import combinations

import streamlit as st

from dme_core.api import Fit
from dme_core.errors import InputError
from dme_core.summaries.projection import Projection
from dme_core.terms import Formula, parse
from dme_core.ui import formula_edits
from dme_core.ui.markdown import plain
from dme_core.ui.model_form import FORMULA_HELP
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import bound, require_dataset

# Pairs of further columns can still be typed.
_MOST_COLUMNS_PAIRED = 80


def summary_editor(fit: Fit) -> Projection | None:
    """The controls, and the projection on what they say: None while that has a mistake."""
    choices, anchor = current_workspace().choices, fit.data.formula
    name = f"summary of {anchor}"  # each model keeps its own
    text = choices.get(name, _first_summary(anchor)).strip() or anchor.right

    def write(new: str) -> None:
        choices[name] = new

    summary, projection, problem = anchor, None, ""
    box, status = st.container(border=True), st.container()
    try:
        summary = parse(text, fit.data.table)
        with status, st.spinner("Projecting every draw on this summary…"):
            projection = fit.project(None if summary.right == anchor.right else text)
            projection.residual_tree()
    except InputError as error:
        problem = str(error)
    with box:
        for column, (label, offered) in zip(st.columns(2), _extras(fit).items(), strict=True):
            with column:
                _extras_list(label, offered, summary, anchor, write)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            bound(st.text_input, "Summary formula", "summary", text, write, help=FORMULA_HELP)
            st.button(
                "Back to my model",
                icon=":material/undo:",
                on_click=write,
                args=(anchor.right,),
                disabled=text == anchor.right,
            )
        if problem:
            st.error(plain(problem))
    return projection


def _first_summary(anchor: Formula) -> str:
    dataset = require_dataset()
    sample = dataset.sample
    if sample and sample.summary and parse(sample.formula, dataset.reading.table) == anchor:
        return sample.summary
    return anchor.right


def _extras(fit: Fit) -> dict[str, dict[str, str]]:
    """For each list: term -> how it is shown."""
    predictors, table = fit.data.predictors, fit.data.table
    curved = [
        name
        for name, levels in zip(predictors.names, predictors.levels, strict=True)
        if levels is None and table[name].nunique() > 2
    ]
    pairs = combinations(predictors.names[:_MOST_COLUMNS_PAIRED], 2)
    return {
        "Let these bend": {formula_edits.curve_term(name): name for name in curved},
        "Let these interact": {
            formula_edits.pair_term(a, b, curved): f"{a} × {b}" for a, b in pairs
        },
    }


def _extras_list(
    label: str,
    offered: dict[str, str],
    summary: Formula,
    anchor: Formula,
    write: Callable[[str], None],
) -> None:
    bound(
        st.multiselect,
        label,
        label,
        [term.label for term in summary.terms if term.label in offered],
        lambda chosen: write(formula_edits.with_extras(summary, anchor, offered, chosen)),
        options=list(offered),
        format_func=offered.get,
        placeholder="None yet",
        select_all=20,
        wrap=True,
    )
