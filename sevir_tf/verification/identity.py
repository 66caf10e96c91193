"""What a set of scores was computed from. Scores are named and judged by this, and never by a file's time."""

import hashlib
import json
from dataclasses import astuple, dataclass
from typing import Any, Self

from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.evaluation import HoleShape, Protocol
from sevir_tf.verification.held_out import HeldOut


@dataclass(frozen=True)
class Identity:
    protocol: Protocol
    split: str
    """Which events, in words such as "test set of the date split"."""
    events: str
    """A digest of the events' ids and of their data's fingerprints."""
    n_support: int | None = None
    outage_frame: int | None = None
    n_query: int | None = None
    """These three say which frames were given and which were scored. They are None where they do not apply."""
    weights: str = ""
    """The fingerprint of the model's weights. For a function, which has none to show, it is a digest of its sums."""
    inner_lr: float | None = None
    inner_steps: int | None = None
    """Both are as the adapted system used them, and None if no model of ours adapted."""
    hole: HoleShape | None = None
    hole_km: int | None = None
    hole_minutes: int | None = None

    @classmethod
    def of(cls, held_out: HeldOut, model: StoredModel | None) -> Self:
        """Describe the scoring of `model` on `held_out`. The model is None for a user's function."""
        fields: dict[str, Any] = {"weights": model.fingerprint} if model else {}
        if shape := held_out.shape:
            fields["n_query"] = shape.n_query
        if shape and shape.n_support:
            fields |= {"n_support": shape.n_support, "outage_frame": shape.first_frame + shape.n_support}
        if holes := held_out.holes:
            fields |= {"hole": holes.shape, "hole_km": holes.km, "hole_minutes": holes.minutes}
            fields["n_support"] = holes.n_support
        if model and "n_support" in fields:
            fields |= {"inner_lr": float(model.config.inner_lr), "inner_steps": model.config.inner_steps}
        return cls(held_out.protocol, held_out.split, digest(sorted(held_out.fingerprints.items())), **fields)

    @property
    def id(self) -> str:
        """A digest of all the fields. Every row of every table has it in the column `evaluation`."""
        return digest(astuple(self))


def digest(value: object) -> str:
    """Return ten hexadecimal digits that stand for a JSON value."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:10]
