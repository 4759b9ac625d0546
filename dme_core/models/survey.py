"""How rows were sampled: in units, which were drawn independently within strata."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError

_LEAST_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class Survey:
    """Units that have no row left in the fit still count: a filter is a domain of the design."""

    unit_of_row: Array
    stratum_of_unit: Array

    @classmethod
    def of(cls, table: pd.DataFrame, strata: str | None, units: str | None) -> "Survey":
        """Units are nested in strata, so their numbers may start again in each."""
        stratum = np.zeros(len(table), int) if strata is None else pd.factorize(table[strata])[0]
        unit = np.arange(len(table)) if units is None else pd.factorize(table[units])[0]
        _, first, unit_of_row = np.unique(
            stratum * len(table) + unit, return_index=True, return_inverse=True
        )
        return cls(unit_of_row, stratum[first])

    def for_rows(self, rows: Array) -> "Survey":
        return replace(self, unit_of_row=self.unit_of_row[rows])

    @property
    def degrees_of_freedom(self) -> int:
        """Units less strata, among those with rows in the fit."""
        units = np.unique(self.unit_of_row)
        return len(units) - len(np.unique(self.stratum_of_unit[units]))

    @property
    def lonely_strata(self) -> int:
        return int((np.bincount(self.stratum_of_unit) == 1).sum())

    def check(self, names: str) -> None:
        if self.degrees_of_freedom < _LEAST_FREEDOM:
            raise InputError(
                f"There are too few sampling units in {names} to measure uncertainty: there must "
                f"be at least {_LEAST_FREEDOM} more units than strata."
            )

    def deviations(self, scores: Floats) -> Floats:
        """(rows, k) -> (units, k), whose cross-product is the design variance of the rows' total.

        A stratum's only unit is compared with the mean of all units, which errs on the wide side.
        """
        totals = _sum_by(self.unit_of_row, len(self.stratum_of_unit), scores)
        sizes = np.bincount(self.stratum_of_unit)
        means = _sum_by(self.stratum_of_unit, len(sizes), totals) / sizes[:, None]
        means[sizes == 1] = totals.mean(axis=0)
        inflation = np.sqrt(sizes / np.maximum(sizes - 1, 1))[self.stratum_of_unit]
        return (totals - means[self.stratum_of_unit]) * inflation[:, None]

    def rests_on_few(self, variances: Floats) -> Array:
        """By column of the rows' parts of a variance: whether it comes from too few units."""
        parts = _sum_by(self.unit_of_row, len(self.stratum_of_unit), variances)
        return parts.sum(axis=0) ** 2 < _LEAST_FREEDOM * np.sum(parts**2, axis=0)

    def standard_error(self, scores: Floats) -> float:
        """Of the total of one score a row."""
        return float(np.linalg.norm(self.deviations(scores[:, None])))

    def multiplier(self, level: float) -> float:
        """The standard errors on each side of an interval."""
        return float(special.stdtrit(self.degrees_of_freedom, (1 + level) / 2))

    def p_above(self, estimate: float, influence: Floats) -> float:
        """One-sided, against a truth of zero. `influence` is each row's part of the error."""
        t = estimate / max(self.standard_error(influence), 1e-12)
        return float(special.stdtr(self.degrees_of_freedom, -t))

    def p_value(self, estimates: Floats, influence: Floats) -> float:
        """Against all being zero, for estimates on one scale and their (rows, k) influence.

        Rao and Scott's second-order test: unlike Wald's, it holds up when units are few.
        """
        deviations = self.deviations(influence)
        covariance = deviations.T @ deviations
        if (total := np.trace(covariance)) < 1e-20:
            return 1.0
        freedom = total**2 / np.sum(covariance**2)
        return float(special.fdtrc(freedom, self.degrees_of_freedom, estimates @ estimates / total))


def shown_rows(rows: int, most: int, weights: Floats | None = None) -> Array:
    """A fixed random sample to plot. With sampling weights it is one of the population."""
    rng, count = np.random.default_rng(0), min(rows, most)
    if weights is None:
        return rng.choice(rows, count, replace=False)
    return rng.choice(rows, count, p=weights / weights.sum())


def _sum_by(group: Array, groups: int, values: Floats) -> Floats:
    members = (np.ones(len(group)), (group, np.arange(len(group))))
    return sparse.csr_array(members, shape=(groups, len(group))) @ values
