"""Further summaries of a regression, which no choice of its coefficients can match at will."""

from collections.abc import Iterable

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.settings import check_choice

LABELS = {
    "spread": "spread of the residuals",
    "skew": "skew of the residuals",
    "tails": "tails of the residuals",
    "zeros": "share of zeros",
}


def named_checks(checks: str | Iterable[str], family: str) -> tuple[str, ...]:
    if not isinstance(checks, Iterable):
        raise InputError(f"checks must be a list of names from {', '.join(LABELS)}.")
    names = [checks] if isinstance(checks, str) else list(checks)
    for name in names:
        check_choice("Each of checks", name, list(LABELS))
    if family == "gaussian" and "zeros" in names:
        raise InputError(
            "A Gaussian model never simulates a zero: the check 'zeros' is for counts."
        )
    return tuple(dict.fromkeys(names))


def check_values(checks: tuple[str, ...], outcomes: Array, residuals: Floats) -> Floats:
    """(tables, rows) -> (tables, checks), each on a scale where it is roughly normal."""
    if not checks:
        return np.empty((len(outcomes), 0))
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    squares = centred**2
    variance = np.maximum(squares.mean(axis=1), 1e-12)
    values = {
        "spread": np.log(variance) / 2,
        "skew": np.arcsinh((squares * centred).mean(axis=1) / variance**1.5),
        "tails": -variance / np.maximum(np.sqrt((squares**2).mean(axis=1)), 1e-12),
        "zeros": (outcomes == 0).mean(axis=1),
    }
    return np.column_stack([values[name] for name in checks])
