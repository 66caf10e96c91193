"""The weather of one event: convective cells that form, drift and decay, and the ice that they leave aloft.

Lengths are in km and times in minutes from frame 0. A vector is (north, east), like an image's (row, column).
"""

from dataclasses import dataclass

import numpy as np

from sevir_tf.data.simulator.flow import VIEW_KM, WORLD_KM, Array, Flow
from sevir_tf.settings.climate import Climate

MIDDLE_MINUTE = 120
KM_PER_MINUTE = 0.06
"""One m/s is this many km a minute."""
WIND_M_PER_S = (8, 25)
SHEAR_M_PER_S = (7, 14)
"""How fast anvils blow away from their cells."""
PROPAGATION_M_PER_S = (3, 9)
"""How fast a system moves through the air, by growing new cells on one flank."""
WANDER_M_PER_S = 1.5
"""The spread, along each axis, of a cell's own motion through the air."""
CELL_MINUTES = (30, 90)
CELL_RADIUS_KM = 2.9
ANVIL_SPREAD_KM = 11
"""The growth of an anvil's radius over one cell life."""
ANVIL_LIVES = 3.5
"""How many times longer than its cell an anvil lasts."""


@dataclass(frozen=True)
class Blobs:
    """A field that is a sum of round Gaussians."""

    centre: Array
    radius: Array
    peak: Array

    def render(self, size: int) -> Array:
        """Return the view as (size, size) float32. Gaussians are separable, so this is one matrix product."""
        seen = np.abs(self.centre - VIEW_KM / 2).max(axis=1) < VIEW_KM / 2 + 3 * self.radius
        pixels = (np.arange(size, dtype=np.float32) + 0.5) * (VIEW_KM / size)
        centre, radius, peak = (part[seen].astype(np.float32) for part in (self.centre, self.radius, self.peak))
        distance = (pixels - centre.T[..., None]) / radius[:, None]
        rows, columns = np.exp(-np.minimum(distance**2 / 2, 25))  # The cap avoids subnormals, which are slow.
        # In float32 the sum's last bits, and so a few stored values, would depend on the number of BLAS threads.
        return np.matmul(rows.T * peak, columns, dtype=np.float64).astype(np.float32)


class Storms:
    """Every cell of one event, from hours before its first frame to its last."""

    def __init__(self, rng: np.random.Generator, climate: Climate) -> None:
        self.severity = rng.uniform()
        """From 0, a few showers, to 1, an outbreak."""
        heading = rng.normal(0.35, 0.6)  # Mostly towards the east-north-east, as over the United States.
        self.flow = Flow(rng, _vector(heading, rng.uniform(*WIND_M_PER_S) * KM_PER_MINUTE * climate.speed))
        self.shear = _vector(heading + rng.normal(0.15, 0.35), rng.uniform(*SHEAR_M_PER_S) * KM_PER_MINUTE)

        # SEVIR centres its events on weather, so one system passes through the view.
        middle = self.flow.label(rng.normal(VIEW_KM / 2, 50, 2), MIDDLE_MINUTE)
        others = rng.uniform(0, WORLD_KM, (round(17 + 10 * self.severity), 2))
        groups = [_system(rng, centre, self.severity) for centre in (middle, *others)] + [_showers(rng, self.severity)]
        self._origin, self._birth, self._vigour = (np.concatenate(part) for part in zip(*groups, strict=True))

        count = len(self._birth)
        self._wander = rng.normal(0, WANDER_M_PER_S * KM_PER_MINUTE, (count, 2))
        self._life = rng.uniform(*CELL_MINUTES, count) * climate.lifetime
        self._radius = CELL_RADIUS_KM * rng.lognormal(0, 0.25, count) * self._vigour**0.15 * climate.cell_size
        self._spread = ANVIL_SPREAD_KM * np.minimum(self._vigour, 2) ** 0.4 * climate.cell_size
        visible, hidden = rng.normal(0, 0.6, (2, count))
        self._updraft = self._vigour * np.exp(visible)
        self._water = self._vigour * np.exp(mix(visible, hidden, climate.hidden_share))

    def updrafts(self, minute: float) -> Blobs:
        """Return what lifts cloud tops and makes lightning. It peaks at about 1 in an ordinary mature cell."""
        return self._blobs(minute, self._wander, self._radius, self._updraft * _pulse(self._age(minute)))

    def cores(self, minute: float) -> Blobs:
        """Return the convective rain, which trails the updraft by a tenth of the cell's life, on the same scale."""
        return self._blobs(minute, self._wander, self._radius, self._water * _pulse(self._age(minute) - 0.1))

    def anvils(self, minute: float) -> Blobs:
        """Return the ice, which builds while a cell lives, then spreads, thins and blows downwind."""
        age = self._age(minute).clip(0, ANVIL_LIVES)
        thickness = np.minimum(2 * age, 1) ** 2 * (1 - age / ANVIL_LIVES) ** 2
        radius = self._radius + self._spread * age**0.75
        return self._blobs(minute, self._wander + self.shear, radius, self._updraft**0.7 * thickness)

    def _age(self, minute: float) -> Array:
        return (minute - self._birth) / self._life

    def _blobs(self, minute: float, drift: Array, radius: Array, peak: Array) -> Blobs:
        """Place the cells that have a peak, each of which has moved through the air at `drift` since its birth."""
        alive = peak > 0
        label = self._origin[alive] + drift[alive] * (minute - self._birth[alive, None])
        return Blobs(self.flow.position(label, minute), radius[alive], peak[alive])


def mix(visible: Array, hidden: Array, hidden_share: float) -> Array:
    """Blend two independent noises of equal variance into a third of that variance."""
    return (1 - hidden_share) ** 0.5 * visible + hidden_share**0.5 * hidden


def _system(rng: np.random.Generator, centre: Array, severity: float) -> tuple[Array, Array, Array]:
    """Draw the origin, birth and vigour of each cell of a cluster or a bowed line, which waxes and wanes for hours."""
    length, width = (rng.uniform(120, 300), 6) if rng.uniform() < 0.25 else (rng.uniform(15, 90), rng.uniform(6, 18))
    count = round((15 + length * rng.uniform(0.5, 1.2)) * (0.6 + 0.6 * severity))
    birth = rng.normal(rng.uniform(-90, 270), 170, count)
    along = rng.uniform(-0.5, 0.5, count)
    # New cells form on the outflow of old ones, so the system moves unlike its cells and leaves its anvil behind.
    advance = rng.uniform(*PROPAGATION_M_PER_S) * KM_PER_MINUTE * (birth - MIDDLE_MINUTE)
    across = rng.normal(0, width, count) - rng.uniform(0, 0.6) * length * along**2 + advance
    facing = rng.normal(-0.6, 0.7)
    origin = centre + np.outer(along, _vector(facing + np.pi / 2, length)) + np.outer(across, _vector(facing, 1))
    return origin, birth, np.full(count, (0.25 + 1.6 * severity**1.5) * rng.lognormal(0, 0.35))


def _showers(rng: np.random.Generator, severity: float) -> tuple[Array, Array, Array]:
    """Draw the origin, birth and vigour of small lone cells."""
    count = rng.integers(400, 2000)
    vigour = (0.03 + 0.1 * severity) * rng.lognormal(0, 0.9, count)
    return rng.uniform(0, WORLD_KM, (count, 2)), rng.uniform(-360, 245, count), vigour


def _pulse(age: Array) -> Array:
    return (4 * age * (1 - age)).clip(0) ** 1.5


def _vector(radians_from_east: float, length: float) -> Array:
    return length * np.array([np.sin(radians_from_east), np.cos(radians_from_east)])
