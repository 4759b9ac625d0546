"""Results in plain sentences. They are plain text, and may hold users' names."""

from dme_core.api import Fit
from dme_core.figures.numbers import count, figures, percent, with_interval
from dme_core.summaries.projection import Projection
from dme_core.summaries.residual_tree import ResidualTree
from dme_core.terms import Formula, ModelData, quote

NOTHING_CHECKED = "Nothing was checked: this fit has no expansion to compare your model with."


def outcome_of(formula: Formula) -> str:
    """The outcome as the user's table names it, without a formula's back-ticks."""
    column = formula.outcome_columns[0]
    return column if quote(column) == formula.outcome else str(formula.outcome)


def anchor_result(fit: Fit) -> str:
    if fit.expansion is None:
        return NOTHING_CHECKED
    return (
        f"Your model captures {percent(fit.project().r2)} of the pattern that a flexible fit "
        f"finds in {outcome_of(fit.data.formula)}."
    )


def uncertainty(projection: Projection) -> str:
    lower, upper = projection.r2_interval
    return (
        f"That is for the average fit; 95% of single draws give {percent(lower)} to "
        f"{percent(upper)}. "
        f"A typical prediction of {outcome_of(projection.posterior.data.formula)} differs from the "
        f"flexible fit's by {figures(projection.misfit, 2)}."
    )


def coefficient_result(projection: Projection, name: str) -> str:
    row = projection.comparison.loc[name]
    projected = with_interval(row["mean"], row["lower"], row["upper"])
    classical = with_interval(*row[["classical_estimate", "classical_lower", "classical_upper"]])
    return f"Projected from the flexible fit: {projected}. Your model alone: {classical}."


def worst_subgroup(tree: ResidualTree) -> str:
    """The largest misfit whose interval excludes zero."""
    leaves = tree.leaves
    clear = leaves[(leaves["lower"] > 0) | (leaves["upper"] < 0)]
    if clear.empty or len(leaves) == 1:
        return "No subgroup stands out as clearly misfitted."
    rule, rows, mean = clear.iloc[0][["rule", "rows", "mean"]]
    return (
        f"It is furthest off where {rule} ({count(rows, 'row')}): there it predicts "
        f"{figures(abs(mean), 2)} too {'low' if mean > 0 else 'high'}."
    )


def rows_used(data: ModelData) -> str:
    used = len(data.table)
    account = f"All {used:,} rows are used."
    if data.dropped:
        causes = ", ".join(f"{name}: {rows:,}" for name, rows in data.dropped.items())
        account = (
            f"{used:,} of {data.rows_read:,} rows are used; {data.rows_read - used:,} dropped for "
            f"a missing value ({causes})."
        )
    if data.design.aliased:
        account += f" Left out as constant or collinear: {', '.join(data.design.aliased)}."
    return account
