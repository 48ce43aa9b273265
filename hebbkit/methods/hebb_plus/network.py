"""`hebb_plus`: three competitive convolutions, the trace rule, and a layer of prototypes."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit import rules
from hebbkit.base.products import matmul
from hebbkit.methods.hebb_plus import subspaces, views
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import chunks, in_chunks
from hebbkit.nn.heads import flat
from hebbkit.nn.layers import Linear

MAX_POOL = (4, 2, 1)  # size, stride and padding in the first two blocks
MEAN_POOL = (5, 3)  # size and stride in the third


def compete(x: Tensor, count: int, epochs: int, batch_size: int = Design.batch_size) -> Tensor:
    """Unit weight vectors that start at rows of x and learn by winner takes all, or with no epochs random."""
    if not epochs:
        return F.normalize(torch.randn(count, x.shape[1])).to(x.device)
    starts = torch.randperm(max(count, len(x)))[:count]
    w = x[starts % len(x)]  # with more neurons than rows, some start at the same one
    for _ in range(epochs):
        for batch in x.split(batch_size):
            y = matmul(batch, w.T)
            w = F.normalize(w + rules.winner(batch, y, w))
    return w


def inhibit(u: Tensor, strength: float) -> Tensor:
    """Lower each response by a share of the root mean square of all neurons at its position.

    This overwrites u, which is the largest tensor of a pass, unless a gradient needs it.
    """
    length = torch.linalg.vector_norm(u, dim=1, keepdim=True)
    return torch.sub(u, length, alpha=strength / u.shape[1] ** 0.5, out=None if u.requires_grad else u)


def _compete_by(design: Design, x: Tensor, count: int) -> Tensor:
    epochs = design.epochs if design.hebbian else 0
    return compete(x, count, epochs, design.batch_size)


def set_centred(layer: nn.Conv2d | nn.Linear, weight: Tensor, mean: Tensor) -> None:
    """Make the layer compute `weight @ (x - mean)`."""
    layer.load_state_dict({"weight": weight.reshape(layer.weight.shape), "bias": -weight @ mean})


def scaled(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2) / 255


class CompetitiveBlock(nn.Module):
    """Filters, inhibition, pooling and a square root. `project` then mixes the channels down."""

    def __init__(self, design: Design, index: int, inputs: int, pool: nn.Module) -> None:
        super().__init__()
        self.design, self.pool = design, pool
        self.kernel, self.floor = design.kernels[index], design.patch_floors[index]
        self.layer = nn.Conv2d(inputs, design.filters[index], self.kernel)
        self.project = nn.Conv2d(design.filters[index], design.channels[index], 1)

    def pad(self, x: Tensor) -> Tensor:
        return F.pad(x, [self.kernel // 2] * 4, "replicate").contiguous(memory_format=torch.channels_last)

    def respond(self, x: Tensor) -> Tensor:
        u = inhibit(self.layer(self.pad(x)), self.design.filter_inhibition)
        return self.pool(u.relu_()).sqrt_()

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.respond(x))

    def _random_patches(self, x: Tensor) -> Tensor:
        windows = self.pad(x).movedim(1, -1).unfold(1, self.kernel, 1).unfold(2, self.kernel, 1)
        places = windows.shape[:3]
        count = min(self.design.patches, places.numel())
        image, row, column = (torch.randint(size, (count,)) for size in places)
        return windows[image, row, column].flatten(1)

    def learn_filters(self, x: Tensor) -> None:
        """The filters compete for whitened patches. The whitening is then folded into them."""
        patches = self._random_patches(x)
        mean = patches.mean(0)
        patches -= mean
        whitening = subspaces.whitening(patches, self.floor)
        whitened = F.normalize(matmul(patches, whitening))
        filters = _compete_by(self.design, whitened, self.layer.out_channels)
        set_centred(self.layer, matmul(filters, whitening), mean)

    def learn_projection(self, x: Tensor) -> None:
        """Keep the principal components of the filters' responses."""
        pooled_to_one = MAX_POOL[1] ** 2
        count = max(1, self.design.projection_positions // x[0, 0].numel()) * pooled_to_one
        responses = in_chunks(self.respond, x[:count])
        rows = responses.movedim(1, -1).flatten(0, 2)
        set_centred(self.project, subspaces.principal(rows, self.project.out_channels), rows.mean(0))


class HebbPlus(nn.Module):
    """It turns images into maps, those into short codes, and those into features.

    Images are (n, height, width, channels), with values from 0 to 255.
    """

    mean: Tensor

    def __init__(self, design: Design | None = None, shape: tuple[int, ...] = (32, 32, 3)) -> None:
        super().__init__()
        self.design = design = design or Design()
        *sides, channels = shape
        if min(sides) < MAX_POOL[1] ** 2:
            raise ValueError(f"Images need {MAX_POOL[1] ** 2} pixels a side or more, not {sides}.")
        sides = [side // MAX_POOL[1] ** 2 for side in sides]  # after two blocks
        size, stride = min(MEAN_POOL[0], *sides), MEAN_POOL[1]
        self.grid = [(side - size) // stride + 1 for side in sides]  # the positions that the third leaves
        self.first = CompetitiveBlock(design, 0, channels, nn.MaxPool2d(*MAX_POOL))
        self.second = CompetitiveBlock(design, 1, design.channels[0], nn.MaxPool2d(*MAX_POOL))
        self.third = CompetitiveBlock(design, 2, design.channels[1], nn.AvgPool2d(size, stride))
        mapped = math.prod(self.grid) * design.channels[2]
        self.trace = Linear(mapped, min(design.slow, mapped))
        self.prototypes = Linear(self.trace.out_features, design.prototypes, bias=False)
        self.register_buffer("mean", torch.zeros(design.prototypes))
        self.requires_grad_(False)

    def _maps(self, x: Tensor) -> Tensor:
        responses = self.third.respond(self.second(self.first(x)))
        return F.normalize(flat(responses).float())

    def _with_mirror(self, maps: Tensor, x: Tensor) -> Tensor:
        if not self.design.mirror:
            return maps
        return (maps + self._maps(x.flip(3))) / 2

    def _view(self, images: Tensor) -> Tensor:
        """The maps of a random view of each image, in half precision to save memory."""
        x = scaled(images)
        if self.design.mirror:
            x = views.mirror(x)
        x = views.crop(x, self.design)
        if self.design.colour:
            x = views.recolour(x, self.design)
        return self._maps(x).half()

    def _project(self, maps: Tensor) -> Tensor:
        grid = maps.view(len(maps), *self.grid, -1).movedim(-1, 1)
        return flat(self.third.project(grid))

    def _code(self, maps: Tensor) -> Tensor:
        return F.normalize(self.trace(self._project(maps)).float())

    def _matches(self, codes: Tensor) -> Tensor:
        u = inhibit(self.prototypes(codes).float(), self.design.prototype_inhibition)
        return F.normalize(u.relu_())

    def convolve(self, images: Tensor) -> Tensor:
        """What the third block sees in an image and its mirror image, before the trace rule."""
        x = scaled(images)
        return self._with_mirror(self._maps(x), x)

    def encode(self, images: Tensor) -> Tensor:
        return self._code(self.convolve(images))

    def expand(self, codes: Tensor) -> Tensor:
        return torch.cat([self._matches(codes) - self.mean, self.design.code_weight * codes], 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.expand(self.encode(images))

    def parts(self, images: Tensor) -> dict[str, Tensor]:
        """The features after each part, in order. The last are those of `forward`."""
        x = scaled(images)
        plain = self._maps(x)
        both = self._with_mirror(plain, x)
        codes = self._code(both)
        return {"convolutions": plain, "mirror": both, "trace": codes, "prototypes": self.expand(codes)}

    def fit(self, images: Tensor, trainer: Trainer) -> Tensor:
        """Learn one layer after another, and return the images' codes."""
        self._learn_filters(images)
        maps, changes = self._watch(images, trainer)
        changes = self._learn_slow_channels(maps, changes)
        self._learn_slow_code(maps, changes)
        del changes  # as large as the maps
        codes = in_chunks(self._code, maps)
        self._learn_prototypes(codes)
        return codes

    def _learn_filters(self, images: Tensor) -> None:
        sample = torch.randperm(len(images))[: self.design.sample]
        x = scaled(images[sample])
        if self.design.mirror:
            x = views.mirror(x)
        for block in (self.first, self.second):
            block.learn_filters(x)
            block.learn_projection(x)
            x = in_chunks(block, x)
        self.third.learn_filters(x)

    def _watch(self, images: Tensor, trainer: Trainer) -> tuple[Tensor, Tensor]:
        """Each image's maps, and how they change in random views of it."""
        repeats = min(self.design.most_repeats, math.ceil(self.design.pairs / len(images)))
        sides = 2 if self.design.mirror else 1

        def run(through: Callable[[Tensor], Tensor], done: int, passes: int) -> Tensor:
            def report(share: float) -> None:
                trainer.report((done + share * passes) / (sides + repeats))

            with trainer.autocast():
                return in_chunks(through, images, report)

        maps = run(self.convolve, done=0, passes=sides)
        changes = [run(self._view, done=sides + n, passes=1).sub_(maps) for n in range(repeats)]
        return maps, torch.cat(changes)

    def _learn_slow_channels(self, maps: Tensor, changes: Tensor) -> Tensor:
        """The trace rule among the channels, at all positions alike. Returns the changes that it lets by."""
        filters, channels = self.design.filters[2], self.design.channels[2]
        rows = maps.view(-1, filters)
        w = subspaces.slow(rows, changes.view(-1, filters), channels, self.design.channel_floor)
        set_centred(self.third.project, w, rows.mean(0))

        def project(chunk: Tensor) -> Tensor:
            return matmul(chunk.float().view(-1, filters), w.T).view(len(chunk), -1)

        return in_chunks(project, changes)

    def _learn_slow_code(self, maps: Tensor, changes: Tensor) -> None:
        """The trace rule over the whole map."""
        x = in_chunks(self._project, maps)
        w = subspaces.slow(x, changes, self.trace.out_features, self.design.map_floor)
        set_centred(self.trace, w, x.mean(0))

    def _learn_prototypes(self, codes: Tensor) -> None:
        self.prototypes.weight.copy_(_compete_by(self.design, codes, self.design.prototypes))
        totals = [self._matches(chunk).sum(0) for chunk in chunks(codes)]
        self.mean = torch.stack(totals).sum(0) / len(codes)
