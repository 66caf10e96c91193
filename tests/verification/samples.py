"""Radar images and tallies for the tests of scores, and the same scores from the `scores` package."""

import dataclasses
from datetime import datetime, timedelta

import numpy as np
import xarray as xr
from scipy import ndimage
from scores.categorical import BinaryContingencyManager
from scores.spatial import fss_2d

from sevir_tf.data.episodes import Case, EpisodeShape
from sevir_tf.data.events import Event
from sevir_tf.verification.held_out import HeldOut
from sevir_tf.verification.identity import Identity
from sevir_tf.verification.result import Results, Subject
from sevir_tf.verification.tally import join_tallies, tally_case

SUBJECT = Subject("run", "takes no gradient step", step=1200)


def radar_pair(seed, frames=2, size=192):
    """Stormy uint8 truth, and a float32 prediction that is displaced and noisy; both (frames, size, size, 1)."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(frames, size, size, 1)), (0, 5, 5, 0))
    field = 30 + 90 * field / field.std()
    prediction = 0.9 * np.roll(field, (2, 3), (1, 2)) + random.normal(0, 8, field.shape)
    return field.clip(0, 254).astype(np.uint8), prediction.clip(0, 254).astype(np.float32)


def tallies_of(events, spatial=False):
    """`events` maps each id to its truth and its predictions by system. The satellite is whole."""
    cases = []
    for event_id, (truth, predictions) in events.items():
        satellite = dict.fromkeys(("ir069", "ir107"), np.zeros((len(truth), 1, 1, 1), "int16"))
        cases.append(tally_case(Case(event_id, 10, None, satellite | {"vil": truth}), predictions, spatial))
    return join_tallies([cases])


def results_of(tallies, hours_apart=24, types=("Hail",), subject=SUBJECT, identity=None, **held_out):
    """`identity` and `held_out` replace fields of the Identity and of the HeldOut."""
    events = [
        Event(event_id, datetime(2019, 7, 1, 18) + n * timedelta(hours=hours_apart), types[n % len(types)], 0, {})
        for n, event_id in enumerate(tallies.id.unique())
    ]
    defaults = {
        "cases": {},
        "events": events,
        "shape": EpisodeShape(10, 2),
        "protocol": "few_shot",
        "split": "test set",
        "simulated": False,
        "files": [],
        "fingerprints": {event.id: "data" for event in events},
    }
    held_out = HeldOut(**defaults | held_out)
    identity = dataclasses.replace(Identity.of(held_out, None), **{"weights": "first"} | (identity or {}))
    return Results(subject, identity, held_out, tallies)


def reference_scores(truth, prediction, threshold):
    observed = xr.DataArray(np.where(truth == 255, np.nan, truth >= threshold).ravel())
    table = BinaryContingencyManager(
        xr.DataArray((prediction >= threshold).ravel().astype(float)), observed
    ).transform()
    return {
        f"csi{threshold}": float(table.critical_success_index()),
        f"pod{threshold}": float(table.probability_of_detection()),
        f"sucr{threshold}": float(table.success_ratio()),
        f"bias{threshold}": float(table.frequency_bias()),
        f"hss{threshold}": float(table.heidke_skill_score()),
    }


def reference_fss(truth, prediction, threshold, scale):
    images = (
        xr.DataArray(np.where(truth == 255, np.nan, each)[..., 0], dims=list("tyx")) for each in (prediction, truth)
    )
    options = {"window_size": (scale, scale), "spatial_dims": ("y", "x"), "threshold_operator": np.greater_equal}
    return float(fss_2d(*images, event_threshold=threshold, **options))
