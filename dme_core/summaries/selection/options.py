"""What the user can choose about a selection. The first of each list is the default."""

from dataclasses import dataclass

from dme_core.errors import InputError
from dme_core.models.settings import check_choice, check_count, check_positive
from dme_core.terms.limits import MAX_TERMS

PROJECTIONS = {
    "mean": "The posterior mean: the quickest, and it matches the overall summary R².",
    "clusters": "Clusters of draws: keeps some of the fit's uncertainty, at little cost.",
    "draws": "Draw by draw: keeps the fit's uncertainty, so it tends to want more terms.",
}
SEARCHES = {
    "forward": "Forward: at each step, add the term that recovers the most.",
    "lasso": "Lasso: the order in which terms enter as a penalty is relaxed.",
    "adaptive_lasso": "Adaptive lasso: a lasso that penalises strong terms less.",
    "elastic_net": "Elastic net: a lasso that lets correlated terms enter together.",
}
SIZES = {
    "explanatory_power": "Explanatory power: lose at most a set share of what the fit explains.",
    "expected_kl": "Expected KL: stay within a set divergence of the fit's predictions.",
    "cross_validation": "Cross-validation: predict new rows as well as the fit. Refits each fold.",
}
# A share of the explanatory power, and nats a row. Cross-validation has no threshold.
THRESHOLDS = {"explanatory_power": 0.05, "expected_kl": 0.01}
FOLDS = 5
CLUSTERS = 20
MOST_DRAWS = 400


@dataclass(frozen=True)
class Options:
    projection: str
    search: str
    size: str
    threshold: float | None
    folds: int
    clusters: int
    max_terms: int | None

    def __post_init__(self) -> None:
        check_choice("projection", self.projection, list(PROJECTIONS))
        check_choice("search", self.search, list(SEARCHES))
        check_choice("size", self.size, list(SIZES))
        check_count("folds", self.folds, 2, 100)
        check_count("clusters", self.clusters, 1, MOST_DRAWS)
        if self.max_terms is not None:
            check_count("max_terms", self.max_terms, 1, MAX_TERMS)
        if self.threshold is None:
            object.__setattr__(self, "threshold", THRESHOLDS.get(self.size))
        elif self.size not in THRESHOLDS:
            raise InputError("Cross-validation takes no threshold: it allows one standard error.")
        else:
            check_positive("threshold", self.threshold, 1)
