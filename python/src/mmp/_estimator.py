"""What the classifier and the regressor share."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ._columns import (
    Eps,
    has_column_names,
    list_default_names,
    list_input_names,
    match_booleans,
    resolve_column,
    resolve_eps,
)
from ._command import FilePath, format_flags, resolve_path, run_command
from ._data import Features, convert_column, convert_features, normalize_label, read_csv, write_features
from ._encoding import encode_features
from ._parameters import TrainingParameters
from ._worker import request_results


class MMPEstimator(TrainingParameters, BaseEstimator):
    _task: ClassVar[str]

    _model_file: bytes
    _description: dict[str, Any]  # from `mmp inspect --json`
    _column_names: list[str] | None  # of the training table, unless it was an array

    summary_: dict[str, Any]
    """What `mmp train --json` prints: the recipe, the trials, the warnings and more. A loaded model has none."""

    estimate_: dict[str, Any]
    """The held-out `metric`, with its `value`, `standard_error` and `baseline`. It is empty for an imported network."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train a model.

        X is a DataFrame, a matrix, or a 3-D array with a window of a signal or an image in each row. Rows
        with equal groups stay on one side of every validation split. X_val and y_val replace that split.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        if sample_weight is not None and self.weight is not None:
            raise ValueError("sample_weight and the parameter weight cannot both be given")
        if groups is not None and (self.group is not None or self.window or self.clips):
            raise ValueError("groups cannot be given with group, window or clips; set group to a column of X")
        self.__dict__.pop("_model_file", None)  # a failure must not leave an old model with new attributes
        features = convert_features(X)
        validate_data(self, features, y, skip_check_array=True)
        if isinstance(features, pd.DataFrame) and not has_column_names(features):
            features = features.set_axis(list_default_names(features.shape[1]), axis=1)
        self._column_names = list(features.columns) if isinstance(features, pd.DataFrame) else None

        used_names = list(self._column_names or list_default_names(features[0].size))
        targets = self._convert_targets(y, is_training=True)
        columns = {reserve_unique_name(name, used_names): column for name, column in targets}
        options: dict[str, object] = {"task": self._task, "target": ",".join(columns)}
        valid_columns = {} if y_val is None else self._name_targets(y_val, list(columns))
        if sample_weight is not None:
            weights = column_or_1d(check_array(sample_weight, ensure_2d=False, input_name="sample_weight"))
            options["weight"] = weight_name = reserve_unique_name("sample_weight", used_names)
            columns[weight_name] = pa.array(weights, pa.float64())
        if groups is not None:
            options["group"] = group_name = reserve_unique_name("groups", used_names)
            columns[group_name] = convert_column(pd.Series(column_or_1d(groups)))

        with create_directory() as directory:
            options["labels"] = write_features(directory / "X", features, columns)
            if X_val is not None:
                options["valid"] = "X_val"
                options["valid_labels"] = write_features(directory / "X_val", self._align(X_val), valid_columns)
            flags = format_flags(options) + self._format_training_flags(features, directory)
            output = run_command(
                ["train", "X", "--json", "--output=model", *flags], directory, self._list_routine_messages()
            )
            self.summary_ = json.loads(output)
            del self.summary_["model"]
            self._read_model(directory / "model")
        return self

    def explain(
        self, X: Any, reasons: int | None = None, *, reference: Any = None, class_label: object = None, **flags: object
    ) -> pd.DataFrame:
        """Split each row's score exactly among the columns, or list that many reasons, the most adverse first.

        reference is the row to compare with: a dict, a Series, or rows like those of X. class_label is the class
        whose score is explained. Other arguments are flags of `mmp explain`, as in values=True. The result has the
        columns of that command's CSV, and the index of X.
        """
        features = self._convert_rows(X)
        class_label = self._choose_explained_class(class_label)
        flags |= {
            "csv": reasons is None,
            "reasons": reasons,
            "class": None if class_label is None else normalize_label(class_label),
        }
        with self._prepare_directory() as directory:
            write_features(directory / "X", features, {})
            if reference is not None:
                write_features(directory / "reference", self._convert_reference(reference, features.ndim), {})
                flags["reference"] = "reference"
            output = run_command(["explain", "model", "X", *format_flags(flags)], directory)
        text_columns = [f"{prefix}_{rank + 1}" for rank in range(reasons or 0) for prefix in ("reason", "value")]
        return self._read_results(output, X, ["column", *text_columns])

    def certify(self, X: Any, eps: Eps, *, integer: bool = False) -> pd.DataFrame:
        """Prove, for each row, that no change within eps alters its class, or bound its prediction.

        eps is a fraction of every numeric column's training range, or a dict of amounts in the columns' units.
        The result has the columns prediction, certified and radius, or prediction, low and high.
        """
        features = self._convert_rows(X)
        with self._prepare_directory() as directory:
            write_features(directory / "X", features, {})
            flags = format_flags({"eps": resolve_eps(eps, self._column_names), "integer": integer, "rows": "rows"})
            run_command(["certify", "model", "X", *flags], directory)
            return self._read_results((directory / "rows").read_bytes(), X)

    def export(self, path: FilePath, to: str | None = None, *, check: Any = None, **flags: object) -> dict[str, Any]:
        """Write the model as "c", "arduino" or "verilog" to the directory at path, or as "onnx" to that file.

        to defaults to "onnx" for a path that ends in .onnx, and otherwise to "c". check is data like X for a
        self-test. Other arguments are flags of `mmp export`, as in name="gesture". The result lists the files and
        their costs.
        """
        with self._prepare_directory() as directory:
            if check is not None:
                write_features(directory / "check", self._convert_rows(check), {})
                flags["check"] = "check"
            flags |= {"to": to or ("onnx" if Path(path).suffix == ".onnx" else "c"), "output": resolve_path(path)}
            return dict(json.loads(run_command(["export", "model", "--json", *format_flags(flags)], directory)))

    def report(self, X: Any, y: ArrayLike, path: FilePath, **flags: object) -> None:
        """Write an HTML page for a model review, with metrics on X and y. Other arguments are flags of `mmp report`."""
        features = self._convert_rows(X)
        with self._prepare_directory() as directory:
            targets = self._name_targets(y, self._description.get("targets", ["label"]))
            flags |= {"labels": write_features(directory / "X", features, targets), "output": resolve_path(path)}
            run_command(["report", "model", "X", "--json", *format_flags(flags)], directory)

    def inspect(self, **flags: object) -> dict[str, Any]:
        """Return the columns, layers, costs and proved monotonicity, as `mmp inspect --json` does with these flags."""
        with self._prepare_directory() as directory:
            return dict(json.loads(run_command(["inspect", "model", "--json", *format_flags(flags)], directory)))

    def locate_windows(self, X: Any) -> NDArray[np.intp]:
        """Return the start and stop row, as in X[start:stop], of each window that predict cuts from a recording.

        The result is empty if each row of X is one example.
        """
        return (self._request("window", X).reshape(-1, 2) - [1, 0]).astype(np.intp)

    def save(self, path: FilePath) -> None:
        """Write the model file that the mmp command and the Go library read. It replaces path only once complete."""
        check_is_fitted(self)
        destination = resolve_path(path)
        with tempfile.TemporaryDirectory(dir=destination.parent) as directory:
            (staged := Path(directory, "model")).write_bytes(self._model_file)
            if destination.exists():
                shutil.copymode(destination, staged)
            staged.replace(destination)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Return a fitted estimator, with default parameters, for a model file from save or from the mmp command."""
        estimator = cls()
        estimator._read_model(resolve_path(path))
        estimator._column_names = list_input_names(estimator._description)
        if estimator._column_names:
            estimator.feature_names_in_ = np.array(estimator._column_names, dtype=object)
            estimator.n_features_in_ = len(estimator._column_names)
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_file")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.three_d_array = True
        tags.non_deterministic = self.time is not None
        return tags

    # The subclasses differ in these.

    def _list_routine_messages(self) -> tuple[str, ...]:
        """Return the start of each message of training that needs no action. It is only kept in summary_."""
        return ("the final run was",)

    def _choose_explained_class(self, class_label: object) -> object:
        return class_label

    def _convert_targets(self, y: ArrayLike, *, is_training: bool) -> list[tuple[str, pa.Array]]:
        """Validate y, and return the name and the values of each of its columns."""
        raise NotImplementedError

    def _describe_target(self, description: Mapping[str, Any]) -> None:
        """Check that a model has this estimator's task, and set the attributes that describe its target."""
        raise NotImplementedError

    def _read_predictions(self, text: bytes, text_columns: Sequence[str]) -> pd.DataFrame:
        return read_csv(text, text_columns)

    def _read_model(self, path: Path) -> None:
        model_file = path.read_bytes()
        self._description = json.loads(run_command(["inspect", str(path), "--json"], path.parent))
        self._describe_target(self._description)
        self.estimate_, self._model_file = self._description.get("estimate", {}), model_file

    def _name_targets(self, y: ArrayLike, names: Sequence[str]) -> dict[str, pa.Array]:
        """Return the columns of y under the model's names. They match by position unless they have those names."""
        targets = self._convert_targets(y, is_training=False)
        if len(targets) != len(names):
            raise ValueError(f"y has {len(targets)} columns, but the model has {len(names)} targets")
        if dict(targets).keys() == set(names):
            return dict(targets)
        return {name: column for name, (_, column) in zip(names, targets, strict=True)}

    def _align(self, X: Any) -> Features:
        """Return X in the form that training had. Named columns are left for mmp to match; others go by position."""
        features = convert_features(X)
        is_positional = hasattr(self, "n_features_in_") and not hasattr(self, "feature_names_in_")
        if features.ndim > 2 or has_column_names(features) and not is_positional:
            return features
        if hasattr(self, "n_features_in_"):
            validate_data(self, features, reset=False, skip_check_array=True)
        if self._column_names:
            return pd.DataFrame(features, copy=False).set_axis(self._column_names, axis=1)
        if isinstance(features := convert_features(np.asarray(features)), pd.DataFrame):
            return features.set_axis(list_default_names(features.shape[1]), axis=1)
        return features

    def _convert_rows(self, X: Any) -> Features:
        """Return X as the fitted model reads it."""
        check_is_fitted(self)
        features = self._align(X)
        return match_booleans(features, self._description) if isinstance(features, pd.DataFrame) else features

    def _convert_reference(self, reference: Any, axis_count: int) -> Features:
        if not isinstance(reference, Mapping | pd.Series):
            return self._convert_rows([reference] if np.ndim(reference) < axis_count else reference)
        record = {resolve_column(column, self._column_names): value for column, value in reference.items()}
        return match_booleans(pd.DataFrame([record]), self._description)

    def _request(self, result: str, X: Any, integer: bool = False) -> NDArray[np.float64]:
        columns, parts = encode_features(self._convert_rows(X), self._description)
        request = {"result": result, "integer": bool(integer), "columns": columns}
        return request_results(request, self._model_file, parts)

    def _select_scored_rows(self, X: Any, *columns: Any) -> Sequence[Any]:
        """Return the entries of each column that go with the predictions: in a recording, each window's last."""
        check_is_fitted(self)
        if "signal" not in self._description or not (windows := self.locate_windows(X)).size:
            return columns
        check_consistent_length(X, *columns)
        return [None if column is None else np.asarray(column)[windows[:, 1] - 1] for column in columns]

    def _read_results(self, text: bytes, X: Any, text_columns: Sequence[str] = ()) -> pd.DataFrame:
        """Read a command's CSV. Each line gets the index of its row of X, or of its window's last row."""
        results = self._read_predictions(text, text_columns)
        rows = results.pop("row") - 1 if "row" in results else results.index
        rows = results["last_row"] - 1 if "last_row" in results else rows
        return results.set_axis(X.index[rows] if isinstance(X, pd.DataFrame) else np.asarray(rows))

    @contextlib.contextmanager
    def _prepare_directory(self) -> Iterator[Path]:
        """Yield a temporary directory that has the file "model"."""
        check_is_fitted(self)
        with create_directory() as directory:
            (directory / "model").write_bytes(self._model_file)
            yield directory


@contextlib.contextmanager
def create_directory() -> Iterator[Path]:
    """Yield a temporary directory. Commands run in it, so that their messages name files as "X" and "y"."""
    with tempfile.TemporaryDirectory(prefix="mmp-") as directory:
        yield Path(directory)


def get_class_names(description: Mapping[str, Any]) -> list[str]:
    """Return a model's classes, or none for a regression. Those of an imported network may be just its outputs."""
    if len(description["scores"]) > 1 and not description.get("targets"):
        return list(description.get("classes") or map(str, range(len(description["scores"]))))
    return list(description.get("classes", []))


def reserve_unique_name(name: str, used_names: list[str]) -> str:
    """Return name, with underscores after it if it is in used_names, and append the result to used_names."""
    while name in used_names:
        name += "_"
    used_names.append(name)
    return name
