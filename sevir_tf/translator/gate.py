"""The one gate for the values that a model is given and gives, shared by Python, the commands and the SavedModel.

It is written in graph operations, so that an export carries it. Every check judges each frame alone, and refuses
only what no weather can be.
"""

from collections.abc import Iterator

import tensorflow as tf

from sevir_tf.data.channels import INFRARED_RANGE, PIXEL_KM, is_infrared
from sevir_tf.data.vil import MAX_VIL, MISSING_VIL, has_radar
from sevir_tf.methods.filters import one_by_one
from sevir_tf.methods.tiles import STEP_KM
from sevir_tf.translator.preprocessing import Stored

DIVERGED = (
    "The prediction is not finite or far out of range: adapting or training has diverged. Lower --inner_lr or --lr."
)

_KELVIN, _CELSIUS = (150, 350), (-130, 80)
"""Read as 0.01 °C, both lie near freezing. Water vapour is colder than that over most of any frame."""
_CENTIKELVIN = (15_000, 35_000)
_TEN_DEGREES, _CLOUDY_VAPOUR = 1_000, -5_500
"""Where `ir069` varies by 10 °C or falls to -55 °C, `ir107` cannot stay within two degrees just above freezing."""
_INFRARED_UNIT = "Give it in 0.01 °C, which is 100 x (kelvin - 273.15), with NaN where it is missing."
_RADAR_UNIT = "Give VIL codes from 0 to 254, with 255 or NaN where radar is missing."
_HEAVIEST_KG_PER_M2, _LIGHT_KG_PER_M2 = 150, 5
_GAP_WINDOW = 5
"""In infrared pixels. A network bridges a few bad pixels or a lost scan line, but nothing wider."""


def wrong_unit(frames: Stored) -> tf.Tensor:
    """Return a message that names the first image type whose values cannot be in its unit, or else an empty string.

    Args:
        frames: float32 tensors of (frames, height, width, 1) by image type, with or without `vil`, which may be uint8.
    """

    def of_frame(*images: tf.Tensor) -> tf.Tensor:
        message = tf.constant([""])
        for is_wrong, problem in reversed(list(_unit_checks(dict(zip(frames, images, strict=True))))):
            message = tf.where(is_wrong, problem, message)
        return message

    # One frame at a time, so that a large map needs little memory.
    messages = one_by_one(of_frame, *frames.values(), dtypes=tf.string)
    return tf.strings.reduce_join(tf.boolean_mask(messages, messages != "")[:1])


