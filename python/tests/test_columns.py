"""Columns keep their meaning in any container, order and dtype."""

import numpy as np
import pandas as pd
import pytest
from conftest import QUICK

from mmp import MMPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::mmp.MMPWarning", "ignore:X .* feature names")


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=400), "b": random.normal(size=400), "flag": random.random(400) < 0.5})
    return X, 5 * X.a + X.b / 10 + 3 * X.flag


def test_booleans_and_numbers_are_interchangeable(table):
    X, y = table
    forms = X, X.astype({"flag": int}), X.to_numpy(float)
    for training_form in forms:
        estimator = MMPRegressor(**QUICK).fit(training_form, y)
        for form in forms:
            np.testing.assert_array_equal(estimator.predict(form), estimator.predict(training_form))


@pytest.mark.parametrize("dtype", ["Sparse[float64]", "float16"])
def test_unusual_floats_are_numbers(table, dtype):
    X, y = table[0].astype({"a": dtype}), table[1]
    dense = X.assign(a=np.asarray(X.a, float))
    expected = MMPRegressor(**QUICK).fit(dense, y).predict(dense)
    np.testing.assert_array_equal(MMPRegressor(**QUICK).fit(X, y).predict(X), expected)


def test_unordered_categorical_of_numbers_is_not_numeric(table):
    X = table[0].assign(store=pd.Categorical(np.random.default_rng(1).integers(0, 9, 400)))
    for numeric, kind in (None, "categorical"), ("store", "numeric"):
        assert MMPRegressor(**QUICK, numeric=numeric).fit(X, table[1]).inspect()["columns"][-1]["kind"] == kind


def test_index_of_eps_refers_to_the_training_columns(table):
    X, y = table
    estimator = MMPRegressor(**QUICK).fit(X, y)
    pd.testing.assert_frame_equal(estimator.certify(X.iloc[:3, ::-1], {0: 0.5}), estimator.certify(X[:3], {"a": 0.5}))


def test_named_targets_are_matched_by_name(table):
    X, Y = table[0], pd.DataFrame({"p": table[1], "q": table[0].b})
    estimates = [
        MMPRegressor(**QUICK).fit(X[:300], Y[:300], X_val=X[300:], y_val=Y[300:][names]).estimate_
        for names in (["p", "q"], ["q", "p"])
    ]
    assert estimates[0] == estimates[1]


def test_reference_for_an_array(table):
    X = table[0].to_numpy(float)
    estimator = MMPRegressor(**QUICK).fit(X, table[1])
    for reference in X[0], {index: X[0, index] for index in (2, 0, 1)}:
        assert (estimator.explain(X[:1], reference=reference).filter(like="contribution_") == 0).all(axis=None)
