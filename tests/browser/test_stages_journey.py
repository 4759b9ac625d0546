from playwright.sync_api import expect

from dme_core.samples import TWO_STAGE_SAMPLES


def test_a_biased_sample_is_cut_off_and_the_result_follows_its_columns(visitor):
    visitor.open("data")
    visitor.upload("heights.csv", TWO_STAGE_SAMPLES["two_samples"].path.read_bytes())
    visitor.sees("640 rows")
    visitor.go_to("Two stages")
    visitor.click("A trusted sample meets a biased one")
    visitor.sees("Still to choose: Value, Sample, Trusted sample.")
    visitor.pick("Value", "height_cm")
    visitor.pick("Sample", "source")
    visitor.pick("Trusted sample", "Measured")
    visitor.click("Run both stages")
    visitor.sees("The modules conflict")
    visitor.page.get_by_role("slider").press("ArrowRight")
    visitor.sees("Influence 0.1")
    visitor.refresh()
    visitor.sees("Influence 0.1")
    visitor.sees_figures(2)

    visitor.unfold("Change the model or its columns")
    visitor.type("Likely bias (SD)", "-1")
    expect(visitor.headline).to_contain_text("changed since the last run")
    visitor.sees("bias_sd must be")
    visitor.type("Likely bias (SD)", "")
    expect(visitor.headline).to_contain_text("With feedback cut, the mean is")
