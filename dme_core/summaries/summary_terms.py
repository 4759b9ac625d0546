"""The text of a summary -> its design on the fitted rows."""

from dataclasses import replace

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.terms import Design, Formula, ModelData
from dme_core.terms.design import learn_design
from dme_core.terms.formula import parse_on
from dme_core.terms.rows import Rows


def summary_design(data: ModelData, terms: str) -> tuple[Design, Floats]:
    """The design and its matrix. Its formula has the fit's outcome and the fit's offsets."""
    rows = Rows(data.table)
    formula = _parsed(data, terms, rows)
    for name in formula.term_columns:
        if missing := int(rows.missing(name).sum()):
            raise InputError(
                f"Column '{name}' is missing in {missing:,} of the {len(rows):,} fitted rows, so "
                "it cannot be in a summary. Fit again with it among the predictors."
            )
    return learn_design(formula, rows)


def summary_formula(data: ModelData, terms: str) -> Formula:
    return _parsed(data, terms, Rows(data.table))


def _parsed(data: ModelData, terms: str, rows: Rows) -> Formula:
    if not isinstance(terms, str):
        raise InputError(f'terms must be text, such as "s(age) + region"; it is {terms!r}.')
    anchor = data.formula
    dot = {*data.predictors.names, *anchor.term_columns}
    formula = parse_on(terms, rows, outside_dot=[name for name in rows.names if name not in dot])
    if formula.outcome not in (None, anchor.outcome):
        raise InputError(
            f"The summary's outcome is {formula.outcome}, but the fit's is {anchor.outcome}. "
            "Give the right side alone."
        )
    for offset in formula.offsets:
        if offset not in anchor.offsets:
            raise InputError(f"A summary keeps the fit's own offset, so it cannot add {offset}.")
    if not formula.terms and not formula.intercept:
        raise InputError("The summary has no terms. Write 1 for a constant.")
    for name in formula.term_columns:
        if name in anchor.outcome_columns:
            raise InputError(f"Column '{name}' is in the outcome, so it cannot be in a summary.")
    return replace(formula, outcome=anchor.outcome, offsets=anchor.offsets)
