from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._command import format_flags
from ._data import Features, get_target_names, normalize_label, read_csv
from ._estimator import MMPEstimator, get_class_names


@dataclass(kw_only=True, eq=False, repr=False)
class MMPClassifier(ClassifierMixin, MMPEstimator):
    """A Min-Max-Plus network that predicts a class.

    The parameters are the flags of `mmp train`, as in MMPClassifier(max_bytes=512, increasing=["debt"]).
    `python -m mmp train --help` describes them.

    After fit, classes_ has the sorted labels. With two, positive_class_ is the one that
    explanations, constraints and the threshold refer to.
    """

    positive: object = None
    balance: bool = False
    threshold: float | None = None
    unknown_rate: float | None = None

    _task = "classify"

    def predict(self, X: Any, *, integer: bool = False) -> NDArray[Any]:
        """Return the class of each row. With integer, it is the one that the exported C and Verilog give."""
        codes = self._request("prediction", X, integer).astype(np.intp)
        return self.classes_[self._class_indexes][codes]

    def predict_proba(self, X: Any, *, integer: bool = False) -> NDArray[np.float64]:
        """Return the calibrated probability of each of classes_, for each row."""
        values = self._request("probabilities", X, integer).reshape(-1, len(self._class_indexes))
        probabilities = np.zeros((len(values), len(self.classes_)))
        probabilities[:, self._class_indexes] = values
        return probabilities

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. A window of a recording is compared with the label of its last row."""
        return float(super().score(X, *self._select_scored_rows(X, y, sample_weight)))

    def _depends_on_positive_class(self) -> bool:
        return refers_to_positive_class(self.get_params()) or refers_to_positive_class(self.recipe)

    def _has_default_positive(self) -> bool:
        """Report whether scikit-learn's convention applies: of two numbers or booleans, the greater is positive."""
        return self.positive is None and len(self.classes_) == 2 and not isinstance(self.classes_[0], str)

    def _choose_explained_class(self, class_label: object) -> object:
        return self.positive_class_ if class_label is None and "anomaly" not in self._description else class_label

    def _list_routine_messages(self) -> tuple[str, ...]:
        positive_messages = () if self._depends_on_positive_class() else ("the positive class is",)
        return super()._list_routine_messages() + positive_messages

    def _format_training_flags(self, X: Features, directory: Path) -> list[str]:
        # Where the choice does not matter it is left to mmp, so that the model is the one that the command trains.
        positive = self.positive
        if self._has_default_positive() and self._depends_on_positive_class() and self.from_model is None:
            positive = self.classes_[1]
        flags = format_flags({"positive": None if positive is None else normalize_label(positive)})
        return super()._format_training_flags(X, directory) + flags

    def _convert_targets(self, y: ArrayLike, *, is_training: bool) -> list[tuple[str, pa.Array]]:
        labels = column_or_1d(y, warn=True)
        if labels.dtype == object and pd.isna(labels).any():
            raise ValueError("y has missing values")
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        if is_training:
            self.classes_ = np.unique(labels)
            if len({normalize_label(label) for label in self.classes_}) < len(self.classes_):
                raise ValueError("y has labels that differ only in spaces, Unicode normalization or the case of True")
            if self.unknown_rate is not None and not isinstance(self.classes_[0], str):
                raise ValueError('unknown_rate adds the class "unknown", so y must have strings')
        (name,) = get_target_names(y, 1)
        return [(name, pa.array(labels.astype(np.int64) if labels.dtype.kind == "f" else labels))]

    def _describe_target(self, description: Mapping[str, Any]) -> None:
        if not (names := get_class_names(description)):
            raise ValueError("the model has no classes; load it with MMPRegressor")
        if not hasattr(self, "classes_"):
            self.classes_ = np.sort(parse_labels(names))
        known_names = {normalize_label(label) for label in self.classes_}
        # The unknown class, and those of from_model that y lacks.
        if new_names := [name for name in names if normalize_label(name) not in known_names]:
            is_string = isinstance(self.classes_[0], str)
            self.classes_ = np.union1d(self.classes_, new_names if is_string else parse_labels(new_names))
        # The index in classes_ of each class of the model, which has an order of its own and may lack some.
        self._class_indexes = self._find_classes(names)
        self.positive_class_ = self.classes_[self._class_indexes[1]] if len(names) == 2 else None
        if self._has_default_positive() and not refers_to_positive_class(description.get("recipe")):
            self.positive_class_ = self.classes_[1]

    def _find_classes(self, names: Sequence[str]) -> list[int]:
        indexes = {normalize_label(label): index for index, label in enumerate(self.classes_)}
        # read_csv takes an apostrophe before a formula for an escape, even if it belongs to the label.
        return [indexes[key if key in indexes else f"'{key}"] for key in map(normalize_label, names)]

    def _read_predictions(self, text: bytes, text_columns: Sequence[str]) -> pd.DataFrame:
        results = read_csv(text, ["prediction", *text_columns])
        codes, names = pd.factorize(results["prediction"])
        return results.assign(prediction=self.classes_[self._find_classes(names)][codes])


def refers_to_positive_class(settings: object) -> bool:
    """Report whether settings are parameters, or a recipe, whose meaning depends on which class is positive."""
    return isinstance(settings, Mapping) and (
        settings.get("metric") in ("f1", "average_precision")
        or any(settings.get(key) is not None for key in ("increasing", "decreasing", "threshold"))
    )


def parse_labels(names: Sequence[str]) -> NDArray[Any]:
    """Return the classes of a model file as booleans or integers if all are spelled as such, or else as strings."""
    if {normalize_label(name) for name in names} == {"false", "true"}:
        return np.array([normalize_label(name) == "true" for name in names])
    if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
        return np.array([int(name) for name in names])
    return np.array(names, dtype=object)
