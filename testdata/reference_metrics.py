"""Reads a JSON list of cases from standard input, and writes scikit-learn's metrics for each."""

import json
import sys
from typing import Any

import numpy as np
from sklearn import metrics


def measure_classes(case: dict[str, Any]) -> dict[str, float]:
    targets, predictions = case["targets"], case["predictions"]
    weights = {"sample_weight": case.get("weights")}
    probabilities = np.array(case["probabilities"])
    is_binary = probabilities.shape[1] == 2
    scores = probabilities[:, 1] if is_binary else probabilities
    return {
        "accuracy": metrics.accuracy_score(targets, predictions, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(targets, predictions, **weights),
        "log_loss": metrics.log_loss(targets, probabilities, **weights),
        "auc": metrics.roc_auc_score(targets, scores, multi_class="ovr", **weights),
        "average_precision": metrics.average_precision_score(targets, scores, **weights),
        "f1": metrics.f1_score(targets, predictions, average="binary" if is_binary else "macro", **weights),
        "precision": metrics.precision_score(targets, predictions, average=None, **weights)[1],
        "recall": metrics.recall_score(targets, predictions, average=None, **weights)[1],
        "confusion": float(metrics.confusion_matrix(targets, predictions, **weights)[1, 0]),
    }


def measure_regression(case: dict[str, Any]) -> dict[str, float]:
    targets, predictions = np.array(case["targets"]), np.array(case["predictions"])
    weights = {"sample_weight": case.get("weights")}
    result = {
        "rmse": metrics.root_mean_squared_error(targets, predictions, **weights),
        "mae": metrics.mean_absolute_error(targets, predictions, **weights),
        "r2": metrics.r2_score(targets, predictions, **weights),
    }
    if case["loss"] == "poisson":
        result["poisson_deviance"] = metrics.mean_poisson_deviance(targets, predictions, **weights)
    else:
        quantile = float(case["loss"].removeprefix("quantile:"))
        result["pinball_loss"] = metrics.mean_pinball_loss(targets, predictions, alpha=quantile, **weights)
        result["coverage"] = np.average(targets <= predictions, weights=case.get("weights"))
    return result


if __name__ == "__main__":
    cases = json.load(sys.stdin)
    json.dump([measure_classes(c) if "probabilities" in c else measure_regression(c) for c in cases], sys.stdout)
