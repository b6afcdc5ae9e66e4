"""Python trains the command's model, and gives the command's predictions, for each kind of input."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import QUICK, QUICK_FLAGS, generate_loans, predict_with_command, run_mmp

from mmp import MMPClassifier, MMPRegressor, _encoding

pytestmark = pytest.mark.filterwarnings("ignore::mmp.MMPWarning")


@pytest.fixture(autouse=True)
def use_small_parts(monkeypatch, tmp_path):
    monkeypatch.setattr(_encoding, "PART_CELL_COUNT", 500)
    monkeypatch.setattr(_encoding, "PARQUET_PART_CELL_COUNT", 500)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "labels",
    [
        ("repaid", "default"),
        (1, 0),
        (0, 1),
        (True, False),
        (10.0, 2.0),
        ("10", "2"),
        ("NA", " =x"),
        ("'=a", "b"),
        (2**62, 2**62 + 1),
    ],
)
def test_classifier_with_labels(loans, labels):
    X, y = loans[0], loans[1].map(dict(zip(["repaid", "default"], labels, strict=True)))
    X.assign(outcome=y).to_parquet("loans.parquet")
    run_mmp("train", "loans.parquet", "--target=outcome", "--task=classify", "-o", "command.mmp", *QUICK_FLAGS)
    expected = predict_with_command("command.mmp", "loans.parquet", "--proba").iloc[:, 1:].to_numpy()

    estimator = MMPClassifier(**QUICK).fit(X, y)
    assert list(estimator.classes_) == sorted(labels)
    assert estimator.positive_class_ == (labels[1] if isinstance(labels[1], str) else max(labels))
    order = [sorted(labels).index(label) for label in labels]
    np.testing.assert_allclose(estimator.predict_proba(X)[:, order], expected, rtol=1e-6, atol=1e-12)
    assert list(estimator.predict(X)) == [labels[index] for index in expected.argmax(axis=1)]
    assert list(estimator.certify(X[:20], 0.01).prediction) == list(estimator.predict(X[:20]))


def add_column(name, X, y):
    """Return X with a column of an unusual type that y depends on."""
    level = (y.rank() * 4 // (len(y) + 1)).astype(int)
    days = pd.to_timedelta(np.arange(len(y)) * 7 % 91, "D") + pd.to_timedelta(level.to_numpy() * 5, "h")
    columns = {
        "timestamp": (pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + days).to_series(index=X.index),
        "duration": pd.to_timedelta(level, "min"),
        "long_integer": level + 2**60,
        "float32": (1234.1 + level / 100).astype(np.float32),
        "mixed_objects": level.map({0: "low", 1: 1.5, 2: "high", 3: None}).astype(object),
        "arrow": level.astype("int32[pyarrow]"),
    }
    return X.assign(extra=columns[name]) if name else X


@pytest.mark.parametrize("name", [None, "timestamp", "duration", "long_integer", "float32", "mixed_objects", "arrow"])
@pytest.mark.parametrize("integer", [False, True])
def test_regressor_with_column_type(name, integer):
    X, y = generate_loans()
    X = add_column(name, X, y)
    categorical = ["extra"] if name == "long_integer" else []
    X.assign(risk=y).astype({"extra": "string"} if name == "mixed_objects" else {}).to_parquet("loans.parquet")
    run_mmp(
        "train",
        "loans.parquet",
        "--target=risk",
        "-o",
        "command.mmp",
        *QUICK_FLAGS,
        *["--categorical=extra"] * len(categorical),
    )
    expected = predict_with_command("command.mmp", "loans.parquet", *["--integer"] * integer).prediction

    fitted = MMPRegressor(**QUICK, categorical=categorical).fit(X, y)
    assert any(column["name"].startswith("extra") for column in fitted.inspect()["columns"]) == bool(name)
    for estimator in fitted, MMPRegressor.load("command.mmp"):
        for table in X, X.iloc[:, ::-1].assign(unused=1), X.rename(columns=str.upper):
            np.testing.assert_allclose(estimator.predict(table, integer=integer), expected, rtol=1e-6, atol=1e-7)
        np.testing.assert_allclose(estimator.predict(X[5:6], integer=integer), expected[5:6], rtol=1e-6)


def test_other_containers_of_the_same_rows(classifier, loans):
    X = loans[0]
    expected = classifier.predict_proba(X)
    np.testing.assert_array_equal(classifier.predict_proba(pa.Table.from_pandas(X)), expected)
    np.testing.assert_array_equal(classifier.predict_proba(pd.concat([X[:100], X[100:]]).convert_dtypes()), expected)
    for rows in X.to_numpy(), X.to_numpy().tolist():
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            np.testing.assert_array_equal(classifier.predict_proba(rows), expected)


@pytest.mark.parametrize("shape", [(6,), (2, 32), (32, 2), (5, 5)])
def test_array_with_weights_groups_and_two_targets(shape):
    random = np.random.default_rng(0)
    X = np.asfortranarray(random.normal(size=(200, *shape)), np.float32)
    cells = X.reshape(len(X), -1)
    targets = pd.DataFrame({"mean": cells.mean(axis=1), "max": cells.max(axis=1)})
    weights, groups = random.uniform(0.5, 2, len(X)), np.arange(len(X)) // 10
    np.save("x.npy", X)
    targets.assign(w=weights, g=groups).to_parquet("y.parquet")
    run_mmp(
        "train",
        "x.npy",
        "--labels=y.parquet",
        "--target=mean,max",
        "--weight=w",
        "--group=g",
        "-o",
        "command.mmp",
        *QUICK_FLAGS,
    )
    expected = predict_with_command("command.mmp", "x.npy")[["prediction_mean", "prediction_max"]]

    fitted = MMPRegressor(**QUICK).fit(X, targets, weights, groups=groups)
    for estimator in fitted, MMPRegressor.load("command.mmp"):
        np.testing.assert_allclose(estimator.predict(X), expected, rtol=1e-6, atol=1e-7)
    assert not np.allclose(MMPRegressor(**QUICK).fit(X, targets, groups=groups).predict(X), expected)


def test_recording_is_cut_into_windows():
    time = np.arange(3200)
    y = np.where(time // 400 % 2, "fast", "slow")
    X = pd.DataFrame({"time": time / 100, "signal": np.sin(time * np.where(y == "fast", 1.5, 0.2))})
    estimator = MMPClassifier(window=16, layers="conv:4:size=3,relu,max+sum-pool,linear", epochs=30).fit(X, y)
    estimator.save("model.mmp")
    X.to_parquet("recording.parquet")
    expected = predict_with_command("model.mmp", "recording.parquet")

    assert list(estimator.predict(X)) == list(expected.prediction)
    np.testing.assert_array_equal(estimator.locate_windows(X), expected[["first_row", "last_row"]] - [1, 0])
    assert estimator.score(X, y) == np.mean(expected.prediction == y[expected.last_row - 1]) > 0.9
    assert list(estimator.explain(X[:32], 1).index) == list(estimator.certify(X[:32], 0.01).index) == [15, 23, 31]
