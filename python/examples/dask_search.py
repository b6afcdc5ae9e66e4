"""Runs a grid search on Dask: python dask_search.py [SCHEDULER_ADDRESS]

Without an address it starts a cluster on this machine. Every worker of a real cluster needs the mmp wheel.
"""

import sys

import joblib
from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV

from mmp import MMPClassifier

if __name__ == "__main__":
    X, y = load_wine(return_X_y=True, as_frame=True)
    search = GridSearchCV(
        MMPClassifier(layers="linear:8,max/2,linear", threads=1),
        {"segments": [1, 4], "linear": ["pow2", "ternary"]},
        cv=3,
        n_jobs=-1,
        error_score="raise",
    )
    scheduler = (
        sys.argv[1] if len(sys.argv) > 1 else LocalCluster(threads_per_worker=1, dashboard_address="127.0.0.1:0")
    )
    with Client(scheduler), joblib.parallel_config(backend="dask"):
        search.fit(X, y)
    print(f"accuracy {search.best_score_:.3f} with {search.best_params_}")
