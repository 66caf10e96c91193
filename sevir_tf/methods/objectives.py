"""Objectives: from weights and frames to one loss for each network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from sevir_tf.methods.batches import Frames
from sevir_tf.networks.network import Network, Tensors, read

ByNetwork = dict[str, Tensors]
"""Weights, gradients or statistics, by the name of their network."""

GENERATOR, DISCRIMINATOR = "generator", "discriminator"


class Outcome(NamedTuple):
    losses: Tensors
    """For each network that learns, the scalar that it minimises."""
    statistics: ByNetwork
    """The batch norm statistics that were used, for each network that keeps them."""
    logs: Tensors
    """Further scalars to report."""


class Objective(ABC):
    """The first of `networks` is the one being trained for; its loss is the run's `loss`."""

    networks: dict[str, Network]

    @abstractmethod
    def __call__(self, weights: ByNetwork, batch: Any, statistics: ByNetwork) -> Outcome:
        """A pure function. A network that has no entry in `statistics` uses the batch's own."""

    def variables(self) -> dict[str, keras.Variable]:
        """The weights and moving statistics of all networks, by the names that checkpoints give them."""
        return {
            f"{name}/{part}": variable
            for name, network in self.networks.items()
            for part, variable in (network.named_weights() | network.named_statistics()).items()
        }

    def weights(self) -> ByNetwork:
        """Return the current values of the weights, by network and name."""
        return {name: read(network.named_weights()) for name, network in self.networks.items()}

    def after_update(self) -> None:  # noqa: B027
        """Runs in the graph after each outer step, for state that does not learn by gradient."""


PixelLoss = Callable[[tf.Tensor, Frames], tf.Tensor]


def mean_absolute_error(prediction: tf.Tensor, frames: Frames) -> tf.Tensor:
    """Return the mean absolute error of (N, H, W, 1) `prediction` over the pixels that have radar."""
    return weighted_mean(tf.abs(prediction - frames.targets), frames.valid)


def mean_squared_error(prediction: tf.Tensor, frames: Frames) -> tf.Tensor:
    """Return the mean squared error of (N, H, W, 1) `prediction` over the pixels that have radar."""
    return weighted_mean(tf.square(prediction - frames.targets), frames.valid)


@dataclass(frozen=True)
class WithFloor:
    """A pixel loss for radar in which 0 is clear air. There, any prediction below 0 is right, since it is clipped."""

    pixel_loss: PixelLoss

    def __call__(self, prediction: tf.Tensor, frames: Frames) -> tf.Tensor:
        return self.pixel_loss(tf.where(frames.targets > 0, prediction, tf.nn.relu(prediction)), frames)


@dataclass(frozen=True)
class WithSmoothCsi:
    """A pixel loss plus `weight` times (1 - CSI), with the step at each threshold softened into a sigmoid.

    A pixel error is lowest for a blurred field that never reaches the heavy cores. This term counts each
    threshold alike, however few pixels pass it. `thresholds` and `softness` are in z-scores.
    """

    pixel_loss: PixelLoss
    weight: float
    thresholds: Sequence[float]
    softness: float
    smoothing: tuple[float, float] = (1, 1)
    """The pixels added to the hits and to their divisor, so that a batch with few storms cannot swing the loss."""

    def __call__(self, prediction: tf.Tensor, frames: Frames) -> tf.Tensor:
        scores = []
        for threshold in self.thresholds:
            predicted = tf.sigmoid((prediction - threshold) / self.softness) * frames.valid
            observed = tf.cast(frames.targets >= threshold, prediction.dtype)
            hits = tf.reduce_sum(predicted * observed)
            union = tf.reduce_sum(predicted) + tf.reduce_sum(observed * frames.valid) - hits
            scores.append((hits + self.smoothing[0]) / (union + self.smoothing[1]))
        return self.pixel_loss(prediction, frames) + self.weight * (1 - tf.add_n(scores) / len(scores))


