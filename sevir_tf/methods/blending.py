"""The recommended model: an adapted satellite estimate, blended with the moved radar as that grows old.

Images are on the satellite's grid of 2 km unless they are said to be at 1 km. Radar is in units of `RADAR_UNIT` codes.
"""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.advection import Window, advect
from sevir_tf.methods.batches import Frames
from sevir_tf.methods.filters import blur_valid, join_channels, split_channels, upsample
from sevir_tf.methods.memory import REMEMBERED, Memory, Recalled, SupportRadar, recall, remember, restlessness
from sevir_tf.methods.objectives import GENERATOR, ByNetwork, Objective, Outcome, PixelLoss
from sevir_tf.methods.parallax import shift
from sevir_tf.methods.regions import at_pixels
from sevir_tf.methods.ridge import TARGETS, Fit, adapted_estimates, fit_support
from sevir_tf.networks.blending import BlendingNetwork
from sevir_tf.networks.network import Tensors

_PRIOR = "ridge/prior"
_PRIOR_STRENGTH, _PRIOR_GAIN = 5e-4, 10.0
"""The ridge penalty starts at this strength, and its logarithm learns this many times as fast as other weights."""
_HANDOVER_MINUTES = 80.0
"""Before any training, radar of this age counts as much as a satellite estimate that explains half of the echo."""
_AGE_SCALES = (8.0, 30.0, 120.0)
_LIVE_MINUTES = 4.0
"""Radar that is younger than this counts as live, and what it shows is carried into the holes beside it."""
_NEAR_PIXELS, _FAR_PIXELS = 1.5, 5.0
_SATELLITE_KM = PIXEL_KM["ir107"]


class Satellite(NamedTuple):
    """Satellite frames, which may be crops of a larger scene."""

    images: tf.Tensor
    """The (N, H, W, C) input of the satellite network."""
    valid: tf.Tensor
    """(N, H, W, 1), 1 where there is infrared and 0 elsewhere."""
    minutes: tf.Tensor
    """The (N,) times since the last support frame."""
    corners: tf.Tensor
    """The (N, 2) km from the scene's corner."""


class Adaptation(NamedTuple):
    """All that adapting finds."""

    fit: Fit
    memory: Memory
    restlessness: tf.Tensor

    @classmethod
    def none(cls) -> Adaptation:
        return cls(Fit.prior(), Memory.empty(), tf.zeros([1, 1, 1, 1]))


class Outage(NamedTuple):
    """An episode to train on. Its recent support crops and its query crops all travel with the same echoes."""

    support: Satellite
    support_radar: tuple[tf.Tensor, tf.Tensor]
    """The radar and its validity."""
    moved_radar: SupportRadar
    """It covers the last support crop."""
    recent_displacement: tf.Tensor
    """How far the air has come from each of the recent support frames to the last."""
    query: Satellite
    query_displacement: tf.Tensor
    query_radar: tuple[tf.Tensor, tf.Tensor]
    """The radar and its weight in the loss, at 1 km."""
    faithfulness: tf.Tensor
    """1 if the satellite images are the event's own, and less the more they were spoiled."""


