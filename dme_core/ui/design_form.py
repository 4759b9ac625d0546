"""The Fit page's weights, strata and clusters."""

import streamlit as st

from dme_core.models.settings import WEIGHT_KINDS, weight_kinds_for
from dme_core.ui.expert_form import setting
from dme_core.ui.markdown import plain
from dme_core.ui.model_choices import ModelChoices
from dme_core.ui.widgets import bound

_COLUMNS = {
    "weights": ("Weights", "A column of weights. You will be asked what they mean."),
    "strata": ("Strata", "The groups within which a survey drew its sampling units."),
    "clusters": (
        "Clusters or sampling units",
        "Rows that belong together, such as a school's pupils or a survey's primary units.",
    ),
}


def section(model: ModelChoices) -> None:
    for place, (name, words) in zip(st.columns(3), _COLUMNS.items(), strict=True):
        if name in model.values:
            with place:
                setting(model, name, *words)
    with st.container():  # always there, so that the settings below stay unfolded
        if model.values["weights"]:
            _kind(model)
        if unused := model.unused_design:
            st.warning(
                plain(
                    f"A {model.values['family']} anchor takes no strata or clusters, so this fit "
                    f"ignores {' and '.join(unused)}. A linear or logistic one allows for them."
                )
            )


def _kind(model: ModelChoices) -> None:
    family = model.values["family"]
    kinds = weight_kinds_for(family)
    bound(
        st.radio,
        plain(f"What do the weights in {model.values['weights']} mean?"),
        "weight_kind",
        model.values["weight_kind"],
        lambda kind: model.store("weight_kind", kind),
        options=kinds,
        format_func=WEIGHT_KINDS.get,
    )
    if "sampling" not in kinds:
        st.caption(f"A {family} anchor takes no sampling weights. A linear or logistic one does.")
