"""Choosing, by a model's config, the code that adapts it and predicts with it."""

import functools
import json

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator.blending import BlendingInference
from sevir_tf.translator.fine_tuning import AdapterTuning, FineTuning
from sevir_tf.translator.inference import Inference


def build_inference(config: ModelConfig, compute: ComputeOptions) -> Inference:
    """Return the inference for models of this `config`.

    Its graphs take the weights as arguments, so validating, loading and scoring a model trace them only once.
    """
    return _build(config.model_dump_json(), compute)


@functools.lru_cache(maxsize=4)
def _build(config_json: str, compute: ComputeOptions) -> Inference:
    config = ModelConfig.parse(json.loads(config_json))
    if config.architecture == "blending":
        return BlendingInference(config, compute)
    if config.adapt_layers == "adapter":
        return AdapterTuning(config, compute)
    return FineTuning(config, compute)
