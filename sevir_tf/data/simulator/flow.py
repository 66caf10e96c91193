"""The air's motion, and textures that it carries.

Lengths are in km and times in minutes from frame 0. A vector is (north, east), like an image's (row, column).
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sevir_tf.data import sevir

Array = NDArray[np.floating]

VIEW_KM = sevir.EVENT_METRES // 1000
WORLD_KM = 2 * VIEW_KM
"""The world wraps round, far out of view, so any wind keeps bringing storms in."""
WAVES = ((1, 0), (0, 1), (1, 1), (1, -1))
"""How many times each wave in the flow repeats across the world, northwards and eastwards."""
WAVE_SLOPE = 0.5
"""A wave's amplitude times its wavenumber, which is the most that it shears what it carries."""
WAVE_SPEED = 0.42
"""The most that one wave adds to the air's speed, as a share of the mean wind."""
SPECTRAL_SLOPE = 2.3
"""The exponent with which a texture's amplitude falls with frequency. Steeper is smoother."""


class Flow:
    """A mean wind, and long travelling waves that make it vary with place and time.

    Each parcel of air has a fixed label: where it would be at minute 0 without the waves. Every wave moves parcels
    along its own crests, so it keeps areas and can be undone exactly, and no trajectory has to be integrated.
    """

    def __init__(self, rng: np.random.Generator, wind: Array) -> None:
        """Draw the waves for a mean `wind`, in km a minute."""
        self.wind = wind
        self._wavevectors = rng.permutation(WAVES) * 2 * np.pi / WORLD_KM
        wavenumbers = np.hypot(*self._wavevectors.T)
        self._amplitudes = WAVE_SLOPE * self._wavevectors[:, ::-1] * (1, -1) / wavenumbers[:, None] ** 2
        self._phases = rng.uniform(0, 2 * np.pi, len(WAVES))
        self._frequencies = rng.choice([-1, 1], len(WAVES)) * wavenumbers * np.hypot(*wind) * WAVE_SPEED / WAVE_SLOPE

    def position(self, label: Array, minute: float) -> Array:
        """Return where the parcels with these labels, (..., 2), are at `minute`."""
        point = np.moveaxis(label, -1, 0).astype(np.float32, order="C")
        for wave in range(len(WAVES)):
            point += self._displacement(wave, point, minute)
        margin = (WORLD_KM - VIEW_KM) / 2
        return (np.moveaxis(point, 0, -1) + self.wind * minute + margin) % WORLD_KM - margin

    def label(self, position: Array, minute: float) -> Array:
        """Return the labels of the parcels that are at these positions, (..., 2), at `minute`."""
        point = np.stack([position[..., axis] - np.float32(self.wind[axis] * minute) for axis in range(2)])
        for wave in reversed(range(len(WAVES))):
            point -= self._displacement(wave, point, minute)
        return np.moveaxis(point, 0, -1)

    def _displacement(self, wave: int, point: Array, minute: float) -> Array:
        north, east = self._wavevectors[wave].astype(np.float32)
        phase = np.float32(self._phases[wave] - self._frequencies[wave] * minute)
        return np.multiply.outer(
            self._amplitudes[wave].astype(np.float32), np.sin(north * point[0] + east * point[1] + phase)
        )


class Texture:
    """Fractal noise of unit variance that is carried by the air and slowly changes shape."""

    def __init__(self, rng: np.random.Generator, size: int, scale_km: float, minutes: float) -> None:
        """Make noise of `size` pixels across the view, with features up to `scale_km` wide that last for `minutes`."""
        frequency = fft.fftfreq(size, VIEW_KM / size).astype(np.float32)
        amplitude = np.hypot(np.hypot(frequency[:, None], frequency), 1 / (3 * scale_km)) ** -SPECTRAL_SLOPE
        noise = fft.ifft2(amplitude * rng.standard_normal((size, 2 * size), np.float32).view(np.complex64))
        self._pair = np.stack([(part - part.mean()) / part.std() for part in (noise.real, noise.imag)])
        self._radians_per_minute = np.pi / 2 / minutes

    def at(self, label: Array, minute: float) -> Array:
        """Return the noise in the parcels with these labels, (..., 2), at `minute`."""
        angle = self._radians_per_minute * minute
        blend = np.float32(np.cos(angle)) * self._pair[0] + np.float32(np.sin(angle)) * self._pair[1]
        size = len(blend)
        row, column = (np.floor(label[..., axis] * (size / VIEW_KM)).astype(np.int32) for axis in range(2))
        # This is `% size`, which NumPy computes several times more slowly.
        return blend.take((row - row // size * size) * size + column - column // size * size)


def pixel_centres(size: int) -> Array:
    """Return the position of every pixel in a view of `size` pixels, as (size, size, 2)."""
    return np.moveaxis((np.indices((size, size), np.float32) + 0.5) * (VIEW_KM / size), 0, -1)
