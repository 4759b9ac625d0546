CSV = "y,a b,w\n" + "".join(
    f"{i * 5 % 13},{-9 if i < 4 else 20 + i % 17},{1 + i % 3}\n" for i in range(60)
)


def test_a_table_is_mended_filtered_and_weighted(visitor):
    visitor.open("data")
    visitor.upload("mine.csv", CSV.encode())
    visitor.click("Take as missing")
    visitor.sees("4 values now missing")
    visitor.page.get_by_role("tab", name="Filter rows").click()
    visitor.type("Keep the rows where", "w < 3")
    visitor.sees("40 of 60 rows")
    visitor.go_to("Fit")
    visitor.type("Formula", "y ~ `a b`")
    visitor.sees("37 of 60 rows are used")
    visitor.pick("Weights", "w")
    visitor.sees("Say what the weights mean.")
    visitor.page.get_by_text("Frequency: how many").click()
    visitor.sees("37 of 60 rows are used")
    visitor.go_to("Data")
    visitor.page.get_by_role("button", name="Undo").first.click()
    visitor.sees("Your model uses 40 rows")
