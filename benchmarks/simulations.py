"""Simulated tables, each with its true mean."""

import numpy as np
import pandas as pd

from dme_core.arrays import Floats


def table_of(predictors: Floats, outcome: Floats) -> pd.DataFrame:
    names = [f"x{column + 1}" for column in range(predictors.shape[1])]
    return pd.DataFrame(predictors, columns=names).assign(y=outcome)


def quadratic(rows: int, curve: float, sigma: float, seed: int) -> tuple[pd.DataFrame, Floats]:
    """The paper's section 4.1: five normal predictors with slopes 1/√5, plus curve × x1²."""
    rng = np.random.default_rng([rows, round(100 * curve), round(sigma), seed])
    x = rng.normal(size=(rows, 5))
    mean = x.sum(axis=1) / np.sqrt(5) + curve * x[:, 0] ** 2
    return table_of(x, mean + sigma * rng.normal(size=rows)), mean


def friedman(rows: int, seed: int, columns: int = 10) -> tuple[pd.DataFrame, Floats]:
    """Friedman's function of five uniform predictors, among others that play no part."""
    rng = np.random.default_rng([rows, seed])
    x = rng.random((rows, columns))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    mean += 10 * x[:, 3] + 5 * x[:, 4]
    return table_of(x, mean + rng.normal(size=rows)), mean
