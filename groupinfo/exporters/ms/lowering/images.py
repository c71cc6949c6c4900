"""Convolution and pooling, which the runtime has for two-dimensional images with the channels last."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible, inverse, operands, rank
from groupinfo.exporters.ms.lowering.elementwise import along
from groupinfo.exporters.ms.lowering.movement import cut_along, padded
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Array, Tensor
from groupinfo.ops import OPERATORS, Node
from groupinfo.ops.convolution import filter_of
from groupinfo.ops.node import shape_of
from groupinfo.ops.window import Slide, per_axis, span_of, split_image

_WINDOW = "channels_last kernel strides dilations padding"
_CONVOLUTION = f"{_WINDOW} filter_layout groups in_channel out_channel"


def _channels_last(builder: Builder, node: Node, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function to the first operand with its channels last, where a sequence is an image of one row."""
    x, count = node.input(), rank(node.input())
    perm = list(range(count)) if node.attr("channels_last") else [0, *range(2, count), 1]
    x = builder.transpose(x, perm)
    if count == 3:
        result = function(builder.reshape(x, (shape_of(x)[0], 1, *shape_of(x)[1:])))
        result = builder.reshape(result, (shape_of(result)[0], *shape_of(result)[2:]))
    else:
        result = function(x)
    return builder.transpose(result, inverse(perm))


def _in_two[T](values: Sequence[T], neutral: T) -> tuple[T, ...]:
    return (neutral,) * (2 - len(values)) + tuple(values)


def _slides(node: Node) -> tuple[Slide, ...]:
    window = OPERATORS[node.op.kind].window
    assert window
    dims(node.input(), slice(1, None))  # Refuses an open dimension.
    return _in_two(window(node).slides, Slide(1, 1, 1, 1, 0, 0, 1))


def _padding(slide: Slide) -> tuple[int, int]:
    """Enough for a last window that hangs over the end."""
    return slide.before, max(slide.after, (slide.count - 1) * slide.stride + slide.span - slide.before - slide.size)


def _window_attrs(slides: Sequence[Slide]) -> dict[str, Any]:
    return {
        "channels_last": True,
        "kernel": tuple(slide.kernel for slide in slides),
        "strides": tuple(slide.stride for slide in slides),
        "dilations": tuple(slide.dilation for slide in slides),
        "padding": tuple(map(_padding, slides)),
    }


def _taps(builder: Builder, x: Tensor, axis: int, slide: Slide, filler: float) -> Iterator[Tensor]:
    """For each cell of a window along one axis, what it sees at all the window's positions."""
    x = padded(builder, x, [_padding(slide) if at == axis else (0, 0) for at in range(rank(x))], filler)
    return (
        cut_along(builder, x, axis, cell * slide.dilation, slide.count, slide.stride) for cell in range(slide.kernel)
    )


def _filter(builder: Builder, node: Node, layout: str) -> Tensor:
    """The filter in another layout, with two spatial axes."""
    weights, stored = node.input(1), node.attr("filter_layout")
    spatial = rank(weights) - 2
    if "M" in stored:
        merged = (1, filter_of(node).outputs) if layout == "OSI" else dims(weights)[-2:][::-1]
        expressible(stored == "SCM" and (layout == "OSI" or merged[0] == 1), "of the layout of its filter")
        weights, stored = builder.reshape(weights, (*dims(weights)[:-2], *merged)), "SIO" if layout == "OSI" else "SOI"
    axes = stored.replace("S", "S" * spatial)
    weights = builder.transpose(weights, [at for letter in layout for at, axis in enumerate(axes) if axis == letter])
    first, *kernel, last = dims(weights)
    return builder.reshape(weights, (first, *_in_two(kernel, 1), last))


@lowers("conv", _CONVOLUTION)
def _conv(builder: Builder, node: Node) -> Tensor:
    weights, slides, bias = _filter(builder, node, "OSI"), _slides(node), operands(node)[2:]

    def convolve(x: Tensor, weights: Tensor, *bias: Tensor) -> Tensor:
        attrs: dict[str, Any] = {
            "groups": dim(x, 3) // dim(weights, 3),
            "in_channel": dim(x, 3),
            "out_channel": dim(weights, 0),
        }
        return builder.emit("conv", x, weights, *bias, filter_layout="OSI", **attrs, **_window_attrs(slides[-2:]))

    def by_planes(x: Tensor) -> Tensor:
        """A volume's convolution is the sum of one for each plane of its filter."""
        parts = []
        for index, planes in enumerate(_taps(builder, x, 1, slides[0], 0)):
            plane = builder.reshape(cut_along(builder, weights, 1, index, 1), (dim(weights, 0), *dims(weights)[2:]))
            images = builder.reshape(planes, (math.prod(shape_of(planes)[:2]), *shape_of(planes)[2:]))
            parts.append(convolve(images, plane, *(bias if index == 0 else ())))
        total = reduce(partial(builder.emit, "add"), parts)
        return builder.reshape(total, (shape_of(x)[0], slides[0].count, *shape_of(total)[1:]))

    expressible(len(slides) <= 3, "it has more than three spatial axes")
    return _channels_last(builder, node, by_planes if len(slides) == 3 else lambda x: convolve(x, weights, *bias))


def is_grouped(conv: Node) -> bool:
    """Whether a lowered convolution is neither plain nor depthwise. The runtime then runs each group by itself."""
    return conv.attr("groups") != 1 and not conv.attr("groups") == conv.attr("in_channel") == conv.attr("out_channel")


