"""Where is my model wrong, and what should I write instead?"""

import streamlit as st

from dme_core.ui import binary_view, convergence_view, projection_view, refinement, summary_form
from dme_core.ui.watching import require_fit

fit = require_fit()
refinement.require_expansion(fit)
top = st.container()
summary = summary_form.summary_editor(fit)
with top:
    refinement.opening(fit, summary)
    projection_view.notes(fit)
    convergence_view.warning(fit)
if summary is not None:
    refinement.panels(summary)
    refinement.misfit_tree(summary)
    binary_view.section(summary)
