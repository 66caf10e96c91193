"""The weather of one event: convective cells that form, drift and decay, and the ice that they leave aloft.

Lengths are in km and times in minutes from frame 0. A vector is (north, east), like an image's (row, column).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sevir_tf.data import sevir
from sevir_tf.settings.climate import Climate

Array = NDArray[np.floating]

VIEW_KM = sevir.EVENT_METRES // 1000
WORLD_KM = 2 * VIEW_KM
"""The world wraps round, far out of view, so any wind keeps bringing storms in."""
KM_PER_MINUTE = 0.06
"""In one m/s."""
WIND_M_PER_S = (8, 25)
SHEAR_M_PER_S = (5, 12)
"""Of the anvils, relative to their cells."""
CELL_MINUTES = (30, 90)
CELL_RADIUS_KM = 2.9
ANVIL_SPREAD_KM = 11
"""The growth of an anvil's radius over one cell life."""
ANVIL_LIVES = 3.5
"""How many times longer than its cell an anvil lasts."""
SPECTRAL_SLOPE = 2.3
"""Of a texture's amplitude against frequency. Steeper is smoother."""


@dataclass(frozen=True)
class Blobs:
    """A field that is a sum of round Gaussians."""

    centre: Array
    radius: Array
    peak: Array

    def render(self, size: int) -> Array:
        """The view as (size, size) float32. Gaussians are separable, so their sum is one matrix product."""
        seen = (self.peak > 0) & (np.abs(self.centre - VIEW_KM / 2).max(axis=1) < VIEW_KM / 2 + 3 * self.radius)
        pixels = (np.arange(size, dtype=np.float32) + 0.5) * (VIEW_KM / size)
        centre, radius, peak = (part[seen].astype(np.float32) for part in (self.centre, self.radius, self.peak))
        distance = (pixels - centre.T[..., None]) / radius[:, None]
        rows, columns = np.exp(-np.minimum(distance**2 / 2, 25))  # The cap avoids subnormals, which are slow.
        # In float32 the sum's last bits, and so a few stored values, would depend on the number of BLAS threads.
        return np.matmul(rows.T * peak, columns, dtype=np.float64).astype(np.float32)


class Texture:
    """Fractal noise of unit variance that drifts with a wind and slowly changes shape."""

    def __init__(self, rng: np.random.Generator, size: int, wind: Array, scale_km: float, minutes: float) -> None:
        """Features are up to about `scale_km` across, and are forgotten after `minutes`."""
        frequency = fft.fftfreq(size, VIEW_KM / size).astype(np.float32)
        amplitude = np.hypot(np.hypot(frequency[:, None], frequency), 1 / (3 * scale_km)) ** -SPECTRAL_SLOPE
        noise = fft.ifft2(amplitude * rng.standard_normal((size, 2 * size), np.float32).view(np.complex64))
        self._pair = np.stack([(part - part.mean()) / part.std() for part in (noise.real, noise.imag)])
        self._pixels_per_minute = wind * size / VIEW_KM
        self._radians_per_minute = np.pi / 2 / minutes

    def at(self, minute: float) -> Array:
        angle = self._radians_per_minute * minute
        blend = np.float32(np.cos(angle)) * self._pair[0] + np.float32(np.sin(angle)) * self._pair[1]
        return np.roll(blend, np.rint(self._pixels_per_minute * minute).astype(int), axis=(0, 1))


