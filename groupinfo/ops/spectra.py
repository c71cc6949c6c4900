"""Fourier transforms whose complex numbers are a last axis of two reals, and what goes with them."""

from groupinfo.graph import Shape
from groupinfo.ops.node import Node
from groupinfo.ops.registry import operator


def _bins(node: Node, length: int) -> int:
    return length // 2 + 1 if node.attr("one_sided") else length


@operator("paired_dft")
def _paired_dft(node: Node) -> Shape:
    """x; axis, length (optional), inverse, one_sided (the spectrum is the half that a real signal needs)."""
    dims = list(node.shape())
    axis = node.axis(len(dims))
    to_real = node.attr("inverse") and node.attr("one_sided")
    length = node.dims("length")[0] if node.given("length") else 2 * (dims[axis] - 1) if to_real else dims[axis]
    dims[axis] = length if to_real else _bins(node, length)
    return (*dims[:-1], 1 if to_real else 2)


@operator("paired_stft")
def _paired_stft(node: Node) -> Shape:
    """x [batch, samples, ...], window (optional); step, length (left out: the window's, or x's), one_sided."""
    batch, samples = node.shape()[:2]
    length = node.dims("length")[0] if node.given("length") else node.shape(1)[0] if node.has(1) else samples
    return batch, (samples - length) // node.dims("step")[0] + 1, _bins(node, length), 2


@operator("mel_matrix", dtype=("float32",))
def _mel_matrix(node: Node) -> Shape:
    """Any operands; bands, length (of the transform)."""
    return node.dims("length")[0] // 2 + 1, node.dims("bands")[0]
