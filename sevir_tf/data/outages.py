"""Random radar outages to train the recommended model on.

Many have their satellite images spoiled. A model that has only seen the satellite be right would follow it in weather
where it is wrong. From these, it learns to judge by the support frames, and to fall back on the radar.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from sevir_tf.data.channels import FRAME_SECONDS, PIXEL_KM, SATELLITE_TYPES, Arrays, is_infrared
from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.events import Event
from sevir_tf.data.holes import draw_hole
from sevir_tf.data.source import Source
from sevir_tf.data.vil import MAX_VIL, MISSING_VIL, has_radar

_LONGEST_LEAD = 36
"""The most frames by which a query frame may follow the last support frame."""
_ZERO_SHOT_SHARE, _SHORT_SUPPORT_SHARE = 0.1, 0.15
_SPOILED_SHARE, _HOLE_SHARE, _LOST_INFRARED_SHARE, _LOST_LIGHTNING_SHARE = 0.6, 0.5, 0.05, 0.1
_HOLE_RADIUS_KM = (40, 130)
_HOLE_WEIGHT = 4.0
"""A hole is only a part of one query crop, so its pixels count more."""
_CROP_JITTER_KM = 40


def draw_outage(
    rng: np.random.Generator, source: Source, event: Event, shape: EpisodeShape, frame_count: int
) -> dict[str, Arrays]:
    """Draw an episode from the first `frame_count` frames of an event.

    Returns:
        Whole "support" and "query" frames with their `minutes`. Support frames that the episode lacks have no radar.
        Under "choices" are the (n_support, 2) `centres` in km around which to crop the support frames, the
        (n_query,) `weights` of the query frames in the loss, and the `faithfulness` of the satellite.
    """
    last = int(rng.integers(frame_count - 1))
    leads = np.arange(min(_LONGEST_LEAD + 1, frame_count - last))
    # Short leads are the hard ones, since the radar and the satellite both count there.
    chances = np.where(leads, 1 / (leads + 3), 0.1)
    steps = np.append(np.arange(1 - shape.n_support, 1), rng.choice(leads, shape.n_query, p=chances / chances.sum()))

    support_count = _draw_support_count(rng, min(shape.n_support, last + 1))
    has_hole = support_count > 0 and rng.random() < _HOLE_SHARE
    # With a hole, the first query frame is the last support frame again, and asks for what the hole hides.
    fills_hole = has_hole & (np.arange(shape.n_query) == 0)
    steps[shape.n_support :][fills_hole] = 0
    spoiled = support_count > 0 and rng.random() < _SPOILED_SHARE
    lag = int(rng.integers(-2, 3)) if spoiled and rng.random() < 0.4 else 0
    satellite_frames = (last + steps + lag).clip(0, frame_count - 1).tolist()
    frames = source.read(event, satellite_frames, types=SATELLITE_TYPES).images
    frames = {name: images.astype(np.float32) for name, images in frames.items()}
    frames["vil"] = source.read(event, (last + steps).clip(0).tolist(), types=["vil"])["vil"]
    frames["minutes"] = (steps * FRAME_SECONDS / 60).astype(np.float32)

    faithfulness = _spoil(rng, frames) if spoiled else 1.0
    support_vil, query_vil = np.split(frames["vil"], [shape.n_support])
    centres = _stormy_places(rng, support_vil[-1], shape.n_support)
    support_vil[: shape.n_support - support_count] = MISSING_VIL
    if has_hole:
        centres[-1] = _cut_hole(rng, support_vil, query_vil[: fills_hole.sum()])
    if rng.random() < _LOST_INFRARED_SHARE:
        frames["ir107"][rng.integers(shape.n_support - 1, len(steps)), rng.integers(source.size) :] = np.nan
    if rng.random() < _LOST_LIGHTNING_SHARE:
        frames["lght"][max(0, rng.integers(-shape.n_support // 2, shape.n_support + 1)) :] = np.nan
    choices = {"centres": centres, "weights": np.where(fills_hole, _HOLE_WEIGHT, 1), "faithfulness": faithfulness}
    return shape.divide(frames) | {"choices": {name: np.array(each, np.float32) for name, each in choices.items()}}


def _draw_support_count(rng: np.random.Generator, most: int) -> int:
    chance = rng.random()
    if chance < _ZERO_SHOT_SHARE:
        return 0
    return int(rng.integers(1, most, endpoint=True)) if chance < _ZERO_SHOT_SHARE + _SHORT_SUPPORT_SHARE else most


def _stormy_places(rng: np.random.Generator, vil: NDArray[np.uint8], count: int) -> NDArray[np.float32]:
    """Draw (count, 2) places in km, mostly near heavy echoes, since clear air is learned quickly."""
    step = PIXEL_KM["lght"]
    codes = vil[::step, ::step, 0].astype(float)
    chances = np.where(has_radar(codes), codes**2 + 50, 0.01).ravel()
    cells = np.unravel_index(rng.choice(len(chances), count, p=chances / chances.sum()), codes.shape)
    return (step * np.stack(cells, 1) + _CROP_JITTER_KM * rng.uniform(-1, 1, (count, 2))).astype(np.float32)


def _cut_hole(rng: np.random.Generator, support: NDArray[np.uint8], query: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Hide a hole in the latest `support` radar and all else in the `query` radar, and return a place near it."""
    _, rows, columns, _ = support.shape
    hole = draw_hole(rng, "disc" if rng.random() < 0.7 else "coast", rows, columns, rng.uniform(*_HOLE_RADIUS_KM))
    # Half of the holes are older than the first support frame.
    first_frame = max(0, rng.integers(-len(support), len(support)))
    np.copyto(support[first_frame:], MISSING_VIL, where=hole[..., None])
    np.copyto(query, MISSING_VIL, where=~hole[..., None])
    return _stormy_places(rng, query[0], 1)[0]


