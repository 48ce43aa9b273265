"""The rivals on people's own images: pre-trained features at 224 pixels, and logistic regression.

They need `pip install timm transformers`, and download their weights from Hugging Face.
"""

from functools import cache

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

NAMES = "ResNet-18", "DINOv2-small"
SIDE, BATCH = 224, 16
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])  # ImageNet's


@cache
def network(name):
    if name == "ResNet-18":
        import timm

        net = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0)
        return net.eval().to(memory_format=torch.channels_last)
    from transformers import AutoModel

    net = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    return lambda x: net(x).pooler_output


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC))


@torch.no_grad()
def features(name, paths):
    rows = []
    for start in range(0, len(paths), BATCH):
        images = torch.from_numpy(np.stack([read(path) for path in paths[start : start + BATCH]]))
        rows.append(network(name)(((images / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2)))
    return torch.cat(rows).numpy()


def read_out(x, labels):
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(x, labels)
