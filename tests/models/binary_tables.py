"""Small binary tables, and statsmodels as the oracle for them."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special

import dme_core as dme

LINKS = {"logistic": sm.families.links.Logit(), "probit": sm.families.links.Probit()}


def binary_table(rows=200, seed=0):
    """The outcome is `y`, or `wins` of `games`."""
    rng = np.random.default_rng(seed)
    x, z, shift = rng.normal(size=(3, rows))
    chance, games = special.expit(0.8 * x - 0.4 * z + shift / 2 - 0.3), rng.integers(1, 7, rows)
    columns = {"x": x, "z": z, "shift": shift / 2, "copies": rng.integers(1, 4, rows)}
    columns |= {"g": rng.choice(list("abc"), rows), "games": games}
    return pd.DataFrame(columns).assign(y=rng.binomial(1, chance), wins=rng.binomial(games, chance))


def quick_fit(formula, table, **options):
    defaults = {"family": "logistic", "chains": 1, "warmup": 20, "draws": 12, "seed": 1}
    return dme.fit(formula, table, **defaults | options)


def glm(family, shares, matrix, weights=None, offset=None):
    likelihood = sm.families.Binomial(LINKS[family])
    return sm.GLM(shares, matrix, likelihood, offset=offset, var_weights=weights).fit(tol=1e-13)
