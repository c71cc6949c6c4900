"""Operators that reorder, repeat or pad elements."""

import math

import numpy as np

from groupinfo.graph import Array, AtMost, Shape
from groupinfo.graph.dims import is_exactly
from groupinfo.ops.broadcasting import broadcast, with_rank
from groupinfo.ops.node import Node, from_end, require, shape_of
from groupinfo.ops.registry import Trait, operator
from groupinfo.ops.window import join_image, span_of, split_image


def permutation(node: Node) -> tuple[int, ...]:
    rank = len(node.shape())
    order = tuple(from_end(axis, rank) for axis in node.ints("perm", range(rank - 1, -1, -1)))
    require(sorted(order) == list(range(rank)), f"{list(order)} is no permutation of {rank} axes")
    return order


def _if_order_stays(node: Node) -> dict[int, int]:
    if node.input().shape is None or not node.known("perm"):
        return {}
    long_axes = [axis for axis in permutation(node) if not is_exactly(node.shape()[axis], 1)]
    return {0: 0} if long_axes == sorted(long_axes) else {}


def _if_nothing_is_added(node: Node) -> dict[int, int]:
    x, result = node.input(), node.output()
    return {0: 0} if x.exact and result.exact and math.prod(shape_of(x)) == math.prod(shape_of(result)) else {}


def _if_unpadded(node: Node) -> dict[int, int]:
    return {0: 0} if node.known("pads") and not any(node.ints("pads")) else {}


@operator("transpose", Trait.MOVES, value=lambda node, x: x.transpose(permutation(node)), views=_if_order_stays)
def _transpose(node: Node) -> Shape:
    """x; perm (left out: the axes reversed)."""
    shape = node.shape()
    return tuple(shape[axis] for axis in permutation(node))


@operator("reverse", Trait.MOVES, value=lambda node, x: np.flip(x, node.ints("axes")))
def _reverse(node: Node) -> Shape:
    """x; axes."""
    return node.shape()


def multiples_of(node: Node) -> Shape:
    """How often a tile repeats each axis of its result."""
    given = node.dims("multiples")
    missing = (1,) * (len(node.shape()) - len(given))
    return given + missing if node.attr("leading", False) else missing + given


@operator("tile", Trait.MOVES, value=lambda node, x: np.tile(x, multiples_of(node)), views=_if_nothing_is_added)
def _tile(node: Node) -> Shape:
    """x; multiples, leading (too few multiples are those of the first axes and not of the last)."""
    multiples = multiples_of(node)
    return tuple(dim * times for dim, times in zip(with_rank(node.shape(), len(multiples)), multiples))


@operator(
    "broadcast_to",
    Trait.MOVES,
    value=lambda node, x: np.broadcast_to(x, shape_of(node.output())),
    views=_if_nothing_is_added,
)
def _broadcast_to(node: Node) -> Shape:
    """x; shape (1 or -1 keeps x's dimension)."""
    return broadcast([node.shape(), tuple(1 if is_exactly(dim, -1) else dim for dim in node.dims("shape"))])


def pad_pairs(node: Node) -> list[tuple[int, int]]:
    """What a pad adds before and after each axis."""
    rank, amounts = len(node.shape()), node.dims("pads")
    axes = node.ints("axes", range(rank))
    require(len(amounts) == 2 * len(axes), f"it has {len(amounts)} pads for {len(axes)} axes")
    if node.attr("befores_first", False):
        listed = zip(amounts[: len(axes)], amounts[len(axes) :])
    else:
        listed = zip(amounts[::2], amounts[1::2])
    by_axis = {from_end(axis, rank): pair for axis, pair in zip(axes, listed)}
    return [by_axis.get(axis, (0, 0)) for axis in range(rank)]


def _padded(node: Node, x: Array) -> Array:
    pairs, mode = pad_pairs(node), node.attr("mode", "constant")
    kept = tuple(slice(max(0, -before), min(0, after) or None) for before, after in pairs)
    if mode == "constant":  # A crop may reach into what is added on the other side.
        return np.pad(x, np.maximum(pairs, 0), constant_values=node.numbers("value", 0)[0])[kept]
    padded: Array = np.pad(x[kept], np.maximum(pairs, 0), mode)
    return padded


@operator("pad", value=_padded, views=_if_unpadded)
def _pad(node: Node) -> Shape:
    """x; pads (pairs, unless befores_first), axes (optional), mode (numpy's name), value."""
    return tuple(dim + before + after for dim, (before, after) in zip(node.shape(), pad_pairs(node)))


@operator("spread")
def _spread(node: Node) -> Shape:
    """x; dilations, value (which fills the gaps)."""
    return tuple(span_of(dim, step) for dim, step in zip(node.shape(), node.ints("dilations"), strict=True))


def _divided(dim: int, divisor: int) -> int:
    require(isinstance(dim, AtMost) or dim % divisor == 0, f"{dim} is no multiple of {divisor}")
    return dim // divisor


@operator("depth_to_space", Trait.MOVES)
def _depth_to_space(node: Node) -> Shape:
    """x; block, channels_last, mode ("DCR" or "CRD")."""
    block = node.integer("block")
    batch, spatial, channels = split_image(node, node.shape())
    return join_image(node, batch, [dim * block for dim in spatial], _divided(channels, block ** len(spatial)))


@operator("space_to_depth", Trait.MOVES)
def _space_to_depth(node: Node) -> Shape:
    """x; block, channels_last."""
    block = node.integer("block")
    batch, spatial, channels = split_image(node, node.shape())
    return join_image(node, batch, [_divided(dim, block) for dim in spatial], channels * block ** len(spatial))


def _blocks(node: Node, margins: str) -> tuple[tuple[int, ...], list[int]]:
    """The block, and the sum of both margins, along each blocked axis. One number is the block of every axis."""
    amounts, block = node.dims(margins), node.ints("block")
    totals = [before + after for before, after in zip(amounts[::2], amounts[1::2])]
    return block * len(totals) if len(block) == 1 else block, totals


@operator("space_to_batch")
def _space_to_batch(node: Node) -> Shape:
    """x; block, pads (pairs)."""
    shape, (block, pads) = node.shape(), _blocks(node, "pads")
    spatial = [_divided(dim + pad, size) for dim, pad, size in zip(shape[1:], pads, block)]
    return (shape[0] * math.prod(block), *spatial, *shape[1 + len(block) :])


@operator("batch_to_space", Trait.MOVES)
def _batch_to_space(node: Node) -> Shape:
    """x; block, crops (pairs)."""
    shape, (block, crops) = node.shape(), _blocks(node, "crops")
    spatial = [dim * size - crop for dim, crop, size in zip(shape[1:], crops, block)]
    return (_divided(shape[0], math.prod(block)), *spatial, *shape[1 + len(block) :])


@operator("invert_permutation", value=lambda _, order: np.argsort(order))
def _invert_permutation(node: Node) -> Shape:
    """A permutation."""
    return node.shape()