class Blending(Objective):
    """The query frames' loss after adapting, plus the satellite network's own error on the support frames."""

    def __init__(self, network: BlendingNetwork, pixel_loss: PixelLoss) -> None:
        network.add_extra_weight(_PRIOR)
        self.networks, self._network, self._pixel_loss = {GENERATOR: network}, network, pixel_loss

    def __call__(self, weights: ByNetwork, batch: Outage, statistics: ByNetwork) -> Outcome:
        adaptation, own_error = self.adapt(weights[GENERATOR], batch)
        target = Window.of(batch.query.images, _SATELLITE_KM, batch.query.corners)
        moved = recall(
            adaptation.memory, batch.support.corners[-1:], batch.query_displacement, batch.query.minutes, target
        )
        prediction = self.predict(weights[GENERATOR], adaptation.fit, adaptation.restlessness, batch.query, moved)
        query_loss = self._pixel_loss(prediction, Frames(batch.query.images, *batch.query_radar))
        return Outcome({GENERATOR: query_loss + batch.faithfulness * own_error}, {}, {"query_loss": query_loss})

    def adapt(self, weights: Tensors, episode: Outage) -> tuple[Adaptation, tf.Tensor]:
        """Run the inner loop on an episode's crops. Also returns the satellite network's own squared error."""
        support, (radar, valid) = episode.support, episode.support_radar
        features = self.features(weights, support.images)
        fit, own_error = fit_support(features, radar, valid * support.valid, support.minutes, prior_strength(weights))

        count, corner = episode.recent_displacement.shape[0], support.corners[-1:]
        source, target = (Window.of(features, _SATELLITE_KM, each) for each in (support.corners[-count:], corner))
        recent = join_channels(split_channels(features[-count:])[:REMEMBERED]), support.valid[-count:]
        remembered, seen = (shift(each, fit.parallax) for each in recent)
        moved = advect(remembered, seen, episode.recent_displacement, source, target)
        memory = remember(episode.moved_radar, tf.range(features.shape[0])[-count:], *moved)
        return Adaptation(fit, memory, restlessness(memory)), own_error

    def features(self, weights: Tensors, images: tf.Tensor) -> tf.Tensor:
        """Return the satellite network's output for its (N, H, W, C) input."""
        return self._network.satellite.apply(weights, images)

    def predict(self, weights: Tensors, fit: Fit, restless: tf.Tensor, query: Satellite, moved: Recalled) -> tf.Tensor:
        """Return the (N, 2H, 2W, 1) radar at 1 km. Values below 0 stand for clear air."""
        features = self.features(weights, query.images)
        from_satellite = [query.valid, *adapted_estimates(features, fit), *split_channels(features)[:REMEMBERED]]
        seen, estimate, cores, *own = split_channels(shift(join_channels(from_satellite), fit.parallax))
        seen = tf.stop_gradient(seen)

        live = moved.known * tf.nn.relu(1 - moved.age / _LIVE_MINUTES)
        near, far, near_share, far_share = _spread_error(tf.stop_gradient(moved.radar - estimate), live)
        difference = (moved.radar - estimate - near) * moved.known
        correlation, unexplained, evidence, restless = (
            at_pixels(each, seen) for each in (fit.correlation, fit.unexplained, fit.evidence, restless)
        )
        clues = [estimate, cores, *own[TARGETS:], seen, moved.seen * seen]
        clues += [tf.ones_like(seen) * each for each in (2 * correlation, 2 * tf.sqrt(unexplained), evidence)]
        for earlier in (moved.with_radar, moved.before):
            clues += [2 * (now * moved.seen - then) * seen for now, then in zip(own, earlier, strict=True)]
        clues += [moved.radar, moved.known, 2 * difference]
        clues += [moved.known * tf.exp(moved.age * (-1 / scale)) for scale in _AGE_SCALES]
        clues += [moved.trend, moved.trend_known, 4 * restless * moved.trend_known]
        clues += [2 * near, 2 * far, near_share, far_share]
        for_radar, for_detail, correction = split_channels(self._network.blender.apply(weights, join_channels(clues)))

        # The network only corrects a rule that holds for any weather: the worse the fit, the longer radar counts.
        misfit = (unexplained + 0.02) / (1.1 - unexplained)
        log_odds = 1.5 * tf.math.log(_HANDOVER_MINUTES * misfit / (moved.age + 0.5))
        blend = estimate + near + tf.sigmoid(log_odds + for_radar) * difference + correction
        return upsample(blend) + upsample(tf.sigmoid(log_odds + for_detail)) * moved.detail


def prior_strength(weights: Tensors) -> tf.Tensor:
    """Return the ridge penalty that has been learned."""
    return _PRIOR_STRENGTH * tf.exp(_PRIOR_GAIN * weights[_PRIOR])


def _spread_error(error: tf.Tensor, live: tf.Tensor) -> list[tf.Tensor]:
    """Return the estimate's mean error in the live radar near each pixel and far from it, and their weights."""

    def spread() -> list[tf.Tensor]:
        errors, shares = zip(*(blur_valid(error, live, each) for each in (_NEAR_PIXELS, _FAR_PIXELS)), strict=True)
        # A few live pixels are enough to raise a weight.
        weights = [share / (0.9 * share + 0.1) for share in shares]
        return [*map(tf.multiply, errors, weights, strict=True), *weights]

    return tf.cond(tf.reduce_max(live) > 0, spread, lambda: [tf.zeros_like(live)] * 4)
