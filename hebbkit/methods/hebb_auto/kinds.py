"""The feature sets on offer. Each ignores other changes to an image, and labels tell which may go."""

from typing import NamedTuple

from torch import Tensor

from hebbkit.methods.hebb_plus import views
from hebbkit.methods.hebb_plus.design import Design


class View(NamedTuple):
    """The changes that a view makes. The trace rule learns to ignore them."""

    crop: bool = True
    mirror: bool = False
    turn: bool = False  # by quarters, together with mirroring
    colour: bool = False

    def of(self, x: Tensor, design: Design) -> Tensor:
        if self.mirror:
            x = views.mirror(x)
        if self.turn:
            x = views.turn(x)
        if self.crop:
            x = views.crop(x, design)
        if self.colour:
            x = views.recolour(x, design)
        return x

    def obeying(self, design: Design) -> "View":
        """As far as the design says whether mirroring and colour matter, it has the last word."""
        mirror = self.mirror if design.mirror is None else design.mirror
        colour = self.colour if design.colour is None else design.colour
        return View(self.crop or mirror or colour, mirror, self.turn and mirror, colour)


class Kind(NamedTuple):
    reads: str  # one of the trunk's two descriptions
    view: View

    @property
    def name(self) -> str:
        words = "crops", "mirroring", "turns", "colour"
        ignored = [word for word, is_ignored in zip(words, self.view) if is_ignored]
        return f"{self.reads}, ignoring {', '.join(ignored) or 'nothing'}"


KINDS = (
    Kind("texture", View(mirror=True, turn=True, colour=True)),  # seen from above, under any light
    Kind("texture", View(mirror=True, turn=True)),
    Kind("texture", View()),
    Kind("layout", View(mirror=True, colour=True)),  # everyday photographs
    Kind("layout", View()),  # writing
    Kind("layout", View(crop=False)),
)


def kinds(design: Design) -> list[Kind]:
    """Those that the design allows, each once."""
    return list(dict.fromkeys(Kind(kind.reads, kind.view.obeying(design)) for kind in KINDS))