def weighted_mean(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Return the weighted mean, or 0 if nothing has weight, so that an event without radar teaches nothing."""
    return tf.math.divide_no_nan(tf.reduce_sum(values * weights), tf.reduce_sum(weights))


def _mean_over_frames(values: tf.Tensor, frames: Frames) -> tf.Tensor:
    """Return the mean of (N, H, W, C) values over those of the N frames that have any radar."""
    return weighted_mean(tf.reduce_mean(values, [1, 2, 3]), tf.reduce_max(frames.valid, [1, 2, 3]))


class Translation(Objective):
    """An objective that scores the generator's prediction of radar."""

    pixel_loss: PixelLoss
    pixel_weight = 1.0
    """The factor on `pixel_loss` in the generator's loss."""

    def __call__(self, weights: ByNetwork, batch: Frames, statistics: ByNetwork) -> Outcome:
        prediction, used = self.networks[GENERATOR].apply(weights[GENERATOR], batch.inputs, statistics.get(GENERATOR))
        losses, logs = self.score(weights, prediction, batch)
        return Outcome(losses, {GENERATOR: used}, logs)

    @abstractmethod
    def score(self, weights: ByNetwork, prediction: tf.Tensor, batch: Frames) -> tuple[Tensors, Tensors]:
        """Return the `losses` and `logs` of an outcome, for a prediction of the batch's radar in z-scores."""


class Reconstruction(Translation):
    """The generator's error over the pixels that have radar, in z-scores."""

    def __init__(self, generator: Network, pixel_loss: PixelLoss = mean_absolute_error) -> None:
        self.networks = {GENERATOR: generator}
        self.pixel_loss = pixel_loss

    def score(self, weights: ByNetwork, prediction: tf.Tensor, batch: Frames) -> tuple[Tensors, Tensors]:
        return {GENERATOR: self.pixel_loss(prediction, batch)}, {}


class Perceptual(Translation):
    """The pixel loss plus the mean squared error of a fixed network's features (Johnson et al., 2016).

    `features` takes (N, H, W, 1) radar in z-scores, and `factors` weigh the two terms in that order.
    """

    def __init__(
        self, plain: Reconstruction, features: Callable[[tf.Tensor], tf.Tensor], factors: Sequence[float]
    ) -> None:
        self.networks, self.pixel_loss, self._features = plain.networks, plain.pixel_loss, features
        self.pixel_weight, self._content_weight = factors

    def score(self, weights: ByNetwork, prediction: tf.Tensor, batch: Frames) -> tuple[Tensors, Tensors]:
        # Both images are blank where radar is missing, so what is predicted there costs nothing.
        difference = self._features(prediction * batch.valid) - self._features(batch.targets)
        content, error = _mean_over_frames(tf.square(difference), batch), self.pixel_loss(prediction, batch)
        loss = self.pixel_weight * error + self._content_weight * content
        return {GENERATOR: loss}, {"reconstruction_loss": error, "content_loss": content}


class Adversarial(Translation):
    """pix2pix: the generator fools the discriminator and pays `lambda_l1` times its pixel loss.

    The discriminator's loss is `discriminator_weight` times the sum of its losses on real and on generated radar.
    """

    def __init__(
        self,
        generator: Network,
        discriminator: Network,
        lambda_l1: float,
        pixel_loss: PixelLoss = mean_absolute_error,
        discriminator_weight: float = 0.5,
    ) -> None:
        self.networks = {GENERATOR: generator, DISCRIMINATOR: discriminator}
        self.pixel_weight, self.pixel_loss = lambda_l1, pixel_loss
        self._discriminator_weight = discriminator_weight

    def score(self, weights: ByNetwork, prediction: tf.Tensor, batch: Frames) -> tuple[Tensors, Tensors]:
        # Both images are blank where radar is missing, so a gap does not give the real one away.
        on_fake, on_real = (
            self.networks[DISCRIMINATOR].apply(weights[DISCRIMINATOR], (batch.inputs, radar * batch.valid))[0]
            for radar in (prediction, batch.targets)
        )

        def cross_entropy(logits_of_being_wrong: tf.Tensor) -> tf.Tensor:
            return _mean_over_frames(tf.nn.softplus(logits_of_being_wrong), batch)

        fooling, error = cross_entropy(-on_fake), self.pixel_loss(prediction, batch)
        judging = self._discriminator_weight * (cross_entropy(on_fake) + cross_entropy(-on_real))
        return (
            {GENERATOR: fooling + self.pixel_weight * error, DISCRIMINATOR: judging},
            {"adversarial_loss": fooling, "reconstruction_loss": error, "discriminator_loss": judging},
        )
