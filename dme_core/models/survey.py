"""How rows were sampled: in units, which were drawn independently within strata."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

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


def _sum_by(group: Array, groups: int, values: Floats) -> Floats:
    members = (np.ones(len(group)), (group, np.arange(len(group))))
    return sparse.csr_array(members, shape=(groups, len(group))) @ values
