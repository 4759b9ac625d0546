"""The Fit page: choosing a model, and starting its fit."""

from typing import Any, Literal

import pandas as pd
import streamlit as st

from dme_core.errors import InputError
from dme_core.figures.numbers import count
from dme_core.models.settings import COUNT_LIMITS, EXPANSIONS, FAMILIES
from dme_core.terms import prepare, quote
from dme_core.ui import analysis, formula_edits
from dme_core.ui.markdown import plain
from dme_core.ui.session import current_workspace, go_to
from dme_core.ui.widgets import bound, choice, headline, next_step
from dme_core.ui.wording import anchor_result, rows_used

FORMULA_HELP = (
    "As in R: `y ~ x + group`, `a * b` for an interaction, `log(x)`, `I(x^2)`, `s(x)` for a "
    "curve, `te(a, b)` for a surface, and `.` for every other column. Put back-ticks round a name "
    "with spaces."
)
_COUNTS = {
    "trees": ("Trees", "How many trees add up to the expansion."),
    "chains": ("Chains", "Independent runs of the sampler, compared to check convergence."),
    "warmup": ("Warm-up sweeps", "Sweeps that each chain discards before it keeps draws."),
    "draws": ("Draws per chain", "Left empty, the fit runs until the chains have converged."),
    "seed": ("Seed", "The same seed gives the same numbers."),
}
_LARGEST_EXACT_IN_A_BROWSER = 2**53 - 1


def opening() -> None:
    job = analysis.current_job(current_workspace())
    if job is not None and job.state == "done":
        headline(anchor_result(job.result), "The fit is finished. Change the model to fit another.")
        next_step("diagnose", "See the diagnosis")
        return
    headline(
        "Which regression do you want to check?",
        "Choose from the lists or type a formula: the two stay in step.",
    )


def formula_editor(table: pd.DataFrame) -> None:
    draft = formula_edits.Draft(current_workspace().choices, "formula", table)
    formula = draft.formula
    names = {quote(name): name for name in table}
    labels = [term.label for term in formula.terms]
    unused = [label for label, name in names.items() if name not in formula.outcome_columns]

    left, right = st.columns([1, 3])
    with left:
        bound(
            st.selectbox,
            "Outcome",
            "outcome",
            formula.outcome,
            lambda outcome: draft.write(formula_edits.with_outcome(draft.formula, outcome)),
            options=list(dict.fromkeys(filter(None, [*names, formula.outcome]))),
            format_func=lambda label: names.get(label, label),
            placeholder="What to predict",
        )
    with right:
        bound(
            st.multiselect,
            "Terms",
            "terms",
            labels,
            lambda terms: draft.write(formula_edits.with_terms(draft.formula, terms)),
            options=list(dict.fromkeys([*unused, *labels])),
            format_func=lambda label: names.get(label, label),
            placeholder="What to predict it from",
            wrap=True,
        )
    choice(st.text_input, "Formula", "formula", "", placeholder="y ~ x + z", help=FORMULA_HELP)


def model_kinds() -> None:
    left, right = st.columns(2)
    with left:
        _kind("Anchor", "family", FAMILIES, "The kind of regression that you want to check.")
    with right:
        gloss = "The flexible part added to the anchor. It stays at zero unless the data need it."
        _kind("Expansion", "expansion", EXPANSIONS, gloss)


def _kind(label: str, name: str, explained: dict[str, str], gloss: str) -> None:
    default = getattr(analysis.DEFAULTS, name)
    options: dict[str, Any] = {"options": list(explained), "format_func": explained.get}
    choice(st.selectbox, label, name, default, help=gloss, **options)


def expert_settings(table: pd.DataFrame) -> None:
    with st.expander("Expert settings"):
        choice(
            st.multiselect,
            "Columns that the expansion sees",
            "predictors",
            [],
            options=list(table),
            placeholder="Those of the formula",
        )
        for column, (name, (label, gloss)) in zip(
            st.columns(len(_COUNTS)), _COUNTS.items(), strict=True
        ):
            low, high = COUNT_LIMITS[name]
            default = getattr(analysis.DEFAULTS, name)
            with column:
                choice(
                    st.number_input,
                    label,
                    name,
                    default,
                    min_value=low,
                    max_value=min(high, _LARGEST_EXACT_IN_A_BROWSER),
                    placeholder="Automatic",
                    help=gloss,
                    **({"value": None} if default is None else {}),
                )


def launcher() -> None:
    workspace = current_workspace()
    job = analysis.current_job(workspace)
    if job is not None and job.state == "failed":
        st.error(plain(job.error))
    elif job is not None and job.state == "cancelled":
        st.info("The fit was cancelled.")
    elif job is None and analysis.FIT in workspace.jobs:
        st.info("The model has changed since the last fit. Fit it again to see its results.")
        if (earlier := workspace.jobs[analysis.FIT]).active:
            st.button("Cancel the fit of the earlier model", on_click=earlier.cancel)
    account = hint = ""
    try:
        request = analysis.requested(workspace)
        account = workspace.memo("account", request, lambda: _account(request))
    except analysis.Unfinished as missing:
        hint = str(missing)
    except InputError as error:
        st.error(plain(error))
    done = job is not None and job.state == "done"
    with st.container(horizontal=True, vertical_alignment="center"):
        # Never disabled: the click may be what sends a formula that was just typed.
        look: Literal["primary", "secondary"] = "secondary" if done else "primary"
        clicked = st.button("Fit the model", key="fit", type=look, icon=":material/play_arrow:")
        st.caption(plain(account or hint))
    if clicked and done:
        go_to("pages/diagnose.py")
    elif clicked and account:
        analysis.start_fit(workspace)
        st.rerun()
    elif clicked and hint:
        st.warning(plain(hint))


def _account(request: analysis.Request) -> str:
    table, predictors = request.dataset.reading.table, request.settings.predictors
    data = prepare(request.formula, table, predictors=predictors)
    return f"{count(len(data.design.names), 'coefficient')}. {rows_used(data)}"