def _ungrouped(groups: int, weights: Array) -> Array:
    """A transposed convolution's filter with zeros between its groups."""
    inputs, *kernel, outputs = weights.shape
    blocks: Array = (
        weights.reshape(groups, inputs // groups, *kernel, 1, outputs)
        * np.eye(groups, dtype=weights.dtype)[:, None, None, None, :, None]
    )
    return blocks.reshape(inputs, *kernel, groups * outputs)


def _spread_out(shape: Sequence[int], dilations: Sequence[int], weights: Array) -> Array:
    """A dilated filter with its holes as zeros, since some of the runtime's kernels do not dilate."""
    spread = np.zeros(shape, weights.dtype)
    spread[:, :: dilations[0], :: dilations[1]] = weights
    return spread


def _transposed_margins(node: Node) -> list[tuple[int, int]]:
    """What is cut from both ends of the whole result along each spatial axis. Less than 0 adds zeros."""
    sizes, wanted = (
        split_image(node, (1, *dims(tensor, slice(1, None))))[1] for tensor in (node.input(), node.output())
    )
    count, padding = len(sizes), node.attr("padding", "valid")
    strides, dilations = per_axis(node, "strides", count), per_axis(node, "dilations", count)
    margins = []
    for axis, (kernel, extra) in enumerate(zip(filter_of(node).kernel, per_axis(node, "output_padding", count, 0))):
        excess = (sizes[axis] - 1) * strides[axis] + span_of(kernel, dilations[axis]) - wanted[axis]
        total = max(0, excess + extra)
        befores = {"valid": 0, "same": total // 2, "same_lower": total - total // 2}
        before = befores[padding] if isinstance(padding, str) else padding[axis][0]
        margins.append((before, excess - before))
    return margins


@lowers("conv_transpose", f"{_CONVOLUTION} output_padding output_shape")
def _conv_transpose(builder: Builder, node: Node) -> Tensor:
    def convolve(x: Tensor) -> Tensor:
        weights, outputs = _filter(builder, node, "ISO"), split_image(node, shape_of(node.output()))[2]
        if (groups := outputs // dims(weights)[3]) > 1:
            expressible(weights.constant, "it is grouped and its filter is not constant")
            weights = builder.computed(partial(_ungrouped, groups), weights, shape=(*dims(weights)[:3], outputs))
        margins, count = _in_two(_transposed_margins(node), (0, 0)), rank(node.input()) - 2
        if (dilations := _in_two(per_axis(node, "dilations", count), 1)) != (1, 1):
            expressible(weights.constant, "it is dilated and its filter is not constant")
            spans = [span_of(size, step) for size, step in zip(dims(weights)[1:3], dilations)]
            shape = (dims(weights)[0], *spans, outputs)
            weights = builder.computed(partial(_spread_out, shape, dilations), weights, shape=shape)
        attrs: dict[str, Any] = {
            "strides": _in_two(per_axis(node, "strides", count), 1),
            "dilations": (1, 1),
            "padding": tuple((before, max(0, after)) for before, after in margins),
            "output_padding": tuple(max(0, -after) for _, after in margins),
            "kernel": dims(weights)[1:3],
            "groups": 1,
            "in_channel": dim(x, 3),
            "out_channel": outputs,
        }
        bias = operands(node)[2:]
        return builder.emit("conv_transpose", x, weights, *bias, channels_last=True, filter_layout="ISO", **attrs)

    expressible(rank(node.input()) <= 4, "it has more than two spatial axes")
    return _channels_last(builder, node, convolve)


def _cells(slide: Slide, counts_padding: bool) -> Array:
    """For each window, how many cells its mean is over."""
    cells = np.arange(slide.count)[:, None] * slide.stride - slide.before + np.arange(slide.kernel) * slide.dilation
    counted = cells < slide.size + slide.after if counts_padding else (cells >= 0) & (cells < slide.size)
    counts: Array = counted.sum(1)
    return counts


def _pooled_by_axis(builder: Builder, node: Node, x: Tensor) -> Tensor:
    """Any pooling, as one along each axis in turn."""
    for axis, slide in enumerate(_slides(node), 1):
        if node.op.kind == "max_pool":
            x = reduce(partial(builder.emit, "maximum"), _taps(builder, x, axis, slide, -np.inf))
        else:
            total = reduce(partial(builder.emit, "add"), _taps(builder, x, axis, slide, 0))
            cells = builder.constant(_cells(slide, node.attr("counts_padding", False)), x.dtype, "cells")
            x = builder.emit("div", total, along(builder, cells, axis, rank(x)))
    return x


def _pooled(builder: Builder, node: Node, x: Tensor) -> Tensor:
    slides = _slides(node)
    if len(slides) > 2 or any(slide.dilation > 1 or max(_padding(slide)) >= slide.kernel for slide in slides):
        return _pooled_by_axis(builder, node, x)
    result = builder.emit(node.op.kind, x, **_window_attrs(slides))
    if node.op.kind == "avg_pool" and node.attr("counts_padding", False) and any(s.before or s.after for s in slides):
        shares = np.outer(*(_cells(slide, False) / _cells(slide, True) for slide in slides))[None, :, :, None]
        return builder.emit("mul", result, builder.constant(shares, x.dtype, "shares"))
    return result


@lowers("max_pool avg_pool", f"{_WINDOW} ceil overhangs truncates counts_padding column_major")
def _pool(builder: Builder, node: Node) -> Tensor:
    if not node.given("kernel") and rank(node.input()) > 4:
        axes = range(1, rank(node.input()) - 1) if node.attr("channels_last") else range(2, rank(node.input()))
        kind = "reduce_mean" if node.op.kind == "avg_pool" else "reduce_max"
        return builder.emit(kind, node.input(), axes=tuple(axes), keep_dims=True)
    return _channels_last(builder, node, partial(_pooled, builder, node))
