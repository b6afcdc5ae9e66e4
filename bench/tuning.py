"""Train float networks in PyTorch, and tune them into powers of two with mmp.

Usage: tuning.py DATA WORK

DATA holds NAME.train.csv.gz and NAME.test.csv.gz for the tables, and the IDX
files in mnist/. WORK takes the networks and models. mmp must be on the PATH.
The scaling of inputs and targets is left outside the networks, as is usual.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

TABLES = {"letter": "lettr", "spambase": "type", "concrete": "strength"}


def network(name: str) -> nn.Module:
    dense, relu = nn.Linear, nn.ReLU()
    match name:
        case "letter":
            first = [dense(16, 128), nn.BatchNorm1d(128), relu]
            second = [dense(128, 128), nn.BatchNorm1d(128), relu]
            return nn.Sequential(*first, *second, dense(128, 26))
        case "spambase":
            return nn.Sequential(dense(57, 64), nn.LeakyReLU(0.1), dense(64, 2))
        case "concrete":
            return nn.Sequential(dense(8, 64), relu, dense(64, 64), relu, dense(64, 1))
    return nn.Sequential(nn.Flatten(), dense(784, 128), relu, dense(128, 10))


def table(data_directory: Path, name: str) -> tuple[list[Any], list[Any], float]:
    """Return the inputs and targets of both splits, and the target's unit."""
    splits = [pd.read_csv(data_directory / f"{name}.{s}.csv.gz") for s in ("train", "test")]
    ys = [split.pop(TABLES[name]).to_numpy() for split in splits]
    xs = [((s - splits[0].mean()) / splits[0].std()).to_numpy("f4") for s in splits]
    if ys[0].dtype.kind == "f":
        mean, unit = ys[0].mean(), ys[0].std()
        return xs, [((y - mean) / unit).astype("f4")[:, None] for y in ys], unit
    return xs, [np.searchsorted(np.unique(ys[0]), y) for y in ys], 1


def idx(path: str, header: int) -> Any:
    return np.frombuffer(gzip.decompress(Path(path).read_bytes())[header:], np.uint8)


def fit(net: nn.Module, xs: list[Any], ys: list[Any]) -> float:
    """Train on the first split, and return the error on the second."""
    x, test = map(torch.tensor, xs)
    y, truth = map(torch.tensor, ys)
    steps, classify = 3000, y.dim() == 1
    loss = nn.CrossEntropyLoss() if classify else nn.MSELoss()
    optimiser = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, steps)
    for _ in range(steps):
        rows = torch.randint(len(x), (128,))
        optimiser.zero_grad()
        loss(net(x[rows]), y[rows]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        scores = net.eval()(test)
    if classify:
        return 100 * float((scores.argmax(1) != truth).float().mean())
    return float(loss(scores, truth).sqrt())


def mmp(*args: object) -> Any:
    command = ["mmp", *map(str, args), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=-1).stdout)


def main(data_directory: Path, work: Path) -> None:
    torch.set_num_threads(1)
    print("| data | PyTorch, floats | tuned, integers | bytes |\n|---|---|---|---|")
    for name in [*TABLES, "mnist"]:
        torch.manual_seed(1)
        if name in TABLES:
            xs, ys, unit = table(data_directory, name)
            train = [f"{data_directory}/{name}.train.csv.gz", "--target", TABLES[name]]
            test = [f"{data_directory}/{name}.test.csv.gz"]
        else:
            train, test = (
                [f"{s}-images-idx3-ubyte.gz", "--labels", f"{s}-labels-idx1-ubyte.gz"]
                for s in (f"{data_directory}/mnist/train", f"{data_directory}/mnist/t10k")
            )
            xs = [idx(s[0], 16).reshape(-1, 28, 28) / np.float32(255) for s in (train, test)]
            ys, unit = [idx(s[2], 8).astype("i8") for s in (train, test)], 1
        net = network(name)
        before = unit * fit(net, xs, ys)
        graph, imported, tuned = (work / (name + e) for e in (".onnx", ".mmp", "-2.mmp"))
        torch.onnx.export(net, (torch.tensor(xs[0][:1]),), graph, dynamo=False)
        mmp("import", graph, "-o", imported)
        mmp("train", *train, "--from", imported, "-o", tuned)
        result = mmp("eval", tuned, *test, "--integer")
        after = result.get("rmse") or 100 * (1 - result["accuracy"])
        size = mmp("inspect", tuned)["bytes"]
        print(f"| {name} | {before:.2f} | {after:.2f} | {size:,} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
