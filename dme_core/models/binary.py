"""Read a binary outcome, however it is written, as a share of events and a number of trials."""

import numpy as np
import pandas as pd

from dme_core.arrays import Floats
from dme_core.errors import InputError
from dme_core.models.response import numbers
from dme_core.models.settings import Settings
from dme_core.terms import ModelData
from dme_core.terms.syntax import label

_EVENT_WORDS = {"yes", "y", "true", "t"}
_OTHER_WORDS = {"no", "n", "false", "f"}


def classes_of(outcome: pd.Series) -> list[object]:
    """The observed values, in order, with the default event last."""
    ordered = pd.factorize(outcome, sort=True)[1].tolist()  # which can order numbers beside text
    words = [str(value).strip().lower() for value in ordered]
    if len(words) == 2 and (
        words[0] in _EVENT_WORDS or words[1] in _OTHER_WORDS or words == ["1", "0"]
    ):
        return ordered[::-1]
    return ordered


def class_name(value: object) -> str:
    return label(value)


def read_binary(data: ModelData, settings: Settings) -> tuple[Floats, Floats, str]:
    """Each row's share of events, its trials, and what counts as the event."""
    outcome, name = data.outcome, str(data.formula.outcome)
    if isinstance(outcome, pd.Series) and settings.trials is None:
        events, event = _events(outcome, name, settings.event)
        return events, np.ones(len(events)), event
    if settings.event is not None:
        raise InputError(f"The outcome {name} counts successes, so there is no event to choose.")
    if isinstance(outcome, pd.DataFrame):
        if settings.trials is not None:
            raise InputError(f"The outcome {name} already gives the trials: leave out `trials`.")
        name, trials_name = outcome.columns[0], name
        successes, failures = (counts_in(outcome.iloc[:, side]) for side in range(2))
        trials = successes + failures
    else:
        trials_name = str(settings.trials)
        successes, trials = counts_in(outcome), counts_in(data.table[trials_name])
    for fault, row in (
        ("more successes than trials", successes > trials),
        ("no trials", trials == 0),
    ):
        if row.any():
            raise InputError(
                f"Row {outcome.index[row][0]} has {fault}: {name!r} is {successes[row][0]:g} and "
                f"{trials_name!r} is {trials[row][0]:g}."
            )
    if not 0 < successes.sum() < trials.sum():
        raise InputError(f"The outcome {name!r} has only one class: every trial ends the same way.")
    return successes / trials, trials, f"each one counted in {name}"


def _events(outcome: pd.Series, name: str, chosen: object) -> tuple[Floats, str]:
    classes = classes_of(outcome)
    names = [class_name(value) for value in classes]
    if len(classes) == 1:
        raise InputError(
            f"The outcome {name!r} has only one class: it is {names[0]!r} in every row."
        )
    if len(classes) > 2:
        shown = ", ".join(map(repr, names[:5])) + ", …" * (len(names) > 5)
        raise InputError(
            f"The outcome {name!r} has {len(names):,} classes ({shown}), and a binary family needs "
            "two. For counts of successes, give the trials; to compare one class with the rest, "
            "write the outcome as a condition in I()."
        )
    wanted = names[1] if chosen is None else class_name(chosen)
    if wanted not in names:
        raise InputError(f"The event {wanted!r} is not a class of {name!r}: {' or '.join(names)}.")
    return (outcome == classes[names.index(wanted)]).to_numpy(float), f"{name} = {wanted}"


def counts_in(column: pd.Series) -> Floats:
    role = f"The column {column.name!r}"
    counts = numbers(column, role)
    wrong = (counts < 0) | (counts != np.round(counts))
    if wrong.any():
        raise InputError(
            f"{role} must hold counts, but it is {counts[wrong][0]:g} in row "
            f"{column.index[wrong][0]}."
        )
    return counts