def _spoil(rng: np.random.Generator, frames: Arrays) -> float:
    """Change how the satellite and the radar relate, in place, and return how faithful the satellite still is."""
    codes = np.arange(MISSING_VIL)
    recalibrated = codes * rng.uniform(0.8, 1.2) + rng.normal(0, 12) * np.minimum(codes / 40, 1)
    table = np.append(recalibrated.round().clip(0, MAX_VIL), MISSING_VIL).astype(np.uint8)
    # NumPy's own look-up would first widen every code to 8 bytes.
    translated = bytearray(frames["vil"].data).translate(table.data)
    frames["vil"] = np.frombuffer(translated, np.uint8).reshape(frames["vil"].shape)
    frames["minutes"] *= rng.lognormal(0.15, 0.35)  # The same storm, living slower or faster.
    frames["lght"] *= rng.lognormal(0, 0.8) if rng.random() < 0.8 else 0
    parallax, warming = np.rint(rng.normal(0, 2, 2)).astype(int), np.float32(rng.normal(0, 400))
    for name in ("ir069", "ir107"):
        frames[name][~is_infrared(frames[name])] = np.nan
        frames[name] = np.roll(frames[name], parallax, (1, 2))
        frames[name] += warming

    faithfulness = 1.0
    if rng.random() < 0.4:  # Clouds from elsewhere in the frame hide the storm's own.
        share, distance = rng.uniform(0.3, 1), rng.uniform(0.1, 0.9, 2)
        for name in SATELLITE_TYPES:
            elsewhere = np.roll(frames[name], (distance * frames[name].shape[1:3]).astype(int), (1, 2))
            elsewhere -= frames[name]
            elsewhere *= share
            frames[name] += elsewhere
        faithfulness *= (1 - share) ** 2
    if rng.random() < 0.4:  # An anvil shows where the system is, but not its cells.
        km = rng.uniform(6, 28)
        for name in SATELLITE_TYPES:
            frames[name] = uniform_filter(frames[name], int(km / PIXEL_KM[name]) | 1, axes=(1, 2))
        faithfulness /= 4
    return faithfulness
