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

BY_THE_DATA = {"ImageDecoder", "NonMaxSuppression", "NonZero", "Unique"}
LARGEST_COUNTS = {"Loop", "SplitToSequence"}
NO_RULE = {"FlexAttention"}
BY_THE_ONNX_PACKAGE = {
    "Adagrad", "Adam", "ArrayFeatureExtractor", "Binarizer", "LabelEncoder", "Momentum", "StringSplit",
    "TfIdfVectorizer", "TreeEnsemble",
}  # fmt: skip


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


def check(is_constant, excused=None):
    """Nothing is wrong, and all is exact but in cases with an `excused` operator. Returns the share that is exact."""
    counts, faults = Counter(), []
    for case in cases():
        strict = excused is not None and excused.isdisjoint(node.op_type for node in case.model.graph.node)
        takes_sequences = not all(value.type.HasField("tensor_type") for value in case.model.graph.input)
        for pair in sized(case, is_constant):
            outcome = verdict(*pair)
            counts[outcome] += 1
            if outcome == "wrong" or (outcome in ("bound", "unknown") and strict and not takes_sequences):
                faults.append((case.name, outcome))
    assert faults == []
    del counts["no fixed size"]
    print(f"{counts['exact'] / counts.total():.1%} exact of {counts.total()}: {dict(counts)}")
    return counts["exact"] / counts.total()


def shape_like(value):
    return value.ndim <= 1 and value.size <= SHAPE_LIKE_ELEMENTS


def test_sizes_when_every_input_arrives_at_run_time():
    assert check(lambda _: False) > 0.75


def test_sizes_when_shape_like_inputs_are_constants():
    assert check(shape_like, BY_THE_DATA | LARGEST_COUNTS | NO_RULE) > 0.97


def test_sizes_without_the_onnx_package(monkeypatch):
    cases()
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert check(shape_like, BY_THE_DATA | LARGEST_COUNTS | NO_RULE | BY_THE_ONNX_PACKAGE) > 0.95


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
