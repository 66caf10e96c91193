"""The recommended model on frames in stored units: adapting, predicting, and preparing an episode to train on."""

import functools
from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import IMAGE_TYPES, PIXEL_KM, SATELLITE_TYPES, is_infrared
from sevir_tf.methods.advection import CELL_KM, reach_km
from sevir_tf.methods.blending import Adaptation, Outage, Satellite, prior_strength
from sevir_tf.methods.filters import one_by_one
from sevir_tf.methods.lead_time import Clouds, estimate_lead, follow_clouds
from sevir_tf.methods.objectives import GENERATOR
from sevir_tf.methods.ridge import RADAR_UNIT, Fit
from sevir_tf.methods.tiles import Tile, in_tiles
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import Tensors, restore
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator import regime
from sevir_tf.translator.extrapolation import measured
from sevir_tf.translator.inference import Inference
from sevir_tf.translator.local_fit import MARGIN_KM, fit_scene
from sevir_tf.translator.moved_radar import RadarMemory, coarse_radar, move_radar, remember_radar
from sevir_tf.translator.preprocessing import Preprocessing, Stored


class Parameters(NamedTuple):
    weights: Tensors
    adaptation: Adaptation
    radar: RadarMemory
    clouds: Clouds


class BlendingInference(Inference):
    """Adapting leaves the weights as they are, and replaces all that an earlier adaptation found."""

    takes_any_size = True

    def __init__(self, config: ModelConfig, compute: ComputeOptions) -> None:
        self._config, self._model = config, regime.build_blending(config, compute)
        self.network = self._model.networks[GENERATOR]
        # One graph serves all numbers and sizes of frames, since tracing takes as long as a hundred predictions.
        frames = {name: tf.TensorSpec([None, None, None, 1]) for name in IMAGE_TYPES} | {
            "minutes": tf.TensorSpec([None])
        }
        weights = tf.nest.map_structure(tf.TensorSpec.from_tensor, self._model.weights()[GENERATOR])
        parameters = Parameters(weights, *tf.nest.map_structure(_of_any_size, _unadapted()))
        self._adapt_graph = tf.function(self._adapt, [weights, frames], autograph=False)
        self._features_graph = tf.function(self._features, [weights, frames], autograph=False)
        query = {name: spec for name, spec in frames.items() if name != "vil"}
        self._predict_graph = tf.function(self._predict, [parameters, query], autograph=False)

    def parameters(self, state: State) -> Parameters:
        restore(self._model.variables(), state)
        return Parameters(self._model.weights()[GENERATOR], *_unadapted())

    def adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        return Parameters(parameters.weights, *self._adapt_graph(parameters.weights, support))

    def predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        return self._predict_graph(parameters, frames)

    def _adapt(self, weights: Tensors, support: Stored) -> tuple[Adaptation, RadarMemory, Clouds]:
        # The three parts run one after another, so that their memory does not add up.
        minutes = support["minutes"]
        ir107, valid = one_by_one(self._infrared, support["ir069"], support["ir107"], dtypes=(tf.float32, tf.float32))
        clouds = follow_clouds(ir107, valid, minutes)
        with tf.control_dependencies(clouds):
            radar = remember_radar(support["vil"], minutes) if self._config.last_radar else RadarMemory.empty()
        with tf.control_dependencies(radar):
            adaptation = fit_scene(functools.partial(self._features_graph, weights), prior_strength(weights), support)
        return adaptation, radar, clouds

    def _features(self, weights: Tensors, frames: Stored) -> tuple[tf.Tensor, tf.Tensor]:
        satellite = satellite_input(self._config, frames)
        return self._model.features(weights, satellite.images), satellite.valid

    def _infrared(self, ir069: tf.Tensor, ir107: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        z_scores, has_ir107 = Preprocessing(self._config.z_scores).z_score(ir107, "ir107")
        return z_scores, tf.cast(has_ir107 & is_infrared(ir069), tf.float32)

    def _predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        weights, (fit, reference), radar, clouds = parameters
        given, untimed = frames["minutes"], tf.math.is_nan(frames["minutes"])

        def with_estimates() -> tf.Tensor:
            return tf.where(untimed, estimate_lead(clouds, *self._infrared(frames["ir069"], frames["ir107"])), given)

        minutes = tf.cond(tf.reduce_any(untimed), with_estimates, lambda: given)
        reach = reach_km(radar.velocity, tf.reduce_max(minutes) - reference.minutes[0])

        def of_tile(tile: Tile) -> tf.Tensor:
            # What is remembered comes from upwind, so it is cut with a wider margin, and counts as the whole scene.
            upwind = tile.widened(reach)
            corners = tf.ones_like(minutes)[:, None] * tf.cast(tile.within(upwind).start, tf.float32)
            images = {name: tile.cut(frames[name]) for name in SATELLITE_TYPES}
            satellite = satellite_input(self._config, {**images, "minutes": minutes}, corners)
            memory = RadarMemory(*map(upwind.cut, radar))._replace(restlessness=tile.cut(radar.restlessness))
            earlier = reference._replace(images=upwind.cut(reference.images), valid=upwind.cut(reference.valid))
            adaptation = Adaptation(Fit(*map(tile.cut, fit)), earlier)
            return RADAR_UNIT * self._model.predict(weights, adaptation, satellite, move_radar(memory, satellite))

        return in_tiles(of_tile, PIXEL_KM["ir107"] * tf.shape(frames["ir107"])[1:3], MARGIN_KM, tf.float32)


def satellite_input(config: ModelConfig, frames: Stored, corners: tf.Tensor | None = None) -> Satellite:
    """Turn frames in stored units, with their `minutes`, into what the satellite network takes."""
    (ir069, has_ir069), (ir107, has_ir107), (_, has_lightning) = (
        Preprocessing(config.z_scores).z_score(frames[name], name) for name in SATELLITE_TYPES
    )
    seen = has_ir069 & has_ir107
    valid = tf.cast(seen, tf.float32)
    # Two signs of an overshooting top are faint beside the range of temperatures: a cold spot, and warm vapour.
    around = tf.math.divide_no_nan(*(tf.nn.avg_pool2d(each, 5, 1, "SAME") for each in (ir107 * valid, valid)))
    cold_spot = 2 * tf.tanh(8 * (ir107 - around)) * valid
    vapour_excess = tf.cast(frames["ir069"], tf.float32) - tf.cast(frames["ir107"], tf.float32)
    warm_vapour = tf.where(seen, tf.exp(tf.minimum(vapour_excess, 300) / 500), 0.0)
    flashes = tf.where(has_lightning, tf.cast(frames["lght"], tf.float32), 0.0)
    lightning = tf.image.resize(1.5 * tf.math.log1p(flashes), tf.shape(valid)[1:3])
    images = tf.concat([ir069, ir107, cold_spot, warm_vapour, lightning], -1)
    corners = tf.zeros([tf.size(frames["minutes"]), 2]) if corners is None else corners
    return Satellite(images, valid, frames["minutes"], corners)


def prepare_outage(config: ModelConfig, crop: int | None, drawn: dict[str, Stored]) -> Outage:
    """Crop an episode of `draw_outage`. Motion is taken from whole frames, as it is when the model is used."""
    support, query, choices = drawn["support"], drawn["query"], drawn["choices"]
    memory = remember_radar(support["vil"], support["minutes"])
    # The crops of an episode count as one region.
    memory = memory._replace(restlessness=tf.reduce_mean(memory.restlessness, [1, 2], keepdims=True))
    scene_km = support["vil"].shape[1]
    crop_km = crop * PIXEL_KM["ir107"] if crop else scene_km

    # The query crops travel with the echoes of the last support crop, so that they show what became of them.
    start = tf.clip_by_value(choices["centres"][-1], crop_km / 2, scene_km - crop_km / 2)
    velocity = tf.gather_nd(memory.velocity[0], tf.cast(start / CELL_KM, tf.int32))
    support, support_corners = _crop(support, choices["centres"], crop_km)
    query, query_corners = _crop(query, start + choices["offsets"] + query["minutes"][:, None] * velocity, crop_km)

    later = satellite_input(config, query, query_corners)
    codes, valid = measured(query["vil"])
    return Outage(
        satellite_input(config, support, support_corners),
        coarse_radar(support["vil"]),
        later,
        move_radar(memory if config.last_radar else RadarMemory.empty(), later),
        (codes / RADAR_UNIT, valid),
        choices["faithfulness"],
    )


def _unadapted() -> tuple[Adaptation, RadarMemory, Clouds]:
    return Adaptation.none(), RadarMemory.empty(), Clouds.unknown()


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
