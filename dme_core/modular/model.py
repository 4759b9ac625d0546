"""The interface by which any two-module model is defined. See docs/modular.md."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from dme_core.arrays import Floats
from dme_core.errors import InputError

_CELLS = 200_000  # points × rows, in one call of a model's function


class TwoModules(ABC):
    """A trusted module f₁(X | φ) that feeds a doubtful one, f₂(Y | ζ, φ).

    Set `trusted_names`, `doubtful_names` and `outcome`, and write the two log-likelihoods.
    Every method takes many points at once: `phi` is (points, len(trusted_names)) and `zeta` is
    (points, len(doubtful_names)). Each parameter ranges over the whole real line: use a log or a
    logit, and undo it in `report`. Methods may be called from several threads at once.
    """

    trusted_names: tuple[str, ...]
    doubtful_names: tuple[str, ...]
    outcome: Floats  # Y, one number a row
    shared_rows: bool = False  # whether row i of both modules is one sampled unit
    cut_because: str | None = None  # a sentence, where feedback does harm even without conflict
    notes: tuple[str, ...] = ()

    @abstractmethod
    def trusted_log_likelihood(self, phi: Floats) -> Floats:
        """(points, rows). The total, (points,), will do, but not for scores or the bootstrap."""

    @abstractmethod
    def doubtful_log_likelihood(self, zeta: Floats, phi: Floats, outcome: Floats) -> Floats:
        """(points, rows). `outcome` is Y or replicates of it, (rows,) or (points, rows)."""

    def trusted_log_prior(self, phi: Floats) -> Floats:
        """(points,). Flat by default."""
        return np.zeros(len(phi))

    def doubtful_log_prior(self, zeta: Floats, phi: Floats) -> Floats:
        """(points,). Flat by default. If it depends on φ, it must be normalised."""
        return np.zeros(len(zeta))

    def start(self) -> tuple[Floats, Floats]:
        """One φ and one ζ of positive density, from which modes are sought."""
        return np.zeros(len(self.trusted_names)), np.zeros(len(self.doubtful_names))

    @property
    def names(self) -> tuple[str, ...]:
        """What `report` gives."""
        return (*self.doubtful_names, *self.trusted_names)

    @property
    def headline(self) -> str:
        """The quantity to show first."""
        return self.names[0]

    def report(self, zeta: Floats, phi: Floats) -> Floats:
        """(points, len(names)): the quantities of interest."""
        return np.hstack([zeta, phi])

    def simulate(self, zeta: Floats, phi: Floats, rng: np.random.Generator) -> Floats | None:
        """(points, rows): a replicate of Y for each point. The conflict check needs it."""
        return None

    def draw_doubtful_prior(self, phi: Floats, rng: np.random.Generator) -> Floats | None:
        """A ζ for each φ. Give it if the prior is informative, for the conflict check to test."""
        return None

    # Shortcuts, for a model that knows better than the general method. None asks for that method.

    def first_stage(self, influence: float) -> "FirstStage | None":
        """A sampler of (ζ̃, φ), with the doubtful likelihood raised to the power `influence`."""
        return None

    def draw_doubtful(self, phi: Floats, rng: np.random.Generator) -> Floats | None:
        """An exact draw from π(ζ | Y, φ) for each φ."""
        return None

    def divergence(self, outcomes: Floats) -> Floats | None:
        """KL(π(φ | X, Y) ‖ π(φ | X)) for each Y of (replicates, rows)."""
        return None

    def exact_conflict(self) -> tuple[float, float] | None:
        """That divergence for the observed Y, and its tail probability."""
        return None

    def left_out(
        self, influence: float, auxiliary: Floats, zeta: Floats, phi: Floats
    ) -> tuple[Floats, Floats] | None:
        """Each module's leave-one-out log densities by row, given draws of ζ̃, ζ and φ.

        Each is (rows,) if it is exact, or else (draws, rows) terms for importance sampling.
        """
        return None


# Takes a chain's generator, and returns a function that gives its next `count` draws of (ζ̃, φ).
FirstStage = Callable[[np.random.Generator], Callable[[int], tuple[Floats, Floats]]]


def checked(values: Any, method: str, *shape: int, density: bool = False) -> Floats:
    """What a model's `method` returned, if it has `shape` and is finite. A density may be zero."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The model's {method} must return an array of numbers.") from None
    if array.shape != shape:
        raise InputError(
            f"The model's {method} must return the shape {shape}, with the points along the "
            f"first axis; it returned {'nothing' if values is None else array.shape}."
        )
    if not (array < np.inf if density else np.isfinite(array)).all():
        raise InputError(
            f"The model's {method} returned NaN or infinity. Every parameter ranges over the "
            "whole real line: use a log or a logit for a bounded one."
        )
    return array


