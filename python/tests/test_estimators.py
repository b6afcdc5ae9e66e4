"""Parameters, the methods beyond predict, and errors and warnings."""

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, generate_loans
from sklearn.exceptions import NotFittedError

from mmp import MMPClassifier, MMPError, MMPRegressor, MMPWarning


@pytest.mark.filterwarnings("ignore::mmp.MMPWarning")
def test_budget_is_met_by_the_export(loans, tmp_path):
    estimator = MMPClassifier(max_bytes=256, time=timedelta(seconds=0.5)).fit(*loans)
    result = estimator.export(tmp_path / "c", name="loans", check=loans[0][:5])
    assert result["bytes"] <= 256
    assert {"loans.c", "loans.h"} < {Path(path).name for path in result["files"] if Path(path).exists()}
    assert estimator.inspect(chip="avr")["cycles"] > 0


def test_constraint_on_zero_and_one_refers_to_one_even_if_it_is_the_majority(loans):
    X, y = loans[0], (loans[1] == "repaid").astype(int)
    estimator = MMPClassifier(**QUICK, decreasing="debt", increasing=[1]).fit(X, y)
    assert y.mean() > 0.5 and estimator.positive_class_ == 1
    probabilities = [estimator.predict_proba(X.assign(debt=debt))[:, 1] for debt in (1.0, 5.0, 9.0)]
    assert (np.diff(probabilities, axis=0) <= 0).all() and np.ptp(probabilities, axis=0).max() > 0.5
    assert "age" in estimator.inspect()["increasing"]
    repeated = MMPClassifier(recipe=estimator.summary_["recipe"]).fit(X, y)
    np.testing.assert_array_equal(repeated.predict_proba(X), estimator.predict_proba(X))


def test_explanations_of_zero_and_one_are_for_one_even_if_it_is_the_majority(loans):
    X, y = loans[0], (loans[1] == "repaid").astype(int)
    explanations = MMPClassifier(**QUICK).fit(X, y).explain(X)
    assert ((explanations.score > 0) == (explanations.prediction == 1)).all()


@pytest.mark.filterwarnings("ignore::mmp.MMPWarning")
def test_warm_start_keeps_classes_that_y_lacks(tmp_path):
    X, risk = generate_loans()
    y = pd.qcut(risk, 4, labels=False) * 1e15
    MMPClassifier(**QUICK).fit(X, y).save(tmp_path / "start.mmp")
    tuned = MMPClassifier(from_model=tmp_path / "start.mmp", epochs=1).fit(X[y > 0], y[y > 0])
    assert list(tuned.classes_) == [0, 1e15, 2e15, 3e15] and tuned.predict_proba(X).shape == (600, 4)


def test_ordered_categorical_is_monotone():
    random = np.random.default_rng(0)
    levels, codes = ["z=1", "a,b", "c\\", "b"], random.integers(0, 4, 400)
    X = pd.DataFrame({"x": random.random(400), "level,1": pd.Categorical.from_codes(codes, levels, ordered=True)})
    y = X.x + np.array([0, 2, 1, 3])[codes]
    for features, order in (X, None), (X.astype({"level,1": str}), {"level,1": levels}):
        estimator = MMPRegressor(**QUICK, increasing="level,1", order=order).fit(features, y)
        steps = np.diff(estimator.predict(pd.DataFrame({"x": 0.5, "level,1": levels})))
        assert steps.min() >= 0 and steps.sum() > 2


def test_seed_recipe_and_warm_start(classifier, loans, tmp_path):
    def fit_and_predict(**parameters):
        return MMPClassifier(**parameters).fit(*loans).predict_proba(loans[0])

    expected = classifier.predict_proba(loans[0])
    np.testing.assert_array_equal(fit_and_predict(recipe=classifier.summary_["recipe"]), expected)
    np.testing.assert_array_equal(fit_and_predict(**QUICK, seed=7), fit_and_predict(**QUICK, random_state=7))
    assert not np.array_equal(fit_and_predict(**QUICK, seed=7), expected)
    classifier.save(tmp_path / "start.mmp")
    assert np.abs(fit_and_predict(from_model=tmp_path / "start.mmp", epochs=1) - expected).mean() < 0.05


def test_validation_rows_give_the_estimate():
    X_val, y_val = generate_loans(150, seed=1)
    estimator = MMPRegressor(**QUICK).fit(*generate_loans(), X_val=X_val, y_val=y_val)
    assert estimator.estimate_["rows"] == 150
    assert estimator.estimate_["value"] == pytest.approx(
        np.sqrt(np.mean((estimator.predict(X_val) - y_val) ** 2)), 0.01
    )


