from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array

from ._data import get_target_names
from ._estimator import MMPEstimator, get_class_names


@dataclass(kw_only=True, eq=False, repr=False)
class MMPRegressor(MultiOutputMixin, RegressorMixin, MMPEstimator):
    """A Min-Max-Plus network that predicts a number, or one for each column of y.

    The parameters are the flags of `mmp train`, as in MMPRegressor(loss="quantile:0.9", chip="avr").
    `python -m mmp train --help` describes them.
    """

    loss: str | None = None

    _task = "regress"

    def predict(self, X: Any, *, integer: bool = False) -> NDArray[np.float64]:
        """Return the prediction for each row. With integer, it is the one that the exported C and Verilog give."""
        values = self._request("prediction", X, integer)
        return values if self.n_outputs_ == 1 else values.reshape(-1, self.n_outputs_)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R². A window of a recording is compared with the target of its last row."""
        return float(super().score(X, *self._select_scored_rows(X, y, sample_weight)))

    def _convert_targets(self, y: ArrayLike, *, is_training: bool) -> list[tuple[str, pa.Array]]:
        values = check_array(
            y,
            dtype=(np.float64, np.float32),
            ensure_2d=False,
            ensure_min_samples=2 if is_training else 1,
            input_name="y",
        )
        columns = values.reshape(len(values), -1).T
        names = get_target_names(y, len(columns))
        return [(name, pa.array(column)) for name, column in zip(names, columns, strict=True)]

    def _describe_target(self, description: Mapping[str, Any]) -> None:
        self.n_outputs_ = len(description["scores"])
        if get_class_names(description):
            raise ValueError("the model has classes; load it with MMPClassifier")
