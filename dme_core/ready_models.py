"""The ready two-stage models in words, for the page and the command. Nothing heavy loads here."""

from typing import Literal, NamedTuple


class Role(NamedTuple):
    """One keyword argument of a model."""

    label: str
    help: str
    kind: Literal["numbers", "groups", "columns", "level", "scale"] = "numbers"
    of: str = ""  # for a level, the role whose column holds it
    required: bool = True


class Module(NamedTuple):
    data: str
    learns: str


class ReadyModel(NamedTuple):
    title: str
    about: str
    class_name: str  # in dme_core.modular
    trusted: Module
    doubtful: Module
    roles: dict[str, Role]


READY_MODELS = {
    "prevalence_rate": ReadyModel(
        "A prevalence feeds a rate",
        "Surveys measure a prevalence in each population, and it predicts the rate of cases there.",
        "PrevalenceRate",
        Module("Positives among those tested", "Prevalences"),
        Module("Cases over an exposure", "Slope of the rate"),
        {
            "positives": Role("Positives", "how many tested positive in each population"),
            "tested": Role("Tested", "how many were tested"),
            "cases": Role("Cases", "how many cases each population had"),
            "exposure": Role("Exposure", "the time at risk, such as person-years"),
        },
    ),
    "propensity": ReadyModel(
        "A propensity score feeds an outcome",
        "Confounders predict who is treated, and that score adjusts the average effect.",
        "PropensityEffect",
        Module("Treatment, given confounders", "Propensity score"),
        Module("Outcome, given the score", "Treatment effect"),
        {
            "treatment": Role("Treatment", "a column with two values", "groups"),
            "treated": Role(
                "Treated group", "the value that means treated", "level", "treatment", False
            ),
            "outcome": Role("Outcome", "what the treatment may change"),
            "confounders": Role("Confounders", "what may sway treatment and outcome", "columns"),
        },
    ),
    "two_samples": ReadyModel(
        "A trusted sample meets a biased one",
        "A small sample that you trust and a large one that may be biased measure the same mean.",
        "TwoSamples",
        Module("The trusted sample", "Mean"),
        Module("The other sample", "Its bias"),
        {
            "value": Role("Value", "the quantity that both samples measure"),
            "sample": Role("Sample", "says which of the two samples a row is in", "groups"),
            "trusted": Role("Trusted sample", "the sample that has no bias", "level", "sample"),
            "bias_sd": Role(
                "Likely bias (SD)", "the bias's prior SD, in the value's units", "scale", "", False
            ),
        },
    ),
}
