"""Reading scores back from their files, and finding those that belong to a run's present weights."""

import dataclasses
import functools
import glob
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system.tables import unescaped
from sevir_tf.verification import released
from sevir_tf.verification.bootstrap import convective_day
from sevir_tf.verification.files import EVENTS, PAGE, SCORES, ScoreFiles, requested_files, scores_file
from sevir_tf.verification.held_out import held_out_events
from sevir_tf.verification.identity import Identity

_TEXT = dict.fromkeys(["id", "evaluation", "weights", "fingerprint"], str)
_CASE = ["id", "first_frame", "frames", "pixels"]


@dataclass(frozen=True)
class StoredScores:
    path: Path
    table: pd.DataFrame
    """FILE.csv, indexed by system."""
    events: pd.DataFrame
    """FILE_events.csv, with the sums of each event and system."""

    @classmethod
    def read(cls, files: ScoreFiles) -> Self | None:
        """Read a set of scores. Return None if it is absent or damaged, or if its two tables do not belong together."""
        if not (files.has(SCORES) and files.has(EVENTS)):
            return None
        try:
            # An id such as "NA" is text, so only an empty cell is missing.
            table, events = (
                pd.read_csv(files.path(part), dtype=_TEXT, keep_default_na=False, na_values=[""])
                for part in (SCORES, EVENTS)
            )
            stored = cls(files.scores, table.set_index("system"), events.assign(id=unescaped(events.id)))
            return stored if stored._is_whole() else None
        except ValueError, KeyError, IndexError, TypeError, AttributeError:
            return None

    @property
    def id(self) -> str | None:
        """The id of the evaluation. The first release recorded none."""
        return self.label("evaluation")

    @functools.cached_property
    def cases(self) -> frozenset[tuple[Any, ...]]:
        """Each event's id, first frame and number of frames, then its valid and wet pixels, which tell archives apart.

        Two sets of scores with equal cases were scored on the same truth. Scores of holes add which hole it was.
        """
        cases = self.events[_CASE].assign(wet=self.events.hits16 + self.events.misses16, **self.hole)
        return frozenset(cases.itertuples(index=False, name=None))

    @functools.cached_property
    def days(self) -> pd.Series:
        """The day of each row of `events`, by which intervals resample. It is NaT where the time was not kept."""
        times = self.events.reindex(columns=["time_utc"]).time_utc
        return convective_day(pd.to_datetime(times, format="ISO8601", errors="coerce"))

    @property
    def hole(self) -> dict[str, Any]:
        """The settings of the hole that was scored. It is empty for the other protocols."""
        return {name: self.table[name].tolist()[0] for name in self.table if name.startswith("hole")}

    def label(self, column: str) -> Any:
        """Return the value that all systems share in a column, or None if it is empty or was not recorded."""
        value = self.table.iloc[0].get(column)
        return None if pd.isna(value) else value

    def _is_whole(self) -> bool:
        frames = self.events.groupby("system").frames.sum()
        if frames.to_dict() != self.table.frames.to_dict() or self.table.mae.dtype.kind not in "fi":
            return False
        if self.id is None:
            return released.tables_agree(self.table, self.events)
        return set(self.events.evaluation) == {self.id}


def scores_for(settings: EvaluateSettings) -> StoredScores | None:
    """Return the scores that `evaluate` has already written for these settings, or None if it has yet to.

    They must be of the model's present weights, and of the events and data that the archive holds now.
    """
    files = requested_files(settings)
    if settings.model is None or files is None:
        return None
    model = with_adaptation(open_model(settings.model), settings)
    wanted = Identity.of(held_out_events(settings, model), model).id
    for candidate in (files, files.named_for(wanted)):
        stored = StoredScores.read(candidate)
        if not stored or stored.id != wanted:
            continue
        if (candidate.has(PAGE) or not settings.report) and ("lpips" in stored.table or not settings.lpips):
            return stored
    return None


def find_scores(run: Path, subset: str, protocol: str) -> list[StoredScores]:
    """Return every set of scores in a run that is of its present weights and its own adaptation.

    SUBSET_PROTOCOL.csv comes first, if it is among them. The others were scored on other events or frames.

    Raises:
        UserError: If there is no such set.
    """
    documented = scores_file(run, subset, protocol)
    remedy = f"Run `sevir-tf evaluate --model {run} --subset {subset} --protocol {protocol}`."
    paths = [documented, *sorted(run.glob(f"{glob.escape(documented.stem)}_*.csv"))]
    sets = [stored for path in paths if (stored := StoredScores.read(ScoreFiles(path)))]
    sets = [each for each in sets if each.label("protocol") == protocol and each.label("split").startswith(subset)]
    if not sets:
        if documented.exists():
            raise UserError(f"{documented} is not a whole set of {subset} scores by the {protocol} protocol. {remedy}")
        raise UserError(f"{run} has no {documented.name}. {remedy} For other scores, give --subset or --protocol.")
    model = open_model(run)
    sets = [each for each in sets if _adapts_alike(each, model)]
    current = [each for each in sets if each.label("weights") == model.fingerprint]
    # Checking the first release's scores may start TensorFlow, so those that have been redone are passed over.
    unknown = [each for each in sets if each.id is None and each.cases not in [other.cases for other in current]]
    current += [each for each in unknown if released.has_weights_of(each.events, model)]
    found = sorted(current, key=lambda each: each.path != documented)
    if not found:
        raise UserError(
            f"{documented} is not known to hold the scores of the run's present model, from step {model.step}. {remedy}"
        )
    return found


def with_adaptation(model: StoredModel, settings: EvaluateSettings) -> StoredModel:
    """Return the model with the inner rate and steps that the settings give in place of its own."""
    return dataclasses.replace(model, config=model.config.model_copy(update=settings.adaptation))


def _adapts_alike(stored: StoredScores, model: StoredModel) -> bool:
    if stored.label("inner_lr") is None:
        return True
    same_rate = math.isclose(stored.label("inner_lr"), model.config.inner_lr)
    return same_rate and stored.label("inner_steps") == model.config.inner_steps
