"""Matrix products."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from groupinfo.exporters.ms.builder import Builder, dims, expressible, operands, rank
from groupinfo.exporters.ms.lowering.elementwise import times
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Tensor
from groupinfo.ops import Node
from groupinfo.ops.broadcasting import broadcast
from groupinfo.ops.node import shape_of


def _product(builder: Builder, a: Tensor, b: Tensor, **transposed: Any) -> Tensor:
    """The runtime's product takes a single matrix as its second operand, or two stacks of one shape."""
    if rank(b) > 2:
        stack = broadcast([shape_of(a)[:-2], shape_of(b)[:-2]])
        a, b = (builder.broadcast(x, stack + shape_of(x)[-2:]) for x in (a, b))
    return builder.emit("matmul", a, b, **transposed)


def _less_zero_point(builder: Builder, node: Node, index: int, role: str) -> Tensor:
    x = builder.cast(node.input(index), "float32")
    if not node.given(role):
        return x
    zero_point = builder.cast(node.param(role), "float32")
    expressible(index == 1 or math.prod(dims(zero_point)) == 1, "its first operand has many zero points")
    return builder.emit("sub", x, zero_point)


@lowers("matmul", "transpose_a transpose_b alpha beta requantizes x_zero_point w_zero_point")
def _matmul(builder: Builder, node: Node) -> Tensor:
    a, b, *bias = operands(node)
    if node.attr("requantizes", False):
        expressible(min(rank(a), rank(b)) > 1 and node.output().dtype == "int32", "it computes on stored integers")
        a, b = _less_zero_point(builder, node, 0, "x_zero_point"), _less_zero_point(builder, node, 1, "w_zero_point")
        return builder.cast(_product(builder, a, b), "int32")
    transposed = {
        name: bool(node.attr(name, False)) and rank(x) > 1 for name, x in (("transpose_a", a), ("transpose_b", b))
    }
    of_vectors = min(rank(a), rank(b)) == 1
    if of_vectors:
        a, b = builder.with_rank(a, 2), b if rank(b) > 1 else builder.reshape(b, (*dims(b), 1))
    result = times(builder, _product(builder, a, b, **transposed), node.attr("alpha", 1))
    if of_vectors:
        result = builder.reshape(result, shape_of(node.output()))
    return builder.emit("add", result, times(builder, bias[0], node.attr("beta", 1))) if bias else result


@lowers("dense", "keep_dims axis has_bias")
def _dense(builder: Builder, node: Node) -> Tensor:
    x, weights, *bias = operands(node)
    width = dims(weights)[1]
    result = builder.emit(
        "matmul", builder.reshape(x, (math.prod(shape_of(x)) // width, width)), weights, transpose_b=True
    )
    return builder.reshape(builder.emit("add", result, *bias) if bias else result, shape_of(node.output()))


class _Term(NamedTuple):
    """An einsum's operand, with a label for each axis."""

    tensor: Tensor
    labels: Sequence[str]

    def size(self, labels: Iterable[str]) -> list[int]:
        return [shape_of(self.tensor)[self.labels.index(label)] for label in labels]

    def arranged(self, builder: Builder, *groups: Sequence[str]) -> Tensor:
        """With one axis for each group of labels."""
        ordered = builder.transpose(self.tensor, [self.labels.index(label) for group in groups for label in group])
        return builder.reshape(ordered, [math.prod(self.size(group)) for group in groups])

    def summed(self, builder: Builder, kept: Iterable[str]) -> _Term:
        labels = [label for label in self.labels if label in kept]
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in labels)
        return _Term(builder.emit("reduce_sum", self.tensor, axes=axes), labels) if axes else self


def _labels(term: str, count: int) -> list[str]:
    """One label for each axis. Those under an ellipsis are numbered from its end."""
    before, dots, after = term.partition("...")
    return [*before, *(map(str, range(count - len(before + after), 0, -1)) if dots else ()), *after]


@lowers("einsum", "equation")
def _einsum(builder: Builder, node: Node) -> Tensor:
    spelt, arrow, spelt_result = node.attr("equation").replace(" ", "").partition("->")
    if not arrow:
        counts = Counter(spelt.replace(",", "").replace(".", ""))
        spelt_result = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))
    terms = []
    for text, x in zip(spelt.split(","), operands(node)):
        labels = _labels(text, rank(x))
        expressible(len(set(labels)) == len(labels), "it takes a diagonal")
        # Without its dimensions of 1, an operand broadcasts by not having the label.
        wide = {label: dim for label, dim in zip(labels, shape_of(x)) if dim != 1}
        terms.append(_Term(builder.reshape(x, list(wide.values())), list(wide)))
    shape = shape_of(node.output())
    wanted = [label for label, dim in zip(_labels(spelt_result, len(shape)), shape) if dim != 1]

    def contract(left: _Term, index: int) -> _Term:
        later = {*wanted, *(label for term in terms[index + 1 :] for label in term.labels)}
        return _contracted(builder, left, terms[index], later)

    result = functools.reduce(contract, range(1, len(terms)), terms[0]).summed(builder, wanted)
    return builder.reshape(builder.transpose(result.tensor, [result.labels.index(label) for label in wanted]), shape)


def _contracted(builder: Builder, a: _Term, b: _Term, later: set[str]) -> _Term:
    a, b = a.summed(builder, {*later, *b.labels}), b.summed(builder, {*later, *a.labels})
    shared = [label for label in a.labels if label in b.labels]
    stack, inner = [label for label in shared if label in later], [label for label in shared if label not in later]
    rows, columns = ([label for label in term.labels if label not in shared] for term in (a, b))
    leading = [stack] if stack else []
    product = builder.emit(
        "matmul", a.arranged(builder, *leading, rows, inner), b.arranged(builder, *leading, inner, columns)
    )
    return _Term(builder.reshape(product, a.size(stack + rows) + b.size(columns)), stack + rows + columns)
