"""What a change in a list does to a formula."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dme_core.errors import InputError
from dme_core.terms import Formula, Term, quote
from dme_core.terms.formula import columns_of, parse_on
from dme_core.terms.rows import Rows

_EMPTY = Formula(outcome=None, terms=(), intercept=True, offsets=())


@dataclass(frozen=True)
class Draft:
    """A formula that is being edited, kept as text under `name` in a workspace's choices.

    Each edit starts from what is there at that moment, so quick edits in two lists both count.
    """

    choices: dict[str, Any]
    name: str
    table: pd.DataFrame
    outside_dot: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.choices.get(self.name, "")

    @property
    def formula(self) -> Formula:
        """While the text has a mistake, the last formula that made sense."""
        last = f"parsed {self.name}"
        with suppress(InputError):
            self.choices[last] = self.parsed() if self.text.strip() else _EMPTY
        return self.choices.get(last, _EMPTY)

    def parsed(self) -> Formula:
        return parse_on(self.text, Rows(self.table), self.outside_dot)

    def write(self, text: str) -> None:
        self.choices[self.name] = text


def with_terms(formula: Formula, labels: Sequence[str]) -> str:
    """Other terms, with the same outcome, intercept and offsets. Parsing the text checks them."""
    kept = [label for label in dict.fromkeys(labels) if label != formula.outcome]
    terms = tuple(Term((label,), (), smooth=False) for label in kept)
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
