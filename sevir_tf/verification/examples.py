"""Choosing the frames that the report draws, by rule and not by eye."""

from typing import NamedTuple

import pandas as pd

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.verification import scores

STORM_PIXELS = 100
"""Of VIL 74 or more in the mean frame. A smaller storm's CSI is mostly chance."""


class Choice(NamedTuple):
    rank: str
    """best, median or worst."""
    id: str
    frame: int
    score: str
    """The column that ranked it."""
    value: float


class Example(NamedTuple):
    choice: Choice
    case: Case
    """With the chosen frame as its only query frame."""
    predictions: Arrays


def choose(tallies: pd.DataFrame, has_events: bool, last_frame: bool) -> list[Choice]:
    """The first system's best, median and worst event, or frame if there are no events.

    Storms are ranked by CSI 74; without any, all are ranked by MAE. An event is shown at its `last_frame` with
    radar, or else at its stormiest.
    """
    own = tallies[(tallies.system == tallies.system.iloc[0]) & (tallies.pixels > 0)]
    own = own.assign(storm=own.hits74 + own.misses74, candidate=own.id if has_events else own.index)
    candidates = own.groupby("candidate")
    table = scores.scores(scores.sum_by(own, "candidate")).assign(storm=candidates.storm.mean())
    storms = table[table.storm >= STORM_PIXELS]
    ranked = storms.csi74.sort_values(ascending=False, kind="stable") if len(storms) else table.mae.sort_values()
    places = {"best": 0, "median": len(ranked) // 2, "worst": len(ranked) - 1}
    choices = []
    for rank in {0: [], 1: ["median"], 2: ["best", "worst"]}.get(len(ranked), list(places)):
        frames = candidates.get_group(ranked.index[places[rank]])
        shown = frames.loc[frames["frame" if last_frame else "storm"].idxmax()]
        choices.append(Choice(rank, shown.id, int(shown.frame), ranked.name, ranked.iloc[places[rank]]))
    return choices


def only_frame(case: Case, frame: int) -> Case:
    start = frame - case.first_frame
    return case._replace(query=case.query[start : start + 1])
