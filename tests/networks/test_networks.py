import keras
import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.hardware import cpu_precision
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import read
from sevir_tf.networks.ops.spectral_norm import spectral_norm
from sevir_tf.networks.ops.upsampling import upsample
from sevir_tf.networks.patchgan import PatchGAN
from sevir_tf.networks.unet import UNet

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("network", "count"), [(UNet, 4_327_713), (PatchGAN, 2_766_657)])
def test_the_networks_have_the_thesis_size(network, count):
    assert sum(np.prod(variable.shape) for variable in network().trainable_variables) == count


def test_a_size_or_width_that_the_u_net_cannot_halve_is_refused():
    with pytest.raises(UserError, match="16 by 40 pixels"):
        UNet(2)(np.ones((1, 16, 40, 3), "float32"))
    with pytest.raises(UserError, match="width is 3"):
        UNet(3)


def test_the_dtype_policy_decides_the_precision_of_every_layer():
    network, images = UNet(2, dtype="mixed_bfloat16"), tf.ones((1, 16, 16, 3))
    assert network.encoder(images)[-1].dtype == tf.bfloat16
    assert network(images).dtype == tf.float32
    assert UNet.from_config(network.get_config()).compute.precision == "mixed_bfloat16"


def test_a_frozen_network_keeps_its_moving_averages():
    network = UNet(2)
    network.trainable = False
    before = network.get_weights()
    network(tf.ones((1, 16, 16, 3)), training=True)
    np.testing.assert_equal(network.get_weights(), before)


@pytest.mark.parametrize("seed", range(3))
def test_without_batch_norm_the_output_starts_with_a_floor_and_no_ceiling(seed):
    keras.utils.set_random_seed(seed)
    network, images = UNet(8, batch_norm=False), RNG.normal(size=(1, 16, 16, 3)).astype("float32")
    assert np.min(network(images)) >= 0
    assert np.max(network(100 * images)) > 10


def test_applying_a_network_leaves_its_variables_alone():
    network = UNet(2)
    before = network.get_weights()
    _, statistics = network.apply(read(network.named_weights()), tf.random.stateless_normal((2, 16, 16, 3), (0, 0)))
    assert np.abs(statistics["stema/mean"]).min() > 0
    np.testing.assert_equal(network.get_weights(), before)


@pytest.mark.parametrize("compute", [ComputeOptions(), ComputeOptions(xla="step")])
def test_upsampling_aligns_the_corners_and_has_a_second_derivative(compute):
    images = tf.constant(RNG.normal(size=(2, 1, 5, 3)), tf.float32)
    expected = tf.compat.v1.image.resize_bilinear(images, (2, 10), align_corners=True)
    np.testing.assert_allclose(upsample(compute, images), expected, atol=1e-6)

    with tf.GradientTape() as outer:
        outer.watch(images)
        with tf.GradientTape() as inner:
            inner.watch(images)
            energy = tf.reduce_sum(upsample(compute, images) ** 2)
        gradient = inner.gradient(energy, images)
    # The energy is quadratic, so its Hessian times the images is its gradient.
    np.testing.assert_allclose(outer.gradient(gradient, images, images), gradient, atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 4, 4, 64), (4, 4, 256, 512), (4, 4, 512, 1)])
def test_the_spectral_norm_is_the_largest_singular_value(shape):
    kernel = RNG.normal(size=shape).astype("float32")
    expected = np.linalg.norm(kernel.reshape(-1, shape[-1]), 2)
    assert float(spectral_norm(tf.constant(kernel))) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("spectral", [True, False])
def test_spectral_normalisation_holds_at_inference(spectral):
    network = PatchGAN(2, spectral_norm=spectral)
    inputs = tuple(RNG.normal(size=shape).astype("float32") for shape in [(2, 32, 32, 3), (2, 64, 64, 1)])
    before = network(inputs, training=False)
    for name, variable in network.named_weights().items():
        if name.endswith("kernel"):
            variable.assign(variable * 10)
    assert np.allclose(network(inputs, training=False), before, atol=1e-4) == spectral


@pytest.mark.parametrize(
    ("flags", "limit", "precision"),
    [
        ("avx2 avx512f", "ALL", "float32"),
        ("avx512f avx512_bf16", "ALL", "mixed_bfloat16"),
        ("amx_bf16", "AVX512_CORE_BF16", "mixed_bfloat16"),
        ("avx512f avx512_bf16", "AVX2", "float32"),
        ("amx_bf16", "avx512_core", "float32"),
    ],
)
def test_auto_precision_is_bfloat16_only_where_it_is_native(tmp_path, monkeypatch, flags, limit, precision):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    (tmp_path / "cpuinfo").write_text(f"processor : 0\nflags : {flags}\n")
    assert cpu_precision(tmp_path / "cpuinfo") == precision
    assert cpu_precision(tmp_path / "absent") == "float32"


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_the_gradient_of_a_bias_counts_every_pixel_in_half_precision(precision):
    layer = Convolution("layer", ComputeOptions(precision), (1, 2), batch_norm=False, leak=1.0)
    with tf.GradientTape() as tape:
        images = layer(tf.ones([2, 64, 64, 1]))
    np.testing.assert_array_equal(tape.gradient(images, layer.bias), [2 * 64 * 64] * 2)
