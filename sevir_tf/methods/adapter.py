"""The adapter: eleven gains that shift a prediction and change its intensities, fitted to an event by gradient steps.

Events differ mostly in how much rain their clouds give, and in how far from the cloud tops it falls. A gradient step
on all of a network's weights finds little of either. The gains act on images that are made for both, so a few steps
are enough, and those steps need no further pass through the network.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from sevir_tf.methods.batches import Episode, Frames
from sevir_tf.methods.gradients import differentiate
from sevir_tf.methods.objectives import GENERATOR, ByNetwork, Objective, Outcome, Translation
from sevir_tf.methods.rules import Update
from sevir_tf.networks.network import Tensors

_LEVELS = 6
_DERIVATIVES = [(0, 1), (1, 0), (0, 2), (2, 0), (1, 1)]
"""The order of each derivative along the rows and along the columns."""
GAINS = _LEVELS + len(_DERIVATIVES)

META_WEIGHTS = {"adapter/rates": (GAINS,), "adapter/emphasis": (_LEVELS,), "adapter/contrast": (_LEVELS,)}
"""The shapes of what MAML learns about the inner loop. They are stored with the generator, and start at zero."""
_META_GAIN = 10.0
"""Adam moves a weight by about its learning rate per step. This factor lets the meta-weights settle in a short run."""

_SIGMA, _RADIUS = 2.5, 7
"""The scale of the Gaussian derivatives, and how far they reach, in radar pixels."""
_STRIDE = 2
"""The inner loss looks at every second row and column, since neighbouring pixels say nearly the same."""
_DAMPING = 10.0
"""A gain whose image covers only about this many pixels hardly moves."""
_ZERO_SHOT_WEIGHT = 0.1
"""Without some loss on the unadapted prediction, the network leaves to the adapter what it could do itself."""


@dataclass(frozen=True)
class Adapter:
    """Adds to a prediction a weighted sum of images that are made from it. Radar is (N, H, W, 1), in z-scores."""

    floor: float
    """The z-score of clear air."""
    spacing: float
    """The distance, in z-scores, between the levels of intensity that have a gain each."""
    steps: int
    rate: float
    """A factor on each gain's rate. Up to 1, no step can raise the inner loss."""

    def correct(self, prediction: tf.Tensor, gains: tf.Tensor) -> tf.Tensor:
        """Return the prediction as the (GAINS,) `gains` change it. Gains of zero change nothing."""
        return prediction + _combine(self._basis(prediction, stride=1), gains)

    def fit(self, weights: Tensors, prediction: tf.Tensor, support: Frames) -> tf.Tensor:
        """Return the gains after `steps` gradient steps from zero, on the squared error of the support `prediction`.

        `weights` holds the `META_WEIGHTS`. An enclosing tape can differentiate the result by them and by `prediction`.
        """
        rates, emphasis, contrast = (_META_GAIN * weights[name] for name in META_WEIGHTS)
        estimate, radar, valid = (x[:, ::_STRIDE, ::_STRIDE] for x in (prediction, support.targets, support.valid))
        # A plain squared error flattens the heavy cores, whose exact places are uncertain. So MAML learns how much
        # each level of observed intensity counts, and by how much to exaggerate it.
        levels = self._levels(radar)
        importance = tf.reshape(valid * tf.exp(_combine(levels, emphasis)), [-1, 1])
        residual = tf.reshape(radar + _combine(levels, contrast) - estimate, [-1, 1])

        # The loss is quadratic in the gains, so one pass over the pixels serves every step.
        basis = tf.reshape(self._basis(prediction, _STRIDE), [-1, GAINS])
        curvature = tf.matmul(importance * basis, basis, transpose_a=True)
        correlation = tf.matmul(importance * residual, basis, transpose_a=True)[0]
        step_sizes = self.rate * 2 * tf.sigmoid(rates) / _diagonal_bound(curvature)

        gains = tf.zeros_like(correlation)
        for _ in range(self.steps):
            with tf.GradientTape() as tape:
                tape.watch(gains)
                loss = tf.reduce_sum(gains * (tf.linalg.matvec(curvature, gains) / 2 - correlation))
            gains -= step_sizes * tape.gradient(loss, gains)
        return gains

    def _basis(self, prediction: tf.Tensor, stride: int) -> tf.Tensor:
        """Return the images that the gains multiply. Far from any echo they are zero, so clear air stays clear."""
        echoes = tf.nn.relu(prediction - self.floor)
        return tf.concat([self._levels(prediction[:, ::stride, ::stride]), _derivatives(echoes, stride)], -1)

    def _levels(self, radar: tf.Tensor) -> tf.Tensor:
        """Share each pixel between the two levels nearest to it, so that their gains form a piecewise linear curve."""
        position = tf.minimum((radar - self.floor) / self.spacing, _LEVELS)
        return tf.nn.relu(1 - tf.abs(position - tf.range(1, _LEVELS + 1, dtype=radar.dtype)))


