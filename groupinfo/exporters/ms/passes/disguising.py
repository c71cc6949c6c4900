"""Disguising the transpositions that the runtime takes for something else.

It tags what follows two of them as NCHW, which its image kernels then refuse. And it deletes one that leaves the shape
as it is, if a Reshape follows. It does neither to a transposition that also moves an axis of 1 from front to back.
"""

from groupinfo.exporters.ms.builder import Builder
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import AtMost, Network, Op
from groupinfo.graph.dims import is_exactly
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of

_IMAGE_KERNELS = ("conv", "conv_transpose", "max_pool", "avg_pool", "resize")
_TAGGING_NCHW, _TAGGING_NHWC = ((0, 3, 1, 2), (0, 2, 1)), (0, 2, 3, 1)


def disguise_transposes(network: Network, is_called: bool) -> Network:
    """What leaves a subgraph goes through a Reshape, and may reach any kernel."""
    needs_tag = set(network.outputs if is_called else ())
    reshaped, mistaken = set(needs_tag), set()
    for op in reversed(network.ops):
        perm, needed = op.attrs["perm"] if op.kind == "transpose" else None, not needs_tag.isdisjoint(op.outputs)
        if (needed and perm in _TAGGING_NCHW) or (perm and op.outputs[0] in reshaped and _may_keep_shape(network, op)):
            mistaken.add(op.name)
        if op.kind in _IMAGE_KERNELS or op.calls or (needed and (perm != _TAGGING_NHWC or op.name in mistaken)):
            needs_tag.update(op.reads)
        if op.kind == "reshape" or op.calls or op.name in mistaken:
            reshaped.update(op.reads)

    def disguised(builder: Builder, node: Node) -> Replacement:
        if (
            node.op.kind == "reshape"
            and not node.attr("copy_zeros", False)
            and builder.producer(node.input(), "reshape")
        ):
            return builder.reshape(node.input(), shape_of(node.output()))
        return _disguised(builder, node) if node.op.name in mistaken else None

    return rewrite(network, disguised) if mistaken else network


def _may_keep_shape(network: Network, op: Op) -> bool:
    old, new = (shape_of(network.tensors[name]) for name in (op.inputs[0], op.outputs[0]))
    return all(b in (a, 1) or isinstance(a, AtMost) or isinstance(b, AtMost) for a, b in zip(old, new))


def _disguised(builder: Builder, node: Node) -> Replacement:
    wide = [axis for axis, size in enumerate(node.shape()) if not is_exactly(size, 1)]
    x = builder.reshape(node.input(), (1, *(node.shape()[axis] for axis in wide)))
    perm = (*(1 + wide.index(axis) for axis in node.attr("perm") if axis in wide), 0)
    return builder.reshape(builder.emit("transpose", x, perm=perm), shape_of(node.output()))
