"""Attaching to a result the recipe for its value. Nothing is computed until a rule or an exporter asks."""

import math
from functools import partial

import numpy as np

from groupinfo.errors import ModelError
from groupinfo.graph import Array, AtMost, Data, Shape, Unknown
from groupinfo.graph.dims import is_exact
from groupinfo.graph.dtypes import NUMPY_TYPES
from groupinfo.ops import Mismatch, Node, Operator, Trait

RULE_FAULTS = (Mismatch, ArithmeticError, LookupError, TypeError, ValueError)
"""What a rule raises on operands and attributes that make no sense."""


def sources_of(node: Node, operator: Operator) -> list[Data] | None:
    """The data that an operator's value follows from; None if it cannot be worked out before the model runs."""
    op, tensors = node.op, node.tensors
    if operator.value is None or op.attrs.get("activation") or op.attrs.get("requantizes"):
        return None
    sources = []
    if Trait.SHAPE_ONLY not in operator.traits:
        for name in filter(None, op.inputs):
            tensor = tensors[name]
            if tensor.data is None:
                return None
            if tensor.quantization and Trait.MOVES not in operator.traits and Trait.DECODES not in operator.traits:
                return None
            sources.append(tensor.data)
    for name in op.params.values():
        if (data := tensors[name].data) is None:
            return None
        sources.append(data)
    return sources


def recipe(node: Node, operator: Operator, sources: list[Data], index: int, shape: Shape, dtype: str) -> Data | None:
    if dtype not in NUMPY_TYPES or not is_exact(shape):
        return None
    exact = True
    if Trait.SHAPE_ONLY in operator.traits:  # Each result measures the operand in its own place.
        measured = node.input(index).shape
        exact = measured is not None and is_exact(measured)
    return Data(partial(_evaluate, node, operator, index, shape, dtype), math.prod(shape), sources, exact)


def _evaluate(node: Node, operator: Operator, index: int, shape: Shape, dtype: str, *arrays: Array) -> Array:
    assert operator.value
    given = iter(arrays)
    operands = [] if Trait.SHAPE_ONLY in operator.traits else [next(given) if name else None for name in node.op.inputs]
    bounded = any(array.dtype == object for array in arrays)
    if bounded and Trait.MOVES not in operator.traits and Trait.MONOTONE not in operator.traits:
        raise Unknown
    try:
        with np.errstate(all="ignore"):
            results = operator.value(node, *operands)
            result = results[index] if isinstance(results, list) else results
            array = np.asarray(result, object if bounded else None).reshape(shape)
            if array.dtype != object or is_exact(array.flat):
                return array.astype(dtype, copy=False)
    except RULE_FAULTS as fault:
        if not bounded:
            raise ModelError(f"the value of {node.op.name} ({node.op.type}) cannot be computed: {fault}") from fault
        raise Unknown from fault
    if dtype == "bool":
        truths = [AtMost(1) if isinstance(element, AtMost) else int(element != 0) for element in array.flat]
        return np.array(truths, object).reshape(shape)
    if dtype not in ("int32", "int64"):
        raise Unknown
    return array
