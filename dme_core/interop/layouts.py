"""Draws as other samplers lay them out -> (chains, draws, fitted rows)."""

from typing import Any

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.settings import COUNT_LIMITS

_SAMPLE = ("chain", "draw")


def by_chain_draw_and_row(draws: Any, complete: Array, row_axis: int | None) -> Floats:
    """A new array. `complete` marks the table's rows that the formula can use."""
    values, counts = _numbers(draws, "draws"), (len(complete), int(complete.sum()))
    if values.ndim not in (2, 3):
        raise InputError(
            "draws must be an array by draw and row, or by chain, draw and row; its shape is "
            f"{values.shape}."
        )
    if _is_labelled(draws):
        row_axis = -1
    if row_axis is None:
        row_axis = _row_axis(values.shape, counts)
    if not isinstance(row_axis, int | np.integer) or not -values.ndim <= row_axis < values.ndim:
        raise InputError(f"row_axis must be an axis of draws, such as 0 or -1; it is {row_axis!r}.")
    if values.shape[row_axis] not in counts:
        also = f", of which {counts[1]:,} are complete" * (counts[0] != counts[1])
        raise InputError(
            f"draws has the shape {np.shape(draws)}, but the table has {counts[0]:,} rows{also}. "
            "Give the table that was fitted, in the same order."
        )
    values = np.moveaxis(values, row_axis, -1)
    if values.ndim == 2:
        values = values[None]
    chains, length, rows = values.shape
    (_, most_chains), (least_draws, _) = COUNT_LIMITS["chains"], COUNT_LIMITS["draws"]
    if not 0 < chains <= most_chains or length < least_draws:
        raise InputError(
            f"draws reads as {chains:,} chains of {length:,} draws. There may be {most_chains} "
            f"chains, of at least {least_draws} draws each; chains come before draws."
        )
    return values.compress(complete if rows == len(complete) else np.ones(rows, bool), axis=-1)


def sigma_by_chain_and_draw(sigma: Any, shape: tuple[int, ...]) -> Floats:
    values = _numbers(sigma, "sigma")
    if values.shape not in (shape, (np.prod(shape),)):
        raise InputError(
            f"sigma must have one number for each draw, in the shape {shape}; its shape is "
            f"{values.shape}. Leave out its warm-up."
        )
    if not (np.isfinite(values) & (values > 0)).all():
        raise InputError("sigma must be positive and finite in every draw.")
    return values.reshape(shape).copy()


def _is_labelled(draws: Any) -> bool:
    return set(_SAMPLE) <= set(getattr(draws, "dims", ()))


def _numbers(draws: Any, name: str) -> Floats:
    try:
        return np.asarray(draws.transpose(*_SAMPLE, ...) if _is_labelled(draws) else draws, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be one array of numbers, such as posterior['mu']; this "
            f"{type(draws).__name__} is not."
        ) from None


def _row_axis(shape: tuple[int, ...], counts: tuple[int, int]) -> int:
    if shape[0] in counts and shape[-1] in counts:
        raise InputError(
            f"draws has the shape {shape}, so either end could be the table's rows. Say which: "
            "row_axis=-1 for dbarts, or row_axis=0 for stochtree."
        )
    return 0 if shape[0] in counts else -1