class Storms:
    """Every cell of one event, from hours before its first frame to its last."""

    def __init__(self, rng: np.random.Generator, climate: Climate) -> None:
        self.severity = rng.uniform()
        """From 0, a few showers, to 1, an outbreak."""
        heading = rng.normal(0.35, 0.6)  # Mostly towards the east-north-east, as over the United States.
        self.wind = _vector(heading, rng.uniform(*WIND_M_PER_S) * KM_PER_MINUTE * climate.speed)
        self.shear = _vector(heading + rng.normal(0.3, 0.6), rng.uniform(*SHEAR_M_PER_S) * KM_PER_MINUTE)

        # SEVIR centres its events on weather, so one system passes through the view.
        centres = [rng.normal(VIEW_KM / 2, 50, 2) - self.wind * 90]
        centres += list(rng.uniform(0, WORLD_KM, (round(17 + 10 * self.severity), 2)))
        groups = [_system(rng, centre, self.severity) for centre in centres] + [_showers(rng, self.severity)]
        self._origin, self._birth, self._vigour = (np.concatenate(part) for part in zip(*groups, strict=True))

        count = len(self._birth)
        self._life = rng.uniform(*CELL_MINUTES, count) * climate.lifetime
        self._radius = CELL_RADIUS_KM * rng.lognormal(0, 0.25, count) * self._vigour**0.15 * climate.cell_size
        self._spread = ANVIL_SPREAD_KM * np.minimum(self._vigour, 2) ** 0.4 * climate.cell_size
        visible, hidden = rng.normal(0, 0.6, (2, count))
        self._updraft = self._vigour * np.exp(visible)
        self._water = self._vigour * np.exp(mix(visible, hidden, climate.hidden_share))

    def updrafts(self, minute: float) -> Blobs:
        """What lifts cloud tops and makes lightning; about 1 in an ordinary mature cell."""
        return Blobs(self._position(minute), self._radius, self._updraft * _pulse(self._age(minute)))

    def cores(self, minute: float) -> Blobs:
        """Convective rain, which trails the updraft by a tenth of the cell's life; on the same scale."""
        return Blobs(self._position(minute), self._radius, self._water * _pulse(self._age(minute) - 0.1))

    def anvils(self, minute: float) -> Blobs:
        """Ice that builds while a cell lives, then spreads, thins and blows downwind."""
        age = self._age(minute).clip(0, ANVIL_LIVES)
        centre = self._position(minute, self.shear * (age * self._life)[:, None])
        thickness = np.minimum(2 * age, 1) ** 2 * (1 - age / ANVIL_LIVES) ** 2
        return Blobs(centre, self._radius + self._spread * age**0.75, self._updraft**0.7 * thickness)

    def _age(self, minute: float) -> Array:
        return (minute - self._birth) / self._life

    def _position(self, minute: float, offset: Array | float = 0.0) -> Array:
        margin = (WORLD_KM - VIEW_KM) / 2
        return (self._origin + self.wind * minute + offset + margin) % WORLD_KM - margin


def mix(visible: Array, hidden: Array, hidden_share: float) -> Array:
    """Blend two independent noises of equal variance into a third of that variance."""
    return (1 - hidden_share) ** 0.5 * visible + hidden_share**0.5 * hidden


def _system(rng: np.random.Generator, centre: Array, severity: float) -> tuple[Array, Array, Array]:
    """WarmStart, birth and vigour of the cells of a cluster or a bowed line, which waxes and wanes over hours."""
    length, width = (rng.uniform(120, 300), 6) if rng.uniform() < 0.25 else (rng.uniform(15, 90), rng.uniform(6, 18))
    count = round((15 + length * rng.uniform(0.5, 1.2)) * (0.6 + 0.6 * severity))
    birth = rng.normal(rng.uniform(-120, 240), 170, count)
    along = rng.uniform(-0.5, 0.5, count)
    # New cells form on the outflow of old ones, so the system creeps forward and leaves its anvil behind.
    across = rng.normal(0, width, count) - rng.uniform(0, 0.6) * length * along**2 + rng.uniform(0, 0.15) * birth
    facing = rng.normal(-0.6, 0.7)
    origin = centre + np.outer(along, _vector(facing + np.pi / 2, length)) + np.outer(across, _vector(facing, 1))
    return origin, birth, np.full(count, (0.25 + 1.6 * severity**1.5) * rng.lognormal(0, 0.35))


def _showers(rng: np.random.Generator, severity: float) -> tuple[Array, Array, Array]:
    """The same for small lone cells."""
    count = rng.integers(400, 2000)
    vigour = (0.03 + 0.1 * severity) * rng.lognormal(0, 0.9, count)
    return rng.uniform(0, WORLD_KM, (count, 2)), rng.uniform(-360, 245, count), vigour


def _pulse(age: Array) -> Array:
    return (4 * age * (1 - age)).clip(0) ** 1.5


def _vector(radians_from_east: float, length: float) -> Array:
    return length * np.array([np.sin(radians_from_east), np.cos(radians_from_east)])
