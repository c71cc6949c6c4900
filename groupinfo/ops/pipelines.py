"""Operators that bring data into a graph: queues, datasets and decoders."""

from groupinfo.graph import Open, Shape, Unknown
from groupinfo.graph.dims import at_most
from groupinfo.ops.node import Node, NoRule
from groupinfo.ops.registry import Result, Trait, operator


@operator("received", Trait.STATEFUL, dtype=(), varies="the data that is fed to it")
def _received(node: Node) -> list[Result]:
    """A queue or an iterator; shapes (of one record), count (optional: the records in a batch), up_to (or fewer)."""
    batch = node.dims("count") if node.given("count") else ()
    batch = tuple(map(at_most, batch)) if node.attr("up_to", False) else batch
    unstated = NoRule(f"the file does not say what {node.op.type} receives")
    return [unstated if shape is None else (*batch, *shape) for shape in node.attr("shapes")]


@operator("parse_examples", dtype=(), varies="the records")
def _parse_examples(node: Node) -> list[Result]:
    """records, any others; sparse (a count), shapes (of the dense features).

    Gives the indices, the values and the shapes of the sparse features, and then the dense ones."""
    batch, count = node.shape(), node.attr("sparse")
    rank = len(batch) + 1
    results: list[Result] = [shape for shape in ((Open(), rank), (Open(),), (rank,)) for _ in range(count)]
    return results + [Unknown() if shape is None else (*batch, *shape) for shape in node.attr("shapes")]


@operator("decode_image", Trait.STATEFUL, dtype=("uint8",), varies="the picture")
def _decode_image(node: Node) -> Shape:
    """A file's bytes; channels (0 for the file's own), rank (4 for an animation; left out, the file decides).

    It is never constant: a picture stored in a graph only stands in for the one that will be fed."""
    if not node.given("rank"):
        raise Unknown
    return (*(Open() for _ in range(node.attr("rank") - 1)), node.attr("channels") or Open())
