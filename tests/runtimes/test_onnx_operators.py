"""ONNX's own operator test cases: no size and no folded value may be wrong, and nearly all sizes must be exact."""

import functools
import sys
import warnings
from collections import Counter

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from groupinfo.graph import Unknown
from groupinfo.graph.dtypes import BITS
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


def verdicts(is_constant):
    return [(case.name, verdict(*pair)) for case in cases() for pair in sized(case, is_constant)]


def exact_share(found):
    assert [name for name, outcome in found if outcome == "wrong"] == []
    counts = Counter(outcome for _, outcome in found if outcome != "no fixed size")
    print(counts)
    return counts["exact"] / counts.total()


def shape_like(value):
    return value.ndim <= 1 and value.size <= SHAPE_LIKE_ELEMENTS


def test_sizes_when_every_input_arrives_at_run_time():
    assert exact_share(verdicts(lambda _: False)) > 0.75


def test_sizes_when_shape_like_inputs_are_constants():
    assert exact_share(verdicts(shape_like)) > 0.98


def test_sizes_without_the_onnx_package(monkeypatch):
    cases()
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert exact_share(verdicts(shape_like)) > 0.97


def test_folded_values():
    wrong, checked = [], 0
    for case in cases():
        for tensor, expected in sized(case, lambda _: True):
            if tensor.data is None or not isinstance(expected, np.ndarray) or tensor.dtype not in BITS:
                continue
            try:
                value = tensor.data.array()
            except Unknown:
                continue
            checked += 1
            if expected.dtype.kind in "biu":
                same = np.array_equal(value, expected)
            else:
                slack = 4e-3 if expected.itemsize == 2 else 1e-6
                same = value.shape == expected.shape and np.allclose(
                    value, expected.astype(value.dtype), max(case.rtol, slack), slack, equal_nan=True
                )
            if not same:
                wrong.append(case.name)
    assert wrong == []
    assert checked > 700
