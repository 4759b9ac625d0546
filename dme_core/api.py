"""`fit`, and what can be asked of its result. See docs/api.md."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dme_core.errors import InputError
from dme_core.models.arviz_groups import arviz_groups
from dme_core.models.binary import class_name
from dme_core.models.posterior import Posterior
from dme_core.models.progress import Watcher
from dme_core.models.sampling import sample
from dme_core.models.settings import Settings
from dme_core.summaries.density import (
    ConditionalDensity,
    Distance,
    conditional_density,
    density_gap,
)
from dme_core.summaries.intervals import LEVEL
from dme_core.summaries.mending.ladder import ladder
from dme_core.summaries.mending.search import Mended, mend
from dme_core.summaries.mending.suggestions import COUNT, suggest
from dme_core.summaries.mending.tracking import track
from dme_core.summaries.prediction import posterior_interval, posterior_mean
from dme_core.summaries.projection import Projection, project
from dme_core.summaries.recent import Recent
from dme_core.summaries.summary_terms import summary_formula
from dme_core.summaries.verdict import TOLERANCE, Verdict, judge

if TYPE_CHECKING:
    from xarray import DataTree


class ConvergenceWarning(UserWarning):
    """A fit that was to run until it converged reached its cap first."""


class Fit(Posterior):
    """The posterior of an anchor plus its expansion."""

    @classmethod
    def of(cls, posterior: Posterior) -> "Fit":
        result = cls.__new__(cls)
        vars(result).update(vars(posterior))  # its fields, and whatever it has already cached
        return result

    def predict(self, new: pd.DataFrame | None = None) -> pd.Series:
        """The posterior mean on the outcome's scale (default: in the fitted rows).

        A row with a missing value gets NaN.
        """
        index = self._index(new)
        return pd.Series(posterior_mean(self, new), index=index, name="mean")

    def predict_interval(
        self, new: pd.DataFrame | None = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """By row: mean, lower, upper. The interval is for the mean, not for a new outcome."""
        index = self._index(new)
        ends = posterior_interval(self, new, level)
        return pd.DataFrame(ends, index=index, columns=["mean", "lower", "upper"])

    def project(self, terms: str | None = None, method: str = "kl") -> Projection:
        """Summarise the fit by the anchor, or by `terms` such as "s(age) + region"."""
        key = (self._spelled_out(terms), str(method))
        return self._projections.get(key, lambda: project(self, terms, method))

    def verdict(self, tolerance: float = TOLERANCE, terms: str | None = None) -> Verdict:
        """Whether the anchor, or the summary `terms`, keeps this share of the flexible fit."""
        return judge(self.project(terms), tolerance)

    def suggest(self, terms: str | None = None, count: int = COUNT) -> pd.DataFrame:
        """What the anchor, or the summary `terms`, lacks: best first, with the R² after adding."""
        key = ("suggest", repr(terms), repr(count))
        return self._answers.get(key, lambda: suggest(self, terms, count)).copy()

    def mend(self, tolerance: float = TOLERANCE, terms: str | None = None) -> Mended:
        """Add a few terms to the anchor, or to `terms`, until the draws meet the tolerance."""
        return mend(self, self.project, tolerance, terms)

    def ladder(self, terms: str | None = None, tolerance: float = TOLERANCE) -> pd.DataFrame:
        """The R² and the verdict from the anchor to the summary `terms`, a term at a time."""
        return ladder(self.data, self.project, terms, tolerance)

    def track(self, coefficient: str, terms: str | None = None) -> pd.DataFrame:
        """One of the anchor's coefficients: classical, projected, and under richer summaries."""
        key = ("track", repr(coefficient), repr(terms))
        return self._answers.get(key, lambda: track(self, self.project, coefficient, terms)).copy()

    def conditional_density(
        self, at: Mapping[str, Any] | pd.DataFrame | None = None, grid: ArrayLike | None = None
    ) -> ConditionalDensity:
        """For the density family: the outcome's density at these covariates, others typical."""
        return conditional_density(self, at, grid)

    def density_gap(self) -> Distance:
        """For the density family: how far the densities are from the anchor's normal curves."""
        return density_gap(self)

    def to_arviz(self, log_likelihood: bool = False) -> "DataTree":
        """The draws as ArviZ takes them. The log-likelihood has a number for each draw and row."""
        return arviz_groups(self, log_likelihood)

    @cached_property
    def _projections(self) -> Recent[Projection]:
        return Recent()

    @cached_property
    def _answers(self) -> Recent[Any]:
        return Recent()

    def _spelled_out(self, terms: str | None) -> str | None:
        """One text for every way of typing a summary."""
        return None if terms is None else summary_formula(self.data, terms).right

    def _index(self, new: pd.DataFrame | None) -> pd.Index:
        return self.data.table.index if new is None else _checked_table(new).index

    def _origin(self) -> str:
        return f"expansion {self.settings.expansion}, seed {self.settings.seed}"

    def __repr__(self) -> str:
        used = len(self.data.table)
        chains, draws = self.shape
        return (
            f"Fit of {self.data.formula}\n"
            f"Family {self.settings.family}, {self._origin()}.\n"
            f"Rows: {used:,} used, {self.data.rows_read - used:,} dropped. "
            f"Chains: {chains}, of {draws:,} draws each, in {self.seconds:.1f} s.\n"
            + "".join(f"{note}\n" for note in (*self.notes, self.convergence_note))
            + "See .project() for the summary R² and the coefficients."
        )


