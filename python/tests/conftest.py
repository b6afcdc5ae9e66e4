import io
import subprocess

import numpy as np
import pandas as pd
import pytest

from mmp import MMPClassifier
from mmp._command import BINARY

# A fixed, small network, which trains in milliseconds.
QUICK = {"layers": "linear:8,max/2,linear", "epochs": 30, "threads": 1}
QUICK_FLAGS = [f"--{name}={value}" for name, value in QUICK.items()]


def run_mmp(*arguments):
    return subprocess.run([BINARY, *map(str, arguments)], check=True, capture_output=True).stdout


def predict_with_command(*arguments):
    return pd.read_csv(io.BytesIO(run_mmp("predict", *arguments)), keep_default_na=False)


def generate_loans(row_count=600, seed=0):
    """Return a table with each common dtype and missing values, and a number that depends on all of its columns."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": random.uniform(0, 10, row_count),
            "age": random.integers(20, 70, row_count),
            "children": pd.array(random.integers(0, 4, row_count), "Int64"),
            "grade": pd.Categorical(random.choice(["A", "B", "C"], row_count), ["C", "B", "A", "unused"]),
            "city": random.choice(["Zürich", " Oslo ", "NA", "=1+1", "a,b"], row_count),
            "insured": random.random(row_count) < 0.5,
        },
        index=[f"loan {index}" for index in range(row_count)],
    )
    risk = X.debt / 2 - X.age / 20 + X.children.astype(float) / 2 + 2 * (X.grade == "C") + (X.city == "NA") - X.insured
    for name in "debt", "children", "grade", "city":
        X.loc[random.random(row_count) < 0.05, name] = None
    return X, (risk + random.normal(0, 0.3, row_count)).rename("risk")


@pytest.fixture(scope="session")
def loans():
    X, risk = generate_loans()
    return X, pd.Series(np.where(risk > 2.5, "default", "repaid"), X.index, name="outcome")


@pytest.fixture(scope="session")
def classifier(loans):
    return MMPClassifier(**QUICK).fit(*loans)
