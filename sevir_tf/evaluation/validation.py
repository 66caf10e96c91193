"""Validation during training: the same translator and the same scores as `evaluate`."""

from collections.abc import Callable, Sequence

from sevir_tf.cluster import Cluster
from sevir_tf.colours import panel
from sevir_tf.data.cases import Case
from sevir_tf.data.sampling import Arrays
from sevir_tf.evaluation import scores, systems
from sevir_tf.evaluation.tally import tally_all
from sevir_tf.hardware import choose_kernels
from sevir_tf.learning.journal import Validation
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.training import TrainSettings
from sevir_tf.translator import Translator


class Validator:
    """Scores a model as it is meant to be used."""

    def __init__(self, settings: TrainSettings, cluster: Cluster, cases: Sequence[Callable[[], Case]]) -> None:
        self._settings, self._cluster, self._cases = settings, cluster, cases
        self._system = settings.system
        self._translator: Translator | None = None

    def __call__(self, state: State) -> Validation:
        if self._translator is None:
            self._translator = Translator(self._settings, state, choose_kernels("float32", self._settings.xla))
        translator = self._translator.with_state(state)
        pictures: Arrays = {}

        def predict(case: Case) -> Arrays:
            predictions = systems.predict(translator, case, systems=[self._system])
            if not pictures:
                pictures[case.id] = panel(case.query["ir107"][-1], predictions[self._system][-1], case.query["vil"][-1])
            return predictions

        table = scores.pooled(tally_all(self._cluster, self._cases, predict))
        row = table.assign(mean_csi=scores.mean_csi(table)).iloc[0]
        # Where no threshold was reached at all, CSI says nothing, and counts as 0.
        error = row.mae if self._settings.best_by == "mae" else -row.fillna(0).mean_csi
        return Validation(float(error), row.to_dict(), next(iter(pictures.values()), None))
