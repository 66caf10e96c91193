"""Training a translator: puts the regime, the trainer and the loop together."""

import keras

from sevir_tf import regime
from sevir_tf.cluster import Cluster, joined
from sevir_tf.data.corpus import Corpus
from sevir_tf.evaluation.validation import Validator
from sevir_tf.hardware import choose_kernels
from sevir_tf.learning.journal import open_journal
from sevir_tf.learning.loop import Loop
from sevir_tf.learning.objectives import DISCRIMINATOR
from sevir_tf.learning.trainer import Trainer
from sevir_tf.networks.network import restore
from sevir_tf.runs.origin import Origin
from sevir_tf.settings.training import TrainSettings
from sevir_tf.units import Units


def train(settings: TrainSettings, corpus: Corpus, origin: Origin) -> None:
    units = Units.of(settings, origin.state)
    with joined() as cluster:
        trainer = build_trainer(settings, units, cluster)
        variables = trainer.objective.variables()
        restore({name: variables[name] for name in origin.state if name not in units.state()}, origin.state)
        simulated = corpus.simulated or origin.simulated
        with open_journal("train", settings, origin.splits, simulated, cluster) as journal:
            loop = Loop(
                trainer,
                journal,
                cluster,
                settings,
                corpus.batches,
                validate_every=settings.validate_every,
                validate=Validator(settings, cluster, corpus.validation),
                constants=units.state(),
                shows_progress=settings.verbosity > 0,
            )
            loop.run_until(settings.last_step(corpus.steps_per_epoch))


def build_trainer(settings: TrainSettings, units: Units, cluster: Cluster) -> Trainer:
    joint = settings.optimization == "joint"
    flag = "batch_size" if joint else "meta_batch_size"
    per_device = cluster.per_replica(flag, getattr(settings, flag))
    kernels = choose_kernels(settings.precision, settings.xla)
    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        objective = regime.build_objective(settings, kernels, units)
        optimizers = {name: keras.optimizers.Adam(settings.lr, beta_1=0.5, epsilon=1e-8) for name in objective.networks}
        return Trainer(
            objective,
            regime.build_rule(settings),
            optimizers,
            units.frames if joint else units.episode,
            kernels,
            cluster,
            batches_per_step=1 if joint else per_device,
            update_every={DISCRIMINATOR: settings.generator_updates},
            average=settings.average_weights,
        )
