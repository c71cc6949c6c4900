"""The geometry of a sliding window, shared by convolution, pooling and whatever plans, tiles or exports them."""

from collections.abc import Sequence

from msgspec import Struct

from groupinfo.graph import Shape
from groupinfo.graph.dims import ceil_div
from groupinfo.ops.node import Mismatch, Node, require


class Slide(Struct, frozen=True):
    """A window along one axis. Output `i` reads `span` inputs from `i * stride - before`."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int
    """The number of outputs."""

    @property
    def span(self) -> int:
        return span_of(self.kernel, self.dilation)


class Window(Struct, frozen=True):
    slides: tuple[Slide, ...]
    channels_last: bool
    per_channel: bool
    """Whether each output channel reads only the input channel of the same index."""

    @property
    def counts(self) -> Shape:
        """The spatial dimensions of the result."""
        return tuple([slide.count for slide in self.slides])


def span_of(cells: int, dilation: int) -> int:
    """From the first to the last of so many cells, `dilation` apart."""
    return (cells - 1) * dilation + 1


def split_image(node: Node, shape: Shape) -> tuple[int, Shape, int]:
    """Batch, spatial dimensions and channels, by the attribute `channels_last`."""
    require(len(shape) >= 3, f"an image needs at least 3 dimensions, not {len(shape)}")
    return (shape[0], shape[1:-1], shape[-1]) if node.attr("channels_last") else (shape[0], shape[2:], shape[1])


def join_image(node: Node, batch: int, spatial: Sequence[int], channels: int) -> Shape:
    return (batch, *spatial, channels) if node.attr("channels_last") else (batch, channels, *spatial)


def per_axis(node: Node, name: str, rank: int, default: int = 1) -> tuple[int, ...]:
    values = node.ints(name, ()) or (default,) * rank
    require(len(values) == rank, f"it has {len(values)} {name} for {rank} spatial axes")
    require(min(values) >= default, f"its {name} are below {default}")
    return values


def sliding(node: Node, kernel: Sequence[int], per_channel: bool) -> Window:
    """The window over the first operand.

    Reads `channels_last`; `strides` and `dilations` (spatial axes only); `padding`, which is "valid", "same" (the
    odd cell at the end), "same_lower", or a (before, after) pair for each spatial axis; `ceil` (the last window may
    stick out), `overhangs` (even wholly) and `truncates` (so may the first, where the input is smaller than it).
    """
    _, sizes, _ = split_image(node, node.shape())
    rank = len(sizes)
    require(len(kernel) == rank, f"its window has {len(kernel)} axes and its input {rank}")
    padding, ceil = node.attr("padding", "valid"), node.attr("ceil", False)
    slides = []
    for axis, (size, extent, stride, dilation) in enumerate(
        zip(sizes, kernel, per_axis(node, "strides", rank), per_axis(node, "dilations", rank))
    ):
        span = span_of(extent, dilation)
        if padding in ("same", "same_lower"):
            count = ceil_div(size, stride)
            total = max(0, (int(count) - 1) * stride + span - int(size))
            before = total // 2 if padding == "same" else total - total // 2
            after = total - before
        else:
            before, after = (0, 0) if padding == "valid" else padding[axis]
            room = size + before + after - span
            sticks_out = ceil or (room < 0 and node.attr("truncates", False))
            count = (ceil_div(room, stride) if sticks_out else room // stride) + 1
            in_padding = ceil and type(count) is int and (count - 1) * stride >= size + before
            if in_padding and not node.attr("overhangs", False):
                count -= 1  # A window may not start in the padding.
            if count < 0:
                raise Mismatch(f"its window of {span} is larger than its input of {size}")
        slides.append(Slide(size, extent, stride, dilation, before, after, count))
    return Window(tuple(slides), bool(node.attr("channels_last")), per_channel)
