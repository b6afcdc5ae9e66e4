"""An epoch of the network of signals.go in PyTorch."""

import torch
from harness import Work, serve
from torch import Tensor, nn
from training import create_epoch

WINDOWS, CLASSES, BATCH_SIZE, BLOCKS = 1024, 10, 32, 4


class ChannelsLast(nn.Module):
    """Views windows that are stored sample by sample as a channels-last batch."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 3, 1, 2)


class GlobalPool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x.amax(dim=(2, 3)), x.mean(dim=(2, 3))], dim=1)


def create_relu(width: int) -> list[nn.Module]:
    normalization = nn.BatchNorm2d(width, track_running_stats=False)
    normalization.weight.requires_grad_(False)
    return [normalization, nn.ReLU(inplace=True)]


def create_network(channels: int, stride: int, width: int) -> nn.Module:
    """A signal is an image of height 1, because only images can be stored channels-last."""
    taps = max(9, 4 * stride + 1)
    layers: list[nn.Module] = [nn.Conv2d(channels, width, (1, taps), (1, stride), (0, taps // 2), bias=False)]
    for _ in range(BLOCKS):
        depthwise = nn.Conv2d(width, width, (1, 7), padding=(0, 3), groups=width, bias=False)
        layers += [nn.MaxPool2d((1, 2)), *create_relu(width), depthwise, nn.Conv2d(width, width, 1, bias=False)]
    return nn.Sequential(*layers, *create_relu(width), GlobalPool(), nn.Linear(2 * width, CLASSES))


def torch_epoch(length: int, channels: int, stride: int, width: int, channels_last: bool, compiled: bool) -> Work:
    x, network = torch.randn(WINDOWS, channels, 1, length), create_network(channels, stride, width)
    if channels_last:
        x = torch.randn(WINDOWS, 1, length, channels)
        network = nn.Sequential(ChannelsLast(), network)
        nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
    return create_epoch(network, x, torch.randint(CLASSES, (WINDOWS,)), BATCH_SIZE, compiled)


if __name__ == "__main__":
    serve(torch_epoch)
