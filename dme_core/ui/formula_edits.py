"""What a change in a list does to a formula. Each function returns the new formula's text."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from dme_core.terms import Formula, Term, quote
from dme_core.terms.formula import columns_of

EMPTY = Formula(outcome=None, terms=(), intercept=True, offsets=())


def with_terms(formula: Formula, labels: Sequence[str]) -> str:
    """Other terms, with the same outcome, intercept and offsets. Parsing the text checks them."""
    terms = tuple(Term((label,), (), smooth=False) for label in dict.fromkeys(labels))
    return str(replace(formula, terms=terms))


def with_outcome(formula: Formula, outcome: str | None) -> str:
    """Another outcome, whose columns leave the right side."""
    taken = set(columns_of([outcome] if outcome else []))
    terms = tuple(term for term in formula.terms if taken.isdisjoint(term.columns))
    return str(replace(formula, outcome=outcome, terms=terms))


def with_extras(
    summary: Formula, anchor: Formula, offered: Collection[str], chosen: Sequence[str]
) -> str:
    """Of the `offered` terms, just the `chosen`. A curve takes the place of the anchor's line."""
    line_of = {curve_term(name): quote(name) for name in anchor.term_columns}
    lines = {term.label for term in anchor.terms}
    curve_for = {line_of[label]: label for label in chosen if label in line_of}
    labels = []
    for label in (term.label for term in summary.terms):
        if label not in offered or label in chosen:
            labels.append(curve_for.get(label, label))
        elif line_of.get(label) in lines:
            labels.append(line_of[label])
    return with_terms(summary, [*labels, *chosen])


def curve_term(column: str) -> str:
    return f"s({quote(column)})"


def pair_term(first: str, second: str, curved: Collection[str]) -> str:
    """A smooth surface if both columns can bend, and otherwise their product."""
    if first in curved and second in curved:
        return f"te({quote(first)}, {quote(second)})"
    return f"{quote(first)}:{quote(second)}"