@dataclass(frozen=True)
class AdapterMaml:
    """MAML in which only the adapter's gains take inner steps (compare Zintgraf et al., 2019)."""

    adapter: Adapter
    first_order: bool = False

    def __call__(
        self, objective: Objective, weights: ByNetwork, batch: Episode, scale: tf.Tensor | float = 1.0
    ) -> Update:
        assert isinstance(objective, Translation)

        def after_adapting(weights: ByNetwork, episode: Episode, _: ByNetwork) -> Outcome:
            generator, own = objective.networks[GENERATOR], weights[GENERATOR]
            on_support, statistics = generator.apply(own, episode.support.inputs)
            on_query, _ = generator.apply(own, episode.query.inputs, statistics)
            gains = self.adapter.fit(own, on_support, episode.support)
            if self.first_order:
                gains = tf.stop_gradient(gains)
            losses, logs = objective.score(weights, self.adapter.correct(on_query, gains), episode.query)
            zero_shot = objective.pixel_weight * objective.pixel_loss(on_support, episode.support)
            losses[GENERATOR] += _ZERO_SHOT_WEIGHT * zero_shot
            return Outcome(losses, {GENERATOR: statistics}, logs)

        # Its tape encloses those of the inner steps, and so takes their second derivatives.
        outcome, gradients, _ = differentiate(after_adapting, weights, batch, {}, scale)
        return Update(outcome, gradients)


def _combine(images: tf.Tensor, gains: tf.Tensor) -> tf.Tensor:
    """Sum the channels of (N, H, W, C) images, each times its gain, to (N, H, W, 1)."""
    return tf.tensordot(images, gains[:, tf.newaxis], 1)


def _diagonal_bound(curvature: tf.Tensor) -> tf.Tensor:
    """Return a diagonal that exceeds the matrix, by Gershgorin's theorem. Rates below 2 / diagonal are then stable."""
    sizes = tf.sqrt(tf.linalg.diag_part(curvature) + 1e-3)
    return sizes * tf.reduce_sum(tf.abs(curvature) / sizes, 1) + _DAMPING


def _derivatives(images: tf.Tensor, stride: int) -> tf.Tensor:
    """Return the Gaussian derivatives of (N, H, W, 1) images. The first ones shift an image, and the second blur it."""
    offsets = np.arange(-_RADIUS, _RADIUS + 1) / _SIGMA
    bell = np.exp(-(offsets**2) / 2)
    bell /= bell.sum()
    by_order = np.stack([bell, offsets * bell, (offsets**2 - bell @ offsets**2) * bell], -1)
    down = np.zeros((len(offsets), 1, 3, len(_DERIVATIVES)))
    for channel, (row_order, column_order) in enumerate(_DERIVATIVES):
        down[:, 0, column_order, channel] = by_order[:, row_order]

    padded = tf.pad(images, [[0, 0], [_RADIUS, _RADIUS], [_RADIUS, _RADIUS], [0, 0]], "SYMMETRIC")
    across = tf.nn.conv2d(padded, tf.constant(by_order[None, :, None], images.dtype), [1, stride], "VALID")
    return tf.nn.conv2d(across, tf.constant(down, images.dtype), [stride, 1], "VALID")
