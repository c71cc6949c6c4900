"""The `com.microsoft` domain: what ONNX Runtime's optimisers and quantisers write."""

import numpy as np

from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.translation import REQUANTIZED, Entry, Spelling, attr, spelt

_UNARY = "_ x_scale x_zero_point y_scale y_zero_point"
_BINARY = "_ x_scale x_zero_point _ w_scale w_zero_point y_scale y_zero_point"


def _same_value(node: FileNode, first: int, second: int) -> bool:
    if node.input(first) == node.input(second):
        return True
    a, b = node.stored(first), node.stored(second)
    return a is not None and b is not None and np.array_equal(a, b)


def _quantized_concat(node: FileNode) -> Spelling:
    members = range(2, len(node.inputs), 3)
    roles = "".join(f" _ scale_{index} zero_point_{index}" for index in range(len(members)))
    copies = all(_same_value(node, 0, member + 1) and _same_value(node, 1, member + 2) for member in members)
    return spelt("concat", f"y_scale y_zero_point{roles}", axis=attr("axis"), requantizes=not copies)


TABLE: dict[str, Entry] = {
    "MatMulNBits": spelt("packed_matmul", inputs=attr("K"), outputs=attr("N")),
    "QLinearAdd": spelt("add", _BINARY, **REQUANTIZED),
    "QLinearConcat": _quantized_concat,
    "QLinearMul": spelt("mul", _BINARY, **REQUANTIZED),
    "QLinearSigmoid": spelt("sigmoid", _UNARY, **REQUANTIZED),
}
