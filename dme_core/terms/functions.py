"""The functions that a formula may name, and their arguments. Anything else is refused."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dme_core.errors import InputError
from dme_core.terms.syntax import COMPARISONS, Node, is_call, write

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceiling": np.ceil,
    "sin": np.sin,
    "cos": np.cos,
    "as.numeric": np.positive,
}
STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda values: np.std(values, ddof=1) if len(values) > 1 else 0.0,
}
FACTORS = ("factor", "as.factor", "C", "relevel")
CURVES = ("poly", "ns", "bs")
SMOOTHS = ("s", "te", "ti")

# "?" marks an optional argument, "=" one that must be named, and "..." any number of values.
_SIGNATURES = {
    **dict.fromkeys([*ELEMENTWISE, "I", "as.factor", "C", "offset"], "x"),
    **dict.fromkeys(STATISTICS, "x na.rm="),
    **dict.fromkeys(["pmin", "pmax", "c"], "..."),
    **dict.fromkeys(["te", "ti"], "... k= bs="),
    "log": "x base?",
    "scale": "x center? scale?",
    "ifelse": "test yes no",
    "factor": "x levels?",
    "relevel": "x ref",
    "poly": "x degree? raw=",
    "ns": "x df? knots?",
    "bs": "x df? knots? degree?",
    "s": "x k= by= bs=",
    "cbind": "successes failures",
}
_PLACES = {
    **dict.fromkeys([*CURVES, *SMOOTHS, "offset"], "as a term of its own, on the right of ~"),
    "cbind": "as the outcome",
    "c": "after %in%, or to list knots or levels",
}


def arguments(call: Node) -> dict[str, Node]:
    """A call's arguments by name. Those matched by "..." come as one call of c()."""
    if call.value not in _SIGNATURES:
        raise InputError(
            f"{call.value}() is not a function that a formula can use. "
            f"These are: {', '.join(sorted(_SIGNATURES, key=str.lower))}."
        )
    slots = _SIGNATURES[call.value].split()
    names = [slot.rstrip("?=") for slot in slots]
    options = [arg for arg in call.args if arg.kind == "option"]
    unnamed = tuple(arg for arg in call.args if arg.kind != "option")
    if "..." in slots and unnamed:
        unnamed = (Node("call", "c", unnamed),)
    bound = {option.value: option.args[0] for option in options}
    free = [n for n, slot in zip(names, slots, strict=True) if "=" not in slot and n not in bound]
    bound |= dict(zip(free, unnamed, strict=False))
    required = {slot for slot in slots if slot[-1] not in "?="}
    if len(bound) < len(options) + len(unnamed) or not required <= set(bound) <= set(names):
        usage = ", ".join(slot.replace("?", "=") for slot in slots)
        advice = " For a surface in two columns, write te(x, z)." if call.value == "s" else ""
        raise InputError(f"{write(call)} does not match {call.value}({usage}).{advice}")
    return bound


def check(node: Node, allowed: tuple[str, ...] = ()) -> None:
    """Refuse an expression unless all of it is permitted.

    `allowed` names the functions with a place of their own that may stand outermost.
    """
    if node.kind == "dot":
        raise InputError("'.' stands for columns only among the terms, not inside a function.")
    if node.kind == "call":
        arguments(node)
        if node.value in _PLACES and node.value not in allowed:
            raise InputError(f"{write(node)} can stand only {_PLACES[node.value]}.")
    signs: tuple[str, ...] = node.value if node.kind == "chain" else ()
    if "~" in signs:
        raise InputError("A formula has one ~, between the outcome and the terms.")
    if len(signs) > 1 and signs[0] in COMPARISONS:
        raise InputError(f"Write {write(node)} as separate comparisons joined by &.")
    takes_list = "%in%" in signs or is_call(node, "factor", "ns", "bs")
    for place, arg in enumerate(node.args):
        check(arg, ("c",) if node.kind == "option" or (place and takes_list) else ())
