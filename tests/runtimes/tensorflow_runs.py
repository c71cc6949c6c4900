"""Holding our sizes against those of a real run in TensorFlow."""

import numpy as np
import tensorflow as tf

from groupinfo.graph import AtMost
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read

_UNSIZED = (tf.string, tf.variant, tf.resource)


def run_everything(graph, feeds):
    """The value of every tensor that can be fetched and is computed, with no optimiser in the way."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    tensors = [
        tensor
        for op in graph.get_operations()
        for tensor in op.outputs
        if graph.is_fetchable(op) and tensor.dtype not in _UNSIZED and not _is_by_product(tensor)
    ]
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        values = _fetched(session, tensors, feeds)
    return {name: np.asarray(value) for name, value in values.items()}


def _fetched(session, tensors, feeds):
    try:
        return session.run({tensor.name: tensor for tensor in tensors}, feeds)
    except tf.errors.InvalidArgumentError as error:
        if "does not have value" not in error.message:
            raise
    # Some lie in a branch that is not taken.
    halves = (tensors[: len(tensors) // 2], tensors[len(tensors) // 2 :]) if len(tensors) > 1 else ()
    return {name: value for half in halves for name, value in _fetched(session, half, feeds).items()}


def _is_by_product(tensor):
    return "FusedBatchNorm" in tensor.op.type and tensor.value_index and not tensor.consumers()


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return graph


def without_stored_shapes(graph_def):
    """So that every size must come from a rule."""
    for node in [*graph_def.node, *(node for function in graph_def.library.function for node in function.node_def)]:
        node.attr.pop("_output_shapes", None)
    return graph_def


def sized(model, feeds=None, signature=None):
    shapes = {name: np.shape(value) for name, value in (feeds or {}).items()}
    return infer(read(model, signature), Bindings(shapes))


def _dtype(array):
    return (array.dtype[0] if array.dtype.names else array.dtype).name  # A quantised type is a record of one field.


def compare(tensors, truth):
    """Fail on any size that is wrong. Returns the tensors that are only bounded, and those that are unknown."""
    bounded, unknown, wrong = [], [], []
    for name, array in truth.items():
        tensor = tensors.get(name)
        if tensor is None:
            continue
        if tensor.nbytes is None:
            unknown.append(tensor)
            assert tensor.note, f"{name} is unknown without a cause"
        elif not tensor.exact:
            bounded.append(tensor)
        if tensor.shape is not None:
            fits = (
                size <= dim if isinstance(dim, AtMost) else size == dim for dim, size in zip(tensor.shape, array.shape)
            )
            if len(tensor.shape) != array.ndim or not all(fits):
                wrong.append(f"{name}: {tensor.shape}, is {array.shape}")
        if tensor.dtype not in (None, _dtype(array)):
            wrong.append(f"{name}: {tensor.dtype}, is {_dtype(array)}")
    assert not wrong, "\n".join(wrong)
    return bounded, unknown
