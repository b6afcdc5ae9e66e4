"""Write small networks with real exporters, and ONNX Runtime's answers to them.

Usage: exporters.py torch|dynamo|sklearn|keras DIR

Each network becomes NAME.onnx, and NAME.json with its input rows and whichever
of scores, probabilities and labels the graph gives.
"""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

ROWS = 64
rng = np.random.default_rng(1)


def record(path: Path, x: Any, *outputs: str) -> None:
    """Run the graph a row at a time, since it may have a fixed batch of one."""
    session = onnxruntime.InferenceSession(path)
    name = session.get_inputs()[0].name
    answers: dict[str, Any] = {key: [] for key in outputs}
    for row in x:
        for key, value in zip(outputs, session.run(None, {name: row[None]})):
            if isinstance(value[0], dict):
                value = list(value[0].values())
            cells = np.ravel(value).tolist()
            answers[key].append(str(cells[0]) if key == "label" else cells)
    answers["rows"] = x.reshape(len(x), -1).tolist()
    path.with_suffix(".json").write_text(json.dumps(answers))


def normal(*shape: int) -> Any:
    return rng.normal(0, 2, (ROWS, *shape)).astype(np.float32)


def from_torch(folder: Path, dynamo: bool) -> None:
    import torch
    from torch import nn

    class View(nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return (x.view(x.size(0), -1) / 4 - 0.5) * 3

    class Squeeze(nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return x.clamp(min=-0.25).squeeze(-1)

    def norm(width: int) -> nn.Module:
        layer = nn.BatchNorm1d(width)
        for name, tensor in layer.state_dict().items():
            if tensor.dim() == 1:
                tensor.uniform_(0.5 if name == "running_var" else -2, 2)
        return layer

    def prelu(*slopes: float) -> nn.Module:
        layer = nn.PReLU(len(slopes))
        layer.weight.data = torch.tensor(slopes)
        return layer

    torch.manual_seed(1)
    linear = nn.Linear
    networks: dict[str, tuple[tuple[int, ...], str, list[nn.Module]]] = {
        "image": ((1, 4, 6), "probabilities", [
            nn.Flatten(), linear(24, 64), norm(64), nn.ReLU(), nn.Dropout(0.3),
            linear(64, 16, bias=False), nn.ReLU(), norm(16), linear(16, 4), nn.Softmax(1),
        ]),
        "activations": ((2, 3), "scores", [
            View(), linear(6, 5), prelu(-0.5, 0.0, 0.25, 1.0, 2.5), linear(5, 8),
            nn.LeakyReLU(0.1), linear(8, 8), nn.Hardtanh(-0.2, 0.3), linear(8, 8),
            nn.ReLU6(), linear(8, 8), prelu(0.25), linear(8, 1), Squeeze(),
        ]),
        "binary": ((5,), "probabilities", [
            norm(5), linear(5, 8), nn.ReLU(), linear(8, 1), nn.Sigmoid(),
        ]),
        "log_softmax": ((5,), "log_probabilities", [linear(5, 3), nn.LogSoftmax(-1)]),
    }  # fmt: skip
    for name, (shape, output, layers) in networks.items():
        path, x = folder / f"{name}.onnx", normal(*shape)
        batch: dict[str, Any] = {"dynamic_axes": {"x": {0: "rows"}}}
        if dynamo:
            batch = {"dynamic_shapes": ({0: "rows"},)}
        example = torch.from_numpy(x[:2])
        if name == "binary":
            batch, example = {}, example[:1]
        model = nn.Sequential(*layers).eval()
        torch.onnx.export(
            model, (example,), path, input_names=["x"], dynamo=dynamo, **batch
        )
        record(path, x, output)


def from_sklearn(folder: Path) -> None:
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

    def mlp(kind: Any) -> Any:
        settings = {"max_iter": 40, "learning_rate_init": 0.02, "random_state": 1}
        return kind(hidden_layer_sizes=(12, 8), **settings)

    x = normal(4)
    far = x * np.float32([1, 1e-3, 50, 1]) + np.float32([0, 1, -900, 1e6])
    three, two = x[:, :3].argmax(1), (x[:, 0] > x[:, 1]).astype(int)
    words = np.array(["<=50K", 'say "ça"', "日本"])
    models = {
        "zipmap": (mlp(MLPClassifier), x, words[three]),
        "numbers": (mlp(MLPClassifier), x, 10 * three - 5),
        "two": (mlp(MLPClassifier), x, words[two]),
        "two_zipmap": (mlp(MLPClassifier), x, two),
        "standard": (make_pipeline(StandardScaler(), mlp(MLPClassifier)), far, three),
        "minmax": (make_pipeline(MinMaxScaler(), mlp(MLPClassifier)), x, words[three]),
        "robust": (make_pipeline(RobustScaler(), mlp(MLPRegressor)), far, x[:, 0]),
        "double": (make_pipeline(StandardScaler(), mlp(MLPClassifier)), x.astype(float), two),
        "regressor": (mlp(MLPRegressor), x, abs(x[:, 0])),
        "two_outputs": (mlp(MLPRegressor), x, abs(x[:, :2])),
    }  # fmt: skip
    for name, (model, rows, y) in models.items():
        path = folder / f"{name}.onnx"
        classifies = y.dtype.kind != "f"
        options = {"zipmap": "zipmap" in name} if classifies else None
        graph = to_onnx(model.fit(rows, y), rows[:1], options=options)
        path.write_bytes(graph.SerializeToString())
        record(path, rows, *(["label", "probabilities"] if classifies else ["scores"]))


def from_keras(folder: Path) -> None:
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    from keras import layers

    keras.utils.set_random_seed(1)
    networks = {
        "image": ((3, 4), "probabilities", [
            layers.Rescaling(0.5, 1), layers.Flatten(), layers.Dense(8),
            layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.2),
            layers.Dense(8), layers.LeakyReLU(0.2), layers.Dense(3, "softmax"),
        ]),
        "binary": ((4,), "probabilities", [
            layers.Normalization(mean=[1, 2, 0, -1], variance=[4, 1, 2, 9]),
            layers.Dense(8, "relu6"), layers.Dense(6), layers.PReLU(),
            layers.Dense(1, "sigmoid"),
        ]),
    }  # fmt: skip
    for name, (shape, output, stack) in networks.items():
        path, x = folder / f"{name}.onnx", normal(*shape)
        model = keras.Sequential([keras.Input(shape), *stack])
        for weight in model.weights:
            low = 0.5 if "variance" in weight.name else -1
            weight.assign(rng.uniform(low, 1, weight.shape))
        model(x)
        model.export(str(path), format="onnx", verbose=False)
        record(path, x, output)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    exporter, out = sys.argv[1], Path(sys.argv[2])
    if exporter in ("torch", "dynamo"):
        from_torch(out, exporter == "dynamo")
    else:
        {"sklearn": from_sklearn, "keras": from_keras}[exporter](out)
