"""ONNX's own operator test cases, sized by our rules."""

import functools
import warnings

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from groupinfo.inference import Bindings, infer
from groupinfo.readers import read
from tests.runtimes.onnx_runtime import verdict, without_answers

SHAPE_LIKE_ELEMENTS = 16


@functools.cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases()


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value if value is None or isinstance(value, list) else np.asarray(value)


def sized(case, is_constant):
    """The case's results as we infer them, without the answers that the file stores."""
    model = without_answers(case.model)
    shapes = {}
    for declared, value in zip(model.graph.input, map(as_array, case.data_sets[0][0])):
        if not isinstance(value, np.ndarray):
            continue
        if is_constant(value):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
        else:
            shapes[declared.name] = value.shape
    tensors = infer(read(model), Bindings(shapes)).main.tensors
    return zip((tensors[declared.name] for declared in model.graph.output), map(as_array, case.data_sets[0][1]))


def shape_like(value):
    return value.ndim <= 1 and value.size <= SHAPE_LIKE_ELEMENTS


def verdicts(is_constant):
    """Each result of a fixed size: its case, and how our size compares with the real one."""
    found = ((case, verdict(*pair)) for case in cases() for pair in sized(case, is_constant))
    return [(case, outcome) for case, outcome in found if outcome != "no fixed size"]
