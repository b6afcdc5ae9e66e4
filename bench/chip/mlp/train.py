"""Trains an MLP with two hidden ReLU layers, and prints it in int8 as JSON.

The arguments are the number of rows, the side of an image or 0, and the width.
Standard input has a byte for each cell, with the class last in each row.
"""

import json
import math
import sys

import torch
from torch import Tensor, nn
from torch.nn import functional

STEP_COUNT = 8000
BATCH_SIZE = 256
DISTORTED_COPY_COUNT = 5


def pool_images(images: Tensor) -> Tensor:
    return functional.avg_pool2d(images, 2).floor().flatten(1)


def distort_images(images: Tensor) -> Tensor:
    """Applies a small random affine transform to each image."""
    warp = torch.eye(2, 3) + torch.randn(len(images), 2, 3) * torch.tensor([0.08, 0.08, 0.05])
    grid = functional.affine_grid(warp, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def train_layers(x: Tensor, y: Tensor, width: int) -> list[nn.Linear]:
    """Returns layers that take x without normalization."""
    mean, deviation = x.mean(0), x.std()
    layers = [nn.Linear(x.shape[1], width), nn.Linear(width, width), nn.Linear(width, int(y.max()) + 1)]
    net = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.01, total_steps=STEP_COUNT, pct_start=0.05, cycle_momentum=False
    )
    for rows in torch.randint(len(x), (STEP_COUNT, BATCH_SIZE)):
        optimizer.zero_grad()
        functional.cross_entropy(net((x[rows] - mean) / deviation), y[rows], label_smoothing=0.02).backward()
        optimizer.step()
        schedule.step()
    layers[0].weight.data /= deviation
    layers[0].bias.data -= layers[0].weight.data @ mean
    return layers


@torch.no_grad()
def quantize_layers(layers: list[nn.Linear], x: Tensor) -> list[dict[str, object]]:
    """Rounds the layers in order. Each bias corrects the mean quantization error so far."""
    result: list[dict[str, object]] = []
    exact, scale = x, 1.0
    for layer in layers:
        gain = 127 / float(layer.weight.abs().max())
        weights, exact, scale = (layer.weight * gain).round(), layer(exact), scale * gain
        sums = x @ weights.T
        shift = max(math.ceil(math.log2(float(exact.max()) * scale / 256)), 0)
        biases = ((exact * scale - sums).mean(0) + 2**shift / 2).round()
        x, exact, scale = ((sums + biases) / 2**shift).floor().clamp(0, 255), exact.relu(), scale / 2**shift
        result.append({"Weights": weights.int().tolist(), "Biases": biases.int().tolist(), "Shift": shift})
    return result


def main() -> None:
    rows, side, width = map(int, sys.argv[1:])
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cells = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.uint8).view(rows, -1)
    x, y = cells[:, :-1].float(), cells[:, -1].long()
    if side:
        images = x.view(rows, 1, side, side)
        copies = [pool_images(distort_images(part)) for _ in range(DISTORTED_COPY_COUNT) for part in images.split(500)]
        x, y = torch.cat([pool_images(images), *copies]), y.repeat(1 + DISTORTED_COPY_COUNT)
    json.dump({"Layers": quantize_layers(train_layers(x, y, width), x[:rows])}, sys.stdout)


main()
