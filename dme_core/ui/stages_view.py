"""The Two stages page."""

from functools import partial
from typing import NoReturn

import pandas as pd
import streamlit as st

from dme_core.figures import stages as figure
from dme_core.formatting import figures, with_interval
from dme_core.modular.comparison import BOOTSTRAP, Comparison, compare, ready_model
from dme_core.ready_models import READY_MODELS
from dme_core.ui.jobs import Job
from dme_core.ui.markdown import plain
from dme_core.ui.model_choices import DEFAULTS
from dme_core.ui.session import current_workspace
from dme_core.ui.stages_form import Setup, form
from dme_core.ui.watching import JobHeadlines, open_without_result
from dme_core.ui.widgets import bound, choice, headline, panel, text_table

_HEADLINES = JobHeadlines(
    unstarted="Should a doubtful model change the trusted one that feeds it?",
    running="Running both stages…",
    failed="The run could not be completed.",
    cancelled="The run was cancelled.",
    outdated="The table or the columns have changed since the last run.",
)
_ABOUT = (
    "A full posterior lets the doubtful module pull on the trusted one. A cut posterior does not. "
    "Pick a model to see both, and every step between."
)


def require_comparison(setup: Setup) -> Comparison:
    """The finished run of this setup. Short of that, the page ends here."""
    job = current_workspace().job(_job(setup), setup)
    if job is None or job.state != "done":
        _before_the_result(setup, job)
    return job.result


def _job(setup: Setup) -> str:
    """A kind for each model and source, so that a look at a sample costs no result."""
    return f"two stages: {setup.model}" + " sample" * (setup.dataset is None)


def _before_the_result(setup: Setup, job: Job | None) -> NoReturn:
    workspace = current_workspace()
    open_without_result(job, _job(setup), _HEADLINES, _ABOUT)
    with st.container(key="stages-form"):
        form(workspace, setup)
    if setup.unset:
        st.info(f"Still to choose: {', '.join(setup.unset)}.")
        st.stop()
    build = partial(ready_model, setup.model, setup.edited, dict(setup.roles))
    model = workspace.memo("two-stage model", setup, build)
    left, right = st.columns([1, 5], vertical_alignment="center")
    with left:
        if st.button("Run both stages", type="primary", icon=":material/play_arrow:"):
            work = partial(compare, model, seed=DEFAULTS.seed)
            workspace.start(_job(setup), lambda report: work(progress=report), setup)
            st.rerun()
    right.caption(plain(" ".join(model.notes)))
    st.stop()


def opening(setup: Setup, comparison: Comparison) -> None:
    name, advised = comparison.model.headline, comparison.path.advised
    ends = {0.0: "With feedback cut", 1.0: "With full feedback"}
    estimate = with_interval(*comparison.tables[advised].loc[name][["mean", "lower", "upper"]])
    headline(f"{ends.get(advised, f'At influence {advised:g}')}, {_named(name)} is {estimate}.")
    st.markdown(f"**{plain(comparison.path.sentence)}**")
    for line in comparison.warnings:
        st.warning(plain(line))
    title = READY_MODELS[setup.model].title
    with st.expander(f"**Change the model or its columns** · {title} · {plain(setup.table_name)}"):
        form(current_workspace(), setup)


@st.fragment
def along_the_path(comparison: Comparison) -> None:
    """A fragment, so that the slider redraws this alone."""
    influence, name = _controls(comparison)
    left, right = st.columns(2)
    with left:
        panel(
            f"How does feedback move {_named(name)}?",
            figure.posteriors(comparison, name, influence),
            "95% intervals above their densities. Green follows the slider."
            + " The bootstrap is a cut that does not trust either module's error model."
            * (BOOTSTRAP in comparison.tables),
            "stages-posteriors",
        )
    with right:
        panel(
            "Which influence predicts best?",
            figure.scores(comparison, influence),
            "Leave-one-out log density (elpd), less the cut's; higher is better. "
            + _judge(comparison),
            "stages-scores",
        )
    _trusted_module(comparison, influence)
    _numbers(comparison, name, influence)


def _judge(comparison: Comparison) -> str:
    conflict = comparison.path.conflict
    if comparison.model.cut_because or (conflict and conflict.flagged):
        return "Here the cut is advised whatever the scores: a biased fit can still predict well."
    return "Only the trusted rows guide the advice, as the doubtful ones reward their own fault."


def _named(name: str) -> str:
    return name if " " in name else f"the {name}"


def _controls(comparison: Comparison) -> tuple[float, str]:
    model, path = comparison.model, comparison.path
    # A new result starts at its own advice.
    held = current_workspace().memo("influence", comparison, lambda: {"value": path.advised})
    ends = {0.0: "0 (cut)", 1.0: "1 (full)"}
    left, right = st.columns([3, 1], gap="large")
    with left:
        influence = bound(
            st.select_slider,
            "Influence of the doubtful module, from cut to full",
            "stages influence",
            held["value"],
            lambda new: held.update(value=new),
            options=path.influences,
            format_func=lambda at: ends.get(at, f"{at:g}"),
        )
    with right:
        name = choice(
            st.selectbox, "Quantity to show", "stages quantity", model.headline, options=model.names
        )
    return influence, name


def _trusted_module(comparison: Comparison, influence: float) -> None:
    overlap, quantities = comparison.overlap, len(comparison.model.trusted_names)
    if quantities == 1:
        return
    places = st.columns(2 if overlap else 1)
    with places[0]:
        panel(
            "How far is the trusted module pulled?",
            figure.trusted(comparison, influence),
            "95% intervals. The cut uses the trusted data alone, so any move from it is feedback."
            + f" These are the {figure.MOST_TRUSTED} of {quantities:,} that move most."
            * (quantities > figure.MOST_TRUSTED),
            "stages-trusted",
        )
    if overlap:
        with places[1]:
            panel(
                "Do the groups overlap?",
                figure.overlap(overlap),
                "Each row needs rows of the other group with a similar score. The shade, "
                f"beyond the reach of one group, holds {overlap.share_outside:.1%} of the rows.",
                "stages-overlap",
            )


def _numbers(comparison: Comparison, name: str, influence: float) -> None:
    st.subheader(plain(f"Estimates of {_named(name)}"), anchor=False)
    table = comparison.estimates(name, influence)
    shown = {
        "Posterior": table.index,
        "Estimate (95% interval)": [*map(with_interval, table["mean"], table.lower, table.upper)],
        "SD": table["sd"].map(figures),
    }
    text_table(pd.DataFrame(shown))
    for line in comparison.notes:
        st.caption(plain(line))
    st.caption(
        "The linear form, a mixture of the two ends, would give the full posterior a weight "
        f"of {comparison.path.linear_weight:.2f}. The seed is {comparison.seed}."
    )
