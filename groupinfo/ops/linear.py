"""Matrix products."""

import math
from collections import Counter

from groupinfo.graph import Array, Shape, Unknown
from groupinfo.graph.dims import is_exact
from groupinfo.ops.broadcasting import broadcast
from groupinfo.ops.node import Mismatch, Node, require, shape_of
from groupinfo.ops.registry import Trait, operator


def _factor(node: Node, index: int, letter: str) -> Shape:
    shape = node.shape(index)
    require(shape, "it multiplies a scalar")
    if len(shape) > 2 and node.attr(f"rows_first_{letter}", False):
        shape = (*shape[1:-1], shape[0], shape[-1])
    transposed = len(shape) > 1 and node.attr(f"transpose_{letter}", False)
    return (*shape[:-2], shape[-1], shape[-2]) if transposed else shape


def _check_inner(a: int, b: int) -> None:
    if a != b and is_exact((a, b)):
        raise Mismatch(f"it multiplies {a} columns by {b} rows")


def _product(node: Node, a: Array, b: Array, bias: Array | None = None) -> Array:
    if node.op.params:
        raise Unknown
    a, b = (x.swapaxes(-1, -2) if node.attr(flag, False) else x for x, flag in ((a, "transpose_a"), (b, "transpose_b")))
    product: Array = node.attr("alpha", 1) * (a @ b) + (0 if bias is None else node.attr("beta", 1) * bias)
    return product


def _matmul_macs(node: Node) -> int:
    return math.prod(shape_of(node.output())) * _factor(node, 0, "a")[-1]


@operator("matmul", Trait.BY_ROWS, value=_product, macs=_matmul_macs)
def _matmul(node: Node) -> Shape:
    """a, b, bias; transpose_a, transpose_b, alpha and beta (factors on the product and the bias), activation."""
    a, b = _factor(node, 0, "a"), _factor(node, 1, "b")
    _check_inner(a[-1], b[-2] if len(b) > 1 else b[0])
    return broadcast([a[:-2], b[:-2]]) + a[-2:-1] + (b[-1:] if len(b) > 1 else ())


@operator("extended_matmul")
def _extended_matmul(node: Node) -> Shape:
    """a, b, any others; as matmul, and rows_first_a and rows_first_b (the first axis goes behind the batch axes).

    It does more than a matmul, so only its size is known."""
    return _matmul(node)


@operator("grouped_matmul")
def _grouped_matmul(node: Node) -> Shape:
    """x [rows, in], one matrix for each group, each row's groups, any others; transpose_b."""
    return (*node.shape(2), _factor(node, 1, "b")[-1])


@operator("dense", Trait.BY_ROWS, macs=lambda node: math.prod(shape_of(node.output())) * node.shape(1)[1])
def _dense(node: Node) -> Shape:
    """x, weights [out, in], bias; keep_dims or axis (the leading axes that stay; else they become one), activation."""
    shape, (outputs, inputs) = node.shape(), node.shape(1)
    if node.attr("keep_dims", False) or node.given("axis"):
        axis = node.axis(len(shape), -1)
        _check_inner(math.prod(shape[axis:]), inputs)
        return (*shape[:axis], outputs)
    require(not is_exact(shape) or math.prod(shape) % inputs == 0, f"its input does not make rows of {inputs}")
    return math.prod(shape) // inputs, outputs


@operator("packed_matmul", Trait.BY_ROWS, macs=lambda node: math.prod(node.shape()) * node.attr("outputs"))
def _packed_matmul(node: Node) -> Shape:
    """x, weights in a packing of the file's own, any others; inputs and outputs (the size of the unpacked matrix)."""
    _check_inner(node.shape()[-1], node.attr("inputs"))
    return (*node.shape()[:-1], node.attr("outputs"))


@operator("einsum")
def _einsum(node: Node) -> Shape:
    """Any number of operands; equation."""
    terms, arrow, result = node.attr("equation").replace(" ", "").replace("...", ".").partition("->")
    sizes: dict[str, Shape] = {}
    for term, shape in zip(terms.split(","), node.shapes(), strict=True):
        spare = len(shape) - len(term.replace(".", ""))
        require(spare == 0 or (spare > 0 and "." in term), f"{term} does not fit rank {len(shape)}")
        for letter in term:
            width = spare if letter == "." else 1
            sizes[letter], shape = broadcast([sizes.get(letter, ()), shape[:width]]), shape[width:]
    if not arrow:
        counts = Counter(terms.replace(",", ""))
        result = "".join(sorted(letter for letter, count in counts.items() if count == 1 or letter == "."))
    return tuple(dim for letter in result for dim in (sizes.get(".", ()) if letter == "." else sizes[letter]))
