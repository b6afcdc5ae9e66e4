"""Trains the baselines on each table of a directory, and adds their test errors to its sets.csv."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

SEED = 1
MAX_BYTES = 4096  # of best_4k, which counts 1 byte for each MLP weight
SPLIT_BYTES, LEAF_BYTES = 5, 2


@dataclass(frozen=True)
class Dataset:
    """The inputs of a table in two encodings, and its targets."""

    native: pd.DataFrame  # numeric columns with NaN, and categorical columns
    dense: NDArray[np.float32]  # imputed, standardized and one-hot encoded
    targets: NDArray
    class_count: int  # 0 for regression

    def select_rows(self, rows: NDArray[np.int64]) -> "Dataset":
        return Dataset(self.native.iloc[rows], self.dense[rows], self.targets[rows], self.class_count)

    def get_inputs(self, model: BaseEstimator) -> pd.DataFrame | NDArray[np.float32]:
        return self.native if isinstance(model, lightgbm.LGBMModel | catboost.CatBoost) else self.dense


def read_datasets(directory: Path, name: str, target: str, task: str) -> tuple[Dataset, Dataset]:
    """Returns the training and test data. The dense encoding is fitted to the training rows only."""
    parts = {
        part: pd.read_csv(directory / f"{name}.{part}.csv.gz", dtype={target: str}, keep_default_na=False, na_values="")
        for part in ("train", "test")
    }
    inputs = pd.concat(parts)
    targets = inputs.pop(target) if task == "classify" else inputs.pop(target).astype(float)
    for column in inputs.select_dtypes(exclude="number"):
        inputs[column] = inputs[column].fillna("").astype(str).astype("category")
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
    ).fit(inputs.loc["train"])
    class_count = targets["train"].nunique() if task == "classify" else 0
    train, test = (
        Dataset(
            inputs.loc[part],
            encoder.transform(inputs.loc[part]).astype(np.float32),
            targets[part].to_numpy(),
            class_count,
        )
        for part in parts
    )
    return train, test


def create_lightgbm(train: Dataset, **parameters: object) -> BaseEstimator:
    model_type = lightgbm.LGBMClassifier if train.class_count else lightgbm.LGBMRegressor
    return model_type(random_state=SEED, n_jobs=1, verbose=-1).set_params(**parameters)


def create_mlp(train: Dataset, **parameters: object) -> BaseEstimator:
    if train.class_count:
        return MLPClassifier(random_state=SEED, **parameters)
    return TransformedTargetRegressor(MLPRegressor(random_state=SEED, **parameters), transformer=StandardScaler())


def create_baselines(train: Dataset) -> dict[str, BaseEstimator]:
    """Returns the four untrained baselines, by their column of sets.csv."""
    catboost_type = catboost.CatBoostClassifier if train.class_count else catboost.CatBoostRegressor
    forest_type = ExtraTreesClassifier if train.class_count else ExtraTreesRegressor
    categorical_columns = list(train.native.select_dtypes("category"))
    return {
        "lightgbm": create_lightgbm(train),
        "mlp": create_mlp(train, hidden_layer_sizes=(128, 128)),
        "catboost": catboost_type(
            cat_features=categorical_columns, random_seed=SEED, thread_count=1, verbose=0, allow_writing_files=False
        ),
        "extra_trees": forest_type(200, random_state=SEED),
    }


def create_small_models(train: Dataset) -> Iterator[BaseEstimator]:
    """Yields untrained decision trees, LightGBM ensembles and MLPs of at most MAX_BYTES."""
    output_count = train.class_count if train.class_count > 2 else 1
    tree_type = DecisionTreeClassifier if train.class_count else DecisionTreeRegressor
    for leaf_count in (8, 64, MAX_BYTES // (SPLIT_BYTES + LEAF_BYTES)):
        yield tree_type(max_leaf_nodes=leaf_count, min_samples_leaf=3, random_state=SEED)
    for leaf_count in (4, 8, 16):
        round_count = MAX_BYTES // (output_count * ((leaf_count - 1) * SPLIT_BYTES + leaf_count * LEAF_BYTES))
        for learning_rate in (0.05, 0.15, 0.4):
            yield create_lightgbm(train, num_leaves=leaf_count, n_estimators=round_count, learning_rate=learning_rate)
    width = min(128, (MAX_BYTES - output_count) // (train.dense.shape[1] + 1 + output_count))
    for alpha in (0.001, 1):
        yield create_mlp(train, hidden_layer_sizes=(width,), alpha=alpha, learning_rate_init=0.005)


def compute_error(model: BaseEstimator, train: Dataset, test: Dataset) -> float:
    """Fits model to train, and returns its percentage of wrong classes or its RMSE on test."""
    model.fit(train.get_inputs(model), train.targets)
    predictions = model.predict(test.get_inputs(model)).ravel()
    if train.class_count:
        return 100 * float(zero_one_loss(test.targets, predictions))
    return float(root_mean_squared_error(test.targets, predictions))


def select_small_model(train: Dataset) -> BaseEstimator:
    """Returns the small model with the lowest error on a quarter of the training rows."""
    subset, validation = map(train.select_rows, train_test_split(np.arange(len(train.targets)), random_state=SEED))
    return min(create_small_models(train), key=lambda model: compute_error(model, subset, validation))


def save_predictions(path: Path, models: dict[str, BaseEstimator], test: Dataset) -> None:
    """Writes each trained model's values, or its probabilities of the sorted classes."""
    method = "predict_proba" if test.class_count else "predict"
    predictions = {name: getattr(model, method)(test.get_inputs(model)) for name, model in models.items()}
    classes = models["lightgbm"].classes_ if test.class_count else []
    np.savez(path, classes=np.array(classes, dtype=str), **predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the output directory of split.py")
    parser.add_argument("--predictions", type=Path, help="a directory for the test predictions, as NAME.npz")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # the MLPs keep the default max_iter
    threadpool_limits(1)

    index = pd.read_csv(arguments.directory / "sets.csv", index_col="name")
    for name, target, task in index[["target", "task"]].itertuples():
        print(name, flush=True)
        train, test = read_datasets(arguments.directory, name, target, task)
        baselines = create_baselines(train)
        for column, model in (baselines | {"best_4k": select_small_model(train)}).items():
            index.loc[name, column] = compute_error(model, train, test)
        if arguments.predictions:
            arguments.predictions.mkdir(parents=True, exist_ok=True)
            save_predictions(arguments.predictions / f"{name}.npz", baselines, test)
    index.to_csv(arguments.directory / "sets.csv", float_format="%.6g")


if __name__ == "__main__":
    main()
