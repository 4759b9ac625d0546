"""Posteriors whose draws are known exactly, so that summaries can be checked without a sampler."""

import numpy as np
import pandas as pd

from dme_core.api import Fit
from dme_core.models.families import family_named
from dme_core.models.settings import Settings
from dme_core.terms import prepare


class KnownExpansion:
    """Each draw is its own combination of the functions `basis(codes)`, by (function, row)."""

    def __init__(self, basis, weights):
        self.basis, self.weights = basis, weights

    def at(self, codes):
        functions = np.array(self.basis(codes), dtype=float)
        return lambda draws: self.weights[draws] @ functions


def known_fit(formula, table, basis=None, *, chains=2, draws=20, spread=0.1, **options):
    """Every coefficient, of the anchor and of the basis, is drawn from N(1, spread²)."""
    random = np.random.default_rng(0)
    settings = Settings(**options)
    extra = [name for name in (settings.weights, settings.offset) if name]
    data = prepare(formula, table, predictors=settings.predictors, extra=extra)
    response = family_named("gaussian").response(data, settings)
    raw = random.normal(1, spread, (chains, draws, data.matrix.shape[1]))
    predictor, expansion = raw.reshape(chains * draws, -1) @ data.matrix.T, None
    if basis:
        codes = data.predictors.encode(data.table)
        weights = random.normal(1, spread, (chains * draws, len(basis(codes))))
        expansion = KnownExpansion(basis, weights)
        predictor += expansion.at(codes)(slice(None))
    anchor = family_named("gaussian").projector(data.matrix, response, data.design.intercept)
    projected = anchor(predictor)
    return Fit(
        data=data,
        response=response,
        settings=settings,
        raw_coefficients=raw,
        expansion=expansion,
        traces={},
        anchor_r2=projected.r2.reshape(chains, draws),
        anchor_coefficients=projected.coefficients.reshape(raw.shape),
        sweeps=draws,
        seconds=0.0,
    )


def all_draws(fit, table=None):
    return fit.predictor_at(table)(slice(None))


def random_table(rows=400, seed=1):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": random.normal(size=rows),
            "x": random.uniform(-1, 1, rows),
            "z": random.uniform(-1, 1, rows),
            "g": random.choice(list("abcd"), rows),
            "w": random.uniform(0.2, 3, rows),
        }
    )
