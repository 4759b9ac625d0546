"""`dme diagnose`: the main job, gathered in one record that is printed as text or as JSON."""

import argparse
import json
import math
import warnings
from dataclasses import asdict
from typing import Any

from dme_core import api
from dme_core.cli.flags import FIT, given
from dme_core.cli.running import progress_line, read_file
from dme_core.cli.text import diagnosis_text
from dme_core.models.sampling import checked_inputs
from dme_core.models.settings import Settings
from dme_core.summaries.projection import Projection
from dme_core.summaries.residual_tree import MAX_LEAVES, MIN_SHARE, check_tree_size
from dme_core.summaries.summary_terms import summary_design
from dme_core.tables import Reading


def run(arguments: argparse.Namespace) -> str:
    options = given(arguments, FIT)
    tree_size = (
        MAX_LEAVES if arguments.max_leaves is None else arguments.max_leaves,
        MIN_SHARE if arguments.min_share is None else arguments.min_share,
    )
    # A slip in any flag is reported before the wait for the fit, not after it.
    settings = Settings(**options)
    check_tree_size(*tree_size)
    reading = read_file(arguments)
    if arguments.summary is not None:
        data, _ = checked_inputs(arguments.formula, reading.table, settings)
        summary_design(data, arguments.summary)

    with progress_line() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", api.ConvergenceWarning)  # the result says so
        fit = api.fit(arguments.formula, reading.table, progress=progress, **options)
    record = _fit_record(arguments.file, reading, fit)
    record["anchor"] = _projection_record(fit.project(), tree_size)
    record["summary"] = None
    if arguments.summary is not None:
        record["summary"] = _projection_record(fit.project(arguments.summary), tree_size)
    if arguments.json:
        return json.dumps(_strict(record), indent=2, allow_nan=False)
    return diagnosis_text(record)


def _fit_record(file: str, reading: Reading, fit: api.Fit) -> dict[str, Any]:
    data = fit.data
    chains, draws = fit.shape
    return {
        "file": file,
        "reading": list(reading.decisions),
        "rows": {
            "read": data.rows_read,
            "used": len(data.table),
            "dropped": data.rows_read - len(data.table),
            "missing": data.dropped,
        },
        "settings": asdict(fit.settings),
        "convergence": {
            "converged": fit.converged,
            "note": fit.convergence_note,
            "chains": chains,
            "draws": draws,
            "quantities": fit.convergence.reset_index(names="name").to_dict("records"),
        },
    }


def _projection_record(projection: Projection, tree_size: tuple[int, float]) -> dict[str, Any]:
    tree = projection.residual_tree(*tree_size)
    leaves = tree.leaves.assign(expression=[tree.nodes[i].expression for i in tree.leaves.index])
    design = projection.design
    # A spline's coefficients mean nothing one by one.
    splines = [
        name
        for term in design.formula.terms
        if term.smooth
        for name in design.names[design.slices[term.label]]
    ]
    lower, upper = projection.r2_interval
    return {
        "formula": projection.formula,
        "collinear": list(design.aliased),
        "r2": projection.r2,
        "r2_lower": lower,
        "r2_upper": upper,
        "misfit": projection.misfit,
        "coefficients": projection.comparison.drop(splines).reset_index().to_dict("records"),
        "residual_tree": {"explained": tree.explained, "leaves": leaves.to_dict("records")},
    }


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
