"""Operators that decode and analyse sound."""

from groupinfo.graph import Shape
from groupinfo.graph.dims import larger, stored_shape
from groupinfo.ops.node import Node, require
from groupinfo.ops.registry import Result, operator


@operator("decode_audio", dtype=("float32", "int32"), varies="the recording")
def _decode_audio(node: Node) -> list[Result]:
    """A file's bytes; samples, channels (each -1 for the file's own). Gives the samples, and their rate."""
    return [stored_shape((node.attr("samples"), node.attr("channels"))), ()]


@operator("spectrogram", dtype=("float32",))
def _spectrogram(node: Node) -> Shape:
    """samples [time, channels]; window, stride. The transform's length is the window's next power of two."""
    (samples, channels), window, stride = node.shape(), node.attr("window"), node.attr("stride")
    require(window > 1 and stride > 0, f"it has a window of {window} and a stride of {stride}")
    return channels, larger((samples - window) // stride + 1, 0), (1 << (window - 1).bit_length()) // 2 + 1


@operator("mfcc", dtype=("float32",))
def _mfcc(node: Node) -> Shape:
    """spectrogram; rate, count."""
    return (*node.shape()[:2], node.attr("count"))


@operator("irfft", dtype=("float32",))
def _irfft(node: Node) -> Shape:
    """x; lengths (of the result along the last axes)."""
    lengths = node.dims("lengths")
    return (*node.shape()[: -len(lengths)], *lengths)
