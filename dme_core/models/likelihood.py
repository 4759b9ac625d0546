"""The log-likelihood of each fitted row under each draw."""

import numpy as np
from scipy import special

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.families import weights_of
from dme_core.models.posterior import Posterior

_ALL = slice(None)


def log_likelihood(
    posterior: Posterior, predictor: Floats, rows: slice = _ALL, draws: slice = _ALL
) -> Floats:
    """For a block (`draws`, `rows`) of the predictor, given without the offset.

    Constants are included, and `alpha` is not. A binary row of weight w counts as w such rows.
    """
    response, link = posterior.response, posterior.family.link
    if response.survey is not None:
        raise InputError(
            "Leave-one-out and the log-likelihood by row need independent rows of equal standing, "
            "and this fit has sampling weights, strata or clusters. The verdict allows for them, "
            "as does selection by cross-validation."
        )
    values, weights = response.values[rows], response.weights[rows]
    whole = predictor + response.offset[rows]
    if link is not None:
        copies = weights_of(posterior.data, posterior.settings)[rows]
        trials = weights / copies
        orders = -np.log1p(trials) - special.betaln(trials * values + 1, trials * (1 - values) + 1)
        return weights * link.log_likelihood(whole, values) + copies * orders
    if posterior.settings.family != "gaussian":
        raise InputError(f"The {posterior.settings.family} family has no log-likelihood by row.")
    if "sigma" not in posterior.traces:
        raise InputError("The log-likelihood needs the noise SD: give `sigma` to from_draws.")
    precision = weights / posterior.traces["sigma"].reshape(-1, 1)[draws] ** 2
    return (np.log(precision / (2 * np.pi)) - precision * (values - whole) ** 2) / 2
