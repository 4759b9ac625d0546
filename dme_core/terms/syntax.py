"""R's expression grammar: text to a tree and back. Nothing here evaluates anything."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dme_core.errors import InputError
from dme_core.terms.limits import MAX_FORMULA_CHARACTERS, MAX_MAGNITUDE, MAX_NESTING


class Node(NamedTuple):
    """One piece of a formula.

    `value` is the column of a "name", the value of a "constant", the function of a "call", the
    keyword of an "option" or the sign of a "prefix". A "chain" is a run of operators of equal
    precedence, with one between each pair of `args`, so that a long sum is not a deep tree.
    """

    kind: str
    value: Any = None
    args: tuple["Node", ...] = ()


COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_INFIX = {"~": 1, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%in%": 8, ":": 9, "^": 11}
_INFIX |= dict.fromkeys(COMPARISONS, 5)
_PREFIX = {"!": 4, "+": 10, "-": 10}
_SYNONYMS = {"**": "^", "&&": "&", "||": "|"}
_TRUTHS = {"TRUE": True, "FALSE": False}
_SWITCHES = ("raw", "center", "scale", "na.rm")
_SWITCH_WORDS = {"T": True, "F": False, "True": True, "False": False}
# Quoted when written, so that the text also runs in R and no column passes for the intercept.
_RESERVED = re.compile(
    "TRUE|FALSE|NA|NULL|NaN|Inf|if|else|for|in|while|repeat|next|break|function|Intercept"
)
_NAME = r"\.?[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<word>{_NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<sign>%in%|\*\*|&&|\|\||[=!<>]=|[-+*/:^~|&!<>=(),.])
    |(?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)


def quote(name: str) -> str:
    """A column's name as it is written in a formula."""
    name = str(name)
    plain = re.fullmatch(_NAME, name) and not name.startswith("_")
    return name if plain and not _RESERVED.fullmatch(name) else _enclose(name, "`")


