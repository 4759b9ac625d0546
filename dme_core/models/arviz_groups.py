"""A posterior as the groups of labelled arrays that ArviZ reads."""

from typing import TYPE_CHECKING

import numpy as np

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.likelihood import log_likelihood
from dme_core.models.posterior import Posterior

if TYPE_CHECKING:
    from xarray import DataTree

MAX_POINTWISE = 250_000_000  # 2 GB
_SAMPLE = ("chain", "draw")


def arviz_groups(posterior: Posterior, pointwise: bool) -> "DataTree":
    try:
        import xarray
    except ImportError as error:
        raise ImportError("Converting a fit for ArviZ needs xarray: pip install xarray") from error

    data, response = posterior.data, posterior.response
    samples = {name: np.arange(size) for name, size in zip(_SAMPLE, posterior.shape, strict=True)}
    # ArviZ selects rows by label, so labels that repeat give way to positions.
    index = data.table.index
    usable = index.is_unique and index.nlevels == 1
    rows = {"row": index.to_numpy() if usable else np.arange(len(index))}
    scalars = {"summary_r2": posterior.anchor_r2, **posterior.traces}
    groups = {
        "posterior": xarray.Dataset(
            {"coefficients": ((*_SAMPLE, "term"), posterior.anchor_coefficients.copy())}
            | {name: (_SAMPLE, draws.copy()) for name, draws in scalars.items()},
            samples | {"term": list(data.design.names)},
            {"inference_library": "dme", "formula": str(data.formula)},
        ),
        "observed_data": xarray.Dataset({"y": ("row", response.values.copy())}, rows),
        "constant_data": xarray.Dataset(
            {
                "weights": ("row", response.weights.copy()),
                "offset": ("row", response.offset.copy()),
            },
            rows,
        ),
    }
    if pointwise:
        terms = {"y": ((*_SAMPLE, "row"), _pointwise(posterior))}
        groups["log_likelihood"] = xarray.Dataset(terms, samples | rows)
    return xarray.DataTree.from_dict(groups)


def _pointwise(posterior: Posterior) -> Floats:
    draws, rows = posterior.anchor_r2.size, len(posterior.data.table)
    if draws * rows > MAX_POINTWISE:
        raise InputError(
            f"The log-likelihood of {draws:,} draws in {rows:,} rows is more than the limit of "
            f"{MAX_POINTWISE:,} numbers. Fit with fewer draws, or leave it out."
        )
    result, start = np.empty((draws, rows)), 0
    for block in posterior.draw_blocks():
        part = slice(start, start + len(block))
        result[part], start = log_likelihood(posterior, block, draws=part), part.stop
    return result.reshape(*posterior.shape, rows)
