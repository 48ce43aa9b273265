"""How unlike the images of `fit` an image is."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hebbkit.nn.chunks import in_chunks

MOST_KEPT = 1000  # images of each kind, whose appearances the model keeps
FEWEST_LABELS = 20  # that show how far apart labelled images usually are
USUAL = 0.99  # the share of the fitted images whose nearest other one lies within the limit
# Copies of a picture would make that limit too tight, so it also holds this neighbour of this share.
PAST_COPIES, PAST_COPIES_SHARE = 5, 0.9
ITSELF = 0.05  # of the limit: an image this near to a kept one is that one, and not its neighbour
DOUBT = 4  # past the limit, scores shrink by the strangeness to this power
_TINY = 1e-6


def _nearest(x: Tensor, kept: Tensor, count: int) -> Tensor:
    """The distances from each row of x to its nearest rows of `kept`, in order."""
    kept = kept.float()
    count = min(count, len(kept))
    return in_chunks(lambda rows: torch.cdist(rows.float(), kept).topk(count, largest=False).values, x)


def _limit(kept: Tensor, neighbour: int = 1, share: float = USUAL) -> float:
    distances = _nearest(kept, kept, neighbour + 1)[:, -1]  # each is its own nearest
    return float(distances.quantile(share, interpolation="higher")) + _TINY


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
        seen_limit = max(_limit(seen), _limit(seen, PAST_COPIES, PAST_COPIES_SHARE))
        labelled = appearances[is_labelled.nonzero()[:MOST_KEPT, 0]].bfloat16()
        if len(labelled) < FEWEST_LABELS:
            return cls(seen, seen_limit, labelled[:0].clone(), seen_limit)
        return cls(seen, seen_limit, labelled, max(seen_limit, _limit(labelled)))

    def to(self, device: torch.device) -> Self:
        return self._replace(seen=self.seen.to(device), labelled=self.labelled.to(device))

    def strangeness(self, appearances: Tensor) -> Tensor:
        """Each image's distance as a multiple of the limit, so above 1 is unfamiliar."""
        two = _nearest(appearances, self.seen, 2) / self.seen_limit
        found = two[:, 0].where(two[:, 0] > ITSELF, two[:, -1])
        if not len(self.labelled):
            return found
        return found.maximum(_nearest(appearances, self.labelled, 1)[:, 0] / self.labelled_limit)


def probabilities(scores: Tensor, strangeness: Tensor) -> Tensor:
    """The stranger an image, the closer its classes come to being equally likely. Their order stays."""
    trust = strangeness.double().clamp(min=1) ** -DOUBT
    return (trust[:, None] * scores).softmax(1)
