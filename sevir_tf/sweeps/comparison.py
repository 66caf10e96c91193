"""The scores of several runs as one table, with a row for those that differ only in seed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.reports.comparison import Comparison
from sevir_tf.reports.wording import THESIS_NORMALIZATION, describe_hole
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.logs import VALIDATION
from sevir_tf.settings.comparison import TableSettings
from sevir_tf.sweeps.entries import Entry, rows_of
from sevir_tf.sweeps.pairing import BASELINE, Row, pair
from sevir_tf.system.console import name_some
from sevir_tf.verification.identity import digest
from sevir_tf.verification.scores import SCORES
from sevir_tf.verification.stored import StoredScores
from sevir_tf.verification.systems import SYSTEMS


def tabulate(
    entries: Sequence[Entry], found: Mapping[Path, Sequence[StoredScores]], settings: TableSettings
) -> Comparison:
    """Compare `entries`. `found` has, by folder, the sets of scores that each finished run can offer."""
    groups = rows_of(entries)
    notes = [f"{each.folder} is {each.state}, and is not averaged in." for each in entries if each.state != "finished"]
    if not found:
        raise UserError(" ".join(["There is nothing to compare.", *notes, "Resume a run, or try a lower lr."]))
    scores = _on_the_same_cases(found)
    tables = [each.table for each in scores.values()]
    names = [name for name in SCORES if all(name in table for table in tables)]
    # Baselines depend on the cases alone, so any run that has one can speak for all.
    by_system = {system: each for each in scores.values() for system in each.table.index}
    uses = [system for system in by_system if not SYSTEMS[system].is_baseline]

    rows: list[dict[str, Any]] = []
    curves = {}
    paired: dict[Row, list[StoredScores]] = {}
    for label, group in groups.items():
        states = [entry.state for entry in group]
        counts = {"runs": states.count("finished")} | {
            state: states.count(state) for state in ("diverged", "unfinished")
        }
        finished = [entry for entry in group if entry.state == "finished"]
        curve = pd.DataFrame({entry.train.seed: _validation_mae(entry.folder) for entry in finished})
        if finished:
            curves[label] = curve.sort_index()
        for system in uses if settings.systems == "both" or len(uses) == 1 else [group[0].train.system]:
            seeds = pd.DataFrame([scores[entry.folder].table.loc[system, names] for entry in finished], columns=names)
            seeds.insert(0, "best_validation_mae", curve.min().to_numpy())
            rows.append({"label": label, "system": system} | counts | mean_and_spread(seeds))
            if finished:
                paired[label, system] = [scores[entry.folder] for entry in finished]
    for system, stored in by_system.items():
        if system not in uses:
            rows.append({"label": BASELINE, "system": system, **stored.table.loc[system, names]})
            paired[BASELINE, system] = [stored]
    differences, coverage = pair(paired, names, settings.against)

    first = next(iter(scores.values()))
    facts = {name: first.label(name) for name in ("events", "frames", "protocol", "split", "data")}
    if any(each.label("data") == "simulated" for each in scores.values()):
        facts["data"] = "simulated"
    if "random split" in facts["split"]:
        notes.append("The random split leaks: its sets overlap in time and place, which flatters the models.")
    if any(entry.train.normalization == "thesis" for entry in entries):
        notes.append(THESIS_NORMALIZATION)
    if first.hole:
        notes.append(describe_hole(**first.hole))
    if len({_validated_on(entry) for entry in entries if entry.folder in scores}) > 1:
        notes.append("Validation MAE is not comparable here, as the runs were validated on different events or frames.")
    if released := [run for run, each in scores.items() if each.id is None]:
        notes.append(
            f"Version 0.1 scored {name_some(list(map(str, released)))}. It kept no fingerprints of the data, so events "
            "are matched by their ids, frames and pixel counts, and no intervals by lead time or event type. "
            "Evaluate again to get those."
        )
    facts["cases"] = digest(sorted(_cases(first)))
    table = pd.DataFrame([row | facts for row in rows], columns=[*rows[0], *facts])
    return Comparison(
        table.astype(dict.fromkeys(counts, "Int64")), differences.assign(**facts), curves, notes, coverage
    )


def _cases(scores: StoredScores) -> frozenset[tuple[Any, ...]]:
    """Return each event's id, support frames, first query frame and query frames, then its valid and wet pixels."""
    n_support = scores.label("n_support")  # Scores that lack it had every frame before the query, if any.
    return frozenset((event, int(n_support or first), first, *rest) for event, first, *rest in scores.cases)


def _on_the_same_cases(found: Mapping[Path, Sequence[StoredScores]]) -> dict[Path, StoredScores]:
    """Choose one set of scores from each run, on the most events that all of them were scored on."""
    first = next(iter(found))
    for wanted in sorted(found[first], key=lambda scores: -scores.label("events")):
        chosen = {run: min(sets, key=lambda each: len(_differences(wanted, each))) for run, sets in found.items()}
        differing = [(run, event) for run, scores in chosen.items() for event in sorted(_differences(wanted, scores))]
        if not differing:
            return chosen
    run, event = differing[0]
    raise UserError(
        f"{first} and {run} were scored on different events, frames or data, as for {event}. Evaluate both with the "
        "same --sevir_data, --split, --num_test, --n_support, --n_query, --outage_frame and hole."
    )


def _differences(one: StoredScores, other: StoredScores) -> set[str]:
    """Return the ids of the events that two sets of scores did not score alike."""
    differing = _cases(one) ^ _cases(other)
    if one.id and other.id:  # The first release recorded no fingerprints.
        ours, theirs = (set(zip(each.events.id, each.events.fingerprint, strict=True)) for each in (one, other))
        differing |= ours ^ theirs
    return {event for event, *_ in differing}


def _validation_mae(run: Path) -> pd.Series:
    return pd.read_csv(run / VALIDATION, index_col="step").mae


def _validated_on(entry: Entry) -> tuple[object, ...]:
    splits, train = RunFolder(entry.folder).splits(), entry.train
    return frozenset(splits.id[splits.split == "validation"]), train.num_validation, train.n_support, train.n_query


def mean_and_spread(seeds: pd.DataFrame) -> dict[str, float]:
    """Return each column's mean and `_std`. A score that one seed lacks has none: omitting it flatters the rest."""
    columns: dict[str, float] = {}
    for name, values in seeds.astype(float).items():
        columns |= {name: values.mean(skipna=False), f"{name}_std": values.std(skipna=False)}
    return columns
