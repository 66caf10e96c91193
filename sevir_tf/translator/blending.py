"""The recommended model on frames in stored units: adapting, predicting, and preparing an episode to train on."""

import functools
from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM, SATELLITE_TYPES, is_infrared
from sevir_tf.methods.advection import CELL_KM, Window, advect, reach_km, trace_back
from sevir_tf.methods.blending import Adaptation, Outage, Satellite, prior_strength
from sevir_tf.methods.filters import join_channels, local_mean, one_by_one
from sevir_tf.methods.lead_time import UNMATCHED_MINUTES, Clouds, coarsen_clouds, estimate_lead, follow_clouds
from sevir_tf.methods.memory import RECENT_FRAMES, Memory, Recalled, SupportRadar, recall, restlessness
from sevir_tf.methods.objectives import GENERATOR
from sevir_tf.methods.ridge import RADAR_UNIT, Fit
from sevir_tf.methods.tiles import Tile, in_tiles
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import Tensors, restore
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator import regime
from sevir_tf.translator.extrapolation import coarsen, echo_motion, measured
from sevir_tf.translator.inference import Inference
from sevir_tf.translator.local_fit import fit_scene
from sevir_tf.translator.local_memory import remember_scene
from sevir_tf.translator.preprocessing import Preprocessing, Stored

_MARGIN_KM = 96.0
"""What lies further from a pixel than this has next to no bearing on it, through both networks."""


class Parameters(NamedTuple):
    weights: Tensors
    adaptation: Adaptation
    velocity: tf.Tensor
    clouds: Clouds


