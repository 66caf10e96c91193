"""TensorFlow's functions as protocol buffers, which can be stored and run without Python's view of a graph."""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_def_registry


def renamed(concrete: tf.types.experimental.ConcreteFunction, suffix: str) -> list[FunctionDef]:
    """Return the functions that `concrete` calls and then itself, with `suffix` after every name.

    TensorFlow's names are unique only within the process that traced them.
    """
    functions = [*concrete.graph.as_graph_def().library.function, FunctionDef()]
    functions[-1].CopyFrom(concrete.function_def)
    names = {function.signature.name for function in functions}
    for function in functions:
        function.signature.name += suffix
        for node in function.node_def:
            if node.op in names:
                node.op += suffix
            for value in node.attr.values():
                for called in [value.func] if value.HasField("func") else value.list.func:
                    called.name += suffix
    return functions


def register(functions: Sequence[FunctionDef]) -> None:
    """Make `functions` known to the runtime, until the process ends."""
    for function in functions:
        context.context().add_function_def(function)


def run_optimised(function: FunctionDef, inputs: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
    """Call a registered function that needs no further optimising."""
    attributes = ("executor_type", "", "config_proto", _without_optimising())
    signature = function.signature
    return execute.execute(signature.name, len(signature.output_arg), inputs, attributes, context.context())


def run_and_record(function: FunctionDef, inputs: Sequence[tf.Tensor]) -> tuple[Any, list[FunctionDef]]:
    """Call a registered function as `tf.function` would.

    Returns:
        Its outputs, and the functions of the optimised graph that computed them, with the outermost one last.
    """
    with context.collect_graphs(optimized=True) as graphs:
        outputs = context.context().call_function(_name(function), inputs, len(function.signature.output_arg))
    return outputs, [*graphs[0].library.function, _as_function(graphs[0], function)]


def _name(function: FunctionDef) -> bytes:
    return function.signature.name.encode()


@functools.cache
def _without_optimising() -> bytes:
    config = tf.compat.v1.ConfigProto.FromString(context.context().function_call_options.config_proto_serialized)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config.SerializeToString()


def _as_function(graph: tf.compat.v1.GraphDef, original: FunctionDef) -> FunctionDef:
    """Return a function that is called like `original`, and runs every node of its optimised `graph`."""
    function = FunctionDef(signature=original.signature, attr=original.attr, arg_attr=original.arg_attr)
    signature = function.signature
    signature.name += "_optimised"
    signature.ClearField("control_output")
    nodes = {node.name: node for node in graph.node}

    def reference(tensor: str) -> str:
        """A graph numbers a node's outputs, and a function names them."""
        name, _, number = tensor.removeprefix("^").partition(":")
        if nodes[name].op == "_Arg":
            return tensor.replace(name, signature.input_arg[nodes[name].attr["index"].i].name).partition(":")[0]
        return tensor if tensor.startswith("^") else f"{name}:{_output_names(nodes[name])[int(number or 0)]}"

    used = {tensor.removeprefix("^").partition(":")[0] for node in graph.node for tensor in node.input}
    for node in graph.node:
        inputs = [reference(tensor) for tensor in node.input]
        if node.op == "_Retval":
            function.ret[signature.output_arg[node.attr["index"].i].name] = inputs[0]
        elif node.op != "_Arg":
            function.node_def.add(name=node.name, op=node.op, input=inputs, device=node.device, attr=node.attr)
            if node.name not in used:  # It is there for its effect, as an assignment is.
                signature.control_output.append(node.name)
                function.control_ret[node.name] = node.name
    return function


def _output_names(node: tf.compat.v1.NodeDef) -> list[str]:
    names = []
    for output in op_def_registry.get(node.op).output_arg:
        if output.number_attr:
            count = node.attr[output.number_attr].i
        else:
            count = len(node.attr[output.type_list_attr].list.type) if output.type_list_attr else 1
        names += [f"{output.name}:{index}" for index in range(count)]
    return names
