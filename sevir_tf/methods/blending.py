"""The recommended model: an adapted satellite estimate, blended with the moved radar as that grows old.

Images are on the satellite's grid of 2 km unless they are said to be at 1 km. Radar is in units of `RADAR_UNIT` codes.
"""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.advection import Window, advect, trace_back
from sevir_tf.methods.batches import Frames
from sevir_tf.methods.filters import blur_valid, upsample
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
_LIVE_MINUTES = 2.0
"""Radar that is younger than about this counts as live, and what it shows is carried into the holes beside it."""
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


class MovedRadar(NamedTuple):
    """The latest radar, carried to the times and places of some frames. Its images are (N, H, W, 1)."""

    velocity: tf.Tensor
    """The motion that carried it."""
    radar: tf.Tensor
    detail: tf.Tensor
    """At 1 km: what `radar` lacks once it is upsampled."""
    known: tf.Tensor
    age: tf.Tensor
    trend: tf.Tensor
    """How the echo was growing when it was last seen."""
    trend_known: tf.Tensor
    restlessness: tf.Tensor
    """How much, in the region around, the echoes changed in 5 minutes beyond their motion, as a share of their size."""


class Adaptation(NamedTuple):
    """The result of the inner loop, with the estimates for the latest frame that had both radar and infrared."""

    fit: Fit
    reference: Satellite

    @classmethod
    def none(cls) -> "Adaptation":
        nothing = Satellite(tf.zeros([1, 1, 1, TARGETS]), tf.zeros([1, 1, 1, 1]), tf.zeros([1]), tf.zeros([1, 2]))
        return cls(Fit.prior(), nothing)


class Outage(NamedTuple):
    """An episode to train on."""

    support: Satellite
    support_radar: tuple[tf.Tensor, tf.Tensor]
    """The radar and its validity."""
    query: Satellite
    moved: MovedRadar
    query_radar: tuple[tf.Tensor, tf.Tensor]
    """The radar and its validity at 1 km."""
    faithfulness: tf.Tensor
    """1 if the satellite images are the event's own, and less the more they were spoiled."""


class Blending(Objective):
    """The query frames' loss after adapting, plus the satellite network's own error on the support frames."""

    def __init__(self, network: BlendingNetwork, pixel_loss: PixelLoss) -> None:
        network.add_extra_weight(_PRIOR)
        self.networks, self._network, self._pixel_loss = {GENERATOR: network}, network, pixel_loss

    def __call__(self, weights: ByNetwork, batch: Outage, statistics: ByNetwork) -> Outcome:
        adaptation, own_error = self.adapt(weights[GENERATOR], batch.support, *batch.support_radar)
        prediction = self.predict(weights[GENERATOR], adaptation, batch.query, batch.moved)
        query_loss = self._pixel_loss(prediction, Frames(batch.query.images, *batch.query_radar))
        return Outcome({GENERATOR: query_loss + batch.faithfulness * own_error}, {}, {"query_loss": query_loss})

    def adapt(
        self, weights: Tensors, support: Satellite, radar: tf.Tensor, valid: tf.Tensor
    ) -> tuple[Adaptation, tf.Tensor]:
        """Run the inner loop on an episode's crops. Also returns the satellite network's own squared error."""
        features, valid = self.features(weights, support.images), valid * support.valid
        fit, own_error = fit_support(features, radar, valid, support.minutes, prior_strength(weights))

        coverage = tf.reduce_sum(valid, [1, 2, 3])
        latest = tf.argmax(tf.where(2 * coverage >= tf.reduce_max(coverage), support.minutes, float("-inf")))
        features, seen, minute, corner = (each[latest][None] for each in (features, *support[1:]))
        return Adaptation(fit, Satellite(*reference_estimates(features, seen, fit), minute, corner)), own_error

    def features(self, weights: Tensors, images: tf.Tensor) -> tf.Tensor:
        """Return the satellite network's output for its (N, H, W, C) input."""
        return self._network.satellite.apply(weights, images)

    def predict(self, weights: Tensors, adaptation: Adaptation, query: Satellite, moved: MovedRadar) -> tf.Tensor:
        """Return the (N, 2H, 2W, 1) radar at 1 km. Values below 0 stand for clear air."""
        fit, reference = adaptation
        features = self.features(weights, shift(query.images, fit.parallax))
        estimates, seen = adapted_estimates(features, fit), shift(query.valid, fit.parallax)
        estimate = estimates[..., :1]

        # The estimate's change along the flow is the growth or decay that the moved radar has missed.
        displacement = trace_back(moved.velocity, query.minutes - reference.minutes)
        source = Window.of(reference.images, _SATELLITE_KM, reference.corners)
        target = Window.of(estimates, _SATELLITE_KM, query.corners)
        earlier, change_known = advect(reference.images, reference.valid, displacement, source, target)
        change_known *= moved.known * seen

        live, error = (
            moved.known * tf.exp(-((moved.age / _LIVE_MINUTES) ** 2)),
            tf.stop_gradient(moved.radar - estimate),
        )
        (near, near_share), (far, far_share) = (blur_valid(error, live, each) for each in (_NEAR_PIXELS, _FAR_PIXELS))
        near, far = near * _saturate(near_share), far * _saturate(far_share)
        estimate += near
        difference = (moved.radar - estimate) * moved.known
        correlation, unexplained, evidence = (
            at_pixels(each, seen) for each in (fit.correlation, fit.unexplained, fit.evidence)
        )
        trust = tf.concat([2 * correlation, 2 * tf.sqrt(unexplained), evidence], -1)
        clues = [estimates, features[..., TARGETS : TARGETS + 2], seen, tf.ones_like(seen) * trust]
        clues += [2 * (estimates - earlier) * change_known, change_known, moved.radar, moved.known, 2 * difference]
        clues += [moved.known * tf.exp(-moved.age / scale) for scale in _AGE_SCALES]
        clues += [moved.trend, moved.trend_known, 4 * moved.restlessness * moved.trend_known]
        clues += [2 * near, 2 * far, _saturate(near_share), _saturate(far_share)]
        for_radar, for_detail, correction = tf.split(self._network.blender.apply(weights, tf.concat(clues, -1)), 3, -1)

        # The network only corrects a rule that holds for any weather: the worse the fit, the longer radar counts.
        misfit = (unexplained + 0.02) / (1.1 - unexplained)
        log_odds = 1.5 * tf.math.log(_HANDOVER_MINUTES * misfit / (moved.age + 0.5))
        blend = estimate + tf.sigmoid(log_odds + for_radar) * difference + correction
        return upsample(blend) + upsample(tf.sigmoid(log_odds + for_detail)) * moved.detail


def prior_strength(weights: Tensors) -> tf.Tensor:
    """Return the ridge penalty that has been learned."""
    return _PRIOR_STRENGTH * tf.exp(_PRIOR_GAIN * weights[_PRIOR])


def reference_estimates(features: tf.Tensor, seen: tf.Tensor, fit: Fit) -> tuple[tf.Tensor, tf.Tensor]:
    """Return a support frame's adapted estimates, and where it has infrared, both moved by the parallax."""
    return shift(adapted_estimates(features, fit), fit.parallax), shift(seen, fit.parallax)


def _saturate(share: tf.Tensor) -> tf.Tensor:
    """Map a share of live pixels to a weight from 0 to 1, which a few of them are enough to raise."""
    return share / (0.9 * share + 0.1)
