"""From a CSV file to a CSV file of predictions, with pandas and LightGBM."""

import os
import timeit
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pyarrow
from harness import THREADS, Work, serve


def predict_file(train_path: str, path: str, target: str, kind: str) -> Work:
    """Reads only the model's columns, with their types given, by the faster of two engines."""
    table = pd.read_csv(train_path)
    inputs = table.drop(columns=target)
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number").columns, "category"))
    estimator = lightgbm.LGBMClassifier if kind == "classify" else lightgbm.LGBMRegressor
    model, types = estimator(n_jobs=THREADS, verbose=-1).fit(inputs, table[target]), inputs.dtypes.to_dict()
    pyarrow.set_cpu_count(THREADS)
    readers = [partial(pd.read_csv, path, usecols=list(types), dtype=types, engine=e) for e in ("c", "pyarrow")]
    read_rows = min(readers, key=lambda reader: timeit.timeit(reader, number=1))

    def work() -> None:
        pd.Series(np.asarray(model.predict(read_rows())), name="prediction").to_csv(os.devnull, index=False)

    return work


if __name__ == "__main__":
    serve(predict_file)
