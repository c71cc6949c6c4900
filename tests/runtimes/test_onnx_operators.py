"""ONNX's own operator test cases: no size and no folded value may be wrong, and nearly all sizes must be exact."""

import sys

import numpy as np

from groupinfo.graph import Unknown
from groupinfo.graph.dtypes import BITS
from tests.runtimes.onnx_standard import cases, shape_like, sized, verdicts

BY_THE_DATA = {"ImageDecoder", "NonMaxSuppression", "NonZero", "Unique"}
LARGEST_COUNTS = {"Loop", "SplitToSequence"}
NO_RULE = {"FlexAttention"}
BY_THE_ONNX_PACKAGE = {
    "Adagrad", "Adam", "ArrayFeatureExtractor", "Binarizer", "LabelEncoder", "Momentum", "StringSplit",
    "TfIdfVectorizer", "TreeEnsemble",
}  # fmt: skip


def check(is_constant, excused=None):
    """Nothing is wrong, and all is exact but in cases with an `excused` operator. Returns the share that is exact."""

    def may_be_inexact(graph):
        takes_sequences = not all(value.type.HasField("tensor_type") for value in graph.input)
        return excused is None or takes_sequences or any(node.op_type in excused for node in graph.node)

    found = verdicts(is_constant)
    inexact = [(case, outcome) for case, outcome in found if outcome != "exact"]
    assert [case.name for case, outcome in inexact if outcome == "wrong" or not may_be_inexact(case.model.graph)] == []
    return 1 - len(inexact) / len(found)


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
