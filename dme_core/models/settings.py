"""Everything that the user can choose about a fit, checked."""

from dataclasses import dataclass
from numbers import Integral, Real

from dme_core.errors import InputError

FAMILIES = {"gaussian": "Linear regression, for a numeric outcome."}
EXPANSIONS = {
    "soft_trees": "Soft trees: smooth curves and interactions. The usual choice.",
    "trees": "Hard trees: steps and sharp subgroups.",
    "none": "No expansion: the anchor alone, which checks nothing.",
}
# The smallest and largest value of each whole-number setting.
COUNT_LIMITS = {
    "trees": (1, 2_000),
    "chains": (1, 64),
    "warmup": (0, 1_000_000),
    "draws": (4, 100_000),
    "workers": (1, 1_024),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `dme.fit`. None means the default, which may depend on the data."""

    family: str = "gaussian"
    expansion: str = "soft_trees"
    predictors: tuple[str, ...] | None = None
    trees: int | None = None
    k: float | None = None  # fixes the trees' leaf scale, which is otherwise learned
    coefficient_sd: float | None = None  # a normal prior on the standardised anchor
    alpha: float = 1.0
    offset: str | None = None
    weights: str | None = None
    chains: int = 4
    warmup: int | None = None
    draws: int | None = None
    workers: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("family", FAMILIES), ("expansion", EXPANSIONS)):
            check_choice(name, getattr(self, name), list(choices))
        for name, (low, high) in COUNT_LIMITS.items():
            if getattr(self, name) is not None or name == "chains":
                check_count(name, getattr(self, name), low, high)
        for name in ("k", "coefficient_sd"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name), 1e6)
        check_positive("alpha", self.alpha, 1)


def check_choice(name: str, value: object, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; it is {value!r}.")


def check_count(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}; it is {value!r}.")


def check_positive(name: str, value: object, high: float) -> None:
    if not isinstance(value, Real) or not 0 < float(value) <= high:
        raise InputError(f"{name} must be above 0 and at most {high:g}; it is {value!r}.")
