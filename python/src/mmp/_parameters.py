"""The flags of `mmp train` as the parameters of an estimator."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ._columns import Column, Columns, Eps, convert_to_list, resolve_column, resolve_eps
from ._command import FilePath, format_flags, resolve_path
from ._data import Features

COLUMN_PARAMETERS = "ignore", "categorical", "numeric", "increasing", "decreasing", "weight", "group", "time_column"


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingParameters:
    """Each field is the flag of the same name, and None leaves the choice to mmp."""

    # Columns
    ignore: Columns | None = None
    categorical: Columns | None = None
    numeric: Columns | None = None
    order: Mapping[str, Iterable[object]] | Mapping[int, Iterable[object]] | None = None
    weight: Column | None = None
    missing: object = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    keep_outliers: bool = False

    # Signals
    layout: Literal["channels-first", "channels-last", "image"] | None = None
    window: int | None = None
    hop: int | None = None
    clips: bool = False

    # Validation
    metric: str | None = None
    split: Literal["auto", "random", "time"] | None = None
    group: Column | None = None
    time_column: Column | None = None

    # The network and its budget
    form: Literal["general", "type1", "type2", "type3"] | None = None
    linear: Literal["pow2", "ternary", "signs", "float"] | None = None
    layers: str | None = None
    segments: int | None = None
    max_bytes: int | str | None = None
    chip: Literal["avr", "cortex-m0", "cortex-m4", "rv32i", "rv32ec"] | None = None
    max_flash: int | str | None = None
    max_ram: int | str | None = None
    max_cycles: int | None = None
    activation_bits: Literal[8, 16, 32] | None = None

    # Guarantees
    increasing: Columns | None = None
    decreasing: Columns | None = None
    robust: Eps | None = None

    # Training
    recipe: Mapping[str, Any] | FilePath | None = None
    from_model: FilePath | None = None  # --from, which is a keyword in Python
    normalize: bool | None = None
    epochs: int | None = None
    batch: int | None = None
    time: float | timedelta | str | None = None  # a number is in seconds
    threads: int | None = None
    seed: int | None = None
    random_state: int | np.random.RandomState | None = None  # scikit-learn's name; used if seed is None

    def _format_training_flags(self, X: Features, directory: Path) -> list[str]:
        """Return the flags for training on X. A recipe that is not a file yet is written to directory."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        options.pop("positive", None)  # the classifier formats its own label
        options["missing"] = convert_to_list(self.missing, "missing")
        options["no_normalize"] = self.normalize is not None and not self.normalize
        if isinstance(self.time, timedelta | np.timedelta64):
            options["time"] = f"{pd.Timedelta(self.time).total_seconds():f}s"
        elif isinstance(self.time, Real):
            options["time"] = f"{float(self.time):f}s"
        if (state := options.pop("random_state")) is not None and self.seed is None:
            options["seed"] = (
                state
                if isinstance(state, Integral) and int(state) >= 0
                else check_random_state(state).randint(2**31 - 1)
            )
        if (path := options.pop("from_model")) is not None:
            options["from"] = resolve_path(path)
        if isinstance(self.recipe, Mapping):
            options["recipe"] = "recipe"
            (directory / "recipe").write_text(json.dumps(dict(self.recipe)))
        elif self.recipe is not None:
            options["recipe"] = resolve_path(self.recipe)

        names = list(X.columns) if isinstance(X, pd.DataFrame) else None
        options["robust"] = resolve_eps(self.robust, names)
        for key in COLUMN_PARAMETERS:
            options[key] = [resolve_column(column, names) for column in convert_to_list(options[key], key)]
        orders = {resolve_column(column, names): order for column, order in (options.pop("order") or {}).items()}
        if isinstance(X, pd.DataFrame) and self.from_model is None:
            orders = apply_categorical_dtypes(X, options) | orders
        return format_flags(options) + [format_order_flag(name, order) for name, order in orders.items()]


def apply_categorical_dtypes(X: pd.DataFrame, options: dict[str, Any]) -> dict[str, Sequence[object]]:
    """Restore what Parquet does not say about Categoricals.

    Add the unordered ones of numbers to options["categorical"], and return the order of each constrained one.
    """
    named_columns = {name for key in COLUMN_PARAMETERS for name in options[key]}
    orders = {}
    for name, dtype in X.dtypes.items():
        if not isinstance(dtype, pd.CategoricalDtype):
            continue
        if dtype.ordered and name in options["increasing"] + options["decreasing"]:
            orders[name] = dtype.categories
        elif not dtype.ordered and dtype.categories.dtype.kind in "iuf" and name not in named_columns:
            options["categorical"].append(name)
    return orders


def format_order_flag(name: str, categories: Iterable[object]) -> str:
    if isinstance(categories, set | frozenset | str):
        raise TypeError(f"order[{name!r}] must be a list of categories, got a {type(categories).__name__}")
    name, *labels = (re.sub(r"[\\,=]", r"\\\g<0>", str(text)) for text in [name, *categories])
    return f"--order={name}={','.join(labels)}"
