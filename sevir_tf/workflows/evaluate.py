"""Scoring a model, or any function, beside the baselines on events that it has not seen."""

from __future__ import annotations

import dataclasses
import functools
import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.errors import UserError
from sevir_tf.reports.evaluation import Evaluation
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.verification import lpips, saving, systems
from sevir_tf.verification.examples import find_examples
from sevir_tf.verification.files import ScoreFiles, requested_files
from sevir_tf.verification.functions import Forecast, Function
from sevir_tf.verification.held_out import held_out_events
from sevir_tf.verification.identity import Identity, digest
from sevir_tf.verification.progress import Progress, score_events
from sevir_tf.verification.result import Results, Subject
from sevir_tf.verification.stored import with_adaptation

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

logger = logging.getLogger(__name__)


def evaluate(model: str | os.PathLike[str] | Translator | Forecast, **flags: Any) -> Evaluation:
    """Score a model beside the baselines, as `sevir-tf evaluate` does.

    Args:
        model: A run's folder, an official .h5 file, a model from `sevir_tf.load` or `sevir_tf.train`, or a function
            `(support, query) -> vil`, which is scored as "adapted". The function is given two scenes of float32
            arrays (frames, height, width, 1) in stored units, and the query has no `vil`. It returns VIL codes from 0
            to 254, one image for each query frame in the size of the support's `vil`. With `protocol="holes"`,
            the query is the last support frame, and the support's `vil` is 255 in the hole.
        **flags: The command's flags, such as `sevir_data`, `n_query`, `output` or `config`.

    Returns:
        The scores as tables, and their figures. A model's scores are also written into its run, or to `output`, and an
        interrupted call resumes. A function's are written only if `output` is given.

    Raises:
        UserError: If a flag or the data is wrong, or if a prediction has the wrong shape or unit, or is NaN.
    """
    if isinstance(model, str | os.PathLike):
        return run_evaluation(EvaluateSettings.of(model=model, **flags))
    if callable(model):
        return _evaluate_function(Function(model), EvaluateSettings.of(model=None, **flags))
    stored = getattr(model, "stored", None)
    if not isinstance(stored, StoredModel):
        raise UserError(
            f"Cannot score this {type(model).__name__}. Give a run's folder, a model as `load` or `train` returned it "
            "(evaluate adapts it to each event), or a function (support, query) -> vil."
        )
    settings = EvaluateSettings.of(model=stored.path, **flags)
    # A run that has moved, or has trained on since the model was loaded, is no place for these scores.
    return _evaluate_model(stored, settings, writes=bool(settings.output) or _is_still_stored(stored))


def run_evaluation(settings: EvaluateSettings) -> Evaluation:
    """Score the model that the settings name. In a cluster, every worker calls this, and only the chief writes."""
    if settings.model is None:
        raise UserError("Give --model, a run's folder or an official .h5 file.")
    return _evaluate_model(open_model(settings.model), settings, writes=True)


def _evaluate_model(model: StoredModel, settings: EvaluateSettings, writes: bool) -> Evaluation:
    if settings.adaptation and model.config.optimization == "ridge":
        raise UserError(
            f"{model.path} takes no gradient steps, so --{' and --'.join(settings.adaptation)} would change nothing. "
            "Leave that out."
        )
    settings.warn_of_unused()
    if settings.lpips:
        lpips.load_network()
    model = with_adaptation(model, settings)
    held_out = held_out_events(settings, model)
    identity = Identity.of(held_out, model)
    files = requested_files(settings) if writes else None
    if files:
        files.check(saving.wanted_parts(settings), inputs=[*held_out.files, *model.files])
    progress = Progress(files.scores, identity, settings) if files else None

    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.system.cluster import joined
    from sevir_tf.translator.translator import Translator
    from sevir_tf.workflows.footprint import check_prediction

    with joined() as cluster:
        first = next(iter(held_out.cases.values()))()
        frames, support_frames = first.query.frame_count, first.support.frame_count if first.support else 0
        check_prediction(model.config, min(settings.batch_size, frames), support_frames, first.query["ir107"].shape[1])
        if cluster.is_chief:
            logger.info("Scoring on %s, in float32.", cluster.describe())
        translator = Translator.of(model, choose_compute("float32", settings.xla, long_job=True))
        predict = _with_baselines(functools.partial(systems.predict, translator, batch_size=settings.batch_size))
        tallies = score_events(held_out, predict, cluster, settings, progress)
        subject = Subject(
            model.path.name,
            model.config.describe_adaptation(),
            model.step,
            model.simulated,
            normalization=model.settings.normalization,
        )
        results = Results(subject, identity, held_out, tallies)
        if not cluster.is_chief:
            return Evaluation(results)
        evaluation = _finish(results, predict, files, settings)
    if progress:
        progress.remove()
    return evaluation


def _evaluate_function(function: Function, settings: EvaluateSettings) -> Evaluation:
    """Nothing shows whether two functions are the same, so the scoring of one is never resumed."""
    if settings.adaptation:
        raise UserError(
            f"{' and '.join(settings.adaptation)} cannot change the function {function.name}. Leave that out."
        )
    settings.warn_of_unused()
    if settings.lpips:
        lpips.load_network()
    held_out = held_out_events(settings, None)
    files = requested_files(settings)
    if files:
        files.check(saving.wanted_parts(settings), inputs=held_out.files)

    start_tensorflow()
    from sevir_tf.system.cluster import Cluster

    predict = _with_baselines(function)
    tallies = score_events(held_out, predict, Cluster(), settings, progress=None)
    function.check_unit()
    identity = dataclasses.replace(Identity.of(held_out, None), weights=digest(tallies.absolute_error.tolist()))
    results = Results(Subject(function.name, is_function=True), identity, held_out, tallies)
    return _finish(results, predict, files, settings)


def _finish(
    results: Results, predict: Callable[[Case], Arrays], files: ScoreFiles | None, settings: EvaluateSettings
) -> Evaluation:
    """Write the tables before anything is drawn, so that a failure in the report loses no score."""
    examples = functools.cache(lambda: find_examples(results, predict) if settings.report else [])

    def page() -> str:
        from sevir_tf.reports.page import render

        return render(results, examples())

    written = saving.save(results, files, settings, page) if files else None
    return Evaluation(results, examples(), written)


def _with_baselines(predict: Callable[[Case], Arrays]) -> Callable[[Case], Arrays]:
    return lambda case: predict(case) | systems.predict_baselines(case)


def _is_still_stored(model: StoredModel) -> bool:
    try:
        return open_model(model.path).fingerprint == model.fingerprint
    except UserError:
        return False
