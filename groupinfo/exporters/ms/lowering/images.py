"""Convolution and pooling, which the runtime has for two-dimensional images with the channels last."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from groupinfo.exporters.ms.builder import Builder, dim, dims, expressible, inverse, operands, rank
from groupinfo.exporters.ms.lowering.registry import lowers
from groupinfo.graph import Array, Tensor
from groupinfo.ops import OPERATORS, Node
from groupinfo.ops.convolution import filter_of
from groupinfo.ops.node import shape_of
from groupinfo.ops.window import Slide, per_axis, split_image

_T = TypeVar("_T")

_WINDOW = "channels_last kernel strides dilations padding"
_CONVOLUTION = f"{_WINDOW} filter_layout groups in_channel out_channel"


def _on_nhwc(builder: Builder, node: Node, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function of an NHWC image to the first operand, where a sequence is an image of one row."""
    x, count = node.input(), rank(node.input())
    expressible(count in (3, 4), "the runtime has it only in one and two dimensions")
    perm = list(range(count)) if node.attr("channels_last") else [0, *range(2, count), 1]
    x = builder.transpose(x, perm)
    if count == 3:
        result = function(builder.reshape(x, (shape_of(x)[0], 1, *shape_of(x)[1:])))
        result = builder.reshape(result, (shape_of(result)[0], *shape_of(result)[2:]))
    else:
        result = function(x)
    return builder.transpose(result, inverse(perm))


def _in_two(values: Sequence[_T], neutral: _T) -> tuple[_T, ...]:
    return (neutral,) * (2 - len(values)) + tuple(values)


def _slides(node: Node) -> tuple[Slide, ...]:
    window = OPERATORS[node.op.kind].window
    assert window
    dims(node.input(), slice(1, None))
    return _in_two(window(node).slides, Slide(1, 1, 1, 1, 0, 0, 1))


def _window_attrs(node: Node, slides: Sequence[Slide]) -> dict[str, Any]:
    """Explicit padding, enough for a last window that `ceil` lets hang over the end."""
    attrs = {
        "channels_last": True,
        "kernel": tuple(slide.kernel for slide in slides),
        "strides": tuple(slide.stride for slide in slides),
        "dilations": tuple(slide.dilation for slide in slides),
    }
    reaches = [(slide.count - 1) * slide.stride + slide.span - slide.before - slide.size for slide in slides]
    return {**attrs, "padding": tuple((s.before, max(s.after, reach)) for s, reach in zip(slides, reaches))}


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
    def convolve(x: Tensor) -> Tensor:
        weights, channels = _filter(builder, node, "OSI"), int(split_image(node, node.shape())[2])
        attrs = {"groups": channels // dims(weights)[3], "in_channel": channels, "out_channel": dims(weights)[0]}
        attrs |= _window_attrs(node, _slides(node))
        return builder.emit("conv", x, weights, *operands(node)[2:], filter_layout="OSI", **attrs)

    return _on_nhwc(builder, node, convolve)


def is_grouped(conv: Node) -> bool:
    """Whether a lowered convolution is neither plain nor depthwise. The runtime then runs each group by itself."""
    return conv.attr("groups") != 1 and not conv.attr("groups") == conv.attr("in_channel") == conv.attr("out_channel")


def _ungrouped(groups: int, weights: Array) -> Array:
    """A transposed convolution's filter with zeros between its groups."""
    inputs, *kernel, outputs = weights.shape
    blocks = (
        weights.reshape(groups, inputs // groups, *kernel, 1, outputs)
        * np.eye(groups, dtype=weights.dtype)[:, None, None, None, :, None]
    )
    return blocks.reshape(inputs, *kernel, groups * outputs)


def _transposed_margins(node: Node) -> list[tuple[int, int]]:
    """What is cut from both ends of the whole result along each spatial axis. Less than 0 adds zeros."""
    sizes, wanted = (split_image(node, shape_of(tensor))[1] for tensor in (node.input(), node.output()))
    count, padding = len(sizes), node.attr("padding", "valid")
    strides, dilations = per_axis(node, "strides", count), per_axis(node, "dilations", count)
    margins = []
    for axis, (kernel, extra) in enumerate(zip(filter_of(node).kernel, per_axis(node, "output_padding", count, 0))):
        excess = (sizes[axis] - 1) * strides[axis] + (kernel - 1) * dilations[axis] + 1 - wanted[axis]
        total = max(0, excess + extra)
        befores = {"valid": 0, "same": total // 2, "same_lower": total - total // 2}
        before = befores[padding] if isinstance(padding, str) else padding[axis][0]
        margins.append((before, excess - before))
    return margins


@lowers("conv_transpose", f"{_CONVOLUTION} output_padding output_shape")
def _conv_transpose(builder: Builder, node: Node) -> Tensor:
    def convolve(x: Tensor) -> Tensor:
        dims(x, slice(1, None)), dims(node.output(), slice(1, None))
        weights, outputs = _filter(builder, node, "ISO"), split_image(node, shape_of(node.output()))[2]
        if (groups := outputs // dims(weights)[3]) > 1:
            expressible(weights.constant, "it is grouped and its filter is not constant")
            weights = builder.computed(partial(_ungrouped, groups), weights, shape=(*dims(weights)[:3], outputs))
        margins, count = _in_two(_transposed_margins(node), (0, 0)), rank(node.input()) - 2
        attrs = {
            **{name: _in_two(per_axis(node, name, count), 1) for name in ("strides", "dilations")},
            "padding": tuple((before, max(0, after)) for before, after in margins),
            "output_padding": tuple(max(0, -after) for _, after in margins),
            "kernel": dims(weights)[1:3],
            "groups": 1,
            "in_channel": dim(x, 3),
            "out_channel": outputs,
        }
        bias = operands(node)[2:]
        return builder.emit("conv_transpose", x, weights, *bias, channels_last=True, filter_layout="ISO", **attrs)

    return _on_nhwc(builder, node, convolve)


def _inside_share(slide: Slide) -> Array:
    """For each window, the share of its cells within the padded image that are in the image itself."""
    cells = np.arange(slide.count)[:, None] * slide.stride - slide.before + np.arange(slide.kernel)
    share: Array = ((cells >= 0) & (cells < slide.size)).sum(1) / (cells < slide.size + slide.after).sum(1)
    return share


@lowers("max_pool avg_pool", f"{_WINDOW} ceil truncates counts_padding column_major")
def _pool(builder: Builder, node: Node) -> Tensor:
    def pool(x: Tensor) -> Tensor:
        slides = _slides(node)
        expressible(all(slide.dilation == 1 for slide in slides), "it is dilated")
        expressible(all(max(s.before, s.after) < s.kernel for s in slides), "a window lies wholly in the padding")
        result = builder.emit(node.op.kind, x, **_window_attrs(node, slides))
        if (
            node.op.kind == "avg_pool"
            and node.attr("counts_padding", False)
            and any(s.before or s.after for s in slides)
        ):
            shares = np.outer(*map(_inside_share, slides))[None, :, :, None]
            return builder.emit("mul", result, builder.constant(shares, x.dtype, "shares"))
        return result

    if not node.given("kernel") and rank(node.input()) > 4:
        axes = range(1, rank(node.input()) - 1) if node.attr("channels_last") else range(2, rank(node.input()))
        kind = "reduce_mean" if node.op.kind == "avg_pool" else "reduce_max"
        return builder.emit(kind, node.input(), axes=tuple(axes), keep_dims=True)
    return _on_nhwc(builder, node, pool)
