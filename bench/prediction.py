"""Prediction with ONNX Runtime and with LightGBM."""

import math
from itertools import pairwise

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
from harness import THREADS, Work, serve
from onnx import TensorProto, helper, numpy_helper


def relu(rows: int, inputs: int, outputs: int, weights: int) -> Work:
    """Two hidden layers of one width. The buffers are bound once, which keeps Python out of the time."""
    ends, random = inputs + outputs, np.random.default_rng(1)
    width = round((math.sqrt(ends * ends + 4 * weights) - ends) / 2)
    nodes, constants, x = [], [], "x"
    for i, shape in enumerate(pairwise([inputs, width, width, outputs])):
        constants.append(numpy_helper.from_array(random.standard_normal(shape, np.float32), f"w{i}"))
        constants.append(numpy_helper.from_array(random.standard_normal(shape[1], np.float32), f"b{i}"))
        nodes += [
            helper.make_node("Gemm", [x, f"w{i}", f"b{i}"], [f"z{i}"]),
            helper.make_node("Relu", [f"z{i}"], [f"h{i}"]),
        ]
        x = f"h{i}"
    first = helper.make_tensor_value_info("x", TensorProto.FLOAT, [rows, inputs])
    last = helper.make_tensor_value_info("z2", TensorProto.FLOAT, [rows, outputs])
    graph = helper.make_graph(nodes[:-1], "relu", [first], [last], constants)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS if rows > 1 else 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    values = [
        onnxruntime.OrtValue.ortvalue_from_numpy(random.standard_normal((rows, n), np.float32))
        for n in (inputs, outputs)
    ]
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", values[0])
    binding.bind_ortvalue_output("z2", values[1])
    return lambda: (session.run_with_iobinding(binding), values)


def read(path: str) -> pd.DataFrame:
    table = pd.read_csv(path)
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number").columns, "category"))


def fitted(path: str, target: str, kind: str) -> lightgbm.LGBMModel:
    table = read(path)
    model = lightgbm.LGBMClassifier if kind == "classify" else lightgbm.LGBMRegressor
    return model(n_jobs=THREADS, verbose=-1).fit(table.drop(columns=target), table[target])


def boosted(train: str, test: str, target: str, kind: str) -> Work:
    booster, rows = fitted(train, target, kind).booster_, read(test).drop(columns=target)
    return lambda: booster.predict(rows, raw_score=True, num_threads=THREADS)


if __name__ == "__main__":
    serve(relu, boosted)
