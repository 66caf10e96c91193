"""Contrastive objectives. A batch is 2N views: N anchors, and then their N partners.

The losses take (2N, D) vectors in that order, of any length, and average over this device's views. Negatives come
from every device, so these objectives must not be compiled as a whole; they compile their networks themselves.
"""

from abc import abstractmethod

import tensorflow as tf

from sevir_tf.methods.objectives import ByNetwork, Objective, Outcome
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.embedder import Embedder
from sevir_tf.networks.network import Tensors
from sevir_tf.runs.encoder import EMBEDDER

MOMENTUM_EMBEDDER = "momentum_embedder"


def nt_xent(embeddings: tf.Tensor, temperature: float) -> tf.Tensor:
    """The cross-entropy of picking each view's partner from all other views."""
    own = _by_side(embeddings)
    everyone, places = _gather(own)
    same_side = tf.matmul(own, everyone, transpose_b=True)
    without_itself = same_side - tf.one_hot(places, everyone.shape[1], 1e9)
    return _cross_entropy(tf.concat([_across(own, everyone), without_itself], -1) / temperature, places)


def info_nce(queries: tf.Tensor, keys: tf.Tensor, temperature: float) -> tf.Tensor:
    """The cross-entropy of picking each query's partner from the keys of the other side, which are constants."""
    everyone, places = _gather(_by_side(tf.stop_gradient(keys)))
    return _cross_entropy(_across(_by_side(queries), everyone) / temperature, places)


def negative_cosine(predictions: tf.Tensor, embeddings: tf.Tensor) -> tf.Tensor:
    """Return minus the mean cosine between each view's prediction and its partner's embedding, a constant."""
    partners = tf.reverse(_by_side(tf.stop_gradient(embeddings)), [0])
    return -tf.reduce_mean(tf.reduce_sum(_by_side(predictions) * partners, -1))


def diagnose(embeddings: tf.Tensor) -> Tensors:
    """Two numbers from 0 to 1 that both fall to 0 when all views get the same embedding.

    `spread` is the standard deviation of the unit vectors, averaged over the dimensions, as a share of its highest
    value. `pair_accuracy` is the share of views whose partner is strictly the nearest view of the other side.
    """
    own = _by_side(tf.stop_gradient(embeddings))
    everyone, places = _gather(own)
    similarities = _across(own, everyone)
    to_partner = tf.gather(tf.transpose(similarities, [1, 2, 0]), places, batch_dims=1)
    as_near = tf.math.count_nonzero(similarities >= tf.transpose(to_partner)[..., tf.newaxis], -1)
    return {
        "spread": tf.reduce_mean(tf.math.reduce_std(everyone, [0, 1])) * own.shape[-1] ** 0.5,
        "pair_accuracy": tf.reduce_mean(tf.cast(as_near == 1, tf.float32)),
    }


class Contrastive(Objective):
    """Both sides pass through the embedder as one batch, and so share their batch norm statistics."""

    def __init__(self, embedder: Embedder) -> None:
        self.networks = {EMBEDDER: embedder}
        self._embed = embedder.compute.compile(embedder.apply)

    def __call__(self, weights: ByNetwork, batch: tf.Tensor, statistics: ByNetwork) -> Outcome:
        (embeddings, predictions), used = self._embed(weights[EMBEDDER], batch, statistics.get(EMBEDDER))
        loss = self.loss(weights, batch, embeddings, predictions)
        return Outcome({EMBEDDER: loss}, {EMBEDDER: used}, diagnose(embeddings))

    @abstractmethod
    def loss(self, weights: ByNetwork, views: tf.Tensor, embeddings: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
        """What the embedder minimises, given its outputs for `views`."""


class SimCLR(Contrastive):
    """SimCLR (Chen et al., 2020): each view must pick its partner from all other views."""

    def __init__(self, compute: ComputeOptions, width: int, temperature: float) -> None:
        super().__init__(Embedder(width, compute=compute))
        self.temperature = temperature

    def loss(self, weights: ByNetwork, views: tf.Tensor, embeddings: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
        return nt_xent(embeddings, self.temperature)


class SimSiam(Contrastive):
    """SimSiam (Chen and He, 2021): each view predicts its partner's embedding, without any negatives."""

    def __init__(self, compute: ComputeOptions, width: int) -> None:
        super().__init__(Embedder(width, predictor=True, compute=compute))

    def loss(self, weights: ByNetwork, views: tf.Tensor, embeddings: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
        return negative_cosine(predictions, embeddings)


class MoCo(Contrastive):
    """MoCo v3 (Chen, Xie and He, 2021): the keys come from a moving average of the embedder."""

    def __init__(self, compute: ComputeOptions, width: int, temperature: float, momentum: float) -> None:
        super().__init__(Embedder(width, predictor=True, compute=compute))
        self.temperature, self.momentum = temperature, momentum
        self.networks[MOMENTUM_EMBEDDER] = Embedder(width, compute=compute)
        self._embed_keys = compute.compile(self.networks[MOMENTUM_EMBEDDER].apply)
        self._follow(momentum=0.0)

    def loss(self, weights: ByNetwork, views: tf.Tensor, embeddings: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
        (keys, _), _ = self._embed_keys(tf.nest.map_structure(tf.stop_gradient, weights[MOMENTUM_EMBEDDER]), views)
        return info_nce(predictions, keys, self.temperature)

    def after_update(self) -> None:
        self._follow(self.momentum)

    def _follow(self, momentum: float) -> None:
        leaders = self.networks[EMBEDDER].named_weights()
        for name, average in self.networks[MOMENTUM_EMBEDDER].named_weights().items():
            average.assign(momentum * average + (1 - momentum) * leaders[name])


def _by_side(vectors: tf.Tensor) -> tf.Tensor:
    """Turn (2N, D) vectors into (2, N, D) unit vectors, with the anchors first."""
    return tf.reshape(tf.math.l2_normalize(vectors, -1), [2, -1, vectors.shape[-1]])


def _gather(own: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The (2, M, D) vectors of all devices, through which gradients flow back, and the (N,) places of `own` in them."""
    context = tf.distribute.get_replica_context()
    sides, count, dimensions = own.shape
    if context.num_replicas_in_sync == 1:
        return own, tf.range(count)
    everyone = tf.ensure_shape(context.all_gather(own, 1), [sides, count * context.num_replicas_in_sync, dimensions])
    return everyone, tf.range(count) + count * tf.cast(context.replica_id_in_sync_group, tf.int32)


def _across(own: tf.Tensor, everyone: tf.Tensor) -> tf.Tensor:
    """The (2, N, M) similarities of each view to those of the other side."""
    return tf.matmul(own, tf.reverse(everyone, [0]), transpose_b=True)


def _cross_entropy(logits: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(tf.stack([places, places]), logits))
