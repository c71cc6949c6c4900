"""The main graph as GraphML, with sizes, steps, offsets and groups, for tools such as Gephi, yEd and Cytoscape."""

from typing import Any, BinaryIO

import networkx as nx

from groupinfo.graph import Tensor
from groupinfo.graph.dims import format_shape
from groupinfo.graph.networkx_graph import Graph, to_networkx
from groupinfo.readers.source import unique_names
from groupinfo.report.names import printable
from groupinfo.study import Study


def write_graphml(study: Study, stream: BinaryIO) -> None:
    """An attribute that is unknown is left out, and so are the offsets and totals of a plan with unknown sizes."""
    source, plan = to_networkx(study.model), study.plan
    steps = {step.op.name: index for index, step in enumerate(plan.steps)}
    places = plan.places if plan.complete else {}
    kinds = {group.name: group.kind for group in study.groups}
    slots = {
        (member.tensor.name, group.op.name): (group.name, plan.verdicts[group.name][member.position].zero_copy)
        for group in study.groups
        if group.op
        for member in reversed(group.members)
    }

    def described(tensors: tuple[Tensor, ...]) -> dict[str, object]:
        if len(tensors) != 1:
            return {"tensor": ", ".join(tensor.name for tensor in tensors) or None}
        [tensor] = tensors
        place = places.get(tensor.name)
        return {
            "tensor": tensor.name,
            "shape": format_shape(tensor.shape),
            "dtype": tensor.dtype,
            "exact": tensor.exact,
            "offset": place and place.offset,
        }

    totals = {"arena_bytes": plan.arena_bytes, "persistent_bytes": plan.persistent_bytes} if plan.complete else {}
    graph: Graph = nx.DiGraph(
        **_attributes(format=study.model.format, target=plan.target, complete=plan.complete, **totals)
    )
    ids = dict(zip(source, unique_names(map(printable, source), "node")))
    for node, data in source.nodes.items():
        facts = {"label": node, "kind": data["kind"], "type": data["type"], "bytes": data["bytes"]}
        kind = next((kinds[tensor.name] for tensor in data["tensors"] if tensor.name in kinds), None)
        graph.add_node(
            ids[node], **_attributes(**facts, step=steps.get(node), group_kind=kind, **described(data["tensors"]))
        )
    for writer, reader, data in source.edges(data=True):
        names = [tensor.name for tensor in data["tensors"]]
        group, zero_copy = next((slots[name, reader] for name in names if (name, reader) in slots), (None, None))
        facts = {"tensor": ", ".join(names) or None, "bytes": data["bytes"], "group": group, "zero_copy": zero_copy}
        graph.add_edge(ids[writer], ids[reader], **_attributes(**facts))
    # Not `write_graphml`, whose bytes depend on whether lxml is installed.
    nx.write_graphml_xml(graph, stream)


def _attributes(**facts: object) -> dict[str, Any]:
    """XML cannot hold control characters, even escaped."""
    return {key: printable(v) if isinstance(v, str) else v for key, v in facts.items() if v is not None}
