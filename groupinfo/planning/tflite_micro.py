"""What TensorFlow Lite Micro needs beyond its tensors, and what its kernels tolerate."""

from groupinfo.graph import Model
from groupinfo.ops import Node


def scratch(node: Node) -> tuple[int, ...]:
    """The sizes of the scratch buffers that an operator's kernel asks for, in the order that it asks."""
    return ()


def in_place(node: Node) -> bool:
    """Whether every kernel library gets this operator right with its result on an operand of the same size."""
    return False


def front_to_back(node: Node) -> bool:
    """Whether the reference kernel finishes each row of its result before it starts the next."""
    return node.op.kind in ("conv", "max_pool", "avg_pool", "pad", "dense", "concat")


def operator_bytes(node: Node) -> int:
    """The persistent bytes that one operator adds to the tail."""
    return 0


def persistent_bytes(model: Model, head: int) -> int:
    """The arena's tail: with `head`, enough to load the model once it carries a plan."""
    return 0
