"""Training a translator: puts the regime, the trainer and the loop together."""

import keras

from sevir_tf.methods.objectives import DISCRIMINATOR
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.networks.network import restore
from sevir_tf.runs.warm_start import WarmStart
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster, joined
from sevir_tf.training.datasets import Dataset
from sevir_tf.training.loop import Loop
from sevir_tf.training.run_writer import open_run_writer
from sevir_tf.training.trainer import Trainer
from sevir_tf.translator import regime
from sevir_tf.translator.preprocessing import Preprocessing
from sevir_tf.workflows.validation import Validator


def train(settings: TrainSettings, dataset: Dataset, origin: WarmStart) -> None:
    preprocessing = Preprocessing.of(settings, origin.state)
    with joined() as cluster:
        trainer = build_trainer(settings, preprocessing, cluster)
        variables = trainer.objective.variables()
        restore({name: variables[name] for name in origin.state if name not in preprocessing.state()}, origin.state)
        simulated = dataset.simulated or origin.simulated
        with open_run_writer("train", settings, origin.splits, simulated, cluster) as writer:
            loop = Loop(
                trainer,
                writer,
                cluster,
                settings,
                dataset.batches,
                validate_every=settings.validate_every,
                validate=Validator(settings, cluster, dataset.validation),
                constants=preprocessing.state(),
                shows_progress=settings.verbosity > 0,
            )
            loop.run_until(settings.last_step(dataset.steps_per_epoch))


def build_trainer(settings: TrainSettings, preprocessing: Preprocessing, cluster: Cluster) -> Trainer:
    joint = settings.optimization == "joint"
    flag = "batch_size" if joint else "meta_batch_size"
    per_device = cluster.per_replica(flag, getattr(settings, flag))
    compute = choose_compute(settings.precision, settings.xla)
    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        objective = regime.build_objective(settings, compute, preprocessing)
        optimizers = {name: keras.optimizers.Adam(settings.lr, beta_1=0.5, epsilon=1e-8) for name in objective.networks}
        return Trainer(
            objective,
            regime.build_rule(settings),
            optimizers,
            preprocessing.frames if joint else preprocessing.episode,
            compute,
            cluster,
            batches_per_step=1 if joint else per_device,
            update_every={DISCRIMINATOR: settings.generator_updates},
            average=settings.average_weights,
        )
