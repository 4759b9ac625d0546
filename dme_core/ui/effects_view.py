"""Refine's views of shapes: the summary's terms, the fit's local effects, and its variables."""

import streamlit as st

from dme_core.api import Fit
from dme_core.figures.effects import MOST_BARS, effect_figure, surface_figure, variable_use_figure
from dme_core.summaries.effects import (
    Effect,
    PairEffect,
    local_columns,
    plottable_terms,
    term_effect,
)
from dme_core.summaries.projection import Projection
from dme_core.ui.widgets import choice, kept, panel

_DENSITY = "The grey bars show where the rows are."


def curves(fit: Fit, summary: Projection) -> None:
    names = plottable_terms(summary)
    if not names:
        st.caption("This summary is a constant, so it has no term to draw.")
        return
    name = choice(st.selectbox, "Term to draw", "drawn term", names[0], options=names, width=420)
    effect = kept(fit, "effect", (summary, name), lambda: term_effect(summary, name), "Drawing…")
    surface = effect.surface if isinstance(effect, PairEffect) else None
    places = st.columns(1 if surface is None else 2)
    with places[0]:
        panel(f"How does {name} act in the summary?", effect_figure(effect), _how(effect), "effect")
    if surface is not None:
        with places[1]:
            figure = surface_figure(surface, effect.scale)
            panel("The whole surface", figure, "It is blank where no row is near.", "surface")


def _how(effect: Effect | PairEffect) -> str:
    reading = "The summary's effect with its 95% band, beside your model's."
    if isinstance(effect, PairEffect):
        reading = f"One slice for each value of {effect.by.name}. Without an interaction, they "
        reading += "would be parallel."
    if effect.averaged_over:
        reading += f" It is averaged over {', '.join(effect.averaged_over)}."
    return f"{reading} {_DENSITY}"


def accumulated(fit: Fit, _: Projection) -> None:
    names = local_columns(fit)
    name = choice(
        st.selectbox, "Column to move", "moved column", names[0], options=names, width=420
    )
    effect = kept(fit, "local", name, lambda: fit.local_effects(name), "Moving the rows…")
    panel(
        f"How does the flexible fit change along {name}?",
        effect_figure(effect),
        "Accumulated local effects, with a 95% band: each row is moved only a little, so the "
        f"curve stays near the data. It does not depend on the summary. {_DENSITY}",
        "local",
    )


def variables(fit: Fit, _: Projection) -> None:
    use = kept(fit, "variables", None, fit.variable_use, "Exchanging each variable…")
    first = f" These are the first {MOST_BARS} of {len(use):,}." * (len(use) > MOST_BARS)
    panel(
        "Which variables does the expansion use?",
        variable_use_figure(use),
        "The share of what your model misses that involves each variable, with a 95% interval. "
        "An interaction counts for each of its variables, so the shares can add to over 100%. "
        f"They say nothing of how large the misfit is.{first}",
        "variables",
    )
