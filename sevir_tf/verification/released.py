"""Judging scores that the first release wrote. They record neither their weights nor an id for their set of files."""

import math

import numpy as np
import pandas as pd

from sevir_tf.data.episodes import Case
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.errors import UserError
from sevir_tf.runs.logs import VALIDATION, StepLog
from sevir_tf.runs.model import StoredModel
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.verification import scores, systems
from sevir_tf.verification.tally import tally_case

_TOLERANCE = 1e-4
"""Another processor rounds differently, and changes an event's errors by far less than this share."""


def tables_agree(table: pd.DataFrame, events: pd.DataFrame) -> bool:
    """Say whether the scores in `table`, which is indexed by system, follow from the sums in `events`."""
    pool = scores.averaged_over_events if table.protocol.iloc[0] == "thesis" else scores.pooled
    return bool(np.allclose(pool(events).mae[table.index], table.mae, equal_nan=True))


def has_weights_of(events: pd.DataFrame, model: StoredModel) -> bool:
    """Say whether the sums in `events` are known to come from the model's weights.

    One event is scored again, if the run's archive still has it. Otherwise the run's validation record must show that
    it never had another best checkpoint.
    """
    zero_shot = events[events.system == "zero_shot"]
    recorded = zero_shot.loc[zero_shot.absolute_error.idxmax()]
    sums = _score_again(recorded, model)
    if sums is None:
        return model.step == min(StepLog(model.path / VALIDATION).steps(), default=None)
    errors = ("absolute_error", "squared_error")
    return all(math.isclose(sums[name], recorded[name], rel_tol=_TOLERANCE) for name in errors)


def _score_again(recorded: pd.Series, model: StoredModel) -> pd.Series | None:
    """Return the model's zero-shot sums on the frames of a row, or None if those same frames are not at hand."""
    frames = range(recorded.first_frame, recorded.first_frame + recorded.frames)
    try:
        source = SevirSource(model.settings.sevir_data, model.settings.sevir_catalog)
        event = {each.id: each for each in source.events}[recorded.id]
        case = Case(event.id, frames.start, None, source.read(event, frames))
    except UserError, KeyError:
        return None
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator

    translator = Translator.of(model, choose_compute("float32", "false"))
    sums = pd.DataFrame(tally_case(case, systems.predict(translator, case))).sum(numeric_only=True)
    truths = [(row.pixels, row.hits16 + row.misses16) for row in (sums, recorded)]
    return sums if truths[0] == truths[1] else None
