"""A summary as a list of terms, in the order in which they were added."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from dme_core.summaries.projection import Projection
from dme_core.summaries.summary_terms import summary_formula
from dme_core.terms import ModelData, Term
from dme_core.terms.functions import arguments
from dme_core.terms.syntax import is_call, read, walk, write

# `Fit.project`, which remembers its results.
Projecting = Callable[[str | None], Projection]


@dataclass(frozen=True, eq=False)
class Summary:
    data: ModelData
    terms: tuple[Term, ...]
    intercept: bool

    @classmethod
    def of(cls, data: ModelData, text: str | None) -> "Summary":
        if text is None:
            return cls(data, data.formula.terms, data.formula.intercept)
        formula = summary_formula(data, text)
        # A formula puts its interactions last, wherever they were typed.
        sums = (node for node in walk(read(text)) if node.kind == "chain" and "+" in node.value)
        typed = {write(part): place for place, part in enumerate(next(sums, read("1")).args)}
        terms = formula.terms
        if all(term.label in typed for term in terms):
            terms = tuple(sorted(terms, key=lambda term: typed[term.label]))
        return cls(data, terms, formula.intercept)

    @property
    def text(self) -> str:
        """The right side. The fit's offset goes without saying."""
        formula = replace(self.data.formula, terms=self.terms, intercept=self.intercept, offsets=())
        return formula.right

    def has(self, term: Term) -> bool:
        return any(set(term.factors) == set(mine.factors) for mine in self.terms)

    def plus(self, additions: Iterable[str]) -> "Summary":
        """With these terms at its end. A curve takes the place of its line."""
        result = self
        for text in additions:
            for term in summary_formula(self.data, text).terms:
                if not result.has(term):
                    line = curve_variable(term)
                    kept = (mine for mine in result.terms if mine.label != line)
                    result = replace(result, terms=(*kept, term))
        return result


def curve_variable(term: Term) -> str | None:
    """The x of a plain s(x)."""
    call = read(term.factors[0])
    if is_call(call, "s") and "by" not in arguments(call):
        return write(arguments(call)["x"])
    return None
