"""Converts between Python's tables and the files of mmp: Parquet and .npy in, and CSV out."""

import io
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from sklearn.utils import check_array

# A DataFrame, or an array of numbers with two or more axes.
Features: TypeAlias = pd.DataFrame | NDArray[Any]


def convert_features(X: Any) -> Features:
    """Return X as Features. It may be anything that NumPy converts, or an Arrow table such as one of Polars."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__"):
        X = pa.table(X).to_pandas(integer_object_nulls=True)
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X has shape {X.shape}, but needs at least 1 sample and 1 feature")
        return X
    array = check_array(X, dtype=None, allow_nd=True, ensure_all_finite=False, input_name="X")
    if array.dtype.kind in "biu" or array.dtype in (np.float32, np.float64):
        return array
    if array.dtype.kind == "f" or array.ndim > 2:
        return array.astype(np.float64)
    # NumPy turns the numbers in a list into strings if it has any strings.
    return pd.DataFrame(X if isinstance(X, list) else array).infer_objects()


def get_target_names(y: Any, count: int) -> list[str]:
    """Return the names that the count columns of y get in a model."""
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)] * count
    defaults = ["y"] if count == 1 else [f"y{index}" for index in range(count)]
    return [
        name.strip() if isinstance(name, str) and name.strip() else default
        for name, default in zip(names, defaults, strict=True)
    ]


def normalize_label(label: Any) -> str:
    """Return the same text for a label of y and for its name in a model."""
    is_whole_float = isinstance(label, float | np.floating) and label.is_integer()
    text = unicodedata.normalize("NFC", str(int(label) if is_whole_float else label).strip())
    return text.lower() if text.lower() in ("true", "false") else text


def convert_column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == np.float16:
        column = column.astype(np.float64)
    if isinstance(column.dtype, pd.CategoricalDtype) and isinstance(column.dtype.categories, pd.IntervalIndex):
        column = column.cat.rename_categories(str)  # the bins of pd.cut, which Arrow would store as two numbers
    try:
        return pa.array(column)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        if column.dtype.kind != "O":
            raise
        return pa.array(column.astype("string"))  # objects of mixed types


def convert_frame(frame: pd.DataFrame, extra_columns: Mapping[str, pa.Array]) -> pa.Table:
    """Return the columns of frame, without its index, and extra_columns in place of any of the same name."""
    columns = [(str(name), convert_column(column)) for name, column in frame.items() if name not in extra_columns]
    names, arrays = zip(*columns, *extra_columns.items(), strict=True)
    return pa.table(list(arrays), names=list(names))


def write_parquet(table: pa.Table, destination: Path | io.BytesIO) -> None:
    label_names = [field.name for field in table.schema if not pa.types.is_primitive(field.type)]
    pq.write_table(table, destination, compression="none", use_dictionary=label_names, write_statistics=False)


def write_features(path: Path, X: Features, extra_columns: Mapping[str, pa.Array]) -> str | None:
    """Write X to path. For an array, extra_columns need a file of their own, whose name is returned."""
    for name, column in extra_columns.items():
        if len(column) != len(X):
            raise ValueError(f"{path.name} has {len(X)} samples, but {name} has {len(column)}")
    if isinstance(X, pd.DataFrame):
        write_parquet(convert_frame(X, extra_columns), path)
        return None
    with path.open("wb") as file:
        np.save(file, X)
    if not extra_columns:
        return None
    labels_path = path.with_name(path.name.replace("X", "y"))
    write_parquet(pa.table(dict(extra_columns)), labels_path)
    return labels_path.name


def read_csv(text: bytes, text_columns: Sequence[str]) -> pd.DataFrame:
    """Read the CSV that mmp wrote. In text_columns only an empty cell is missing, and formulas are unescaped."""
    frame = pd.read_csv(
        io.BytesIO(text),
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    for name in frame.columns.intersection(text_columns):
        frame[name] = frame[name].replace(r"^'(?=[-+=@])", "", regex=True)
    return frame
