"""A small summary that meets the tolerance: terms are added greedily, then the spare ones go."""

from dataclasses import dataclass

from dme_core.models.posterior import Posterior
from dme_core.summaries.mending.edits import Projecting, Summary
from dme_core.summaries.mending.suggestions import suggest
from dme_core.summaries.projection import Projection, overall_fit
from dme_core.summaries.verdict import _SURE_ADEQUATE, Verdict, check_tolerance, judge

MOST_ADDED = 12
# A term has to gain this share of what the tolerance allows to be lost.
_WORTHWHILE = 0.04


@dataclass(frozen=True, eq=False, repr=False)
class Mended:
    added: tuple[str, ...]
    terms: str  # the right side
    projection: Projection
    verdict: Verdict
    reached: bool  # whether as many draws meet the tolerance as "adequate" asks for
    reason: str  # why the search stopped

    def __repr__(self) -> str:
        added = ", ".join(self.added) or "nothing"
        return f"Added {added}. {self.reason}\n{self.projection}\n{self.verdict}"


def mend(posterior: Posterior, project: Projecting, tolerance: float, terms: str | None) -> Mended:
    check_tolerance(tolerance)
    start, least = Summary.of(posterior.data, terms), _WORTHWHILE * (1 - tolerance)

    def request(added: list[str]) -> str | None:
        return start.plus(added).text if added else terms

    def overall(added: list[str]) -> float:
        return overall_fit(posterior, request(added)).r2

    def meets(added: list[str], r2: float) -> bool:
        # Draws are rougher than their mean, so they need no look until the mean passes.
        return r2 >= tolerance and (
            judge(project(request(added)), tolerance).probability >= _SURE_ADEQUATE
        )

    added: list[str] = []
    r2, exhausted = overall(added), False
    while not (reached := meets(added, r2)) and len(added) < MOST_ADDED:
        best = suggest(posterior, request(added), count=1)
        if exhausted := best.empty or best["gain"].iloc[0] < least:
            break
        added.append(best["term"].iloc[0])
        r2 = best["r2"].iloc[0]

    # A later term can make an earlier one spare. The last was needed when it came.
    for term in reversed(added[:-1]):
        fewer = [other for other in added if other != term]
        without = overall(fewer)
        if meets(fewer, without) if reached else r2 - without < least:
            added, r2 = fewer, without

    projection = project(request(added))
    verdict = judge(projection, tolerance)
    reached = verdict.probability >= _SURE_ADEQUATE
    reason = _reason(verdict, reached, exhausted, least)
    return Mended(tuple(added), start.plus(added).text, projection, verdict, reached, reason)


def _reason(verdict: Verdict, reached: bool, exhausted: bool, least: float) -> str:
    goal = f"{100 * verdict.tolerance:g}% of the pattern"
    if reached:
        return f"The summary keeps {goal} in at least {_SURE_ADEQUATE:.0%} of the draws."
    stop = f"The search stopped at its limit of {MOST_ADDED} terms."
    if exhausted:
        stop = f"No further term adds as much as {least:.2g} to R²."
    if verdict.r2 < verdict.tolerance:
        return f"{stop} The summary still keeps less than {goal}."
    return (
        f"{stop} The summary keeps {goal} of the average fit, but only in "
        f"{verdict.probability:.0%} of the draws: the table leaves the rest uncertain."
    )
