"""Formula -> checked terms -> design matrix. The only place that codes factors."""

from dme_core.terms.design import Design
from dme_core.terms.formula import Formula, Term, parse
from dme_core.terms.model_data import ModelData, prepare
from dme_core.terms.predictors import Predictors
from dme_core.terms.syntax import literal, quote

__all__ = [
    "Design",
    "Formula",
    "ModelData",
    "Predictors",
    "Term",
    "literal",
    "parse",
    "prepare",
    "quote",
]
