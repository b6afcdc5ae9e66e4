"""Times the estimators beside the mmp command: python benchmark.py MODEL CSV [MODEL CSV ...]"""

import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from mmp import MMPClassifier, MMPRegressor, MMPWarning
from mmp._command import BINARY

ROW_COUNT = 100_000


def compare_times(call: Callable[[], object], arguments: list[str], repeat_count: int) -> str:
    """Run call and the command alternately, and describe their median times."""
    calls = (
        call,
        lambda: subprocess.run([BINARY, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True),
    )
    samples: tuple[list[float], ...] = [], []
    for _ in range(repeat_count):
        for function, seconds in zip(calls, samples, strict=True):
            start = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - start)
    python, command = map(statistics.median, samples)
    return f"{1e3 * python:.1f} ms | {1e3 * command:.1f} ms | {python / command:.2f}"


def measure_model(model_path: str, table_path: str, directory: str) -> None:
    estimator: MMPClassifier | MMPRegressor
    try:
        estimator = MMPClassifier.load(model_path)
    except ValueError:
        estimator = MMPRegressor.load(model_path)
    names = [column["name"] for column in estimator.inspect()["columns"]]
    table = pd.read_csv(table_path)[names].sample(ROW_COUNT, replace=True, random_state=0, ignore_index=True)
    parquet_path, row = f"{directory}/table.parquet", table.iloc[:1]
    table.to_parquet(parquet_path)
    many_rows = compare_times(lambda: estimator.predict(table), ["predict", model_path, parquet_path], 7)
    one_row = compare_times(lambda: estimator.predict(row), ["--version"], 51)
    print(f"| {Path(table_path).stem} | {len(names)} | {many_rows} | {one_row} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", MMPWarning)
    print(f"| table | columns | {ROW_COUNT:,} rows | mmp predict | ratio | one row | mmp --version | ratio |")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for paths in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            measure_model(*paths, temporary_directory)
