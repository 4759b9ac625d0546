"""Projection predictive selection: what it picks on body fat, and how long it takes."""

from typing import Any

import dme_core as dme
from benchmarks.common import processor_timed, reference_table, run_parts, show
from dme_core.summaries.selection import PROJECTIONS, SEARCHES, THRESHOLDS, select


def body_fat() -> None:
    table = reference_table("bodyfat.csv")
    names = ["age", "weight", "height", *table.loc[:, "neck":"wrist"]]
    fit = dme.fit(f"siri ~ {' + '.join(names)}", table, seed=1)
    choices: list[dict[str, Any]] = [
        {"projection": kind, "size": size} for kind in PROJECTIONS for size in THRESHOLDS
    ]
    choices += [{"search": search} for search in list(SEARCHES)[1:]]
    show(
        "Body fat",
        [choice | {"terms": " ".join(select(fit, **choice).terms)} for choice in choices],
    )
    chosen = select(fit, size="cross_validation", folds=20)
    show(f"20 folds; full fit's RMSE {chosen.full_rmse:.3f}. {chosen.sentence}", chosen.path)


def speed() -> None:
    """The first selection of a fit also computes its posterior mean, which summaries share."""
    rows = []
    for name, formula, family in [
        ("meps2011.csv", "health ~ . - income - medical_spending", "gaussian"),
        ("ames.csv", "log(Sale_Price) ~ .", "gaussian"),
        ("wells.csv", "switch ~ .", "logistic"),
    ]:
        fit = dme.fit(formula, reference_table(name), family=family, draws=250, seed=1)
        row = {"table": name, "rows": len(fit.data.table), "terms": len(fit.data.formula.terms)}
        for label, projection in {"first": "mean", **{kind: kind for kind in PROJECTIONS}}.items():
            row[label] = processor_timed(select, fit, projection=projection)[1]
        rows.append(row)
    show("Processor seconds for a forward search, on 1,000 draws", rows)


if __name__ == "__main__":
    run_parts(body_fat, speed)
