"""Sound and Fourier transforms. The complex numbers of a `paired` one are a last axis of two reals."""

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


@operator("rfft", dtype=("complex64",))
def _rfft(node: Node) -> Shape:
    """x; lengths (of the transform along the last axes)."""
    lengths = node.dims("lengths")
    return (*node.shape()[: -len(lengths)], *lengths[:-1], lengths[-1] // 2 + 1)


@operator("irfft", dtype=("float32",))
def _irfft(node: Node) -> Shape:
    """x; lengths (of the result along the last axes)."""
    lengths = node.dims("lengths")
    return (*node.shape()[: -len(lengths)], *lengths)


def _bins(node: Node, length: int) -> int:
    return length // 2 + 1 if node.attr("one_sided") else length


@operator("paired_dft")
def _paired_dft(node: Node) -> Shape:
    """x; axis, length (optional), inverse, one_sided (the spectrum is the half that a real signal needs)."""
    dims = list(node.shape())
    axis = node.axis(len(dims))
    to_real = node.attr("inverse") and node.attr("one_sided")
    whole = 2 * (dims[axis] - 1) if to_real else dims[axis]
    length = node.dims("length")[0] if node.given("length") else whole
    dims[axis] = length if to_real else _bins(node, length)
    return (*dims[:-1], 1 if to_real else 2)


def _window_length(node: Node) -> int:
    return node.shape(1)[0] if node.has(1) else node.shape()[1]


@operator("paired_stft")
def _paired_stft(node: Node) -> Shape:
    """x [batch, samples, ...], window (optional); step, length (left out: the window's, or x's), one_sided."""
    batch, samples = node.shape()[:2]
    length = node.dims("length")[0] if node.given("length") else _window_length(node)
    return batch, (samples - length) // node.dims("step")[0] + 1, _bins(node, length), 2


@operator("mel_matrix", dtype=("float32",))
def _mel_matrix(node: Node) -> Shape:
    """Any operands; bands, length (of the transform)."""
    return node.dims("length")[0] // 2 + 1, node.dims("bands")[0]
