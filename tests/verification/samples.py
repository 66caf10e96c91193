"""Radar images and tallies for the tests of scores, and the same scores from the `scores` package."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage
from scores.categorical import BinaryContingencyManager
from scores.spatial import fss_2d

from sevir_tf.data.episodes import Case
from sevir_tf.data.events import Event
from sevir_tf.verification.result import Evaluation
from sevir_tf.verification.tally import tally_case


def radar_pair(seed, frames=2, size=192):
    """Stormy uint8 truth, and a float32 prediction that is displaced and noisy; both (frames, size, size, 1)."""
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(frames, size, size, 1)), (0, 5, 5, 0))
    field = 30 + 90 * field / field.std()
    prediction = 0.9 * np.roll(field, (2, 3), (1, 2)) + random.normal(0, 8, field.shape)
    return field.clip(0, 254).astype(np.uint8), prediction.clip(0, 254).astype(np.float32)


def tallies_of(events, spatial=False):
    """`events` maps each id to its truth and its predictions by system."""
    return pd.DataFrame(
        row
        for event_id, (truth, predictions) in events.items()
        for row in tally_case(Case(event_id, 10, None, {"vil": truth}), predictions, spatial)
    )


def evaluation_of(tallies, hours_apart=24, types=("Hail",), protocol="few_shot", **fields):
    events = [
        Event(event_id, datetime(2019, 7, 1, 18) + n * timedelta(hours=hours_apart), types[n % len(types)], 0, {})
        for n, event_id in enumerate(tallies.id.unique())
    ]
    fields = {"model": Path("run"), "split": "test set", "events": events} | fields
    fields = {"simulated_data": False, "simulated_model": False} | fields
    return Evaluation(protocol=protocol, tallies=tallies, **fields)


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