def padded(images: tf.Tensor, name: str, infrared_size: tf.Tensor) -> tf.Tensor:
    """Extend one image type to the north and east with missing values, to sides that every network can halve."""
    sides_km = STEP_KM * -(-infrared_size * PIXEL_KM["ir107"] // STEP_KM)
    lacking = sides_km // PIXEL_KM[name] - tf.shape(images)[1:3]
    missing = {tf.uint8: MISSING_VIL, tf.int16: tf.int16.min}.get(images.dtype, float("nan"))
    return tf.pad(images, [[0, 0], [0, lacking[0]], [0, lacking[1]], [0, 0]], constant_values=missing)


def has_satellite(frames: Stored) -> tf.Tensor:
    """Return where there is infrared to predict from, as (frames, height, width, 1) booleans on the radar's grid."""
    seen = is_infrared(frames["ir069"]) & is_infrared(frames["ir107"])
    bridged = tf.nn.avg_pool2d(tf.cast(seen, tf.float32), _GAP_WINDOW, 1, "SAME") > 0.5
    return tf.repeat(tf.repeat(seen | bridged, 2, axis=1), 2, axis=2)


def frames_with_radar(support: Stored) -> Stored:
    """Leave out the support frames that have no valid radar at all."""
    keep = one_by_one(lambda vil: tf.reduce_any(has_radar(vil), [1, 2, 3]), support["vil"], dtypes=tf.bool)
    return tf.cond(
        tf.reduce_all(keep),
        lambda: dict(support),
        lambda: {name: tf.boolean_mask(values, keep) for name, values in support.items()},
    )


def finish(codes: tf.Tensor, frames: Stored) -> tuple[tf.Tensor, tf.Tensor]:
    """Turn a model's raw VIL codes for the `padded` form of `frames` into what its user gets.

    Returns:
        The codes clipped to 0..254, with NaN where the satellite is missing, and whether the model has diverged.
        Clipping would make a diverged model's output look like a clear sky.
    """
    size = 2 * tf.shape(frames["ir107"])[1:3]
    codes = codes[:, : size[0], : size[1]]
    clipped = tf.clip_by_value(codes, 0, MAX_VIL)
    in_range = tf.reduce_mean(tf.abs(codes - clipped), [1, 2, 3]) <= MAX_VIL  # False for NaN too.
    is_whole = tf.reduce_all(is_infrared(frames["ir069"]) & is_infrared(frames["ir107"]))
    marked = tf.cond(is_whole, lambda: clipped, lambda: tf.where(has_satellite(frames), clipped, float("nan")))
    return marked, ~tf.reduce_all(in_range)


def _unit_checks(frames: Stored) -> Iterator[tuple[tf.Tensor, str]]:
    """Yield, for each mistake, whether one frame shows it, and its message."""
    vapour, window = frames["ir069"], frames["ir107"]
    for name in ("ir069", "ir107"):
        coldest, warmest = _extremes(frames[name], frames[name] >= INFRARED_RANGE[0])
        is_fill = coldest == warmest
        yield (
            _lie_within(coldest, warmest, _CENTIKELVIN) & ~is_fill,
            f"{name} seems to be in 0.01 kelvin. {_INFRARED_UNIT}",
        )
    yield (
        _is_most((vapour >= _CELSIUS[0]) & (vapour <= _KELVIN[1]), among=is_infrared(vapour)),
        f"ir069 is too warm to be water vapour: it seems to be in kelvin or °C, or zeros. {_INFRARED_UNIT}",
    )
    seen = is_infrared(vapour) & is_infrared(window)
    yield (
        _is_most((vapour > 0) & (window < vapour - _TEN_DEGREES), among=seen),
        "ir069 is above freezing and far warmer than ir107, so the two seem to be swapped. ir069 is water vapour.",
    )
    coldest, warmest = _extremes(vapour, seen)
    is_cloudy = (warmest - coldest > _TEN_DEGREES) | (coldest < _CLOUDY_VAPOUR)
    extremes = _extremes(window, seen)
    yield (
        is_cloudy & (_lie_within(*extremes, _KELVIN) | _lie_within(*extremes, _CELSIUS)),
        f"ir107 shows none of the clouds in ir069: it seems to be in kelvin or °C, or zeros. {_INFRARED_UNIT}",
    )
    flashes = frames["lght"]
    yield (
        _is_most((flashes > -1) & (flashes < 0), among=tf.math.is_finite(flashes)),
        "lght seems to be normalised. Give the number of flashes in each pixel.",
    )
    if "vil" in frames and frames["vil"].dtype != tf.uint8:
        yield from _radar_checks(frames["vil"])


def _radar_checks(vil: tf.Tensor) -> Iterator[tuple[tf.Tensor, str]]:
    yield tf.reduce_any(vil > MISSING_VIL), f"vil has values above 255. {_RADAR_UNIT}"
    wet = has_radar(vil) & (vil > 0)
    small_fractions = (vil < _LIGHT_KG_PER_M2) & (vil != tf.round(vil))
    has_no_cores = ~tf.reduce_any(wet & (vil > _HEAVIEST_KG_PER_M2))
    yield (
        _is_most(small_fractions, among=wet) & has_no_cores,
        f"vil is mostly small fractions: it seems to be in kg/m², or scaled. {_RADAR_UNIT} "
        "sevir_tf.kg_per_m2_to_vil converts kg/m². If these are codes already, round them.",
    )


def _extremes(images: tf.Tensor, valid: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the lowest and highest valid value. Without any, the lowest is above the highest."""
    inf = float("inf")
    return tf.reduce_min(tf.where(valid, images, inf)), tf.reduce_max(tf.where(valid, images, -inf))


def _lie_within(lowest: tf.Tensor, highest: tf.Tensor, limits: tuple[int, int]) -> tf.Tensor:
    return (limits[0] <= lowest) & (lowest <= highest) & (highest <= limits[1])


def _is_most(pixels: tf.Tensor, among: tf.Tensor) -> tf.Tensor:
    return 2 * tf.math.count_nonzero(pixels & among, dtype=tf.int32) > tf.math.count_nonzero(among, dtype=tf.int32)
