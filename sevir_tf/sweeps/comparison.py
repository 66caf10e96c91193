"""Several runs as one table, with a row for those that differ only in seed."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.settings.comparison import Systems
from sevir_tf.sweeps.scored import Entry, Results, assignment
from sevir_tf.verification.scores import SCORES

_OF_A_MODEL = ("adapted", "zero_shot")
_CHOOSE_VALIDATION = ("sevir_data", "sevir_catalog", "split", "split_seed", "num_validation", "n_support", "n_query")


@dataclass(frozen=True)
class Comparison:
    table: pd.DataFrame
    """`label, system, runs, diverged`, each score's mean and its `_std`, then what the scores were taken on."""
    curves: dict[str, pd.DataFrame]
    """For each label, validation MAE with a row for each step and a column for each seed."""
    simulated: bool
    validation_differs: list[str]
    """Settings by which the runs were validated on different events or frames."""


def compare(entries: Sequence[Entry], subset: str, protocol: str, systems: Systems) -> Comparison:
    groups = _labelled(_by_recipe(entries))
    results = {entry.folder: Results.read(entry.folder, subset, protocol) for entry in entries if not entry.diverged}
    if not results:
        raise UserError(f"All {len(entries)} runs diverged, so there is nothing to compare. Try a lower lr.")
    _check_same_cases(results)
    first = next(iter(results.values())).scores
    metrics = [name for name in SCORES if all(name in each.scores for each in results.values())]

    rows, curves = [], {}
    for label, group in groups.items():
        scored = {entry.train.seed: results[entry.folder] for entry in group if not entry.diverged}
        counts = {"runs": len(scored), "diverged": len(group) - len(scored)}
        if scored:
            curves[label] = pd.DataFrame({seed: each.curve for seed, each in scored.items()}).sort_index()
        for system in _systems(group[0], systems, first):
            seeds = [
                {"best_validation_mae": each.curve.min(), **each.scores.loc[system, metrics]}
                for each in scored.values()
            ]
            rows.append({"label": label, "system": system} | counts | _mean_and_spread(pd.DataFrame(seeds)))
    # Baselines depend on the events alone, which are the same for every run.
    for system in first.index.difference(_OF_A_MODEL, sort=False):
        rows.append({"label": "baseline", "system": system, **first.loc[system, metrics]})

    simulated = any((each.scores.data == "simulated").any() for each in results.values())
    facts = first.iloc[0][["events", "frames", "protocol", "split", "data"]].to_dict()
    table = pd.DataFrame(rows).astype({"runs": "Int64", "diverged": "Int64"}).assign(**facts)
    differing = _differing([entry.recipe() for entry in entries])
    return Comparison(
        table.assign(data="simulated") if simulated else table,
        curves,
        simulated,
        [name for name in _CHOOSE_VALIDATION if name in differing],
    )


def _by_recipe(entries: Sequence[Entry]) -> list[list[Entry]]:
    groups: dict[str, dict[int, Entry]] = {}
    for entry in entries:
        group = groups.setdefault(json.dumps(entry.recipe(), sort_keys=True), {})
        if (other := group.setdefault(entry.train.seed, entry)) is not entry:
            raise UserError(
                f"{other.folder} and {entry.folder} have the same settings and seed, and would count twice. "
                "Leave one out."
            )
    return [list(group.values()) for group in groups.values()]


def _labelled(groups: Sequence[list[Entry]]) -> dict[str, list[Entry]]:
    """By a sweep's name where that is enough, and else by the settings that differ."""
    names = Counter(group[0].name for group in groups)
    labelled = {}
    for group in groups:
        name, recipe = group[0].name, group[0].recipe()
        rivals = [other[0].recipe() for other in groups if other[0].name == name or not name]
        settings = [assignment(key, recipe[key]) for key in _differing(rivals) if key in recipe]
        parts = [name] if name and names[name] == 1 else [name, *settings]
        labelled[", ".join(filter(None, parts)) or group[0].folder.name] = group
    if len(labelled) < len(groups):
        return {str(group[0].folder): group for group in groups}
    return labelled


def _differing(recipes: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for recipe in recipes for name in recipe)
    return [name for name in names if len({str(recipe[name]) for recipe in recipes if name in recipe}) > 1]


def _check_same_cases(results: Mapping[Path, Results]) -> None:
    (first, expected), *others = results.items()
    for folder, found in others:
        for what, length in (("events", 1), ("frames", 3), ("radar images", 5)):
            here, there = ({case[:length] for case in each.cases} for each in (expected, found))
            if here != there:
                raise UserError(
                    f"{first} and {folder} were scored on different {what}, as for {min(here ^ there)[0]}. Evaluate "
                    "both with the same --sevir_data, --split, --num_test, --n_support and --n_query."
                )


def _systems(entry: Entry, wanted: Systems, scores: pd.DataFrame) -> list[str]:
    available = [system for system in _OF_A_MODEL if system in scores.index]
    if wanted == "both" or len(available) == 1:
        return available
    return [entry.train.system]


def _mean_and_spread(seeds: pd.DataFrame) -> dict[str, float]:
    """A score that one seed lacks has no mean: leaving that seed out would flatter the rest."""
    columns: dict[str, float] = {}
    for name, values in seeds.items():
        columns |= {name: values.mean(skipna=False), f"{name}_std": values.std(skipna=False)}
    return columns
