"""Operators that only move elements."""

import math
from collections import ChainMap
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible, inverse, operands, rank
from groupinfo.exporters.ms.lowering.elementwise import along, scalar, select
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import AtMost, Shape, Tensor, Unknown
from groupinfo.graph.dims import is_exact
from groupinfo.ops import OPERATORS, Node
from groupinfo.ops.node import shape_of
from groupinfo.ops.rearranging import multiples_of, pad_pairs, permutation
from groupinfo.ops.registry import Box

type Pairs = Sequence[tuple[int, int]]


_ANY_SIZE = 2**31 - 1
"""Stands for an open dimension in a box, which has to take all of it."""


def take(builder: Builder, x: Tensor, indices: Sequence[int], axis: int) -> Tensor:
    expressible(dim(x, axis), "its operand is empty")
    if list(indices) == list(range(dim(x, axis))):
        return x
    return builder.emit("gather", x, builder.constant(indices, "int32", "indices"), axis=axis)


def _extent(x: Tensor) -> Shape:
    return tuple(_ANY_SIZE if isinstance(size, AtMost) else size for size in shape_of(x))


def _cut(builder: Builder, x: Tensor, box: Box) -> Tensor:
    if not all(box):
        return builder.constant(np.zeros([len(part) for part in box[: len(dims(x))]]), x.dtype)
    forward = [part if part.step > 0 else part[::-1] for part in box]
    if partial := [axis for axis, (part, size) in enumerate(zip(forward, _extent(x))) if len(part) != size]:
        for axis in partial:
            dim(x, axis)  # Refuses an open dimension.
        begin, end, strides = zip(*((part[0], part[-1] + 1, part.step if len(part) > 1 else 1) for part in forward))
        x = builder.emit("strided_slice", x, begin=begin, end=end, strides=strides)
    for axis, part in enumerate(box):
        if part.step < 0:
            x = take(builder, x, range(dim(x, axis))[::-1], axis)
    return x


def cut_along(builder: Builder, x: Tensor, axis: int, start: int, length: int, step: int = 1) -> Tensor:
    box = tuple(
        range(start, start + length * step, step) if at == axis else range(size) for at, size in enumerate(_extent(x))
    )
    return builder.once(("cut", x.name, box), lambda: _cut(builder, x, box))


def cropped(builder: Builder, x: Tensor, margins: Pairs) -> Tensor:
    return _cut(builder, x, tuple(range(before, size - after) for size, (before, after) in zip(_extent(x), margins)))


