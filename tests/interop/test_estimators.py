"""The scikit-learn estimators."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dme_core as dme
from tests.models.binary_tables import binary_table, quick_fit

TABLE = binary_table()
X = TABLE[["x", "z", "g"]]
QUICK = {"chains": 1, "warmup": 20, "draws": 12, "random_state": 1}
EXACT = "an outcome that the anchor reproduces exactly is refused"


def refused(estimator):
    checks = {"check_sample_weight_equivalence_on_dense_data": "it has more columns than rows"}
    if isinstance(estimator, dme.DMERegressor):
        checks["check_sample_weights_shape"] = EXACT
        checks["check_sample_weights_not_overwritten"] = EXACT
        checks["check_regressors_no_decision_function"] = EXACT
    return checks


@parametrize_with_checks(
    [dme.DMERegressor(**QUICK), dme.DMEClassifier(**QUICK)], expected_failed_checks=refused
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_the_regressor_is_dme_fit_with_text_columns_and_weights():
    weights = TABLE["copies"] - 1
    model = dme.DMERegressor("x * g", **QUICK).fit(X, TABLE["wins"], sample_weight=weights)
    used = TABLE.assign(w=weights).query("w > 0")
    fit = quick_fit("wins ~ x * g", used, family="gaussian", weights="w")
    np.testing.assert_allclose(model.predict(X), fit.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize("family", ["logistic", "probit"])
def test_probabilities_follow_the_order_of_the_classes(family):
    labels = np.where(TABLE["y"], "ill", "no")
    model = dme.DMEClassifier(family=family, **QUICK).fit(X, labels)
    fit = quick_fit("y ~ x + z + g", TABLE, family=family, event=0)
    assert model.classes_.tolist() == ["ill", "no"]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], fit.predict(X))
    np.testing.assert_array_equal(model.predict(X) == "no", fit.predict(X) > 0.5)


def test_cross_validation_in_a_pipeline_finds_a_curve():
    x, y = TABLE[["x", "z"]].to_numpy(), np.sin(2 * TABLE["x"]) + 0.3 * TABLE["shift"]
    pipeline = make_pipeline(StandardScaler(), dme.DMERegressor("x0 + x1", **QUICK))
    assert cross_val_score(LinearRegression(), x, y, cv=3).mean() < 0.4
    assert cross_val_score(pipeline, x, y, cv=3).mean() > 0.75
    scores = cross_val_score(dme.DMEClassifier(**QUICK), X, TABLE["y"], cv=3, scoring="roc_auc")
    assert scores.mean() > 0.6


def test_a_feature_named_y_is_not_the_outcome():
    features = X.rename(columns={"x": "y"})
    found, expected = (dme.DMERegressor(**QUICK).fit(f, TABLE["wins"]) for f in (features, X))
    np.testing.assert_allclose(found.predict(features), expected.predict(X))


@pytest.mark.parametrize(
    ("estimator", "features", "message"),
    [
        (dme.DMERegressor("y ~ x"), X, "right side"),
        (dme.DMERegressor(), X.assign(g=X["g"].where(X["x"] > 0)), "'g' has a missing value"),
        (dme.DMEClassifier(family="gaussian"), X, "logistic, probit"),
    ],
)
def test_bad_input_is_named(estimator, features, message):
    with pytest.raises(dme.InputError, match=message):
        estimator.fit(features, TABLE["y"])
