"""LPIPS (Zhang et al., 2018) on AlexNet, as the official baselines compute it. It needs the extra `lpips`."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError
from sevir_tf.verification.definition import Image, Score, Sums, divide

FRAMES = "lpips_frames"
"""The sum that counts the frames which have an LPIPS."""


@functools.cache
def load_network() -> Any:
    """Return the network of the package `lpips`, whose AlexNet weights PyTorch downloads on first use."""
    try:
        import lpips
        import torch
    except ImportError as error:
        raise UserError(f"--lpips needs a package ({error}). Install it with: pip install 'sevir-tf[lpips]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # It calls torchvision by a deprecated argument.
            return lpips.LPIPS(net="alex", verbose=False).requires_grad_(False)
    except Exception as error:  # A failed download and a damaged file surface as errors of many kinds.
        raise UserError(
            f"PyTorch could not get the weights of AlexNet for --lpips ({error}). Put a copy of torchvision's "
            f"alexnet-owt-7be5be79.pth into {torch.hub.get_dir()}/checkpoints."
        ) from None


def lpips_sums(truth: Image, predictions: Sequence[Image]) -> list[Sums]:
    """Return each prediction's LPIPS and a count of 1, or two zeros if the frame has no radar.

    Where the truth is missing, both images are taken as clear.
    """
    import torch

    valid = has_radar(truth)
    # The official script truncates to whole codes, and swaps rows and columns, to which AlexNet is not indifferent.
    codes = np.where(valid, [truth, *predictions], 0).astype(np.uint8).transpose(0, 2, 1)
    images = torch.from_numpy(codes.astype(np.float32) / 127.5 - 1)[:, None].repeat(1, 3, 1, 1)
    distances = load_network()(images[:1], images[1:]).flatten().tolist()
    return [{"lpips_sum": distance, FRAMES: int(valid.any())} for distance in distances]


SCORE = Score(
    "lpips", "LPIPS", lpips_sums, lambda sums, _: divide(sums.lpips_sum, sums[FRAMES]), best="lowest", spatial=True
)
