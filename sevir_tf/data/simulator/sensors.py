"""What the satellite and the radar make of the storms, in SEVIR's stored units."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.data.simulator.flow import VIEW_KM, Array, Texture, pixel_centres
from sevir_tf.data.simulator.storms import Storms, mix
from sevir_tf.data.vil import kg_per_m2_to_vil
from sevir_tf.settings.climate import Climate

FRAME_MINUTES = [frame * FRAME_SECONDS / 60 for frame in range(sevir.EVENT_FRAMES)]
CORE_KG_PER_M2 = 20
"""The VIL at the centre of an ordinary mature cell."""
STRATIFORM_KG_PER_M2 = 0.68
RAINING_ICE = 0.12
"""Thinner anvil makes no rain, though it is already opaque to the satellite."""
PARALLAX_KM = 2.5
"""The spread, along each axis, of the offset between a cloud top's image and the rain below it."""
FLASHES_PER_FRAME = 2.0
"""The mean number of flashes that an updraft of 1 makes in a frame."""
CHARGING_UPDRAFT = 0.45
"""Weaker updrafts make no lightning."""
THUNDER_SEVERITY = 0.12
"""Calmer events make no lightning at all."""


@dataclass(frozen=True)
class Observations:
    """One event as SEVIR's sensors would record it."""

    images: dict[str, NDArray[np.integer]]
    """`ir069`, `ir107` and `vil`, each (rows, columns, frames)."""
    flashes: NDArray[np.int64]
    """Unsorted rows of seconds from the middle frame, x and y, on the lightning grid."""


def observe(rng: np.random.Generator, storms: Storms, climate: Climate) -> Observations:
    """Draw one event's textures and sensor quirks, and return all its frames."""
    pixels = pixel_centres(sevir.INPUT_SIZE)
    air = [storms.flow.label(pixels, minute) for minute in FRAME_MINUTES]
    texture = Texture(rng, sevir.INPUT_SIZE, scale_km=16, minutes=90 * climate.lifetime)
    lumps = [
        texture.at(label - np.float32(storms.shear * minute), minute)
        for label, minute in zip(air, FRAME_MINUTES, strict=True)
    ]
    ir069, ir107 = _infrared(rng, storms, air, lumps)
    vil = _radar(rng, storms, lumps, climate)
    return Observations({"ir069": ir069, "ir107": ir107, "vil": vil}, _lightning(rng, storms))


def _infrared(rng: np.random.Generator, storms: Storms, air: list[Array], lumps: list[Array]) -> NDArray[np.int16]:
    """Both channels look down through ice and a rainless cloud deck: 10.7 µm to the ground, 6.9 µm to water vapour."""
    size = sevir.INPUT_SIZE
    terrain = Texture(rng, size, scale_km=20, minutes=np.inf).at(pixel_centres(size), 0)
    ground_c = rng.uniform(2, 20) + 8 * storms.severity + 1.8 * terrain
    vapour_c, deck_c = rng.uniform(-36, -20), rng.uniform(-28, 2)
    tropopause_c = rng.normal(-52, 3) - 13 * storms.severity
    moisture, cover = Texture(rng, size, scale_km=90, minutes=240), rng.uniform(-1.4, 0.6)

    frames = []
    for minute, label, lump in zip(FRAME_MINUTES, air, lumps, strict=True):
        moist = moisture.at(label, minute)
        tower = storms.updrafts(minute).render(size)
        ice = storms.anvils(minute).render(size) * np.exp(0.4 * lump) + 2 * tower
        overshoot_c = 13 * np.tanh(tower / 2.5)
        top_c = tropopause_c + 24 / (1 + 1.3 * ice) - overshoot_c - 0.4 * lump
        below_c = _veil(ground_c, deck_c - 5 * moist, 1.5 * (moist + 0.3 * lump + cover).clip(0))
        ir107 = _veil(below_c, top_c, 5 * (ice - 0.1).clip(0))
        ir069 = _veil(np.minimum(vapour_c - 1.6 * moist, 0.5 * below_c - 22), top_c + 0.5, 3.2 * ice)
        frames.append((100 * np.stack([ir069, ir107])).astype(np.int16))
    return np.moveaxis(np.stack(frames), 0, -1)


def _veil(behind_c: Array, cloud_c: Array, optical_depth: Array) -> Array:
    return cloud_c + (behind_c - cloud_c) * np.exp(-optical_depth)


def _radar(rng: np.random.Generator, storms: Storms, lumps: list[Array], climate: Climate) -> NDArray[np.uint8]:
    """Convective cores, and stratiform rain under thick anvil."""
    size = sevir.SIZES["vil"]
    # No satellite channel shows these three, so they are what a model can only learn from the event's own radar.
    efficiency, stratiform = rng.lognormal(0, 0.4), rng.lognormal(0, 0.45)
    parallax = rng.normal(0, PARALLAX_KM, 2)
    streaks = Texture(rng, size, scale_km=4, minutes=45 * climate.lifetime)

    pixels = pixel_centres(size)
    frames = []
    for minute, lump in zip(FRAME_MINUTES, lumps, strict=True):
        cores, anvils = (
            replace(blobs, centre=blobs.centre + parallax) for blobs in (storms.cores(minute), storms.anvils(minute))
        )
        texture = mix(_doubled(lump), streaks.at(storms.flow.label(pixels, minute), minute), climate.hidden_share)
        ice = _doubled(anvils.render(sevir.INPUT_SIZE)) * np.exp(0.5 * texture)
        sheet = stratiform * np.log1p(1.4 * (ice - RAINING_ICE).clip(0))
        water = CORE_KG_PER_M2 * cores.render(size) + STRATIFORM_KG_PER_M2 * sheet
        frames.append(kg_per_m2_to_vil(efficiency * water * np.exp(0.38 * texture)))
    return np.moveaxis(np.stack(frames), 0, -1)


def _doubled(image: Array) -> Array:
    return image.repeat(2, axis=1).repeat(2, axis=0)


def _lightning(rng: np.random.Generator, storms: Storms) -> NDArray[np.int64]:
    """Flashes round strong updrafts. As in SEVIR, a frame holds the five minutes after its time."""
    size = sevir.SIZES["lght"]
    rate = FLASHES_PER_FRAME * rng.lognormal(0, 0.6) * (storms.severity > THUNDER_SEVERITY)
    frames = []
    for minute in FRAME_MINUTES:
        updrafts = storms.updrafts(minute + FRAME_SECONDS / 120)
        counts = rng.poisson(rate * ((updrafts.peak - CHARGING_UPDRAFT).clip(0, 6) / (1 - CHARGING_UPDRAFT)) ** 1.5)
        cell = np.repeat(np.arange(len(counts)), counts)
        y, x = rng.normal(updrafts.centre[cell], updrafts.radius[cell, None]).T * size / VIEW_KM
        seconds = sevir.FIRST_FRAME_SECONDS + 60 * minute + rng.integers(FRAME_SECONDS, size=len(cell))
        frames.append(np.column_stack([seconds, x, y])[(x >= 0) & (x < size) & (y >= 0) & (y < size)])
    return rng.permutation(np.floor(np.concatenate(frames)).astype(np.int64))
