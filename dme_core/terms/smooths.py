"""The blocks of s(), te() and ti()."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.terms.coding import Block, curve_coding, curve_values, learn_coding, whole_numbers
from dme_core.terms.curves import smoothing_spline
from dme_core.terms.expressions import settle
from dme_core.terms.functions import arguments
from dme_core.terms.limits import MAX_BASIS_SIZE
from dme_core.terms.rows import Rows, check_cells
from dme_core.terms.syntax import Node, read, write

_CURVE_KNOTS = 10
_MARGIN_KNOTS = 5


def learn_smooths(labels: Sequence[str], rows: Rows) -> Iterator[tuple[str, tuple[Block, ...]]]:
    """Each smooth's blocks. A te() is its interaction plus the margins that no other term has."""
    calls = {label: read(label) for label in labels}
    covered = {
        write(_variables(call)[0])
        for call in calls.values()
        if len(_variables(call)) == 1 and "by" not in arguments(call)
    }
    for label, call in calls.items():
        margins = _margins(call, rows)
        if "by" in arguments(call):
            yield label, _varying(margins[0], write(arguments(call)["by"]), rows)
        elif len(margins) == 1:
            yield label, (margins[0],)
        elif call.value == "ti":
            yield label, (_tensor(margins),)
        else:
            by_text = dict(zip(map(write, _variables(call)), margins, strict=True))
            new = [margin for text, margin in by_text.items() if text not in covered]
            covered.update(by_text)
            yield label, (*new, _tensor(margins))


def _variables(call: Node) -> tuple[Node, ...]:
    return (arguments(call)["x"],) if call.value == "s" else arguments(call)["..."].args


def _margins(call: Node, rows: Rows) -> list[Block]:
    variables = _variables(call)
    if arguments(call).get("bs", Node("constant", "cr")) != Node("constant", "cr"):
        raise InputError(
            f'In {write(call)}, the only basis is bs="cr", the cubic regression spline.'
        )
    if len(variables) > 3 or len(set(variables)) < len(variables):
        raise InputError(f"{write(call)} must have at most three variables, all different.")
    default = _CURVE_KNOTS if call.value == "s" else _MARGIN_KNOTS
    sizes = whole_numbers(call, "k", default, 3, MAX_BASIS_SIZE)
    if len(sizes) not in (1, len(variables)):
        raise InputError(f"In {write(call)}, k must be one number, or one for each variable.")
    margins = []
    for variable, size in zip(variables, sizes * len(variables), strict=False):
        check_cells(len(rows), size, write(call))
        settled = settle(variable, rows)
        pieces, roughness = smoothing_spline(curve_values(call, settled, rows), size)
        margins.append(Block((curve_coding(write(call), settled, pieces),), roughness))
    return margins


def _tensor(margins: list[Block]) -> Block:
    roughness: Floats = reduce(np.add.outer, (margin.roughness for margin in reversed(margins)))
    return Block(tuple(margin.codings[0] for margin in margins), roughness.ravel())


def _varying(curve: Block, by: str, rows: Rows) -> tuple[Block, ...]:
    """A curve for each level of a factor, or a coefficient of a number that varies smoothly."""
    multiplier = learn_coding(by, rows)
    product = replace(
        curve,
        codings=(*curve.codings, multiplier),
        roughness=np.tile(curve.roughness, multiplier.width),
    )
    if multiplier.levels:
        return (product,)
    # As in mgcv, a number's coefficient is not centred, so it has a constant part.
    return Block((multiplier,), np.zeros(multiplier.width)), product
