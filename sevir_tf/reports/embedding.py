"""Embedding a figure in a page."""

import base64
import io
from typing import Literal

import matplotlib as mpl
from matplotlib.figure import Figure


def as_data_url(figure: Figure, kind: Literal["png", "svg"] = "png") -> str:
    """Return the figure as the address of an image, which a page can hold without any other file."""
    image = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "sevir-tf"}):  # With no date either, the same scores give the same page.
        figure.savefig(image, format=kind, dpi=140, metadata={"Date": None})
    media_type = {"png": "image/png", "svg": "image/svg+xml"}[kind]
    return f"data:{media_type};base64,{base64.b64encode(image.getvalue()).decode()}"
