"""Convolution and pooling, in any number of spatial dimensions. `window.sliding` lists their common attributes."""

import math

from msgspec import Struct

from groupinfo.graph import AtMost, Shape
from groupinfo.graph.dims import is_exact
from groupinfo.ops.node import Mismatch, Node, require, shape_of
from groupinfo.ops.registry import Result, operator
from groupinfo.ops.window import Window, join_image, per_axis, sliding, span_of, split_image


class Filter(Struct, frozen=True):
    """A filter's dimensions under the letters of the attribute `filter_layout`, such as "SIO" or "OIS".

    S stands for all spatial axes, I for input and O for output channels. A depthwise filter may have C and M instead:
    the channels, and the outputs of each.
    """

    kernel: Shape
    inputs: int
    outputs: int


def filter_of(node: Node) -> Filter:
    layout, shape = node.attr("filter_layout"), node.shape(1)
    require(len(shape) >= 3, f"a filter needs at least 3 dimensions, not {len(shape)}")
    first = layout.index("S")
    last = first + len(shape) - 2
    channels = dict(zip(layout.replace("S", ""), shape[:first] + shape[last:]))
    if "M" in channels:
        return Filter(shape[first:last], 1, channels["C"] * channels["M"])
    return Filter(shape[first:last], channels["I"], channels["O"])


def _conv_window(node: Node) -> Window:
    weights, channels = filter_of(node), split_image(node, node.shape())[2]
    return sliding(node, weights.kernel, per_channel=weights.inputs == 1 and weights.outputs == channels)


def _conv_macs(node: Node) -> int:
    weights = filter_of(node)
    return math.prod(shape_of(node.output())) * math.prod(weights.kernel) * weights.inputs


@operator("conv", window=_conv_window, macs=_conv_macs)
def _conv(node: Node) -> Shape:
    """x, filter, bias; filter_layout, a window, groups (left out: as the channels imply), activation."""
    weights, (batch, _, channels) = filter_of(node), split_image(node, node.shape())
    if is_exact((channels, weights.inputs, weights.outputs)):
        groups = node.attr("groups", channels // weights.inputs)
        if channels != groups * weights.inputs or weights.outputs % groups:
            raise Mismatch(f"its input has {channels} channels and its filter takes {weights.inputs} a group")
    return join_image(node, batch, sliding(node, weights.kernel, per_channel=False).counts, weights.outputs)


@operator("extended_conv", macs=_conv_macs)
def _extended_conv(node: Node) -> Shape:
    """x, filter, any others; as conv. It does more than a conv, such as add a tensor, so only its size is known."""
    return _conv(node)


@operator("causal_conv")
def _causal_conv(node: Node) -> list[Result]:
    """x [batch, channels, time], filter, any others; dilation. A second result is the history for the next run."""
    return [node.shape(), (*node.shape()[:2], (node.shape(1)[-1] - 1) * node.attr("dilation"))]


def _transposed_macs(node: Node) -> int:
    weights = filter_of(node)
    return math.prod(node.shape()) * math.prod(weights.kernel) * weights.outputs


@operator("conv_transpose", macs=_transposed_macs)
def _conv_transpose(node: Node) -> Shape:
    """x, filter, bias; as conv, and output_padding or output_shape (whole, or the spatial axes). O counts one group."""
    weights, (batch, sizes, _) = filter_of(node), split_image(node, node.shape())
    rank, channels = len(sizes), weights.outputs * node.attr("groups", 1)
    if node.given("output_shape"):
        wanted = node.dims("output_shape")
        if len(wanted) == rank:
            return join_image(node, batch, wanted, channels)
        wanted_batch, spatial, wanted_channels = split_image(node, wanted)
        if node.attr("filter_layout") == "SCM" or not isinstance(wanted_channels, AtMost):
            channels = wanted_channels
        require(
            not is_exact((batch, wanted_batch)) or batch == wanted_batch, f"it is fixed to a batch of {wanted_batch}"
        )
        return join_image(node, batch, spatial, channels)
    return join_image(node, batch, _spread(node, sizes, weights.kernel), channels)


def _spread(node: Node, sizes: Shape, kernel: Shape) -> list[int]:
    """The spatial dimensions over which a window would have had to slide to leave `sizes`."""
    padding, rank = node.attr("padding", "valid"), len(sizes)
    strides, dilations = per_axis(node, "strides", rank), per_axis(node, "dilations", rank)
    grown = []
    for axis, extra in enumerate(per_axis(node, "output_padding", rank, default=0)):
        if padding in ("same", "same_lower"):
            grown.append(sizes[axis] * strides[axis])
        else:
            span = span_of(kernel[axis], dilations[axis])
            cropped = 0 if padding == "valid" else sum(padding[axis])
            grown.append((sizes[axis] - 1) * strides[axis] + span + extra - cropped)
    return grown


@operator("max_unpool")
def _max_unpool(node: Node) -> Shape:
    """x, indices; kernel and a window, or output_shape."""
    if node.given("output_shape"):
        return node.dims("output_shape")
    batch, sizes, channels = split_image(node, node.shape())
    return join_image(node, batch, _spread(node, sizes, node.ints("kernel")), channels)


def _pool_window(node: Node) -> Window:
    kernel = node.ints("kernel") if node.given("kernel") else split_image(node, node.shape())[1]
    return sliding(node, kernel, per_channel=True)


@operator("max_pool", window=_pool_window, dtype=(0, "int64"))
@operator("avg_pool", window=_pool_window)
@operator("lp_pool", window=_pool_window)
def _pool(node: Node) -> list[Result]:
    """x; kernel (left out: the whole image), a window, counts_padding, activation. A second result has the indices."""
    batch, sizes, channels = split_image(node, node.shape())
    counts = _pool_window(node).counts if node.given("kernel") else (1,) * len(sizes)
    return [join_image(node, batch, counts, channels)] * 2