def literal(value: object) -> str:
    """A level or a number as it is written in a formula."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float | np.integer | np.floating):
        return label(value)
    return _enclose(str(value), '"')


def label(value: object) -> str:
    """The text of a level. 2 and 2.0 are one level, however the column was stored."""
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0).removesuffix(".0")
    return str(value)


def _enclose(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def check_length(text: str) -> None:
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise InputError(
            f"The formula has {len(text):,} characters; the limit is {MAX_FORMULA_CHARACTERS:,}."
        )


@lru_cache(maxsize=512)
def read(text: str) -> Node:
    """The tree of a formula or of one expression."""
    check_length(text)
    tree = _Reader(text).whole()
    # Operators deepen the tree on its left without the reader going any deeper.
    layer, depth = [tree], 0
    while layer := [arg for node in layer for arg in node.args]:
        _check_depth(depth := depth + 1)
    return tree


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"The formula is nested more than {MAX_NESTING} deep.")


def write(node: Node) -> str:
    """The canonical text of a tree, which reads back to the same tree."""
    match node.kind:
        case "name":
            return quote(node.value)
        case "constant":
            return literal(node.value)
        case "dot":
            return "."
        case "option":
            return f"{node.value}={write(node.args[0])}"
        case "call":
            return f"{node.value}({', '.join(map(write, node.args))})"
        case "prefix":
            return str(node.value) + _operand(node.args[0], node)
    signs = ["", *(sign if sign in "^:/" else f" {sign} " for sign in node.value)]
    return "".join(sign + _operand(arg, node) for sign, arg in zip(signs, node.args, strict=True))


def _operand(node: Node, parent: Node) -> str:
    return f"({write(node)})" if _precedence(node) <= _precedence(parent) else write(node)


def _precedence(node: Node) -> float:
    if node.kind == "chain":
        return _INFIX[node.value[0]]
    if node.kind == "constant" and isinstance(node.value, float) and node.value < 0:
        return _PREFIX["-"]
    return _PREFIX[node.value] if node.kind == "prefix" else math.inf


def walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        yield from walk(arg)


def columns_in(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.value for part in walk(node) if part.kind == "name"))


def is_call(node: Node, *functions: str) -> bool:
    return node.kind == "call" and node.value in functions


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Reader:
    """Precedence climbing over the tokens of one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [
            _Token(str(found.lastgroup), _SYNONYMS.get(found[0], found[0]), found.start())
            for found in _TOKEN.finditer(text)
        ]
        self.tokens += [_Token("end", "", len(text))] * 2
        self.position = 0

    @property
    def ahead(self) -> _Token:
        return self.tokens[self.position]

    def take(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, sign: str) -> bool:
        found = self.ahead.text == sign
        self.position += found
        return found

    def whole(self) -> Node:
        self.accept("~")
        node = self.expression(0, 0)
        if self.ahead.kind != "end":
            raise self.unexpected(self.ahead)
        return node

    def expression(self, floor: int, depth: int) -> Node:
        """Read operators that bind more tightly than `floor`."""
        _check_depth(depth)
        node = self.operand(depth + 1)
        while (level := _INFIX.get(self.ahead.text, 0)) > floor:
            signs, args = [], [node]
            while _INFIX.get(self.ahead.text) == level:
                signs.append(self.take().text)
                # A power groups from the right: 2^3^2 is 2^(3^2).
                args.append(self.expression(level - (signs[-1] == "^"), depth + 1))
            node = Node("chain", tuple(signs), tuple(args))
        return node

    def operand(self, depth: int) -> Node:
        token = self.take()
        if token.kind == "number":
            if float(token.text) > MAX_MAGNITUDE:
                raise InputError(f"The number {token.text[:30]} in the formula is too large.")
            return Node("constant", float(token.text))
        if token.kind in ("text", "quoted"):
            content = re.sub(r"""\\([\\`"'])""", r"\1", token.text[1:-1])
            return Node("constant" if token.kind == "text" else "name", content)
        if token.text in _TRUTHS:
            return Node("constant", _TRUTHS[token.text])
        if token.kind == "word":
            return self.call(token.text, depth) if self.accept("(") else Node("name", token.text)
        if token.text in _PREFIX:
            return Node("prefix", token.text, (self.expression(_PREFIX[token.text], depth),))
        if token.text == ".":
            return Node("dot")
        if token.text != "(":
            raise self.unexpected(token)
        node = self.expression(0, depth)
        self.close()
        return node

    def call(self, function: str, depth: int) -> Node:
        args = []
        if self.ahead.text != ")":
            args.append(self.argument(depth))
            while self.accept(","):
                args.append(self.argument(depth))
        self.close()
        return Node("call", function, tuple(args))

    def argument(self, depth: int) -> Node:
        if self.ahead.kind != "word" or self.tokens[self.position + 1].text != "=":
            return self.expression(0, depth)
        keyword = self.take().text
        self.take()
        value = self.expression(0, depth)
        # Anywhere else T and F are columns.
        if keyword in _SWITCHES and value.kind == "name" and value.value in _SWITCH_WORDS:
            value = Node("constant", _SWITCH_WORDS[value.value])
        return Node("option", keyword, (value,))

    def close(self) -> None:
        if self.ahead.kind == "end":
            raise InputError("The formula has a '(' that is never closed.")
        if not self.accept(")"):
            raise self.unexpected(self.ahead)

    def unexpected(self, token: _Token) -> InputError:
        if not self.text.strip():
            return InputError("The formula is empty. Write one such as y ~ x + z.")
        before = self.text[max(0, token.start - 30) : token.start].strip()
        if token.kind == "end":
            return InputError(f"The formula ends too early, after '{before}'.")
        place = f"after '{before}'" if before else "at its start"
        if token.text in ("`", '"', "'"):
            return InputError(f"The formula has a {token.text} {place} that is never closed.")
        advice = {
            "=": "Write ~ after the outcome, and == to compare.",
            ")": "Check the parentheses.",
        }.get(
            token.text,
            "Join terms with +, and put a name that has spaces or symbols in back-ticks: "
            "`blood pressure`.",
        )
        return InputError(f"The formula has an unexpected '{token.text[:30]}' {place}. {advice}")
