"""From the user's choices to a fit. A result counts only while the choices still lead to it."""

from dataclasses import dataclass, fields
from functools import partial

from dme_core import api
from dme_core.errors import InputError
from dme_core.models.progress import Progress, Watcher
from dme_core.models.settings import FAMILIES, Settings
from dme_core.samples import SAMPLES, Sample
from dme_core.tables import Reading
from dme_core.terms import parse
from dme_core.ui.jobs import Job
from dme_core.ui.kernels import wait_for_kernels
from dme_core.ui.workspace import Dataset, Workspace

FIT = "fit"
# The dashboard's fits can be repeated unless the user changes the seed.
DEFAULTS = Settings(seed=1)


class Unfinished(InputError):
    """Not a mistake: the user has more to choose."""


@dataclass(frozen=True)
class Request:
    """Everything that decides a fit."""

    dataset: Dataset
    formula: str  # spelled out, so that retyping the same model changes nothing
    settings: Settings


def offered_samples() -> dict[str, Sample]:
    return {key: sample for key, sample in SAMPLES.items() if sample.family in FAMILIES}


def load_sample(workspace: Workspace, sample: Sample) -> None:
    choices = {
        "formula": sample.formula,
        "family": sample.family,
        "coefficient": sample.coefficient,
    }
    workspace.load(Dataset(sample.title, Reading(sample.load()), sample), choices)


def requested(workspace: Workspace) -> Request:
    """Any choice that is named after a field of `Settings` is passed to the fit."""
    dataset, choices = workspace.dataset, workspace.choices
    if dataset is None or not choices.get("formula", "").strip():
        raise Unfinished("Choose an outcome and at least one term.")
    formula = parse(choices["formula"], dataset.reading.table)
    if formula.outcome is None:
        raise Unfinished("Choose an outcome.")
    chosen = {
        field.name: choices.get(field.name, getattr(DEFAULTS, field.name))
        for field in fields(Settings)
    }
    chosen["predictors"] = tuple(chosen["predictors"] or ()) or None
    if not formula.terms and chosen["predictors"] is None:
        raise Unfinished("Choose at least one term.")
    return Request(dataset, str(formula), Settings(**chosen))


def start_fit(workspace: Workspace) -> None:
    request = requested(workspace)
    workspace.start(FIT, partial(_fit, request), request)


def current_job(workspace: Workspace) -> Job | None:
    """The fit, in whatever state, of the model that is chosen now."""
    try:
        return workspace.job(FIT, requested(workspace))
    except InputError:
        return None


def _fit(request: Request, watch: Watcher) -> api.Fit:
    wait_for_kernels(watch)
    watch(Progress("Starting", 0.0))
    table = request.dataset.reading.table
    fit = api.fit(request.formula, table, progress=watch, **vars(request.settings))
    fit.project()  # kept by the fit, so that Diagnose opens at once
    return fit
