"""Everything that changes an experiment's numbers. The defaults are the paper's protocol."""

from dataclasses import dataclass

REGIMES = (0.01, 0.02, 0.03, 0.04, 0.05, 0.1, 0.25, 1.0)


@dataclass(frozen=True)
class Settings:
    """Stored results are recognised by how they depart from these defaults, so never change a default."""

    epochs: int = 20  # with labels
    pretrain_epochs: int = 20
    pretrain_images: int | None = None  # at most this many of the training split
    batch_size: int = 64
    lr: float = 1e-3  # of SGD
    hebbian_lr: float = 1e-3
    halve_every: int = 2  # epochs between halvings of `lr`, from epoch 11 on
    modified_bn: tuple[int, ...] = (3, 4, 5)
    pooling: bool = True
    validation: bool = True  # False never looks at the validation split, and keeps the last epoch
    precision: str = "float32"

    def lr_at(self, epoch: int) -> float:
        """SGD's learning rate in an epoch, counted from 1."""
        return self.lr / 2 ** max(0, (epoch - 11) // self.halve_every + 1)
