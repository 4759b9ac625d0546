import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from dme_core.samples import SAMPLES, TWO_STAGE_SAMPLES

FOLDER = SAMPLES["simulated_meps"].path.parent
GENERATOR = runpy.run_path(str(FOLDER / "generate.py"))


def test_the_generator_reproduces_the_committed_files(tmp_path):
    GENERATOR["write"](tmp_path)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    simulated = [sample for sample in SAMPLES.values() if sample.simulated]
    assert set(written) == {each.path.name for each in [*simulated, *TWO_STAGE_SAMPLES.values()]}
    for name, text in written.items():
        assert text.splitlines() == (FOLDER / name).read_text().splitlines()


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_each_sample_loads_fits_and_is_credited(sample):
    table = sample.load()
    pd.testing.assert_frame_equal(table, pd.read_csv(sample.path))
    assert sample.coefficient in smf.ols(sample.formula, table).fit().params
    assert f"{len(table):,}" in sample.description or sample.path.stem == "gapminder"
    assert sample.path.name in (FOLDER / "README.md").read_text(encoding="utf-8")
    assert sample.simulated == ("simulated" in sample.title)


def test_the_planted_subgroup_has_the_documented_size():
    sample = next(iter(SAMPLES.values()))
    table = sample.load()
    table["planted"] = GENERATOR["planted_subgroup"](table).astype(float)
    curves = " + bs(age, 5) + bs(bmi, 6) + bs(income_pct_poverty, 6) + planted"
    terms = "education_years + region + sex + marital_status + race + seatbelt + smoker"
    fit = smf.ols(f"health ~ {terms}{curves}", table).fit()
    assert len(table) == 16_113
    assert 0.10 < table["planted"].mean() < 0.15
    assert abs(fit.params["planted"] + 0.4) < 3 * fit.bse["planted"]


def test_the_linear_table_has_the_documented_coefficients():
    sample = SAMPLES["simulated_linear"]
    fit = smf.ols(sample.formula, sample.load()).fit()
    assert np.all(np.abs(fit.params - [1, 0.5, -0.5, 2, -1, 0.5, 0]) < 4 * fit.bse)


@pytest.mark.parametrize("sample", TWO_STAGE_SAMPLES.values(), ids=TWO_STAGE_SAMPLES)
def test_each_two_stage_sample_loads_and_is_marked_as_simulated(sample):
    table = sample.load()
    columns = [name for role, name in sample.roles.items() if role != "trusted"]
    assert set(np.hstack(columns)) <= set(table)
    assert sample.description.startswith(f"{len(table):,} invented")
    assert "simulated" in sample.title
    assert sample.path.name in (FOLDER / "README.md").read_text(encoding="utf-8")


def test_the_training_table_has_the_documented_effect_which_a_plain_comparison_misses():
    table = TWO_STAGE_SAMPLES["propensity"].load()
    right = "earnings_thousands ~ trained * I(age - 40) + I(age**2) + school_years + home"
    fit, plain = (smf.ols(each, table).fit() for each in (right, "earnings_thousands ~ trained"))
    assert abs(fit.params["trained[T.Yes]"] - 3) < 3 * fit.bse["trained[T.Yes]"]
    assert plain.conf_int().loc["trained[T.Yes]", 1] < 2
