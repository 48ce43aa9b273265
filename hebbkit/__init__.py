"""Learning to see without labels or backprop."""

from hebbkit.datasets import load_dataset
from hebbkit.layers import BatchNorm, HebbianConv2d, HebbianLinear
from hebbkit.network import Network
from hebbkit.pretrained import load_convolutions, load_network
from hebbkit.store import load_results
from hebbkit.sweep import Sweep

__all__ = [
    "BatchNorm",
    "HebbianConv2d",
    "HebbianLinear",
    "Network",
    "Sweep",
    "load_convolutions",
    "load_dataset",
    "load_network",
    "load_results",
]
