"""Dynamic loss scaling, which keeps float16 gradients between underflow and overflow."""

from dataclasses import dataclass

_STEPS_BEFORE_DOUBLING = 500
_HIGHEST = 2.0**24


@dataclass
class LossScale:
    value: float = 2.0**15
    """The scale is a power of two, so that scaling and unscaling round nothing."""
    steady_steps: int = 0
    skipped_steps: int = 0

    def record_success(self) -> None:
        """Count a step without overflow, and double the scale after enough of them."""
        self.steady_steps += 1
        if self.steady_steps == _STEPS_BEFORE_DOUBLING:
            self.value, self.steady_steps = min(2 * self.value, _HIGHEST), 0

    def record_overflow(self) -> bool:
        """Count a skipped step and halve the scale. Returns whether a lower scale is left to try."""
        self.value, self.steady_steps, self.skipped_steps = self.value / 2, 0, self.skipped_steps + 1
        return self.value >= 1
