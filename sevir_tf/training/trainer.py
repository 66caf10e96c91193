"""The trainer: applies a rule's gradients to the networks, on every device of the job."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sevir_tf.errors import DivergedError
from sevir_tf.methods.objectives import Objective
from sevir_tf.methods.rules import Rule
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import MOMENTUM
from sevir_tf.networks.network import restore
from sevir_tf.runs.checkpoints import AVERAGE, State
from sevir_tf.settings.run import RunSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.system.programs import Programs
from sevir_tf.training.averaging import WeightAverage
from sevir_tf.training.loss_scale import LossScale

_Names = tuple[str, ...]
_NOT_TRACED = {"logdir", "max_steps", "nepochs", "log_every", "checkpoint_every", "verbosity"}


def kept_programs(cluster: Cluster, settings: RunSettings, *facts: object) -> Programs | None:
    """Return the programs of a trainer that `settings` and `facts` describe in full, if this job keeps any."""
    if cluster.replicas > 1 or tf.config.get_visible_devices("GPU"):
        return None
    return Programs.open([settings.model_dump(exclude=_NOT_TRACED), *facts])


class Trainer:
    """Build it, its networks and its optimisers within the scope of the cluster's strategy.

    `prepare` turns a batch as it is read into what the rule takes. A step sums the gradients of `batches_per_step`
    batches on each device, one batch at a time, so its memory does not depend on their number. `momentum` is the
    share of batch norm's moving averages that each step keeps. `programs` keeps the step for later processes.
    """

    def __init__(
        self,
        objective: Objective,
        rule: Rule,
        optimizers: Mapping[str, keras.optimizers.Optimizer],
        prepare: Callable[[Any], Any],
        compute: ComputeOptions,
        cluster: Cluster,
        *,
        batches_per_step: int = 1,
        update_every: Mapping[str, int] | None = None,
        average: bool = False,
        programs: Programs | None = None,
        momentum: float = MOMENTUM,
    ) -> None:
        self.objective, self._rule, self._optimizers, self._prepare = objective, rule, optimizers, prepare
        self._cluster, self._batches_per_step, self._update_every = cluster, batches_per_step, update_every or {}
        self.precision, self._momentum = compute.precision, momentum
        self._scale = LossScale() if compute.precision == "mixed_float16" else None
        self._average = WeightAverage(objective.variables()) if average else None
        for network, optimizer in optimizers.items():
            optimizer.build(list(objective.networks[network].named_weights().values()))
        # Only the pure function may be compiled: what reaches across devices must stay outside it.
        self._differentiate = compute.compile(self._differentiate_batch)
        variables = {name: variable.value for name, variable in self._variables().items()}
        self._run, self._add, self._summarise, self._apply = (
            programs.function(function, variables) if programs else tf.function(function, autograph=False)
            for function in (self._run_on_devices, self._add_on_devices, self._summarise_all, self._apply_on_devices)
        )

    def step(self, number: int, batches: Iterator[Any]) -> dict[str, float]:
        """Take outer step `number`, counted from 1. Returns the mean logs, which are NaN for a skipped step."""
        scale = tf.constant(self._scale.value) if self._scale else 1.0
        due = tuple(network for network in self._optimizers if number % self._update_every.get(network, 1) == 0)
        total = None
        for _ in range(self._batches_per_step):
            part = self._run(self._cluster.spread([next(batches) for _ in self._cluster.devices]), scale, due)
            total = part if total is None else self._add(total, part)
        assert total is not None
        logs, statistics, magnitude = self._summarise(total)
        if math.isfinite(magnitude):
            self._apply(total["gradients"], statistics)
            if self._scale:
                self._scale.record_success()
        elif self._scale and self._scale.record_overflow():
            logs = dict.fromkeys(logs, math.nan)
        else:
            raise DivergedError(
                f"The loss or its gradient is not finite at step {number}. The last good checkpoint stands. "
                "Start a new run with a lower --lr or --inner_lr, or with --precision float32."
            )
        return {name: float(logs[name]) for name in sorted(logs, key=lambda name: name != "loss")}

    def counters(self) -> dict[str, float]:
        """Return the loss scale and the number of skipped steps in float16, and nothing in other precisions."""
        return {"loss_scale": self._scale.value, "skipped_steps": self._scale.skipped_steps} if self._scale else {}

    def model_state(self) -> State:
        """Return the model to use, which is the average of the recent ones if that is kept."""
        variables = self._average.variables if self._average else self.objective.variables()
        return {name: variable.numpy() for name, variable in variables.items()}

    def state(self) -> State:
        """Return all that the next step depends on."""
        state = {name: variable.numpy() for name, variable in self._variables().items()}
        return state | ({"loss_scale": np.array(dataclasses.astuple(self._scale))} if self._scale else {})

    def restore(self, state: State) -> None:
        """Continue from what `state` returned."""
        restore(self._variables(), state)
        if self._scale and "loss_scale" in state:
            value, steady_steps, skipped_steps = state["loss_scale"].tolist()
            self._scale = LossScale(value, int(steady_steps), int(skipped_steps))

    def _variables(self) -> dict[str, keras.Variable]:
        variables = self.objective.variables()
        if self._average:
            variables |= {AVERAGE + name: variable for name, variable in self._average.variables.items()}
        for network, optimizer in self._optimizers.items():
            variables |= {f"optimizer/{network}/{variable.name}": variable for variable in optimizer.variables}
        return variables

    def _differentiate_batch(self, weights: Any, batch: Any, scale: tf.Tensor | float, due: _Names) -> dict[str, Any]:
        """Return the gradients of the `due` networks alone, so that the graph never computes the others."""
        outcome, gradients = self._rule(self.objective, weights, batch, scale)
        logs = {"loss": outcome.losses[next(iter(self.objective.networks))], **outcome.logs}
        return {"gradients": {name: gradients[name] for name in due}, "statistics": outcome.statistics, "logs": logs}

    def _run_on_devices(self, batches: Any, scale: tf.Tensor | float, due: _Names) -> dict[str, Any]:
        def on_device(batch: Any) -> dict[str, Any]:
            return self._differentiate(self.objective.weights(), self._prepare(batch), scale, due)

        return self._cluster.strategy.run(tf.autograph.experimental.do_not_convert(on_device), (batches,))

    def _add_on_devices(self, total: Any, part: Any) -> Any:
        return self._cluster.strategy.run(tf.nest.map_structure, (tf.add, total, part))

    def _summarise_all(self, total: dict[str, Any]) -> tuple[Any, Any, tf.Tensor]:
        """Return the mean logs and statistics of all devices, and a sum that is finite only if every value is."""

        def on_device(total: dict[str, Any]) -> Any:
            magnitude = tf.add_n([tf.reduce_sum(value) for value in tf.nest.flatten(total)])
            values = total["logs"], total["statistics"], magnitude
            means = tf.nest.map_structure(lambda value: value / self._batches_per_step, values)
            return tf.distribute.get_replica_context().all_reduce("mean", means)

        reduced = self._cluster.strategy.run(tf.autograph.experimental.do_not_convert(on_device), (total,))
        return self._cluster.local(reduced)[0]

    def _apply_on_devices(self, gradients: Any, statistics: Any) -> None:
        def on_device(gradients: Any) -> None:
            count = self._batches_per_step * self._cluster.replicas  # Keras sums gradients over the devices.
            for network in gradients:
                variables = self.objective.networks[network].named_weights()
                means = [gradients[network][name] / count for name in variables]
                self._optimizers[network].apply(means, list(variables.values()))

        self._cluster.strategy.run(tf.autograph.experimental.do_not_convert(on_device), (gradients,))
        for network, values in statistics.items():
            for name, average in self.objective.networks[network].named_statistics().items():
                average.assign(self._momentum * average + (1 - self._momentum) * values[name])
        self.objective.after_update()
        if self._average:
            self._average.update(next(iter(self._optimizers.values())).iterations)
