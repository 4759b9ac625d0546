"""Wilkinson and Rogers' operators, as R reads them: a right side becomes a list of terms."""

from collections.abc import Sequence

from dme_core.errors import InputError
from dme_core.terms.functions import CURVES, SMOOTHS, check
from dme_core.terms.limits import MAX_EXPANSION_STEPS, MAX_TERMS
from dme_core.terms.syntax import Node, quote, write

# Each term's variables in the order typed, keyed so that a:b and b:a are the same term.
Terms = dict[frozenset[str], tuple[str, ...]]


def expand(right: Node, dot: Sequence[str]) -> tuple[list[tuple[str, ...]], bool]:
    """The terms, lowest order first, each as its variables' texts; and whether 1 is among them."""
    expansion = _Expansion(dot)
    terms = expansion.terms(right, adding=True)
    return sorted(terms.values(), key=len), expansion.intercept


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.intercept = True
        self.steps = 0

    def terms(self, node: Node, adding: bool) -> Terms:
        if node.kind == "dot":
            self.count(len(self.dot), len(self.dot))
            return {frozenset([text]): (text,) for text in map(quote, self.dot)}
        if node.kind in ("name", "call"):
            check(node, (*CURVES, *SMOOTHS, "offset"))
            text = write(node)
            return {frozenset([text]): (text,)}
        if node.kind == "constant":
            if node.value not in (0, 1):
                advice = "Back-ticks, not quotes, go round a column's name."
                if not isinstance(node.value, str):
                    advice = "Arithmetic goes inside I(), and a name like this in back-ticks."
                raise InputError(f"{write(node)} is not a term. {advice}")
            self.intercept = bool(node.value) == adding
            return {}
        if node.kind == "prefix" and node.value != "!":
            return self.total((node.value,), node.args, adding)
        sign = node.value[0]
        if sign in ("+", "-"):
            return self.total(("+", *node.value), node.args, adding)
        if sign == "^":
            return self.power(node, adding)
        if sign in (":", "*", "/", "%in%"):
            return self.product(node, adding)
        check(node)
        note = " Random effects are not supported." if sign == "|" else ""
        raise InputError(f"{write(node)} is not a term. A condition goes inside I().{note}")

    def total(self, signs: Sequence[str], args: Sequence[Node], adding: bool) -> Terms:
        result: Terms = {}
        for sign, arg in zip(signs, args, strict=True):
            terms = self.terms(arg, adding == (sign == "+"))
            if sign == "+":
                self.add(result, terms)
            else:
                for key in terms:
                    result.pop(key, None)
        return result

    def product(self, node: Node, adding: bool) -> Terms:
        if any(arg.kind in ("constant", "prefix") for arg in node.args):
            raise InputError(
                f"{write(node)} is not a term. For arithmetic, write I({write(node)})."
            )
        result = self.terms(node.args[0], adding)
        for sign, arg in zip(node.value, node.args[1:], strict=True):
            other = self.terms(arg, adding)
            crossed = self.cross(
                _merged(result) if sign == "/" else result,
                _merged(other) if sign == "%in%" else other,
            )
            if sign == "*":
                self.add(result, other)
            result = self.add(result, crossed) if sign in ("*", "/") else crossed
        return result

    def power(self, node: Node, adding: bool) -> Terms:
        base, exponent = node.args
        if base.kind in ("name", "call", "constant"):
            raise InputError(
                f"Among the terms, ^ crosses a sum with itself, so {write(node)} adds no power. "
                f"Write I({write(node)})."
            )
        order = exponent.value
        if not (isinstance(order, float) and order.is_integer() and order >= 1):
            raise InputError(f"The power in {write(node)} must be a whole number, 1 or more.")
        result = terms = self.terms(base, adding)
        for _ in range(min(int(order), len(terms)) - 1):
            result = self.cross(terms, result)
        return result

    def cross(self, left: Terms, right: Terms) -> Terms:
        result: Terms = {}
        for key, first in left.items():
            for other, second in right.items():
                if (both := key | other) not in result:
                    result[both] = tuple(dict.fromkeys(first + second))
                self.count(1 + len(both) // 10, len(result))
        return result

    def add(self, result: Terms, terms: Terms) -> Terms:
        for key, variables in terms.items():
            result.setdefault(key, variables)
        self.count(len(terms), len(result))
        return result

    def count(self, steps: int, size: int) -> None:
        self.steps += steps
        if size > MAX_TERMS:
            raise InputError(f"The formula expands to more than {MAX_TERMS:,} terms, the limit.")
        if self.steps > MAX_EXPANSION_STEPS:
            raise InputError("The formula crosses too many terms to expand. Write it more simply.")


def _merged(terms: Terms) -> Terms:
    variables = tuple(dict.fromkeys(text for term in terms.values() for text in term))
    return {frozenset(variables): variables} if variables else {}
