"""Operators that rescale a tensor and keep its shape."""

from groupinfo.graph import Shape
from groupinfo.ops.node import Node
from groupinfo.ops.registry import Result, Trait, operator


@operator("softmax", Trait.ROW_WISE)
@operator("log_softmax", Trait.ROW_WISE)
def _softmax(node: Node) -> Shape:
    """x; axis, to_end (the axes after it count too), beta (a factor on x)."""
    return node.shape()


@operator("batch_norm", Trait.ROW_WISE, dtype=(0, 3))
def _batch_norm(node: Node) -> list[Result]:
    """x, scale, offset, mean, variance; axis, epsilon, training. Up to four more results have one value a channel."""
    shape = node.shape()
    channels = shape[node.axis(len(shape))] if len(shape) > 1 else 1
    return [shape, *[(channels,)] * 4]


@operator("layer_norm", Trait.ROW_WISE, dtype=(0, "float32"))
@operator("rms_norm", Trait.ROW_WISE, dtype=(1, "float32"))
def _layer_norm(node: Node) -> list[Result]:
    """x, scale, offset; axis (the first that is normalised), epsilon. Two more results are the statistics."""
    shape = node.shape()
    axis = node.axis(len(shape), -1)
    return [shape, *[shape[:axis] + (1,) * (len(shape) - axis)] * 2]


@operator("instance_norm", Trait.ROW_WISE)
def _instance_norm(node: Node) -> Shape:
    """x, scale, offset; channels_last, epsilon."""
    return node.shape()


@operator("l2_normalize", Trait.ROW_WISE)
def _l2_normalize(node: Node) -> Shape:
    """x; axes, epsilon."""
    return node.shape()


@operator("lrn")
def _lrn(node: Node) -> Shape:
    """x; channels_last, size (of the whole window), bias, alpha (a factor on the plain sum of squares), beta."""
    return node.shape()
