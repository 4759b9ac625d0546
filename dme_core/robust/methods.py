"""`posterior`: one way in to every method. docs/robust.md explains each."""

import inspect
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import pandas as pd

from dme_core.api import ConvergenceWarning
from dme_core.arguments import column_settings, refuse_unknown
from dme_core.models.progress import Watcher
from dme_core.models.settings import Settings, check_choice
from dme_core.models.threads import single_threaded_blas
from dme_core.robust.regression import FAMILIES, Regression
from dme_core.robust.result import RobustPosterior, Runner

# The module of each method's function, which takes (regression, runner, *, its own options).
_HOMES = {
    "standard": "likelihoods",
    "restricted": "restricted",
    "synthetic": "simulation",
    "abc": "simulation",
    "q_posterior": "likelihoods",
    "bayesian_bootstrap": "bootstrap",
}
METHODS = tuple(_HOMES)
COLUMN_OPTIONS = ("offset", "weights", "trials", "event", "strata", "clusters", "subset")
RUN_OPTIONS = ("weight_kind", "chains", "warmup", "draws", "workers", "seed")


def method_named(name: str) -> Callable[..., RobustPosterior]:
    check_choice("method", name, list(METHODS))
    function: Callable[..., RobustPosterior]
    function = getattr(import_module(f"dme_core.robust.{_HOMES[name]}"), name)
    return function


def posterior(
    formula: str,
    table: pd.DataFrame,
    *,
    family: str = "gaussian",
    method: str = "q_posterior",
    progress: Watcher | None = None,
    **options: Any,
) -> RobustPosterior:
    """The posterior of a regression's coefficients by one of `METHODS`.

    The options are the method's own, and these of `dme.fit`: offset, weights, weight_kind, trials,
    event, strata, clusters, subset, chains, warmup, draws, workers and seed.
    """
    function = method_named(method)
    own = list(inspect.signature(function).parameters)[2:]
    refuse_unknown(options, [*own, *COLUMN_OPTIONS, *RUN_OPTIONS])
    shared = {name: value for name, value in options.items() if name not in own}
    regression, settings = regression_of(formula, table, family, **shared)
    chosen = {name: value for name, value in options.items() if name in own}
    with single_threaded_blas():
        result = function(regression, Runner(settings, progress), **chosen)
    warn_if_capped(result, settings)
    return result


def warn_if_capped(result: RobustPosterior, settings: Settings) -> None:
    if settings.draws is None and not result.converged:
        warnings.warn("The chains have not converged.", ConvergenceWarning, stacklevel=3)


def regression_of(
    formula: str, table: pd.DataFrame, family: str, **options: Any
) -> tuple[Regression, Settings]:
    check_choice("family", family, list(FAMILIES))
    columns = {name: options.pop(name) for name in COLUMN_OPTIONS if name in options}
    table, named = column_settings(formula, table, **columns)
    # Counts take the settings that a Gaussian outcome takes.
    like = "gaussian" if family == "poisson" else family
    settings = Settings(family=like, expansion="none", **named, **options).seeded()
    return Regression.of(formula, table, family, settings), settings