def split(builder: Builder, x: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    wide = tuple(filter(None, sizes))
    attrs = {"axis": axis, "sizes": wide, "output_num": len(wide)}
    parts = iter(builder.emit_many("split", [x], [None] * len(wide), attrs) if len(wide) > 1 else [x])
    return [
        next(parts) if size else builder.constant(np.zeros((*dims(x)[:axis], 0, *dims(x)[axis + 1 :])), x.dtype)
        for size in sizes
    ]


def _boxes(node: Node) -> list[Box]:
    x, cuts = node.input(), OPERATORS[node.op.kind].cuts
    assert cuts
    return cuts(Node(node.op, ChainMap({x.name: replace(x, shape=_extent(x))}, node.tensors)))  # type: ignore[arg-type]


@lowers("identity reshape flatten squeeze unsqueeze", "shape copy_zeros ignored axis axes empty_is_all")
def _view(builder: Builder, node: Node) -> Tensor:
    return builder.reshape(node.input(), shape_of(node.output()))


@lowers("transpose", "perm")
def _transpose(builder: Builder, node: Node) -> Tensor:
    return builder.transpose(node.input(), permutation(node))


@lowers("broadcast_to", "shape")
def _broadcast_to(builder: Builder, node: Node) -> Tensor:
    return builder.broadcast(node.input(), shape_of(node.output()))


@lowers("slice_axes", "starts ends axes steps")
@lowers(
    "strided_slice", "begin end strides begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask relative_end"
)
def _strided_slice(builder: Builder, node: Node) -> Tensor:
    return builder.reshape(_cut(builder, node.input(), _boxes(node)[0]), shape_of(node.output()))


@lowers("slice", "begin size axes")
def _slice(builder: Builder, node: Node) -> Tensor:
    if node.known("begin"):
        return _strided_slice(builder, node)
    x, begins = node.input(), builder.cast(node.param("begin"), "int32")
    for position, (axis, size) in enumerate(zip(node.ints("axes", range(rank(x))), node.ints("size"))):
        expressible(size > 0, "the size of its result depends on the data")
        if size != dim(x, axis):
            offsets = builder.constant(np.arange(size), "int32")
            x = builder.emit(
                "gather",
                x,
                builder.emit("add", cut_along(builder, begins, 0, position, 1), offsets),
                axis=axis % rank(x),
            )
    return x


@lowers("split unstack", "axis sizes uneven count output_num")
def _split(builder: Builder, node: Node) -> list[Tensor]:
    x = node.input()
    axis = node.axis(rank(x), 0)
    dim(x, axis)  # Refuses an open dimension.
    parts = split(builder, x, axis, [len(box[axis]) for box in _boxes(node)])
    return [
        builder.reshape(part, shape_of(node.tensors[name])) if name else part
        for part, name in zip(parts, node.op.outputs)
    ]


@lowers("concat", "axis")
def _concat(builder: Builder, node: Node) -> Tensor:
    members = [member for member in operands(node) if member.nbytes != 0]
    expressible(members, "its result is empty")
    members = [builder.with_rank(member, 1) for member in members]
    return builder.emit("concat", *members, axis=node.axis(rank(members[0])))


@lowers("stack", "axis count")
def _stack(builder: Builder, node: Node) -> Tensor:
    axis, members = node.axis(rank(node.input()) + 1, 0), operands(node)
    if len(members) == 1:
        return builder.reshape(members[0], shape_of(node.output()))
    return builder.emit("stack", *members, axis=axis)


@lowers("reverse", "axes")
def _reverse(builder: Builder, node: Node) -> Tensor:
    x = node.input()
    for axis in node.ints("axes"):
        x = take(builder, x, range(dim(x, axis))[::-1], axis % rank(x))
    return x


@lowers("tile", "multiples leading")
def _tile(builder: Builder, node: Node) -> Tensor:
    multiples = multiples_of(node)
    if not is_exact(multiples):
        raise Unknown
    expressible(all(multiples), "its result is empty")
    x = builder.with_rank(node.input(), len(multiples))
    return builder.emit("tile", x, multiples=multiples) if max(multiples, default=1) > 1 else x


def padded(builder: Builder, x: Tensor, pairs: Pairs, value: float = 0) -> Tensor:
    if x.dtype != "int32":
        flat = tuple(amount for pair in pairs for amount in pair)
        return builder.emit("pad", x, grid=x.quantization, pads=flat, value=value) if any(flat) else x
    # The runtime pads no integers, and a float would not hold them all.
    for axis, (before, after) in enumerate(pairs):
        if before or after:
            places = np.pad(np.arange(dim(x, axis)), (before, after), constant_values=-1)
            outside = along(builder, builder.constant(places < 0, "bool"), axis, rank(x))
            x = select(builder, outside, value, take(builder, x, places.clip(0).tolist(), axis))
    return x


@lowers("pad", "pads befores_first axes mode value")
def _pad(builder: Builder, node: Node) -> Tensor:
    if not node.known("pads"):
        raise Unknown
    x, mode = node.input(), node.attr("mode", "constant")
    crops, pairs = ([(max(0, sign * a), max(0, sign * b)) for a, b in pad_pairs(node)] for sign in (-1, 1))
    if mode == "constant":
        return cropped(builder, padded(builder, x, pairs, node.numbers("value", 0)[0]), crops)
    expressible(mode in ("reflect", "symmetric", "edge", "wrap"), f"it pads in the mode {mode}")
    x = cropped(builder, x, crops)
    for axis, pair in enumerate(pairs):
        if any(pair):
            x = take(builder, x, np.pad(np.arange(dim(x, axis)), pair, mode).tolist(), axis)
    return x


@lowers("fill fill_like", "shape value data_type")
def _fill(builder: Builder, node: Node) -> Tensor:
    result = node.output()
    return builder.broadcast(scalar(builder, node, "value", 0, result.dtype), shape_of(result))


def _rearranged(builder: Builder, x: Tensor, parts: Sequence[int], perm: Sequence[int], shape: Sequence[int]) -> Tensor:
    return builder.reshape(builder.transpose(builder.reshape(x, parts), perm), shape)


@lowers("depth_to_space space_to_depth", "block channels_last mode")
def _depth_and_space(builder: Builder, node: Node) -> Tensor:
    """Both directions, layouts and orders are one transposition between two ways to spell the axes."""
    spreads = node.op.kind == "depth_to_space"
    deep = shape_of(node.input() if spreads else node.output())
    expressible(len(deep) == 4, "it is not on a two-dimensional image")
    block, last = node.integer("block"), node.attr("channels_last")
    sizes = dict(zip("nhwc" if last else "nchw", deep), y=block, x=block)
    sizes["c"] //= block * block
    depth = "cyx" if node.attr("mode", "DCR") == "CRD" else "yxc"
    spellings = (f"nhw{depth}", "nhywxc") if last else (f"n{depth}hw", "nchywx")
    old, new = spellings if spreads else spellings[::-1]
    return _rearranged(
        builder, node.input(), [sizes[a] for a in old], [old.index(a) for a in new], shape_of(node.output())
    )


@lowers("batch_to_space space_to_batch", "block pads crops")
def _batch_and_space(builder: Builder, node: Node) -> Tensor:
    spreads = node.op.kind == "batch_to_space"
    x, flat = node.input(), node.ints("crops" if spreads else "pads")
    count, block = len(flat) // 2, node.ints("block")
    block = block * count if len(block) == 1 else block
    margins = [(0, 0), *zip(flat[::2], flat[1::2]), *[(0, 0)] * (rank(x) - 1 - count)]
    batch, *batched = dims(x if spreads else node.output())
    # The axes are: each block, the batch, each blocked axis, and all the rest.
    parts = [*block, batch // math.prod(block), *batched[:count], math.prod(batched[count:])]
    perm = [count, *(at for axis in range(count) for at in (count + 1 + axis, axis)), 2 * count + 1]
    if spreads:
        shape = [parts[count], *(dim * size for dim, size in zip(batched, block)), *batched[count:]]
        return cropped(builder, _rearranged(builder, x, parts, perm, shape), margins)
    spread = [parts[axis] for axis in perm]
    return _rearranged(builder, padded(builder, x, margins), spread, inverse(perm), [batch, *batched])
