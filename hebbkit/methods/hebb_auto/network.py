"""`hebb_auto`'s network: one trunk, and for each kind of feature a trace rule and a layer of prototypes."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit.base.products import gram, matmul
from hebbkit.base.progress import Report
from hebbkit.methods.hebb_auto import trunk
from hebbkit.methods.hebb_auto.kinds import Kind, View, kinds
from hebbkit.methods.hebb_plus import subspaces
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.network import compete, inhibit, scaled, set_centred
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.layers import Linear

COMPONENTS = 300  # of a description, among which the trace rule looks for slow ones
# A code is divided by its deviations to this power, or a few directions would decide every match.
# Where colour is ignored, the largest of them are gone already.
EVENING, EVENING_WITHOUT_COLOUR = 0.5, 0.25
FEWEST_VIEWS = 500  # of each kind. Fewer images are each shown several times.
_TINY = 1e-6
_PIXELS_AT_ONCE = 2**16  # that keep a CPU's work in its cache


def _components(x: Tensor) -> Tensor:
    """The leading principal components of centred rows, which are fewer than they are long.

    With a component for every image, the trace rule would fit these images alone.
    """
    vectors = torch.linalg.eigh(gram(x.T)).eigenvectors
    count = max(1, min(COMPONENTS, len(x) // 2))
    return F.normalize(matmul(vectors[:, -count:].flip(1).T.contiguous(), x))


class Branch(nn.Module):
    """From one of the trunk's descriptions to a short code, and from that to features."""

    mean: Tensor

    def __init__(self, design: Design, kind: Kind, inputs: int) -> None:
        super().__init__()
        self.design, self.kind = design, kind
        self.trace = Linear(inputs, design.slow)
        self.prototypes = Linear(design.slow, design.prototypes, bias=False)
        self.register_buffer("mean", torch.zeros(design.prototypes))

    def code(self, x: Tensor) -> Tensor:
        return F.normalize(self.trace(x).float())

    def _matches(self, codes: Tensor) -> Tensor:
        u = inhibit(self.prototypes(codes).float(), self.design.prototype_inhibition)
        return F.normalize(u.relu_())

    def expand(self, codes: Tensor) -> Tensor:
        return torch.cat([self._matches(codes) - self.mean, self.design.code_weight * codes], 1)

    def learn_code(self, x: Tensor, changes: Tensor, components: Tensor) -> None:
        """The trace rule, for descriptions x and their changes in a view."""
        mean = x.mean(0)
        along = matmul(x - mean, components.T)
        w = torch.eye(len(components), device=x.device)[: self.design.slow]
        if any(self.kind.view):
            w = subspaces.slow(along, matmul(changes, components.T), self.design.slow, self.design.map_floor)
        deviations = matmul(along, w.T).square().mean(0).sqrt()
        power = EVENING_WITHOUT_COLOUR if self.kind.view.colour else EVENING
        w = matmul(w / (deviations[:, None] + _TINY) ** power, components)
        w = F.pad(w, (0, 0, 0, self.design.slow - len(w)))  # few images have few components
        set_centred(self.trace, w, mean)

    def learn_prototypes(self, codes: Tensor) -> None:
        epochs = self.design.epochs if self.design.hebbian else 0
        self.prototypes.weight.copy_(compete(codes, self.design.prototypes, epochs))
        self.mean = in_chunks(self._matches, codes).mean(0)


class HebbAuto(nn.Module):
    """A row of its features holds each kind in turn, and then the texture that they came from.

    Images are (n, height, width, channels), with values from 0 to 255.
    """

    def __init__(self, design: Design, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.design, self.shape = design, tuple(shape)
        self.trunk = trunk.Trunk(design, shape)
        self.kinds = kinds(design)
        self.branches = nn.ModuleList(
            Branch(design, kind, self.trunk.widths[kind.reads]) for kind in self.kinds
        )
        self.requires_grad_(False)

    def _branches(self) -> list[Branch]:
        return list(self.branches)  # type: ignore[arg-type]

    def columns(self) -> dict[str, slice]:
        """Where each kind stands among the features."""
        width = self.design.prototypes + self.design.slow
        return {kind.name: slice(n * width, (n + 1) * width) for n, kind in enumerate(self.kinds)}

    def texture(self, features: Tensor) -> Tensor:
        return features[:, -self.trunk.widths["texture"] :]

    def _describe(self, images: Tensor, view: View | None = None) -> Tensor:
        """The trunk's descriptions, side by side."""
        count = max(1, _PIXELS_AT_ONCE // math.prod(self.shape[:2])) if images.is_cpu else len(images)
        rows = []
        for some in images.split(count):
            x = view.of(scaled(some), self.design) if view else scaled(some)
            rows.append(torch.cat(list(self.trunk(x).values()), 1))
        return torch.cat(rows)

    def _apart(self, descriptions: Tensor) -> dict[str, Tensor]:
        widths = self.trunk.widths
        return dict(zip(widths, descriptions.split(list(widths.values()), 1)))

    def _code(self, descriptions: Tensor) -> Tensor:
        parts = self._apart(descriptions)
        codes = [branch.code(parts[branch.kind.reads]) for branch in self._branches()]
        return torch.cat([*codes, parts["texture"]], 1)

    def encode(self, images: Tensor) -> Tensor:
        return self._code(self._describe(images))

    def expand(self, codes: Tensor) -> Tensor:
        each = zip(self._branches(), codes.split(self.design.slow, 1))
        return torch.cat([*(branch.expand(code) for branch, code in each), self.texture(codes)], 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.expand(self.encode(images))

    def fit(self, images: Tensor, report: Report) -> Tensor:
        """Learn one layer after another from images in a random order, and return their codes."""
        count = max(1, trunk.SAMPLE_PIXELS // math.prod(self.shape[:2]))
        self.trunk.learn(scaled(images[: min(count, self.design.sample)]))
        watched, rest = images[: self.design.pairs], images[self.design.pairs :]
        repeats = min(self.design.most_repeats, math.ceil(FEWEST_VIEWS / len(watched)))
        views = list(dict.fromkeys(kind.view for kind in self.kinds if any(kind.view)))
        total, done = len(images) + len(views) * repeats * len(watched), 0

        def describe(some: Tensor, view: View | None = None) -> Tensor:
            nonlocal done
            done += len(some)
            report(done / total)
            return self._describe(some, view)

        plain = in_chunks(describe, watched)
        parts = self._apart(plain)
        components = {name: _components(x - x.mean(0)) for name, x in parts.items()}
        changes = {}
        for view in views:
            seen = [in_chunks(lambda some: describe(some, view), watched) for _ in range(repeats)]  # noqa: B023
            changes[view] = torch.cat([descriptions - plain for descriptions in seen])
        for branch in self._branches():
            reads, view = branch.kind
            changed = self._apart(changes.get(view, plain[:0]))
            branch.learn_code(parts[reads], changed[reads], components[reads])

        codes = self._code(plain)
        if len(rest):
            codes = torch.cat([codes, in_chunks(lambda some: self._code(describe(some)), rest)])
        for branch, code in zip(self._branches(), codes.split(self.design.slow, 1)):
            branch.learn_prototypes(code.contiguous())
        return codes
