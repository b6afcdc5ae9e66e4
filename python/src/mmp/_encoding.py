"""Encodes rows for the worker: as packed columns (cmd/mmp/worker_input.go) if they allow, and otherwise as files."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ._data import Features, convert_column, convert_frame, write_parquet

# A table is sent in parts, so that encoding overlaps with predicting. Parquet has a larger cost for each.
PART_CELL_COUNT = 1 << 17
PARQUET_PART_CELL_COUNT = 1 << 19

# The worker looks up every text of a packed column once for each part.
MAX_TEXT_COUNT = 4096


def encode_features(X: Features, description: Mapping[str, Any]) -> tuple[list[dict[str, object]], Iterator[bytes]]:
    """Return the descriptions of any packed columns, and the parts of X, for the model that description is of."""
    if not isinstance(X, pd.DataFrame):
        return [], encode_array(X)
    kinds = {column["name"]: column["kind"] for column in description["columns"]}
    dtypes = dict(zip(X.columns, X.dtypes, strict=True))
    # Only mmp knows which columns give a date's parts, or a recording's clock and ids.
    if "signal" in description or len(dtypes) < X.shape[1] or not kinds.keys() <= dtypes.keys():
        return [], encode_parquet(X)

    numeric_names = [name for name, kind in kinds.items() if kind == "numeric" and is_packable_number(dtypes[name])]
    boolean_names = [name for name, kind in kinds.items() if kind != "numeric" and dtypes[name] == np.bool_]
    columns: list[dict[str, object]] = [{"name": name} for name in numeric_names]
    columns += [{"name": name, "texts": ["false", "true"]} for name in boolean_names]
    cells = list(X[numeric_names].to_numpy(np.float64, na_value=np.nan).T)
    cells += list(X[boolean_names].to_numpy(np.uint16).T) if boolean_names else []
    for name in sorted(kinds.keys() - numeric_names - set(boolean_names)):
        if not (packed := pack_labels(convert_column(X[name]))):
            return [], encode_parquet(X[list(kinds)])
        columns.append({"name": name, **packed[0]})
        cells.append(packed[1])
    row_slices = split_rows(len(X), len(cells), PART_CELL_COUNT)
    return columns, (b"".join([column[rows].tobytes() for column in cells]) for rows in row_slices)


def pack_labels(column: pa.Array) -> tuple[dict[str, object], NDArray[np.uint16]] | None:
    """Return the description of a column and the index of each row's text, or None if it needs Parquet."""
    encoded = column.dictionary_encode() if is_label_type(column.type) else column
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    if not pa.types.is_dictionary(encoded.type):
        return None
    if not is_label_type(encoded.dictionary.type) or len(encoded.dictionary) > MAX_TEXT_COUNT:
        return None
    texts = [*map(str, encoded.dictionary.to_pylist()), ""]
    indexes = encoded.indices.cast(pa.int32()).fill_null(len(texts) - 1) if encoded.null_count else encoded.indices
    return {"texts": texts, "string": is_string_type(encoded.dictionary.type)}, indexes.to_numpy().astype(np.uint16)


def is_packable_number(dtype: Any) -> bool:
    """A float32 is not, because the reader of Parquet takes it as its shortest decimal."""
    return bool(dtype.kind in "iu" or dtype.kind == "f" and getattr(dtype, "itemsize", None) == 8)


def is_string_type(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type))


def is_label_type(arrow_type: pa.DataType) -> bool:
    return is_string_type(arrow_type) or pa.types.is_integer(arrow_type) or pa.types.is_boolean(arrow_type)


def encode_array(array: NDArray[Any]) -> Iterator[bytes]:
    for rows in split_rows(len(array), array[0].size, PART_CELL_COUNT):
        np.save(file := io.BytesIO(), np.ascontiguousarray(array[rows]))
        yield file.getvalue()


def encode_parquet(frame: pd.DataFrame) -> Iterator[bytes]:
    table = convert_frame(frame, {})
    for rows in split_rows(len(frame), frame.shape[1], PARQUET_PART_CELL_COUNT):
        write_parquet(table[rows], file := io.BytesIO())
        yield file.getvalue()


def split_rows(row_count: int, column_count: int, part_cell_count: int) -> Iterator[slice]:
    step = max(part_cell_count // column_count, 64)
    return (slice(first, first + step) for first in range(0, row_count, step))
