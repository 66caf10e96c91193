"""The simulator's settings. Standard library only, so that `--help` stays fast."""

from dataclasses import dataclass

from sevir_tf.errors import UserError

_LIMITS = {"speed": (0, 4), "cell_size": (0.25, 4), "lifetime": (0.25, 4), "hidden_share": (0, 1)}


@dataclass(frozen=True)
class Climate:
    """What all the simulated events of an archive have in common."""

    speed: float = 1.0
    """Multiplies the wind that carries the storms, which is 8 to 25 m/s. From 0 to 4."""
    cell_size: float = 1.0
    """Multiplies the width of convective cells and their anvils. From 0.25 to 4."""
    lifetime: float = 1.0
    """Multiplies the life of a cell, which is 30 to 90 minutes. From 0.25 to 4."""
    hidden_share: float = 0.35
    """The share of the variance in cell strength and rain texture that the satellite cannot see. From 0 to 1."""

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _LIMITS.items():
            value = getattr(self, name)
            if not lowest <= value <= highest:
                raise UserError(f"The climate's {name} is {value}. Give a number from {lowest} to {highest}.")
