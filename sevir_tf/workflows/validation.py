"""Validation during training: the same translator and the same scores as `evaluate`."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.errors import DivergedError
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.reports.colours import panel
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.training.run_writer import Validation
from sevir_tf.translator.translator import Translator
from sevir_tf.verification import scores, systems
from sevir_tf.verification.tally import tally_all

logger = logging.getLogger(__name__)


class Validator:
    """Scores a model as it is meant to be used."""

    def __init__(
        self, config: ModelConfig, settings: TrainSettings, cluster: Cluster, cases: Sequence[Callable[[], Case]]
    ) -> None:
        self._settings, self._cluster, self._cases = settings, cluster, cases
        self._config, self._system = config, config.system
        self._translator: Translator | None = None

    def __call__(self, state: State) -> Validation:
        if self._translator is None:
            compute = choose_compute("float32", self._settings.xla, long_job=True)
            self._translator = Translator(self._config, state, compute)
        translator = self._translator.with_state(state)
        pictures: Arrays = {}

        def predict(case: Case) -> Arrays:
            try:
                predictions = systems.predict(translator, case, systems=[self._system])
            except DivergedError as error:  # Not raised, since other workers are waiting for this one's rows.
                logger.warning("Validation failed. %s", error)
                return {self._system: np.full(case.query["vil"].shape, np.nan, np.float32)}
            if not pictures:
                pictures[case.id] = panel(case.query["ir107"][-1], predictions[self._system][-1], case.query["vil"][-1])
            return predictions

        tallies = tally_all(self._cluster, self._cases, predict)
        row = scores.pooled(tallies).iloc[0]  # All NaN for a model that has diverged, which is then never the best.
        # With an infinite error no checkpoint is ever the best, and the latest one is used.
        error = {"mae": row.mae, "csi": -row.mean_csi, "last": np.inf}[self._settings.best_by]
        if np.isnan(error) and not np.isnan(row.mae):
            logger.warning("The validation events are dry and have no CSI, so MAE picks the best checkpoint instead.")
            error = row.mae
        return Validation(float(error), row.to_dict(), next(iter(pictures.values()), None))
