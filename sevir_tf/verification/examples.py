"""Choosing the frames that the report draws, by rule and not by eye."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case, Hole
from sevir_tf.verification import scores
from sevir_tf.verification.definition import Image
from sevir_tf.verification.holes import case_name
from sevir_tf.verification.result import Results

STORM_PIXELS = 100
"""The pixels of VIL 74 or more that a storm has in its mean frame. A smaller storm's CSI is mostly chance."""


class Choice(NamedTuple):
    rank: str
    """It is "best", "median" or "worst"."""
    id: str
    frame: int
    score: str
    """The column that ranked it."""
    value: float


class Example(NamedTuple):
    """The chosen frame of an event. Each image is (height, width), in stored units."""

    choice: Choice
    ir107: Image
    vil: Image
    predictions: dict[str, Image]
    hidden: Image | None = None
    """Where the hole is, if there is one. Around it, `vil` and the predictions show the radar."""


def choose(tallies: pd.DataFrame, has_events: bool, last_frame: bool) -> list[Choice]:
    """Choose the first system's best, median and worst event, or frame if there are no events. They may be the same.

    Storms are ranked by CSI 74; without any, all are ranked by MAE. An event is shown at its `last_frame` with
    radar, or else at its stormiest.
    """
    own = tallies[(tallies.system == tallies.system.iloc[0]) & (tallies.pixels > 0)]
    if own.empty:
        return []
    own = own.assign(storm=own.hits74 + own.misses74, candidate=own.id if has_events else own.index)
    candidates = own.groupby("candidate")
    table = scores.scores(scores.sum_by(own, "candidate")).assign(storm=candidates.storm.mean())
    storms = table[table.storm >= STORM_PIXELS]
    ranked = storms.csi74.sort_values(ascending=False, kind="stable") if len(storms) else table.mae.sort_values()
    places = {"best": 0, "median": len(ranked) // 2, "worst": len(ranked) - 1}
    choices = []
    for rank, place in places.items():
        frames = candidates.get_group(ranked.index[place])
        shown = frames.loc[frames["frame" if last_frame else "storm"].idxmax()]
        choices.append(Choice(rank, shown.id, int(shown.frame), ranked.name, ranked.iloc[place]))
    return choices


def find_examples(results: Results, predict: Callable[[Case], Arrays]) -> list[Example]:
    """Choose the examples, and predict their events once more, since keeping every prediction would fill the memory."""

    @functools.lru_cache(maxsize=1)
    def predicted(case_id: str) -> tuple[Case, Arrays]:
        case = results.held_out.cases[case_id]()
        return case, predict(case)

    examples = []
    for choice in choose(results.tallies, results.has_events, last_frame=results.has_leads):
        case, predictions = predicted(case_name(choice.id, choice.frame) if results.has_holes else choice.id)
        frame = choice.frame - case.first_frame
        ir107, vil = (np.array(case.query[name][frame, ..., 0]) for name in ("ir107", "vil"))
        images = {system: np.array(frames[frame, ..., 0]) for system, frames in predictions.items()}
        example = Example(choice, ir107, vil, images)
        examples.append(_within_the_radar(example, case.hole) if case.hole else example)
    return examples


def _within_the_radar(example: Example, hole: Hole) -> Example:
    around = hole.seen["vil"][-1, ..., 0]
    filled = {system: np.where(hole.hidden, image, around) for system, image in example.predictions.items()}
    return example._replace(vil=np.where(hole.hidden, example.vil, around), predictions=filled, hidden=hole.hidden)