def fit(
    formula: str,
    table: pd.DataFrame,
    *,
    family: str = Settings.family,
    expansion: str = Settings.expansion,
    predictors: str | Iterable[str] | None = None,
    trees: int | None = None,
    k: float | None = None,
    kernel: str = Settings.kernel,
    orthogonal: bool = Settings.orthogonal,
    rho: float | None = None,
    gp_sd: float | None = None,
    gp_prior: str = Settings.gp_prior,
    rank: int | None = None,
    coefficient_sd: float | None = None,
    alpha: float = Settings.alpha,
    offset: str | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    trials: str | ArrayLike | None = None,
    event: object = None,
    chains: int = Settings.chains,
    warmup: int | None = None,
    draws: int | None = None,
    workers: int | None = None,
    seed: int | None = None,
    progress: Watcher | None = None,
    **unknown: Any,
) -> Fit:
    """Fit the regression `formula` plus a flexible expansion that is shrunk toward zero.

    `predictors` are the columns that the expansion sees (default: the formula's). `offset`,
    `weights` and `trials` each take a column's name, or one number a row. Without `draws`, the
    chains run until they converge. `progress` is called with each `Progress`, and may raise
    `Cancelled`. docs/api.md explains the rest.
    """
    _refuse_unknown(unknown)
    table, columns = column_settings(formula, table, predictors, offset, weights, trials, event)
    settings = Settings(
        family=family,
        expansion=expansion,
        trees=trees,
        k=k,
        kernel=kernel,
        orthogonal=orthogonal,
        rho=rho,
        gp_sd=gp_sd,
        gp_prior=gp_prior,
        rank=rank,
        coefficient_sd=coefficient_sd,
        alpha=alpha,
        chains=chains,
        warmup=warmup,
        draws=draws,
        workers=workers,
        seed=seed,
        **columns,
    )
    result = Fit.of(sample(formula, table, settings, progress))
    if draws is None and not result.converged:
        warnings.warn(result.convergence_note, ConvergenceWarning, stacklevel=2)
    return result


def column_settings(
    formula: str,
    table: pd.DataFrame,
    predictors: str | Iterable[str] | None,
    offset: str | ArrayLike | None,
    weights: str | ArrayLike | None,
    trials: str | ArrayLike | None,
    event: object,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table with a column for each array given, and the settings that name its parts."""
    if not isinstance(formula, str):
        raise InputError(
            f'The formula comes first, as text such as "y ~ x"; it is a {type(formula).__name__}.'
        )
    table, offset = _as_column(_checked_table(table), offset, "offset")
    table, weights = _as_column(table, weights, "weights")
    table, trials = _as_column(table, trials, "trials")
    return table, {
        "predictors": _as_names(predictors),
        "offset": offset,
        "weights": weights,
        "trials": trials,
        "event": None if event is None else class_name(event),
    }


def _refuse_unknown(options: Iterable[str]) -> None:
    known = [*(field.name for field in fields(Settings)), "progress"]
    for name in options:
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The options are {', '.join(known)}."
        raise InputError(f"There is no option {name!r}. {hint}")


def _checked_table(table: object) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The table must be a pandas DataFrame; it is a {type(table).__name__}. "
            "dme.read_table reads one from a file."
        )
    return table


def _as_names(predictors: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if predictors is None:
        return None
    if isinstance(predictors, str):
        return (predictors,)
    if not isinstance(predictors, Iterable):
        raise InputError(f"predictors must be a list of column names; it is {predictors!r}.")
    return tuple(predictors)


def _as_column(table: pd.DataFrame, values: Any, role: str) -> tuple[pd.DataFrame, str | None]:
    """The table with a column that holds `values`, and that column's name."""
    if values is None or isinstance(values, str):
        return table, values
    if np.ndim(values) != 1 or len(values) != len(table):
        raise InputError(
            f"{role} must be a column's name, or one number for each of the table's "
            f"{len(table):,} rows; its shape is {np.shape(values)}."
        )
    if isinstance(values, pd.Series):
        if not values.index.equals(table.index):
            if not (values.index.is_unique and values.index.isin(table.index).all()):
                raise InputError(
                    f"The index of {role} is not the table's. To match rows by position, "
                    "pass its .to_numpy()."
                )
            values = values.reindex(table.index)
        # table["w"] means what "w" means: the column stays out of `.`, and new rows can supply it.
        if isinstance(values.name, str) and values.equals(table.get(values.name)):
            return table, values.name
    name = f"({role})"
    while name in table:
        name = f"({name})"
    return table.assign(**{name: values}), name