class BlendingInference(Inference):
    """Adapting leaves the weights as they are, and replaces all that an earlier adaptation found."""

    takes_any_size = True

    def __init__(self, config: ModelConfig, compute: ComputeOptions) -> None:
        self._config, self._model = config, regime.build_blending(config, compute)
        self.network = self._model.networks[GENERATOR]
        # One graph serves all numbers and sizes of frames, since tracing takes as long as a hundred predictions.
        images = [None, None, None, 1]
        query = dict.fromkeys(SATELLITE_TYPES, tf.TensorSpec(images)) | {"minutes": tf.TensorSpec([None])}
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, self._model.weights()[GENERATOR])
        parameters = Parameters(weights, *tf.nest.map_structure(_of_any_size, _unadapted()))
        self._adapt_graphs = {
            dtype: tf.function(self._adapt, [weights, query | {"vil": tf.TensorSpec(images, dtype)}], autograph=False)
            for dtype in (tf.float32, tf.uint8)
        }
        self._features_graph = tf.function(self._features, [weights, query], autograph=False)
        self._predict_graph = tf.function(self._predict, [parameters, query], autograph=False)

    def parameters(self, state: State) -> Parameters:
        restore(self._model.variables(), state)
        return Parameters(self._model.weights()[GENERATOR], *_unadapted())

    def adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        return Parameters(parameters.weights, *self._adapt_graphs[support["vil"].dtype](parameters.weights, support))

    def predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        return self._predict_graph(parameters, frames)

    def _adapt(self, weights: Tensors, support: Stored) -> tuple[Adaptation, tf.Tensor, Clouds]:
        # The parts run one after another, so that their memory does not add up.
        minutes = support["minutes"]
        ir107, valid = one_by_one(self._infrared, support["ir069"], support["ir107"], dtypes=(tf.float32, tf.float32))
        clouds = follow_clouds(ir107, valid, minutes)
        with tf.control_dependencies(clouds):
            velocity = echo_motion(support["vil"], minutes)
        features = functools.partial(self._features_graph, weights)
        with tf.control_dependencies([velocity]):
            fit, recent = fit_scene(features, prior_strength(weights), support)
        with tf.control_dependencies(fit):
            memory = remember_scene(support["vil"], minutes, velocity, recent, fit.parallax, self._config.last_radar)
        return Adaptation(fit, memory, restlessness(memory)), velocity, clouds

    def _features(self, weights: Tensors, frames: Stored) -> tuple[tf.Tensor, tf.Tensor]:
        satellite = satellite_input(self._config, frames)
        return self._model.features(weights, satellite.images), satellite.valid

    def _infrared(self, ir069: tf.Tensor, ir107: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        z_scores, has_ir107 = Preprocessing(self._config.z_scores).z_score(ir107, "ir107")
        return coarsen_clouds(z_scores, tf.cast(has_ir107 & is_infrared(ir069), tf.float32))

    def _predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        weights, (fit, memory, restless), velocity, clouds = parameters
        is_adapted = tf.size(clouds.texture) > 1
        given, untimed = frames["minutes"], tf.math.is_nan(frames["minutes"])
        leads = tf.cond(
            tf.reduce_any(untimed) & is_adapted,
            lambda: estimate_lead(clouds, *self._infrared(frames["ir069"], frames["ir107"])),
            lambda: tf.fill(tf.shape(given), UNMATCHED_MINUTES),
        )
        minutes = tf.where(untimed, leads, given)
        displacement = tf.cond(
            is_adapted, lambda: trace_back(velocity, minutes), lambda: tf.zeros([tf.size(minutes), 1, 1, 2])
        )
        reach = reach_km(velocity, tf.reduce_max(minutes))

        def of_tile(tile: Tile) -> tf.Tensor:
            images = {name: tile.cut(frames[name]) for name in SATELLITE_TYPES}
            satellite = satellite_input(self._config, {**images, "minutes": minutes})
            target = Window.of(satellite.images, PIXEL_KM["ir107"])

            def from_upwind() -> Recalled:
                upwind = tile.widened(reach)
                part = Memory(*map(upwind.cut, memory))
                return recall(part, upwind.corner_from(tile), tile.cut(displacement), minutes, target)

            moved = tf.cond(is_adapted, from_upwind, lambda: Recalled.nothing(minutes, target))
            local = Fit(*map(tile.cut, fit))
            return RADAR_UNIT * self._model.predict(weights, local, tile.cut(restless), satellite, moved)

        return in_tiles(of_tile, PIXEL_KM["ir107"] * tf.shape(frames["ir107"])[1:3], _MARGIN_KM, tf.float32)


def satellite_input(config: ModelConfig, frames: Stored, corners: tf.Tensor | None = None) -> Satellite:
    """Turn frames in stored units, with their `minutes`, into what the satellite network takes."""
    (ir069, has_ir069), (ir107, has_ir107), (_, has_lightning) = (
        Preprocessing(config.z_scores).z_score(frames[name], name) for name in SATELLITE_TYPES
    )
    seen = has_ir069 & has_ir107
    valid = tf.cast(seen, tf.float32)
    # Two signs of an overshooting top are faint beside the range of temperatures: a cold spot, and warm vapour.
    cold_spot = 2 * tf.tanh(8 * (ir107 - local_mean(ir107, valid, 5))) * valid
    vapour_excess = tf.cast(frames["ir069"], tf.float32) - tf.cast(frames["ir107"], tf.float32)
    warm_vapour = tf.where(seen, tf.exp(tf.minimum(vapour_excess, 300) / 500), 0.0)
    flashes = tf.where(has_lightning, tf.cast(frames["lght"], tf.float32), 0.0)
    lightning = tf.image.resize(1.5 * tf.math.log1p(flashes), tf.shape(valid)[1:3])
    # Without this, a storm whose lightning files are missing would look like one that has stopped flashing.
    lacks_lightning = tf.image.resize(tf.cast(~has_lightning, tf.float32), tf.shape(valid)[1:3])
    images = join_channels([ir069, ir107, cold_spot, warm_vapour, lightning, lacks_lightning])
    corners = tf.zeros([tf.size(frames["minutes"]), 2]) if corners is None else corners
    return Satellite(images, valid, frames["minutes"], corners)


def prepare_outage(config: ModelConfig, crop: int | None, drawn: dict[str, Stored]) -> Outage:
    """Crop an episode of `draw_outage`. Motion is taken from whole frames, as it is when the model is used."""
    support, query, choices = drawn["support"], drawn["query"], drawn["choices"]
    minutes = support["minutes"]
    radar, radar_share = coarsen(support["vil"])
    velocity = echo_motion(support["vil"], minutes)
    scene_km = support["vil"].shape[1]
    crop_km = crop * PIXEL_KM["ir107"] if crop else scene_km

    # The recent crops and the query crops travel with the echoes of the last support crop.
    start = tf.clip_by_value(choices["centres"][-1], crop_km / 2, scene_km - crop_km / 2)
    drift = tf.gather_nd(velocity[0], tf.cast(start / CELL_KM, tf.int32))
    recent = minutes[-RECENT_FRAMES:]
    centres = tf.concat([choices["centres"][:-RECENT_FRAMES], start + recent[:, None] * drift], 0)
    # A frame without any radar stands for one that the episode lacks, so its satellite must not count either.
    is_given = tf.sign(tf.reduce_max(radar_share, [1, 2, 3], keepdims=True))
    support, corners = _crop(support, centres, crop_km)
    query, query_corners = _crop(query, start + query["minutes"][:, None] * drift, crop_km)

    earlier = satellite_input(config, support, corners)
    displacement, kept = trace_back(velocity, -minutes), 1.0 if config.last_radar else 0.0
    whole = Window.of(radar, PIXEL_KM["ir107"])
    last_crop = Window.of(earlier.valid, PIXEL_KM["ir107"], corners[-1:])
    moved, share = advect(radar, kept * radar_share, displacement, whole, last_crop)
    last, last_valid = (kept * each for each in measured(support["vil"][-1:]))
    cropped, cropped_share = coarsen(support["vil"])
    codes, valid = measured(query["vil"])
    return Outage(
        earlier._replace(valid=earlier.valid * is_given),
        (cropped / RADAR_UNIT, cropped_share),
        SupportRadar(moved / RADAR_UNIT, share, minutes, last / RADAR_UNIT, last_valid),
        displacement[-RECENT_FRAMES:],
        satellite_input(config, query, query_corners),
        trace_back(velocity, query["minutes"]),
        (codes / RADAR_UNIT, valid * choices["weights"][:, None, None, None]),
        choices["faithfulness"],
    )


def _unadapted() -> tuple[Adaptation, tf.Tensor, Clouds]:
    return Adaptation.none(), tf.zeros([1, 1, 1, 2]), Clouds.unknown()


def _of_any_size(value: tf.Tensor) -> tf.TensorSpec:
    shape = [1, None, None, value.shape[3]] if value.shape.rank == 4 else value.shape
    return tf.TensorSpec(shape, value.dtype)


def _crop(frames: Stored, centres: tf.Tensor, side_km: int) -> tuple[Stored, tf.Tensor]:
    """Cut from each frame the square that lies nearest to its centre. Also returns the corners, in km."""
    step = PIXEL_KM["lght"]
    places = tf.clip_by_value(centres - side_km / 2, 0, frames["vil"].shape[1] - side_km)
    corners = step * tf.cast(tf.round(places / step), tf.int32)
    cropped = {"minutes": frames["minutes"]}
    for name, km in PIXEL_KM.items():
        images = frames[name]
        numbers = tf.range(images.shape[0])[:, None]
        starts = tf.unstack(tf.concat([numbers, corners // km, 0 * numbers], 1))
        cropped[name] = tf.concat(
            [tf.slice(images, start, [1, side_km // km, side_km // km, 1]) for start in starts], 0
        )
    return cropped, tf.cast(corners, tf.float32)
