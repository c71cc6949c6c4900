"""The main graph as GraphML, with sizes, steps, offsets and groups, for tools such as Gephi, yEd and Cytoscape.

The XML is written as it is made: networkx builds the whole document first, and takes ten times as long.
"""

from collections.abc import Iterator, Sequence
from html import escape
from typing import BinaryIO

from groupinfo.graph import Tensor
from groupinfo.graph.dims import format_shape
from groupinfo.graph.names import unique_names
from groupinfo.graph.networkx_graph import to_networkx
from groupinfo.report.names import printable
from groupinfo.study import Study

_KEYS = {
    "graph": {"string": "format target", "boolean": "complete", "long": "arena_bytes persistent_bytes"},
    "node": {
        "string": "label kind type tensor shape dtype group_kind",
        "boolean": "exact",
        "long": "bytes offset step",
    },
    "edge": {"string": "tensor group", "boolean": "zero_copy", "long": "bytes"},
}
"""The attributes of each kind of element, by type."""


def write_graphml(study: Study, stream: BinaryIO) -> None:
    """An attribute that is unknown is left out, and so are the offsets and totals of a plan with unknown sizes."""
    stream.writelines(f"{line}\n".encode() for line in _lines(study))


def _lines(study: Study) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for element, by_type in _KEYS.items():
        for type, names in by_type.items():
            for name in names.split():
                yield f'<key id="{element}_{name}" for="{element}" attr.name="{name}" attr.type="{type}"/>'
    plan = study.plan
    totals = {"arena_bytes": plan.arena_bytes, "persistent_bytes": plan.persistent_bytes} if plan.complete else {}
    yield '<graph edgedefault="directed">'
    yield _data("graph", format=study.model.format, target=plan.target, complete=plan.complete, **totals)
    yield from _nodes_and_edges(study)
    yield "</graph>\n</graphml>"


def _nodes_and_edges(study: Study) -> Iterator[str]:
    graph, plan = to_networkx(study.model), study.plan
    ids = dict(zip(graph, unique_names(map(_text, graph), "node")))
    steps = {step.op.name: index for index, step in enumerate(plan.steps)}
    kinds = {group.name: group.kind for group in study.groups}
    for node, data in graph.nodes.items():
        facts = {"label": node, "kind": data["kind"], "type": data["type"], "bytes": data["bytes"]}
        if len(data["tensors"]) == 1:
            [tensor] = data["tensors"]
            place = plan.places.get(tensor.name) if plan.complete else None
            facts |= {"shape": format_shape(tensor.shape), "dtype": tensor.dtype, "exact": tensor.exact}
            facts |= {"offset": place and place.offset, "group_kind": kinds.get(tensor.name)}
        content = _data("node", **facts, tensor=_names(data["tensors"]), step=steps.get(node))
        yield f'<node id="{ids[node]}">{content}</node>'

    memberships = {
        (member.tensor.name, group.op.name): (group.name, plan.verdicts[group.name][member.position].zero_copy)
        for group in study.groups
        if group.op
        for member in reversed(group.members)
    }
    for writer, reader, data in graph.edges(data=True):
        found = (memberships.get((tensor.name, reader)) for tensor in data["tensors"])
        group, zero_copy = next(filter(None, found), (None, None))
        content = _data("edge", tensor=_names(data["tensors"]), bytes=data["bytes"], group=group, zero_copy=zero_copy)
        yield f'<edge source="{ids[writer]}" target="{ids[reader]}">{content}</edge>'


def _names(tensors: Sequence[Tensor]) -> str | None:
    return ", ".join(tensor.name for tensor in tensors) or None


def _data(element: str, /, **facts: object) -> str:
    return "".join(
        f'<data key="{element}_{name}">{_text(value)}</data>' for name, value in facts.items() if value is not None
    )


def _text(value: object) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape(printable(value)) if isinstance(value, str) else str(value).lower()
