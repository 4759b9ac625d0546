"""The tree sampler for a fit, with as many trees as the table calls for."""

from dataclasses import replace
from functools import partial

import numpy as np

from dme_core.models.anchor import WorkingRegression
from dme_core.models.pooling import Pooled
from dme_core.models.sampler import Sampler
from dme_core.models.settings import Settings
from dme_core.models.trees.chain import TreeChain
from dme_core.models.trees.model import TreeModel
from dme_core.terms import ModelData

MANY_TREES = 80
_PILOT_SWEEPS = 40
_STRONG_MISFIT = 0.75  # the pilot's σ over the anchor's


def tree_sampler(
    data: ModelData, pooled: Pooled, regression: WorkingRegression, settings: Settings
) -> Sampler:
    model = TreeModel.of(data, pooled, regression, settings)
    notes: tuple[str, ...] = ()
    if settings.trees is None and model.prior.learns_scale and _misfit_is_strong(model):
        model = replace(model, trees=MANY_TREES)
        notes = (f"The anchor misses a great deal, so the forest has {MANY_TREES} trees.",)
    return Sampler(partial(TreeChain, model), model.freeze, model.sweep_cost, notes)


def _misfit_is_strong(model: TreeModel) -> bool:
    """A few trees would then grow deep, and deep trees mix slowly.

    The pilot's seed is fixed, so that the choice depends on the table alone.
    """
    if not model.regression.noise.scale:
        return False
    sigma = TreeChain(model, np.random.default_rng(0)).advance(1, _PILOT_SWEEPS)["sigma"][0]
    return bool(sigma < _STRONG_MISFIT * model.regression.sigma_unit)
