"""Trains a baseline. argv[1] names the function, and standard input has its arguments as a JSON array."""

import gzip
import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def train_monotone(
    train: str, test: str, target: str, positive: str, increasing: list[str], decreasing: list[str]
) -> list[float]:
    """Returns the test error of LightGBM, with its defaults and the constraints."""
    import lightgbm

    x = pd.concat([pd.read_csv(train), pd.read_csv(test)], keys=["train", "test"])
    y = x.pop(target)
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number").columns, "category"))
    signs = [(name in increasing) - (name in decreasing) for name in x.columns]
    if positive:
        y = y.astype(str) == positive
    model_type = lightgbm.LGBMClassifier if positive else lightgbm.LGBMRegressor
    predicted = (
        model_type(monotone_constraints=signs, verbose=-1).fit(x.loc["train"], y["train"]).predict(x.loc["test"])
    )
    if positive:
        return [100 * float(np.mean(predicted != y["test"]))]
    return [float(np.sqrt(np.mean((predicted - y["test"]) ** 2)))]


def detect_anomalies(train: str, test: str, target: str, normal: list[str]) -> list[float]:
    """Returns the AUC of each detector, trained on the standardized rows of the normal classes."""
    from sklearn.cluster import KMeans
    from sklearn.ensemble import IsolationForest
    from sklearn.metrics import roc_auc_score
    from sklearn.mixture import GaussianMixture
    from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import OneClassSVM

    train_rows, test_rows = pd.read_csv(train), pd.read_csv(test)
    is_anomaly = ~test_rows.pop(target).astype(str).isin(normal)
    is_normal = train_rows.pop(target).astype(str).isin(normal)
    scaler = StandardScaler().fit(train_rows[is_normal])
    x, test_x = scaler.transform(train_rows[is_normal]), scaler.transform(test_rows)
    scores = [
        -IsolationForest(random_state=0).fit(x).score_samples(test_x),
        -OneClassSVM().fit(x).score_samples(test_x),
        KMeans(32, random_state=0).fit(x).transform(test_x).min(axis=1),
        -GaussianMixture(8, reg_covar=1e-3, random_state=0).fit(x).score_samples(test_x),
        -LocalOutlierFactor(novelty=True).fit(x).score_samples(test_x),
        NearestNeighbors(n_neighbors=1).fit(x).kneighbors(test_x)[0][:, 0],
    ]
    return [float(roc_auc_score(is_anomaly, score)) for score in scores]


def read_split(directory: Path, name: str, target: str, split: str) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    if name != "mnist":
        table = pd.read_csv(directory / f"{name}.{split}.csv.gz")
        y = pd.factorize(table.pop(target), sort=True)[0]
        return table.to_numpy(np.float32), y
    images, labels = (
        np.frombuffer(
            gzip.decompress((directory / name / f"{split.replace('test', 't10k')}-{kind}-ubyte.gz").read_bytes()),
            np.uint8,
        )
        for kind in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 784).astype(np.float32), labels[8:].astype(np.int64)


def train_relu(directory: str, name: str, target: str, weight_count: int, depth: int, epochs: int) -> list[float]:
    """Returns the training and test errors of a float ReLU network, its width and its weights."""
    import torch
    from torch import nn

    torch.manual_seed(1)
    (x, y), (test_x, test_y) = (
        map(torch.tensor, read_split(Path(directory), name, target, split)) for split in ("train", "test")
    )
    mean, deviation = x.mean(0), x.std()

    def list_shapes(width: int) -> list[tuple[int, int]]:
        return list(pairwise([x.shape[1], *[width] * depth, int(y.max()) + 1]))

    def count_weights(width: int) -> int:
        return sum(a * b for a, b in list_shapes(width))

    width = min(range(1, 2000), key=lambda width: abs(count_weights(width) - weight_count))
    net = nn.Sequential(*[layer for shape in list_shapes(width) for layer in (nn.Linear(*shape), nn.ReLU())][:-1])
    steps, rate = epochs * len(x) // 128, 0.003 if name == "mnist" else 0.012
    optimiser = torch.optim.AdamW(net.parameters(), betas=(0.9, 0.99), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.03, cycle_momentum=False
    )
    for rows in torch.cat([torch.randperm(len(x)) for _ in range(epochs)]).split(128)[:steps]:
        optimiser.zero_grad()
        nn.functional.cross_entropy(net((x[rows] - mean) / deviation), y[rows], label_smoothing=0.02).backward()
        optimiser.step()
        schedule.step()
    errors = [
        100 * float((net((a - mean) / deviation).argmax(1) != b).float().mean()) for a, b in ((x, y), (test_x, test_y))
    ]
    return [*errors, width, count_weights(width)]


json.dump(globals()[sys.argv[1]](*json.load(sys.stdin)), sys.stdout)
