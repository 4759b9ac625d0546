"""Whether a coefficient survives a stress test, in words. docs/robust.md states the rule."""

import numpy as np
import pandas as pd

from dme_core.formatting import figures, with_interval

# What a row of the comparison guards against. Only the last two are judged.
CLASSICAL, MEAN, NOTHING, NOISE, OUTLIERS = "classical", "mean", "nothing", "noise", "outliers"
GUARDS = {
    CLASSICAL: "Nothing",
    MEAN: "A wrong mean",
    NOTHING: "Nothing",
    NOISE: "A wrong error model",
    OUTLIERS: "Outliers",
}
_WIDER = 1.5
_SIDES = {1: "positive", -1: "negative", 0: "not clearly different from zero"}
_WHEN = {NOISE: "with the error model relaxed", OUTLIERS: "with unusual rows discounted"}


def conclusion(name: str, table: pd.DataFrame, other_estimand: bool = False) -> str:
    """One sentence, for a table of `StressTest.table`."""
    caveat = {NOISE: "", OUTLIERS: ", which changes what is estimated" * other_estimand}
    table = table.assign(side=_side(table))
    classical, tested = table.iloc[0], table[table["guards"].isin(list(_WHEN))]
    if tested.empty:
        return f"The conclusion is untested: no robust method gave a result for {name}."
    claim = f"the coefficient of {name} is {_SIDES[classical['side']]}"
    for guards, cause in ((NOISE, "the error model"), (OUTLIERS, "unusual rows")):
        group = tested[tested["guards"] == guards]
        against = group[group["side"] != classical["side"]]
        if len(against):
            side = against["side"].iloc[(against["side"] - classical["side"]).abs().argmax()]
            agreeing = (against["side"] == side).sum()
            some = f" (by {agreeing} of {len(group)} methods)" * bool(agreeing < len(group))
            other = f"{_SIDES[side]} {_WHEN[guards]}{some}{caveat[guards]}"
            return f"The conclusion depends on {cause}: {claim} in the classical fit, but {other}."

    claim += " under every robust method shown"
    untested = "".join(
        f"; no method tested it against {GUARDS[guards].lower()}"
        for guards in _WHEN
        if guards not in tested["guards"].to_numpy()
    )
    held = "The sign holds" if classical["side"] else "The sign stays unknown"
    # An inefficient estimator strays by its own noise, so a shift has to exceed that too.
    moved = tested[tested["shift"].abs() > np.maximum(1, tested["sd"] / classical["sd"])]
    if len(moved):
        furthest = moved.iloc[moved["shift"].abs().argmax()]
        return (
            f"{held}, but the size moves: {claim}, and goes from {figures(classical['estimate'])} "
            f"to {figures(furthest['estimate'])} {_WHEN[furthest['guards']]}"
            f"{caveat[furthest['guards']]}{untested}."
        )
    widest = tested.loc[tested["guards"] == NOISE, "width"].max()
    if widest > _WIDER:
        return (
            f"{held}, but the classical interval is too narrow: {claim}, and its interval is up "
            f"to {widest:.1f} times as wide {_WHEN[NOISE]}{untested}."
        )
    return (
        f"The conclusion holds{' so far' * bool(untested)}: {claim}, and moves by at most "
        f"{_errors(tested)}{untested}."
    )


def evidence(table: pd.DataFrame) -> str:
    """The sizes behind `conclusion`, by kind of method."""
    classical = table.iloc[0]
    sentences = [f"Classical: {with_interval(*classical[['estimate', 'lower', 'upper']])}."]
    for guards, subject in (
        (NOISE, "Methods that estimate the same thing without trusting the error model"),
        (OUTLIERS, "Methods that discount unusual rows, and so describe the typical row,"),
    ):
        group = table[table["guards"] == guards]
        if len(group):
            widths = " to ".join(
                dict.fromkeys(f"{each:.2f}" for each in group["width"].agg(["min", "max"]))
            )
            sentences.append(
                f"{subject} move it by up to {_errors(group)}, with intervals {widths} times as "
                "wide."
            )
    sides = _side(table)
    for side in sides[table["guards"] == MEAN]:
        if side != sides.iloc[0]:
            sentences.append(f"Read off the flexible fit, it is {_SIDES[side]}: see Diagnose.")
    if not sides.any():
        sentences.append("An interval that includes zero does not show that there is no effect.")
    return " ".join(sentences)


def _side(table: pd.DataFrame) -> pd.Series:
    return (table["lower"] > 0).astype(int) - (table["upper"] < 0).astype(int)


def _errors(group: pd.DataFrame) -> str:
    return f"{group['shift'].abs().max():.2f} standard errors"
