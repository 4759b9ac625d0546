"""The Refine page's controls, with which the user builds a richer summary."""

from itertools import combinations

import streamlit as st

from dme_core.api import Fit
from dme_core.summaries.projection import Projection
from dme_core.terms import Formula, parse
from dme_core.ui import formula_edits, projection_view
from dme_core.ui.model_form import FORMULA_HELP
from dme_core.ui.session import current_workspace
from dme_core.ui.widgets import bound, choice, explained_errors, require_dataset

# Pairs of further columns can still be typed.
_MOST_COLUMNS_PAIRED = 80


def summary_editor(fit: Fit) -> Projection | None:
    """The controls, and the projection on what they say: None while that has a mistake."""
    choices, anchor = current_workspace().choices, fit.data.formula
    draft = formula_edits.Draft(choices, f"summary of {anchor}", fit.data.table)
    if not draft.text.strip():
        draft.write(anchor.right if draft.name in choices else _first_summary(anchor))
    with st.container(border=True):
        for column, (label, offered) in zip(st.columns(2), _extras(fit).items(), strict=True):
            with column:
                _extras_list(label, offered, draft, anchor)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            choice(st.text_input, "Summary formula", draft.name, "", help=FORMULA_HELP)
            if fit.response.event:
                projection_view.method_picker(help=projection_view.METHOD_HELP)
            st.button(
                "Back to my model",
                icon=":material/undo:",
                on_click=draft.write,
                args=(anchor.right,),
                disabled=draft.text == anchor.right,
            )
    with explained_errors(), st.spinner("Projecting every draw on this summary…"):
        is_anchor = str(parse(draft.text, fit.data.table)) in (anchor.right, str(anchor))
        projection = projection_view.projected(fit, None if is_anchor else draft.text)
        projection.residual_tree()
        return projection
    return None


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
    label: str, offered: dict[str, str], draft: formula_edits.Draft, anchor: Formula
) -> None:
    bound(
        st.multiselect,
        label,
        label,
        [term.label for term in draft.formula.terms if term.label in offered],
        lambda chosen: draft.write(
            formula_edits.with_extras(draft.formula, anchor, offered, chosen)
        ),
        options=list(offered),
        format_func=offered.get,
        placeholder="None yet",
        select_all=20,
        wrap=True,
    )
