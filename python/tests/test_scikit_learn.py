"""The estimators inside scikit-learn's tools."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import pytest
from conftest import QUICK, generate_loans, run_mmp
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mmp import MMPClassifier, MMPRegressor

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weight of 2 is not a repeated row: minibatches and validation splits are drawn by rows."
    ),
}


@pytest.mark.filterwarnings("ignore::mmp.MMPWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator_type", [MMPClassifier, MMPRegressor])
def test_check_estimator(estimator_type):
    results = check_estimator(estimator_type(**QUICK), expected_failed_checks=EXPECTED_FAILURES)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(EXPECTED_FAILURES)


def test_every_flag_of_train_is_a_parameter():
    flags = set(re.findall(r"^ +(?:-\w, )?--(?:\[no-\])?([a-z-]+)", run_mmp("train", "--help").decode(), re.MULTILINE))
    about_files = {"labels", "valid-labels", "output", "json", "out-of-fold", "resume", "checkpoint-every"}
    about_text = {"no-header", "columns", "skip", "skip-bad-lines", "encoding", "separator", "decimal"}
    flags -= {"help", "version", "task", "target", "valid", "false-alarm-rate", *about_files, *about_text}
    parameters = {*MMPClassifier().get_params(), *MMPRegressor().get_params()} - {"random_state"}
    assert {name.removesuffix("_model").replace("_", "-") for name in parameters} == flags


def test_pipeline_that_passes_an_array_of_objects(loans):
    X, y = loans
    transformer = make_column_transformer((StandardScaler(), ["debt", "age"]), ("passthrough", ["grade", "city"]))
    assert (
        cross_val_score(make_pipeline(transformer, MMPClassifier(**QUICK)), X, y, cv=2, scoring="roc_auc").min() > 0.85
    )


def test_grid_search_in_several_processes():
    X, y = generate_loans()
    search = GridSearchCV(MMPRegressor(**QUICK), {"epochs": [1, 60]}, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"epochs": 60}
    assert search.score(*generate_loans(seed=1)) > 0.8


@pytest.mark.filterwarnings("ignore::mmp.MMPWarning")
def test_groups_are_routed_to_the_internal_split():
    (X, y), groups = generate_loans(), np.arange(600) // 10
    with config_context(enable_metadata_routing=True):
        estimator = MMPRegressor(**QUICK).set_fit_request(groups=True)
        results = cross_validate(
            estimator, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True, return_indices=True
        )
    rows, estimate = results["indices"]["train"][0], results["estimator"][0].estimate_
    assert estimate == MMPRegressor(**QUICK).fit(X.iloc[rows], y.iloc[rows], groups=groups[rows]).estimate_
    assert estimate != MMPRegressor(**QUICK).fit(X.iloc[rows], y.iloc[rows]).estimate_


def test_pickle_predicts_in_another_process(classifier, loans):
    script = (
        "import pickle, sys; e, X = pickle.load(sys.stdin.buffer); pickle.dump(e.predict_proba(X), sys.stdout.buffer)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((classifier, loans[0])))
    np.testing.assert_array_equal(pickle.loads(output), classifier.predict_proba(loans[0]))


def test_dask_example_on_a_local_cluster():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster) as client,
        distributed.get_task_stream(client) as tasks,
    ):
        example = Path(__file__).parents[1] / "examples" / "dask_search.py"
        output = subprocess.check_output([sys.executable, example, cluster.scheduler_address], text=True)
    assert float(output.split()[1]) > 0.9
    assert len({task["worker"] for task in tasks.data}) == 2
