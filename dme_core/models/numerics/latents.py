"""Latent variables that turn a binary regression into a weighted Gaussian one."""

from typing import NamedTuple

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.compiled import kernel
from dme_core.models.numerics.polya_gamma import polya_gamma

NO_LATENTS, LOGISTIC, PROBIT = range(3)


class Latents(NamedTuple):
    kind: int
    successes: Floats
    trials: Floats
    base: Floats  # the part of each row's predictor that is not sampled, offset included


def no_latents() -> Latents:
    return Latents(NO_LATENTS, np.empty(0), np.empty(0), np.empty(0))


@kernel()
def normal_above(bound: float, rng: np.random.Generator) -> float:
    """A standard normal given that it exceeds `bound`, however far out (Robert 1995)."""
    if not bound >= 0.5:  # NaN too, which then leaves at once
        while True:
            draw = abs(rng.standard_normal()) if bound >= 0 else rng.standard_normal()
            if not draw <= bound:
                return draw
    rate = (bound + np.sqrt(bound * bound + 4)) / 2
    while True:
        draw = bound + rng.standard_exponential() / rate
        if not (draw - rate) ** 2 > 2 * rng.standard_exponential():
            return draw


@kernel()
def draw_latents(
    latents: Latents, predictor: Array, target: Array, weights: Array, rng: np.random.Generator
) -> None:
    """Given the predictor less its base, make target ~ Normal(predictor, 1/weights) by row."""
    for row in range(len(latents.trials)):
        trials, successes = latents.trials[row], latents.successes[row]
        whole = latents.base[row] + predictor[row]
        if latents.kind == LOGISTIC:
            # A small fraction of a trial draws weights so slight that single precision would lose
            # the predictor beside the target. The floor is at most 0.2% of the mean.
            weight = max(polya_gamma(trials, whole, rng), trials / (4e3 + 1e3 * abs(whole)))
            target[row], weights[row] = (
                (successes - trials / 2) / weight - latents.base[row],
                weight,
            )
            continue
        noise = 0.0
        for trial in range(int(trials)):
            side = 1.0 if trial < successes else -1.0
            noise += side * normal_above(-side * whole, rng)
        target[row], weights[row] = predictor[row] + noise / trials, trials
