"""The outcome as the likelihood sees it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dme_core.arrays import Array, Floats
from dme_core.errors import InputError
from dme_core.models.survey import Survey


@dataclass(frozen=True, eq=False)
class Response:
    """One entry a row. Weights are ones, and offsets zeros, where the user gave none.

    A binary outcome's values are shares of events, and its weights include the trials.
    """

    values: Floats
    weights: Floats
    offset: Floats
    event: str | None = None  # what a binary outcome counts, such as "switch = yes"
    survey: Survey | None = None  # where rows are not independent draws of equal standing
    # With sampling weights: each row's own, of mean one. They say how much of the population a row
    # stands for, and nothing of its noise.
    sampling_weights: Floats | None = None
    design_effect: float = 1.0  # the likelihood's power is divided by it

    def for_rows(self, rows: Array) -> "Response":
        return replace(
            self,
            values=self.values[rows],
            weights=self.weights[rows],
            offset=self.offset[rows],
            survey=self.survey and self.survey.for_rows(rows),
            sampling_weights=None if self.sampling_weights is None else self.sampling_weights[rows],
        )

    @property
    def sampled(self) -> bool:
        return self.sampling_weights is not None

    @property
    def sizes(self) -> Floats:
        """What a row adds to a share: its part of the population if sampled, and otherwise one."""
        return self.weights / self.weights.mean() if self.sampled else np.ones(len(self.weights))

    @property
    def precision(self) -> Floats:
        """The part of the weights that divides a row's variance: trials and precision weights."""
        return (
            self.weights if self.sampling_weights is None else self.weights / self.sampling_weights
        )


def numbers(column: pd.Series, role: str) -> Floats:
    """A column that has to be numeric, such as "The weights column 'w'"."""
    if not pd.api.types.is_numeric_dtype(column):
        parsed = pd.to_numeric(column.astype(object), errors="coerce")
        words = column[parsed.isna() & column.notna()]
        if len(words):
            raise InputError(f"{role} must hold numbers, but it holds {str(words.iloc[0])!r}.")
        column = parsed
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"{role} is infinite in row {column.index[np.isinf(values)][0]}.")
    return values