def test_explanations_add_up_and_keep_the_index(classifier, loans):
    X = loans[0][10:30]
    explanations = classifier.explain(X)
    contributions = explanations.filter(like="contribution_").rename(columns=lambda name: name.split("_", 1)[1])
    assert list(explanations.index) == list(X.index) and list(explanations.prediction) == list(classifier.predict(X))
    np.testing.assert_allclose(contributions.sum(axis=1) + explanations.base, explanations.score, atol=1e-4)
    is_adverse = contributions.max(axis=1) > 0
    assert list(classifier.explain(X, 2).reason_1[is_adverse]) == list(contributions.idxmax(axis=1)[is_adverse])


def test_reasons_for_either_class(classifier, loans):
    row = loans[0].dropna()[:1].assign(debt=9.5, age=69, children=1, grade="B", city="a,b", insured=False)
    assert classifier.explain(row, 1, values=True)[["reason_1", "value_1"]].to_numpy().tolist() == [["debt", "9.5"]]
    assert list(classifier.explain(row, 1, class_label="repaid").reason_1) == ["age"]


def test_reference_row_has_no_contributions(classifier, loans):
    X = loans[0].dropna()[:2]
    for reference in X[:1], X.iloc[0], X.iloc[0].to_dict():
        totals = classifier.explain(X, reference=reference).filter(like="contribution_").abs().sum(axis=1)
        assert totals.iloc[0] == 0 < totals.iloc[1]


def test_certified_bounds_contain_moved_predictions():
    X, y = generate_loans()
    estimator = MMPRegressor(**QUICK).fit(X, y)
    bounds = estimator.certify(X, {"debt": 0.5})
    moved = estimator.predict(X.assign(debt=X.debt + 0.5))
    assert ((bounds.low <= moved + 1e-6) & (moved - 1e-6 <= bounds.high)).all()
    assert (bounds.high - bounds.low).max() < 2


def test_report_has_the_metrics(classifier, loans, tmp_path):
    classifier.report(*loans, tmp_path / "report.html")
    assert "AUC" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("labels", [(3, -1), (False, True), ("007", "8")])
def test_load_restores_the_type_of_labels(loans, labels, tmp_path):
    X, y = loans[0], np.where(loans[1] == "default", *labels)
    fitted = MMPClassifier(**QUICK).fit(X, y)
    fitted.save(tmp_path / "model.mmp")
    loaded = MMPClassifier.load(tmp_path / "model.mmp")
    assert repr(loaded.predict(X).tolist()) == repr(fitted.predict(X).tolist())
    assert loaded.positive_class_ == fitted.positive_class_
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert loaded.predict(X.to_numpy()).tolist() == fitted.predict(X).tolist()
    with pytest.raises(ValueError, match="MMPClassifier"):
        MMPRegressor.load(tmp_path / "model.mmp")


@pytest.mark.filterwarnings("ignore::mmp.MMPWarning")
def test_unknown_class(loans):
    estimator = MMPClassifier(**QUICK, unknown_rate=0.02).fit(*loans)
    assert list(estimator.classes_) == ["default", "repaid", "unknown"]
    assert list(estimator.predict(loans[0][:1].assign(debt=500.0, age=500))) == ["unknown"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_bytes": -1}, "`max_bytes`"),
        ({"ignore": ["--debt"]}, 'no column "--debt"; the nearest is "debt"'),
        ({"increasing": "debt"}, "`positive`"),
        ({"ignore": 6}, "index of X"),
        ({"increasing": {"debt": -1}}, "one value or a list"),
        ({"order": {"grade": {"A", "B", "C"}}}, "must be a list"),
    ],
)
def test_invalid_parameter_leaves_no_model(loans, parameters, message):
    estimator = MMPClassifier(**QUICK).fit(*loans).set_params(**parameters)
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(*loans)
    with pytest.raises(NotFittedError):
        estimator.predict(loans[0])


def test_invalid_rows_are_located(classifier, loans):
    X = loans[0].sample(50_000, replace=True, random_state=0)
    with pytest.raises(MMPError, match='no column "age"'):
        classifier.predict(X.drop(columns="age"))
    with pytest.raises(MMPError, match='X: row 40001: column "debt": .* is infinite'):
        classifier.predict(X.assign(debt=np.where(np.arange(len(X)) == 40_000, np.inf, 1)))
    assert len(classifier.predict(X)) == len(X)


def test_warnings_point_at_the_caller(classifier, loans):
    with pytest.warns(MMPWarning, match='"constant"') as training:
        MMPClassifier(**QUICK).fit(loans[0].assign(constant=1), loans[1])
    with pytest.warns(MMPWarning) as prediction:
        classifier.predict(loans[0][:1].assign(city="Lima"))
    assert '"Lima"' in str(prediction[0].message)
    assert {warning.filename for warning in [*training, *prediction]} == {__file__}


def test_manual_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    subprocess.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path, check=True)
    assert (tmp_path / "firmware" / "model.c").exists()
