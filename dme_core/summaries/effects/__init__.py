"""What a term, a variable or a subgroup does, read from the draws without a refit."""

from dme_core.summaries.effects.axes import Axis, Effect
from dme_core.summaries.effects.local import local_columns, local_effects
from dme_core.summaries.effects.subgroups import Subgroup, subgroup
from dme_core.summaries.effects.terms import PairEffect, Surface, plottable_terms, term_effect
from dme_core.summaries.effects.use import variable_use

__all__ = [
    "Axis",
    "Effect",
    "PairEffect",
    "Subgroup",
    "Surface",
    "local_columns",
    "local_effects",
    "plottable_terms",
    "subgroup",
    "term_effect",
    "variable_use",
]
