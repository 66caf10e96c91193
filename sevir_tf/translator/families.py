"""Choosing, by a model's config, the code that adapts it and predicts with it."""

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator.blending import BlendingInference
from sevir_tf.translator.fine_tuning import FineTuning
from sevir_tf.translator.inference import Inference


def build_inference(config: ModelConfig, compute: ComputeOptions) -> Inference:
    family = BlendingInference if config.architecture == "blending" else FineTuning
    return family(config, compute)
