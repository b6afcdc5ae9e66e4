"""An epoch of a Min-Max-Plus network in PyTorch, on as many rows as MNIST has."""

import torch
from harness import Work, load_sleef, serve
from torch import Tensor, nn

ROWS, PIXELS, CLASSES, BATCH = 60000, 784, 10, 128


class Dense(nn.Module):
    def __init__(self, kind: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.best = torch.min if kind == "min" else torch.max
        self.weight = nn.Parameter(torch.randn(outputs, inputs))

    def forward(self, x: Tensor) -> Tensor:
        # Unlike amin and amax, these keep the selections, and scatter the gradient.
        return self.best(x[:, None, :] + self.weight, dim=2).values


class Pairs(nn.Module):
    """max/2, on two halves, which is faster than on neighbours."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.maximum(*x.chunk(2, dim=1))


def network(spec: str) -> nn.Module:
    layers: list[nn.Module] = []
    width = PIXELS
    for word in spec.split(","):
        kind, _, size = word.partition(":")
        outputs = width // 2 if kind == "max/2" else int(size or CLASSES)
        if kind == "max/2":
            layers.append(Pairs())
        else:
            layers.append(nn.Linear(width, outputs) if kind == "linear" else Dense(kind, width, outputs))
        width = outputs
    return nn.Sequential(*layers)


def create_epoch(net: nn.Module, x: Tensor, y: Tensor, batch_size: int, compiled: bool) -> Work:
    """Returns an epoch of AdamW on cross-entropy, in shuffled batches. It drops a partial batch."""
    optimiser = torch.optim.AdamW(net.parameters(), fused=True)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        return nn.functional.cross_entropy(net(x), y)

    load_sleef()
    run = torch.compile(loss, dynamic=False) if compiled else loss

    def epoch() -> None:
        for rows in torch.randperm(len(x))[: len(x) // batch_size * batch_size].split(batch_size):
            optimiser.zero_grad()
            run(x.index_select(0, rows), y[rows]).backward()
            optimiser.step()

    return epoch


def torch_epoch(spec: str, compiled: bool) -> Work:
    return create_epoch(network(spec), torch.randn(ROWS, PIXELS), torch.randint(CLASSES, (ROWS,)), BATCH, compiled)


if __name__ == "__main__":
    serve(torch_epoch)
