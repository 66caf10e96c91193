"""The networks, which are ordinary Keras models. Importing this package lets Keras load them from `.keras` files."""

from sevir_tf.networks.blending import BlendingNetwork
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.embedder import Embedder
from sevir_tf.networks.network import Network
from sevir_tf.networks.official import OfficialUNet
from sevir_tf.networks.official_patchgan import OfficialPatchGAN
from sevir_tf.networks.patchgan import PatchGAN
from sevir_tf.networks.unet import UNet

__all__ = [
    "NETWORKS",
    "BlendingNetwork",
    "ComputeOptions",
    "Embedder",
    "Network",
    "OfficialPatchGAN",
    "OfficialUNet",
    "PatchGAN",
    "UNet",
]

NETWORKS: dict[str, type[Network]] = {
    "blending": BlendingNetwork,
    "thesis": UNet,
    "official": OfficialUNet,
    "patchgan": PatchGAN,
    "official_patchgan": OfficialPatchGAN,
    "embedder": Embedder,
}
"""Every network by name; a generator's is its `--architecture`. Each takes `width`, `input_channels` and `compute`."""
