"""Extracts a group of tables from their packages, and writes their train/test splits and sets.csv."""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from sources import GROUPS, Source

MAX_ROW_COUNT = 30_000
SEED = 1
EXPORT_SCRIPT = """
arguments <- commandArgs(trailingOnly = TRUE)
data(list = arguments[2], package = arguments[1])
write.csv(get(arguments[2]), row.names = FALSE, na = "")
"""


def read_source(source: Source, environment: Path) -> pd.DataFrame:
    """Returns the table with every cell as a string, so that values are written as the package has them."""
    file: Path | io.BytesIO
    if source.package == "river":
        file = next(environment.glob("lib/python*/site-packages/river/datasets")) / source.dataset
    else:
        command = [str(environment / "bin/Rscript"), "-e", EXPORT_SCRIPT, source.package, source.dataset]
        file = io.BytesIO(subprocess.check_output(command))
    return pd.read_csv(file, dtype=str, na_filter=False)


def split_table(table: pd.DataFrame, source: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the shuffled training and test rows: 70/30, or 60/40 below 1,000 rows."""
    table = table[table[source.target] != ""].drop(columns=source.dropped_columns.split())
    # NumPy guarantees the stream of RandomState across versions, and not that of Generator.
    table = table.iloc[np.random.RandomState(SEED).permutation(len(table))[:MAX_ROW_COUNT]]
    if len(table) != source.row_count:
        raise ValueError(f"{source.name}: expected {source.row_count} rows in {source.package}, got {len(table)}")
    train_row_count = round(len(table) * (0.6 if len(table) < 1000 else 0.7))
    return table.iloc[:train_row_count], table.iloc[train_row_count:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="a conda environment with the packages of sources.py")
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--group", choices=GROUPS, default="held-out")
    arguments = parser.parse_args()

    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    records = []
    for source in GROUPS[arguments.group]:
        train, test = split_table(read_source(source, arguments.environment), source)
        train.to_csv(arguments.output_directory / f"{source.name}.train.csv.gz", index=False)
        test.to_csv(arguments.output_directory / f"{source.name}.test.csv.gz", index=False)
        records.append((source.name, source.target, source.task, len(train), len(test)))
    index = pd.DataFrame(records, columns=["name", "target", "task", "train_rows", "test_rows"])
    index.to_csv(arguments.output_directory / "sets.csv", index=False)


if __name__ == "__main__":
    main()
