"""The linear classifier that reads a layer."""

import torch
from torch import Tensor, nn

from hebbkit.nn.network import Stack


def flat(features: Tensor) -> Tensor:
    """One row per image, in memory order, so that nothing is copied."""
    return features.movedim(1, -1).flatten(1)


class Dropout(nn.Module):
    """Dropout at 0.5. It spends one random bit on a value, where `nn.Dropout` draws a number."""

    patterns: Tensor  # for each byte, its eight bits as factors of 0 or 2

    def __init__(self) -> None:
        super().__init__()
        bits = (torch.arange(256)[:, None] >> torch.arange(8)) & 1
        self.register_buffer("patterns", 2.0 * bits, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        words = torch.empty(x.numel() // 64 + 1, dtype=torch.int64, device=x.device)
        random_bytes = words.random_(-(2**63), None).view(torch.uint8)
        mask = self.patterns.index_select(0, random_bytes.int()).flatten()
        return mask[: x.numel()].view_as(x).mul_(x)


def head(features: int, classes: int) -> nn.Sequential:
    return nn.Sequential(Dropout(), nn.Linear(features, classes))


def fixed_linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """A layer with these parameters. Making it draws no random numbers."""
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer.requires_grad_(False)


def without_dropout(trained: nn.Sequential) -> nn.Linear:
    """A trained `head`, for use."""
    return fixed_linear(**trained[1].state_dict())


class NetworkWithHead(nn.Module):
    """A network with a fresh head on its last layer. It takes uint8 images."""

    def __init__(self, net: Stack, classes: int) -> None:
        super().__init__()
        self.net = net
        self.head = head(net.widths[len(net.stages)], classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(flat(self.net(self.net.standardise(images))))
