"""How unlike the images of `fit` an image is."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hebbkit.nn.chunks import in_chunks

MOST_KEPT = 1000  # images of each kind, whose appearances the model keeps
NEIGHBOUR = 5  # nearer ones may be copies of one picture
FEWEST_LABELS = 20  # that show how far apart labelled images usually are
USUAL = 0.99  # the share of the fitted images that lie within a limit
DOUBT = 4  # past the limit, scores shrink by the strangeness to this power
_TINY = 1e-6


def _distance(x: Tensor, kept: Tensor, neighbour: int) -> Tensor:
    """From each row of x to its nearest row of `kept`, or its second nearest, and so on."""
    kept = kept.float()
    neighbour = min(neighbour, len(kept))
    return in_chunks(lambda rows: torch.cdist(rows.float(), kept).kthvalue(neighbour).values, x)


def _limit(kept: Tensor, neighbour: int) -> float:
    distances = _distance(kept, kept, neighbour + 1)  # each is its own nearest
    return float(distances.quantile(USUAL, interpolation="higher")) + _TINY


class Familiarity(NamedTuple):
    """An image is unfamiliar if it is unusually far from the fitted images, or from the labelled ones."""

    seen: Tensor
    seen_limit: float
    labelled: Tensor
    labelled_limit: float

    @classmethod
    def of(cls, appearances: Tensor, is_labelled: Tensor) -> Self:
        """The rows are in a random order."""
        seen = appearances[:MOST_KEPT].bfloat16()
        seen_limit = _limit(seen, NEIGHBOUR)
        labelled = appearances[is_labelled.nonzero()[:MOST_KEPT, 0]].bfloat16()
        if len(labelled) < FEWEST_LABELS:
            return cls(seen, seen_limit, labelled[:0].clone(), seen_limit)
        return cls(seen, seen_limit, labelled, max(seen_limit, _limit(labelled, 1)))

    def to(self, device: torch.device) -> Self:
        return self._replace(seen=self.seen.to(device), labelled=self.labelled.to(device))

    def strangeness(self, appearances: Tensor) -> Tensor:
        """Each image's distance as a multiple of the limit, so above 1 is unfamiliar."""
        found = _distance(appearances, self.seen, NEIGHBOUR) / self.seen_limit
        if not len(self.labelled):
            return found
        return found.maximum(_distance(appearances, self.labelled, 1) / self.labelled_limit)


def probabilities(scores: Tensor, strangeness: Tensor) -> Tensor:
    """The stranger an image, the closer its classes come to being equally likely. Their order stays."""
    trust = strangeness.double().clamp(min=1) ** -DOUBT
    return (trust[:, None] * scores).softmax(1)
