import json
from dataclasses import replace

import pytest

from dme_core import modular
from dme_core.cli import main
from dme_core.editing import Filter, replay
from dme_core.errors import InputError
from dme_core.modular.comparison import compare, ready_model
from dme_core.ready_models import READY_MODELS
from dme_core.samples import TWO_STAGE_SAMPLES

HEIGHTS, REGIONS = TWO_STAGE_SAMPLES["two_samples"], TWO_STAGE_SAMPLES["prevalence_rate"]
ROLES = ["--value", "height_cm", "--sample", "source", "--trusted", "Measured"]
COMMAND = ["stages", str(HEIGHTS.path), "two_samples", *ROLES, "--seed", "1"]


def test_json_and_text_say_what_python_says(capsys):
    model = modular.TwoSamples(HEIGHTS.load(), **HEIGHTS.roles)
    path = modular.path(model, seed=1)
    assert main([*COMMAND, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["sentence"] == path.sentence
    assert record["conflict"]["tail_probability"] == path.conflict.tail_probability
    found = [step["estimates"] for step in record["path"]] + [record["bootstrap"]]
    for rows, result in zip(
        found, [*path.posteriors, modular.bootstrap(model, seed=1)], strict=True
    ):
        assert {row["name"]: row["mean"] for row in rows} == result.coefficients["mean"].to_dict()
    assert main([*COMMAND, "--influence", "0.25"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith(path.sentence)
    assert "At influence 0.25" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["two_samples", "--value", "height_cm"], "needs --sample, --trusted"),
        (["two_samples", *ROLES, "--cases", "source"], "belongs to prevalence_rate"),
        (["two_samples", *ROLES, "--trusted", "Guessed"], "trusted module is empty"),
        (["two_samples", *ROLES, "--influence", "2"], "from 0"),
        (["samples"], "two_samples"),
    ],
)
def test_bad_input_is_named(capsys, arguments, message):
    assert main(["stages", str(HEIGHTS.path), *arguments]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize("name", READY_MODELS)
def test_each_model_takes_its_described_roles(name):
    sample, roles = TWO_STAGE_SAMPLES[name], READY_MODELS[name].roles
    assert {key for key, role in roles.items() if role.required} == set(sample.roles)
    model = ready_model(name, replay((), sample.load()), dict.fromkeys(roles) | sample.roles)
    assert model.headline in model.names


def test_filters_apply_and_a_bad_row_keeps_its_place_in_the_table():
    table = REGIONS.load()
    table.loc[[0, 5], "cases"] = [-1, -2]
    with pytest.raises(InputError, match=r"-2 in row 6\."):
        ready_model("prevalence_rate", replay([Filter("cases != -1")], table), REGIONS.roles)
    model = ready_model("prevalence_rate", replay([Filter("cases >= 0")], table), REGIONS.roles)
    assert list(model.outcome) == list(table["cases"].drop([0, 5]))


def test_a_refused_bootstrap_and_poor_mixing_are_said():
    table = HEIGHTS.load().groupby("source").head(4)
    comparison = compare(modular.TwoSamples(table, **HEIGHTS.roles), [0.5], seed=1)
    assert list(comparison.estimates("mean", 0.5).index) == ["Cut", "Influence 0.5", "Full"]
    assert any("no bootstrap" in note for note in comparison.notes)
    assert comparison.warnings == []
    path = replace(
        comparison.path, table=comparison.path.table.assign(converged=[True, False, True])
    )
    assert "poorly at influence 0.5." in replace(comparison, path=path).warnings[0]
