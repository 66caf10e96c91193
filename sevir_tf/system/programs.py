"""Functions that a later process need not trace, optimise or compile again.

The first process runs a graph as TensorFlow optimises it, and records that very graph. Later ones run the record, so
their results are the same to the last bit. A SavedModel would not do, since it is parsed in Python and optimised anew.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef, FunctionDefLibrary

from sevir_tf.system import function_defs, program_cache

Function = Callable[..., Any]

_INTERFACE = "_sevir_tf_interface"
"""An attribute of a kept function: the variables that follow its arguments, and how its outputs are nested."""


class Programs:
    """The graphs and XLA kernels of one archive of the cache, for a job on a single CPU."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        tf.io.gfile.makedirs(program_cache.XLA_FOLDER)
        for name, content in program_cache.read(archive).items():
            _store(name, content)

    @classmethod
    def open(cls, facts: object) -> Programs | None:
        """Return the programs that `facts` describe, or None if none are kept. Tracing must depend on nothing else."""
        libraries = tf.version.VERSION, tf.version.GIT_VERSION, keras.version(), np.__version__
        archive = program_cache.find_archive([facts, libraries, keras.config.floatx(), keras.config.epsilon()])
        return cls(archive) if archive else None

    def function(self, function: Function, variables: Mapping[str, tf.Variable]) -> Function:
        """Like `tf.function`, for a function that returns tensors in lists and dictionaries, or nothing.

        It is kept only if it captures no tensor but `variables`.
        """
        ready: dict[str, Function] = {}

        def call(*arguments: Any) -> Any:
            signature = repr([function.__name__, tf.nest.map_structure(_described, arguments)])
            if signature in ready:
                return ready[signature](*arguments)
            name = hashlib.sha256(f"{self._archive.name}{signature}".encode()).hexdigest()[:16]
            if name in tf.io.gfile.listdir(program_cache.XLA_FOLDER):
                ready[signature] = _load(name, variables)
                return ready[signature](*arguments)
            results, ready[signature] = self._run_first(name, function, variables, arguments)
            return results

        return call

    def _run_first(
        self, name: str, function: Function, variables: Mapping[str, tf.Variable], arguments: Sequence[Any]
    ) -> tuple[Any, Function]:
        """Trace, run and keep `function`. Returns its results, and what to call from now on."""
        concrete = tf.function(function, autograph=False).get_concrete_function(*arguments)
        names = {variable.handle.ref(): name for name, variable in variables.items()}
        captured = [names.get(tensor.ref(), "") for tensor in concrete.captured_inputs]
        if not all(captured):
            return concrete(*arguments), concrete
        numbers = iter(range(len(concrete.outputs)))
        nesting = _replace_leaves(lambda _: next(numbers), concrete.structured_outputs)

        traced = function_defs.renamed(concrete, f"_{name}")
        function_defs.register(traced)
        outputs, optimised = function_defs.run_and_record(traced[-1], _inputs(arguments, captured, variables))
        optimised[-1].attr[_INTERFACE].s = json.dumps([captured, nesting]).encode()
        _store(name, FunctionDefLibrary(function=optimised).SerializeToString())
        files = tf.io.gfile.listdir(program_cache.XLA_FOLDER)
        program_cache.write(self._archive, {file: _stored(file) for file in files})
        return _replace_leaves(lambda number: outputs[number], nesting), _load(name, variables)


def _load(name: str, variables: Mapping[str, tf.Variable]) -> Function:
    functions: Sequence[FunctionDef] = FunctionDefLibrary.FromString(_stored(name)).function
    function_defs.register(functions)
    captured, nesting = json.loads(functions[-1].attr[_INTERFACE].s)

    def call(*arguments: Any) -> Any:
        outputs = function_defs.run_optimised(functions[-1], _inputs(arguments, captured, variables))
        return _replace_leaves(lambda number: outputs[number], nesting)

    return call


def _inputs(arguments: Any, captured: Sequence[str], variables: Mapping[str, tf.Variable]) -> list[tf.Tensor]:
    return [*filter(tf.is_tensor, tf.nest.flatten(arguments)), *(variables[name].handle for name in captured)]


def _described(argument: Any) -> Any:
    return f"{argument.dtype.name}{argument.shape}" if tf.is_tensor(argument) else argument


def _replace_leaves(replace: Callable[[Any], Any], nested: Any) -> Any:
    return tf.nest.map_structure(lambda leaf: None if leaf is None else replace(leaf), nested)


def _store(name: str, content: bytes) -> None:
    with tf.io.gfile.GFile(f"{program_cache.XLA_FOLDER}/{name}", "wb") as file:
        file.write(content)


def _stored(name: str) -> bytes:
    with tf.io.gfile.GFile(f"{program_cache.XLA_FOLDER}/{name}", "rb") as file:
        return file.read()
