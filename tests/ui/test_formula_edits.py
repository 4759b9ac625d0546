import pandas as pd

from dme_core.terms import parse
from dme_core.ui.formula_edits import (
    Draft,
    curve_term,
    pair_term,
    with_extras,
    with_outcome,
    with_terms,
)

TABLE = pd.DataFrame({"y": [1, 2], "x": [1, 2], "a b": [1, 2], "g": ["u", "v"]})


def test_changing_terms_keeps_the_rest_of_the_formula():
    formula = parse("log(y) ~ 0 + x + offset(`a b`)", TABLE)
    assert with_terms(formula, ["x", "g"]) == "log(y) ~ 0 + x + g + offset(`a b`)"


def test_a_draft_with_a_mistake_keeps_its_text_and_its_last_good_formula():
    draft = Draft({"formula": "y ~ x"}, "formula", TABLE)
    good = draft.formula
    draft.write("y ~ x +")
    assert (draft.text, draft.formula) == ("y ~ x +", good)


def test_a_new_outcome_leaves_the_right_side():
    assert with_outcome(parse("y ~ `a b` * x + g", TABLE), "`a b`") == "`a b` ~ x + g"


def test_a_curve_replaces_its_line_and_gives_it_back():
    anchor, curve = parse("`a b` + g", TABLE), curve_term("a b")
    bent = with_extras(anchor, anchor, [curve], [curve])
    assert bent == "s(`a b`) + g"
    assert with_extras(parse(bent, TABLE), anchor, [curve], []) == anchor.right


def test_offered_terms_are_spelled_as_the_parser_spells_them():
    numeric = ["x", "a b"]
    offered = [curve_term("a b"), pair_term("x", "a b", numeric), pair_term("x", "g", numeric)]
    assert offered[1:] == ["te(x, `a b`)", "x:g"]
    assert {term.label for term in parse(" + ".join(offered), TABLE).terms} == set(offered)
