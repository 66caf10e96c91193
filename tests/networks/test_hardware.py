"""What can be known about GPUs without one."""

import logging
import os

import pytest
import tensorflow as tf
from tensorflow.python.framework.kernels import get_registered_kernels_for_op

from sevir_tf.data.channels import Z_SCORES
from sevir_tf.networks.hardware import choose_compute, warn_of_unused_gpus
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.system.parallel import Share
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.training.datasets import open_dataset
from sevir_tf.training.supervised import build_trainer
from tests.commands import TINY


def pretend_gpu(monkeypatch, capability):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {"compute_capability": capability})


def trainer_of(settings):
    return build_trainer(settings, ModelConfig.for_training(settings, Z_SCORES), Cluster())


def test_auto_never_chooses_float16_for_maml(storms, monkeypatch):
    pretend_gpu(monkeypatch, (7, 0))
    settings = TrainSettings.parse(TINY | {"sevir_data": storms, "optimization": "maml", "precision": "auto"})
    assert trainer_of(settings).precision == "float32"
    assert choose_compute("auto", "auto").precision == "mixed_float16"
    assert choose_compute("mixed_float16", "auto", maml=True).precision == "mixed_float16"
    pretend_gpu(monkeypatch, (8, 0))
    assert choose_compute("auto", "auto", maml=True).precision == "mixed_bfloat16"


@pytest.mark.parametrize(
    ("device", "chosen", "warnings"), [("nvidia3", "0", 1), ("nvidia3", "-1", 0), ("nvidia3", "", 0), ("nvme0", "0", 0)]
)
def test_a_gpu_that_tensorflow_cannot_use_is_reported_once(tmp_path, monkeypatch, caplog, device, chosen, warnings):
    (tmp_path / device).touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    with caplog.at_level(logging.WARNING):
        for _ in range(2):
            warn_of_unused_gpus(tmp_path)
    assert caplog.text.count("the CPU does the work") == warnings


@pytest.mark.parametrize(("given", "growth"), [({}, "true"), ({"TF_FORCE_GPU_ALLOW_GROWTH": "false"}, "false")])
def test_gpu_memory_is_taken_as_it_is_needed(monkeypatch, given, growth):
    monkeypatch.setattr(os, "environ", dict(given))
    start_tensorflow()
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == growth


def has_gpu_kernel(node):
    def admits(constraint):
        return not (dtype := node.attr[constraint.name].type) or dtype in constraint.allowed_values.list.type

    kernels = get_registered_kernels_for_op(node.op).kernel
    return any(all(map(admits, kernel.constraint)) for kernel in kernels if kernel.device_type in ("GPU", "DEFAULT"))


def without_gpu_kernel(function):
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for called in graph.library.function for node in called.node_def)]
    return {node.op for node in nodes if not has_gpu_kernel(node)}


@pytest.mark.slow
@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="This TensorFlow registers no GPU kernels.")
@pytest.mark.parametrize("recipe", [{"config": "recommended"}, {"optimization": "joint", "last_radar": True}])
def test_a_training_step_has_gpu_kernels(storms, recipe):
    settings = TrainSettings.of(**TINY | {"sevir_data": storms, "precision": "mixed_bfloat16"} | recipe)
    trainer, batch = trainer_of(settings), next(open_dataset(settings).batches(0, Share(), 1))
    prepare = tf.function(trainer._prepare, autograph=False).get_concrete_function(
        tf.nest.map_structure(tf.constant, batch)
    )
    inputs = tf.nest.map_structure(tf.TensorSpec.from_tensor, prepare.structured_outputs)
    differentiate = tf.function(
        lambda inputs: trainer._rule(trainer.objective, trainer.objective.weights(), inputs), autograph=False
    )
    assert without_gpu_kernel(differentiate.get_concrete_function(inputs)) == set()
    # The recommended model crops the stored bytes before they are sent, and shrinks frames for their motion there too.
    on_the_host = {"Slice", "MirrorPad", "TensorListFromTensor", "TensorListGetItem", "ResizeArea"}
    assert without_gpu_kernel(prepare) <= (on_the_host if "config" in recipe else set())


@pytest.mark.parametrize(("flags", "setting"), [("avx2 avx_vnni", "0"), ("avx2 avx512f", None), ("asimd sve", None)])
def test_onednn_is_turned_off_only_where_its_convolutions_crawl(tmp_path, monkeypatch, flags, setting):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    monkeypatch.setattr("sevir_tf.system.startup.CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(os, "environ", {})
    start_tensorflow()
    assert os.environ.get("TF_ENABLE_ONEDNN_OPTS") == setting
    assert ("TF_CPU_ALLOCATOR_USE_BFC" in os.environ) == (setting == "0")
    assert choose_compute("auto", "auto", long_job=True).replaces_onednn == (setting == "0")
    assert not choose_compute("auto", "auto").replaces_onednn
