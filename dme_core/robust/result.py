"""What every robust method returns, and how its chains are run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.models.convergence import convergence_table
from dme_core.models.progress import Watcher
from dme_core.models.runner import Chain, Draws, Plan, Run
from dme_core.models.settings import Settings
from dme_core.summaries.intervals import describe


@dataclass(frozen=True, eq=False, repr=False)
class RobustPosterior:
    names: tuple[str, ...]
    draws: Floats  # (chains, draws, names)
    traces: Mapping[str, Floats] = field(default_factory=dict)  # (chains, draws, ...): "sigma", …
    row_weights: pd.Series | None = None  # from 0 to 1, where the method discounts rows
    estimand: str | None = None  # a plain sentence, where it is not the classical fit's
    notes: tuple[str, ...] = ()

    @property
    def coefficients(self) -> pd.DataFrame:
        """By name: mean, sd, and the 95% interval as lower and upper."""
        return describe(self.draws, self.names)

    @cached_property
    def convergence(self) -> pd.DataFrame:
        return convergence_table(dict(zip(self.names, np.moveaxis(self.draws, 2, 0), strict=True)))

    @property
    def converged(self) -> bool:
        return bool(self.convergence["converged"].all())

    def __repr__(self) -> str:
        warning = ["The chains have not converged."] * (not self.converged)
        lines = [self.coefficients.to_string(), self.estimand, *self.notes, *warning]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class Runner:
    """The user's choice of chains, draws, workers and seed, and whoever is watching."""

    settings: Settings
    progress: Watcher | None = None

    def run(
        self,
        chain: Callable[[np.random.Generator], Chain],
        sweep_cost: float,
        warmup: int = 0,
    ) -> Draws:
        """Until the draws named "coefficients" converge. `sweep_cost` is in rough nanoseconds."""
        settings, progress = self.settings, self.progress
        warmup = warmup if settings.warmup is None or not warmup else settings.warmup
        sweeps = int(np.clip(2e7 / sweep_cost, 1, 500))
        most = warmup + int(np.clip(1e10 / sweep_cost, 1_000, 100_000))
        plan = Plan(warmup, settings.draws, most, sweeps, sweeps, settings.workers)
        chains = [chain(rng) for rng in np.random.default_rng(settings.seed).spawn(settings.chains)]

        def watched(draws: Draws) -> dict[str, Floats]:
            return {
                str(at): each for at, each in enumerate(np.moveaxis(draws["coefficients"], 2, 0))
            }

        report = None if progress is None else lambda snapshot, _: progress(snapshot)
        return Run(chains, plan, watched, report).finish()


class IndependentDraws:
    """A chain with no memory. `draw(count, rng)` gives that many draws by name."""

    def __init__(
        self, draw: Callable[[int, np.random.Generator], Draws], rng: np.random.Generator
    ) -> None:
        self._draw, self._rng = draw, rng

    def advance(self, draws: int, thin: int) -> Draws:
        return self._draw(draws, self._rng)
