"""The values of an expression on rows with nothing missing, by a fixed list of operations."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.terms.functions import ELEMENTWISE, FACTORS, STATISTICS, arguments
from dme_core.terms.limits import MAX_LEVELS, MAX_MAGNITUDE
from dme_core.terms.rows import Factor, Rows, Values, as_factor, days, suggestion, varies
from dme_core.terms.syntax import Node, columns_in, is_call, label, walk, write

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "&": np.logical_and,
    "|": np.logical_or,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_PREFIXES: dict[str, Callable[..., Any]] = {"+": np.positive, "-": np.negative, "!": np.logical_not}
_MATCHES = ("==", "!=", "%in%")


def evaluate(node: Node, rows: Rows) -> Values:
    """One value a row. Statistics such as mean(x) must have been fixed by `settle`."""
    if node.kind == "name":
        values = rows[node.value]
        return values if isinstance(values, Factor) else rows.numbers(node.value)
    if node.kind == "constant":
        if isinstance(node.value, str):
            return Factor(np.zeros(len(rows), dtype=np.intp), (node.value,))
        return np.broadcast_to(node.value, len(rows))
    if is_call(node, "I", "offset"):
        return evaluate(arguments(node)["x"], rows)
    if is_call(node, *FACTORS):
        return _factor(node, rows)
    if is_call(node, "ifelse"):
        return _choose(node, rows)
    with np.errstate(all="ignore"):
        result: Array = _compute(node, rows)
    if result.dtype != bool:
        check_finite(result, write(node), columns_in(node), rows)
    return result


def numbers(node: Node, rows: Rows) -> Floats:
    """The values of an expression that has to be numeric. TRUE counts as 1."""
    if node.kind == "name":
        return rows.numbers(node.value)
    values = evaluate(node, rows)
    if isinstance(values, Factor):
        raise InputError(f"{write(node)} is text or a factor, where numbers are needed.")
    return values.astype(np.float64, copy=False)


def check_finite(values: Array, what: str, columns: tuple[str, ...], rows: Rows) -> None:
    if values.size == 0 or -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        return
    faults = np.nonzero(~(np.abs(values) <= MAX_MAGNITUDE))[0]
    row = int(faults.min())
    cells = " and ".join(f"'{name}' is {rows.cell(name, row)}" for name in columns[:4])
    others = len(np.unique(faults)) - 1
    raise InputError(
        f"{what} is undefined, infinite or too large in row {rows.index[row]}"
        + (f", where {cells}" if cells else "")
        + (f", and in {others:,} more." if others else ".")
    )


def constants(node: Node) -> list[Any]:
    """The values of a constant, of c(...) or of a range such as 1:5."""
    if is_call(node, "c"):
        return [value for arg in node.args for value in constants(arg)]
    if node.kind == "constant":
        return [node.value]
    if columns_in(node):
        raise InputError(f"{write(node)} must be a fixed number, or text in quotes.")
    one_row = Rows(pd.DataFrame(index=[0]))
    if node.kind == "chain" and node.value == (":",):
        first, last = sorted(float(numbers(end, one_row)[0]) for end in node.args)
        if last - first >= MAX_LEVELS:
            raise InputError(f"The range {write(node)} has more than {MAX_LEVELS:,} values.")
        return [first + step for step in range(int(last - first) + 1)]
    return [float(numbers(node, one_row)[0])]


def settle(node: Node, rows: Rows) -> Node:
    """Replace each statistic by its value on these rows, so that new rows are treated alike."""
    node = node._replace(args=tuple(settle(arg, rows) for arg in node.args))
    if not is_call(node, "scale", *STATISTICS):
        return node
    given = arguments(node)
    values = numbers(given["x"], rows)
    if node.value != "scale":
        return Node("constant", float(STATISTICS[node.value](values)))
    if len(given) == 1 and not varies(values):
        return Node("chain", ("*",), (given["x"], Node("constant", 0.0)))
    centre = _setting(given.get("center"), float(values.mean()), 0.0)
    spread = float(np.sqrt(np.sum((values - centre) ** 2) / max(len(values) - 1, 1)))
    spread = _setting(given.get("scale"), spread, 1.0)
    centred = Node("chain", ("-",), (given["x"], Node("constant", centre)))
    return Node("chain", ("/",), (centred, Node("constant", spread)))


def _setting(node: Node | None, if_true: float, if_false: float) -> float:
    if node is None:
        return if_true
    match constants(node):
        case [bool(switch)]:
            return if_true if switch else if_false
        case [float(number)]:
            return number
    raise InputError(f"scale() takes TRUE, FALSE or a number, not {write(node)}.")


def check_named_levels(node: Node, rows: Rows) -> None:
    """Refuse a comparison with a level that the column lacks: a slip would be false in all rows."""
    for part in walk(node):
        if part.kind != "chain" or part.value[0] not in _MATCHES:
            continue
        column, wanted = sorted(part.args[:2], key=lambda side: side.kind != "name")
        if column.kind != "name" or not (wanted.kind == "constant" or is_call(wanted, "c")):
            continue
        values = rows[column.value]
        if not isinstance(values, Factor) or not len(rows) or rows.holds(column.value, "boolean"):
            continue
        declared = getattr(rows.series(column.value).dtype, "categories", ())
        known = {*values.levels, *map(label, declared)}
        for level in map(label, constants(wanted)):
            if level not in known:
                raise InputError(
                    f"Column '{column.value}' has no level '{level}'."
                    + suggestion(level, sorted(known))
                )


def _compute(node: Node, rows: Rows) -> Any:
    if node.kind == "prefix":
        return _PREFIXES[node.value](numbers(node.args[0], rows))
    if is_call(node, "pmin", "pmax"):
        pick = np.minimum if node.value == "pmin" else np.maximum
        return reduce(pick, (numbers(arg, rows) for arg in node.args))
    if is_call(node, *ELEMENTWISE):
        given = arguments(node)
        result = ELEMENTWISE[node.value](numbers(given["x"], rows))
        return result / np.log(numbers(given["base"], rows)) if "base" in given else result
    if node.kind == "chain" and len(node.args) == 2 and node.value[0] in _MATCHES:
        return _match(node, rows) != (node.value[0] == "!=")
    if node.kind != "chain" or not set(node.value) <= set(_OPERATORS):
        raise InputError(f"{write(node)} cannot be computed row by row.")
    operands = (_operand(arg, node, rows) for arg in node.args)
    result = next(operands)
    for sign, operand in zip(node.value, operands, strict=True):
        result = _OPERATORS[sign](result, operand)
    return result


def _operand(node: Node, chain: Node, rows: Rows) -> Floats:
    if node.kind == "constant" and isinstance(node.value, str) and _has_dates(chain, rows):
        return np.broadcast_to(day_number(node.value), len(rows))
    return numbers(node, rows)


def _has_dates(chain: Node, rows: Rows) -> bool:
    return any(arg.kind == "name" and rows.holds(arg.value, "date") for arg in chain.args)


def day_number(text: str) -> float:
    moment = pd.to_datetime(pd.Series([text]), format="ISO8601", errors="coerce", utc=True)
    if moment.isna().any():
        raise InputError(f"'{text}' is not a date written as 2020-12-31.")
    return float(days(moment)[0])


def _match(node: Node, rows: Rows) -> Array:
    """Equality or membership: of numbers by value, and of anything else by its text."""
    left, right = node.args
    if node.value != ("%in%",):
        if left.kind == "constant":
            left, right = right, left
        if columns_in(right):
            return _same(left, right, rows)
    values, wanted = evaluate(left, rows), constants(right)
    if left.kind == "name" and rows.holds(left.value, "boolean"):
        values = rows.numbers(left.value)
        wanted = [{"true": 1, "false": 0}.get(str(each).lower(), each) for each in wanted]
    if isinstance(values, Factor):
        labels = set(map(label, wanted))
        return np.array([level in labels for level in values.levels], dtype=bool)[values.codes]
    convert = day_number if _has_dates(node, rows) else float
    try:
        return np.isin(
            values, [convert(each) if isinstance(each, str) else each for each in wanted]
        )
    except ValueError as error:
        raise InputError(f"{write(node)} compares numbers or dates with other text.") from error


def _same(left: Node, right: Node, rows: Rows) -> Array:
    first, second = evaluate(left, rows), evaluate(right, rows)
    if not (isinstance(first, Factor) and isinstance(second, Factor)):
        return np.equal(numbers(left, rows), numbers(right, rows))
    places = pd.Index(second.levels).get_indexer(pd.Index(first.levels))
    return np.equal(places[first.codes], second.codes)


def _choose(node: Node, rows: Rows) -> Values:
    """ifelse(), with each branch computed only where it is chosen, so log(x) can be guarded."""
    given = arguments(node)
    test = numbers(given["test"], rows) != 0
    branches = [
        (mask, given[key], rows.where(mask)) for key, mask in (("yes", test), ("no", ~test))
    ]
    computed = [(mask, evaluate(branch, part)) for mask, branch, part in branches]
    textual = any(isinstance(values, Factor) for _, values in computed)
    result = np.empty(len(rows), dtype=object if textual else np.float64)
    for mask, values in computed:
        if textual:
            factor = as_factor(values)
            result[mask] = np.array(factor.levels, dtype=object)[factor.codes]
        else:
            result[mask] = values
    return as_factor(result) if textual else result


def _factor(node: Node, rows: Rows) -> Factor:
    given = arguments(node)
    values = evaluate(given["x"], rows)
    if not isinstance(values, Factor) and np.any(np.abs(values) >= 2**53):
        raise InputError(f"{write(node)} has codes too long to tell apart. Store them as text.")
    factor = as_factor(values)
    listed = given.get("ref", given.get("levels"))
    if listed is None:
        return factor
    first = list(dict.fromkeys(map(label, constants(listed))))
    if "ref" in given and (len(first) != 1 or first[0] not in factor.levels):
        raise InputError(
            f"{write(node)}: the rows in use have no level {write(listed)}."
            + suggestion(first[0], factor.levels)
        )
    named, present = set(first), set(factor.levels)
    others = [level for level in factor.levels if level not in named]
    if others and "levels" in given:
        raise InputError(f"{write(node)} does not list the level '{others[0]}'.")
    levels = (*(level for level in first if level in present), *others)
    return Factor(rows.codes(factor, levels, write(node)), levels)
