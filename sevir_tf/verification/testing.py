"""Running every system over the held-out events."""

from tqdm import tqdm

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.translator.translator import Translator
from sevir_tf.verification import examples, systems
from sevir_tf.verification.held_out import HeldOut
from sevir_tf.verification.result import Evaluation
from sevir_tf.verification.tally import tally_all


def evaluate(model: StoredModel, held_out: HeldOut, cluster: Cluster, options: EvaluateSettings) -> Evaluation:
    translator = Translator.of(model, choose_compute("float32", options.xla))

    def predict(case: Case) -> Arrays:
        return systems.predict(translator, case, options.batch_size)

    own_count = len(range(cluster.share.worker, len(held_out.cases), cluster.share.workers))
    unit = "event" if held_out.events else "block"
    with tqdm(desc="Evaluating", total=own_count, unit=unit, disable=None if cluster.is_chief else True) as bar:
        tallies = tally_all(cluster, list(held_out.cases.values()), predict, bar.update, spatial=options.report)

    adapts = held_out.protocol != "all_frames"
    shown = []
    if options.report and cluster.is_chief:
        for choice in examples.choose(tallies, has_events=bool(held_out.events), last_frame=adapts):
            case = examples.only_frame(held_out.cases[choice.id](), choice.frame)
            shown.append(examples.Example(choice, case, predict(case)))
    return Evaluation(
        model=model.path,
        protocol=held_out.protocol,
        split=held_out.split,
        simulated_data=held_out.simulated,
        simulated_model=model.simulated,
        tallies=tallies,
        events=held_out.events,
        examples=shown,
        inner_lr=model.settings.inner_lr if adapts else None,
        inner_steps=model.settings.inner_steps if adapts else None,
    )