class Densities:
    """A model's densities, checked, and evaluated in batches that bound the memory used."""

    def __init__(self, model: TwoModules) -> None:
        _check_declarations(model)
        self.model, self.outcome = model, np.asarray(model.outcome, dtype=float)
        phi, zeta = model.start()
        self.phi = checked(phi, "start (φ)", len(model.trusted_names))
        self.zeta = checked(zeta, "start (ζ)", len(model.doubtful_names))
        # An unusual count of points, so that swapped axes do not pass for the right shape.
        count = 3 if len(self.outcome) == 2 else 2
        phis, zetas = np.tile(self.phi, (count, 1)), np.tile(self.zeta, (count, 1))
        self._trusted_shape = np.shape(model.trusted_log_likelihood(phis))[1:2]
        self.pointwise = bool(self._trusted_shape)
        self.rows = len(self.outcome) + sum(self._trusted_shape)
        if not np.isfinite(self.trusted(phis) + self.doubtful(zetas, phis)).all():
            raise InputError("The model's density is zero at its start: give it another start.")
        checked(model.report(zetas, phis), "report", count, len(model.names))

    def trusted_terms(self, phi: Floats) -> Floats:
        """(points, rows), or (points, 1) if the model gives only the total."""
        terms = self._call("trusted_log_likelihood", self._trusted_shape, phi)
        return terms.reshape(len(phi), -1)

    def doubtful_terms(self, zeta: Floats, phi: Floats, outcome: Floats | None = None) -> Floats:
        outcome = self.outcome if outcome is None else outcome
        return self._call("doubtful_log_likelihood", self.outcome.shape, zeta, phi, outcome)

    def trusted(self, phi: Floats) -> Floats:
        """log π(φ | X), but for a constant."""
        totals = [self.trusted_terms(phi[at]).sum(axis=1) for at in self.batches(len(phi))]
        return np.concatenate(totals) + self._call("trusted_log_prior", (), phi)

    def doubtful(
        self, zeta: Floats, phi: Floats, power: float = 1.0, outcome: Floats | None = None
    ) -> Floats:
        """log of f₂(Y | ζ, φ) to a power, times π(ζ | φ). `outcome` is (points, rows)."""
        totals = [
            self.doubtful_terms(zeta[at], phi[at], None if outcome is None else outcome[at]).sum(1)
            for at in self.batches(len(phi))
        ]
        return power * np.concatenate(totals) + self._call("doubtful_log_prior", (), zeta, phi)

    def batches(self, points: int) -> list[slice]:
        size = max(1, _CELLS // self.rows)
        return [slice(first, first + size) for first in range(0, points, size)]

    def _call(self, method: str, shape: tuple[int, ...], *arguments: Floats) -> Floats:
        with np.errstate(all="ignore"):  # far tails overflow, to a density of zero
            values = getattr(self.model, method)(*arguments)
        return checked(values, method, len(arguments[0]), *shape, density=True)


def _check_declarations(model: TwoModules) -> None:
    if not isinstance(model, TwoModules):
        raise InputError(
            f"The model must be an instance of dme.modular.TwoModules; it is {model!r:.60}."
        )
    for attribute in ("trusted_names", "doubtful_names", "names"):
        names = getattr(model, attribute, None)
        if not (isinstance(names, tuple | list) and names and len(set(names)) == len(names)):
            raise InputError(f"The model's {attribute} must be a tuple of different names.")
    outcome = np.asarray(getattr(model, "outcome", ()))
    if outcome.ndim != 1 or outcome.dtype.kind not in "biuf" or not np.isfinite(outcome).all():
        raise InputError("The model's outcome must hold one finite number for each row.")
    if not len(outcome):
        raise InputError("The doubtful module is empty: the model's outcome has no rows.")
