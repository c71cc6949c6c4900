"""Tables, hashes and embeddings that are looked up by key. Only their sizes are known."""

from groupinfo.graph import Shape
from groupinfo.ops.node import Node, NoRule
from groupinfo.ops.registry import Result, Trait, operator


@operator("look_up", Trait.STATEFUL, dtype=(1,))
def _look_up(node: Node) -> Shape:
    """keys, default; table. Only for a table whose values are scalars."""
    if node.shape(1):
        raise NoRule(f"the values in the table of {node.op.type} may be no scalars")
    return node.shape()


@operator("keyed_lookup", dtype=(2, "uint8"))
def _keyed_lookup(node: Node) -> list[Result]:
    """wanted, keys, rows. Gives a row for each wanted key, and whether it was found."""
    count = node.shape()[0]
    return [(count, *node.shape(2)[1:]), (count,)]


@operator("sparse_embedding", dtype=(3,))
def _sparse_embedding(node: Node) -> Shape:
    """ids, their indices, their weights, rows; shape (that of the ids, whose last axis is combined)."""
    return (*node.dims("shape")[:-1], *node.shape(3)[1:])


@operator("hash_projection", dtype=("int32",))
def _hash_projection(node: Node) -> Shape:
    """seeds [functions, bits], x, weights; projection (1 packs each function's bits into one number)."""
    functions, bits = node.shape()
    return (functions if node.attr("projection") == 1 else functions * bits,)
