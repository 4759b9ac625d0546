"""The terms that a summary lacks, ranked by the R² that they add."""

from collections.abc import Iterator

import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.posterior import Posterior
from dme_core.models.settings import check_count
from dme_core.summaries.mending import candidates
from dme_core.summaries.mending.candidates import SUBGROUP, Candidate
from dme_core.summaries.mending.edits import Summary
from dme_core.summaries.mending.screening import Screen
from dme_core.summaries.projection import overall_fit
from dme_core.summaries.residual_tree import residual_tree
from dme_core.terms.formula import columns_of

COUNT, MAX_COUNT = 10, 50
LEAST_GAIN = 1e-4
_COLUMNS = {"term": str, "r2": float, "gain": float, "kind": str}
_COLUMNS |= {"description": str, "formula": str}
_VARIABLES_TRIED = 12
# Nested subgroups say much the same, and would crowd out the rest: one for each set of columns.
_MOST_SUBGROUPS = 3


def suggest(posterior: Posterior, terms: str | None = None, count: int = COUNT) -> pd.DataFrame:
    """Best first: term, r2, gain, kind, description, formula."""
    check_count("count", count, 1, MAX_COUNT)
    summary = Summary.of(posterior.data, terms)
    present = overall_fit(posterior, terms)
    rows: list[tuple[str, float, float, str, str, str]] = []
    if present.r2 < 1 - LEAST_GAIN:
        screen = Screen(posterior, summary, present.matrix)
        options = [*_single(screen, count), *screen.interactions()]
        ranked = screen.ranked([*options, *_subgroups(posterior, present.predictor)])
        subgroups: set[frozenset[str]] = set()
        for scored in ranked:
            # The screen is rough, so even for one suggestion a few are worked out in full.
            if len(rows) >= max(count, 3) or scored.gain < LEAST_GAIN / 2:
                break
            option = scored.candidate
            if option.kind == SUBGROUP:
                if option.columns in subgroups or len(subgroups) == _MOST_SUBGROUPS:
                    continue
                subgroups.add(option.columns)
            text = summary.plus([option.term]).text
            try:
                r2 = overall_fit(posterior, text).r2
            except InputError:  # the summary would be too large for the table
                continue
            if (gain := r2 - present.r2) >= LEAST_GAIN:
                rows.append((option.term, r2, gain, option.kind, option.description, text))
    rows.sort(key=lambda row: -row[1])
    return pd.DataFrame(rows[:count], columns=list(_COLUMNS)).astype(_COLUMNS)


def _single(screen: Screen, count: int) -> Iterator[Candidate]:
    for variable in screen.promising()[: max(count, _VARIABLES_TRIED)]:
        yield from candidates.alone(variable)
        if variable.bends:
            yield from screen.threshold(variable)


def _subgroups(posterior: Posterior, predictor: Floats) -> Iterator[Candidate]:
    misfit = posterior.mean_outcome - posterior.family.mean(predictor + posterior.response.offset)
    tree = residual_tree(posterior, misfit)
    # The root's first child is the complement of its second, and so the same term.
    for node in tree.nodes[2:]:
        yield candidates.subgroup(node.expression, node.rule, columns_of([node.expression]))
