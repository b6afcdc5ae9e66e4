"""Finds a model's columns in the caller's data, by name or by index."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import pandas as pd

from ._data import Features

Column: TypeAlias = str | int  # a name, or an index from 0
Columns: TypeAlias = Column | Iterable[Column]
Eps: TypeAlias = float | Mapping[str, float] | Mapping[int, float]  # a fraction of every column's range, or amounts


def has_column_names(features: Features) -> bool:
    return isinstance(features, pd.DataFrame) and features.columns.inferred_type == "string"


def list_default_names(count: int) -> list[str]:
    """Return the names that mmp gives to the columns of an array."""
    return [f"x{index}" for index in range(count)]


def list_input_names(description: Mapping[str, Any]) -> list[str] | None:
    """Return the columns that a model of a table reads, or None if it was trained on an array or a signal."""
    names = list(dict.fromkeys(column.get("date_column", column["name"]) for column in description["columns"]))
    return None if "signal" in description or all(re.fullmatch(r"x\d+", name) for name in names) else names


def resolve_column(column: object, training_names: Sequence[str] | None) -> str:
    """Return the name of a column. An index refers to training_names, which are None for an array."""
    if isinstance(column, str):
        return column
    index = int(column) if isinstance(column, Integral) and not isinstance(column, bool) else -1
    if index < 0 or training_names and index >= len(training_names):
        raise ValueError(f"a column must be a name or an index of X, got {column!r}")
    return training_names[index] if training_names else f"x{index}"


def resolve_eps(eps: Eps | None, training_names: Sequence[str] | None) -> float | dict[str, float] | None:
    if not isinstance(eps, Mapping):
        return eps
    return {resolve_column(column, training_names): amount for column, amount in eps.items()}


def convert_to_list(value: Any, parameter_name: str) -> list[Any]:
    if isinstance(value, Mapping | Iterator):
        raise TypeError(f"{parameter_name} must be one value or a list, got a {type(value).__name__}")
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def match_booleans(frame: pd.DataFrame, description: Mapping[str, Any]) -> pd.DataFrame:
    """Return frame with booleans as numbers, or 0 and 1 as booleans, wherever training had the other type."""
    kinds = {name: dtype.kind for name, dtype in zip(frame.columns, frame.dtypes, strict=True)}
    dtypes = {}
    for column in description["columns"]:
        kind = kinds.get(name := column["name"], "O")
        if kind == "b" and column["kind"] == "numeric":
            dtypes[name] = "Int8"
        elif kind in "iuf" and "true" in column.get("categories", ()) and frame[name].dropna().isin([0, 1]).all():
            dtypes[name] = "boolean"
    return frame.astype(dtypes) if dtypes else frame
