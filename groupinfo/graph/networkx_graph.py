"""A model as the networkx graph that users explore, and back."""

from typing import Any

import networkx as nx
from msgspec.structs import replace

from groupinfo.errors import UsageError
from groupinfo.graph.names import free_name
from groupinfo.graph.order import runnable_order
from groupinfo.graph.records import Model, Op, Role, Tensor, total_bytes

type Graph = nx.DiGraph[str]


def to_networkx(model: Model) -> Graph:
    """One node for each operator, input, weight and variable of the main graph; one edge for each pair that is linked.

    A node has `kind` (in our vocabulary, or "input", "constant" or "state"), `type` (the file's own), `op` (an `Op`, or
    None for the last three), `tensors` (its results) and `bytes`. An edge has `tensors` (none for a control edge) and
    `bytes`. `graph.graph["model"]` is the whole `Model`.
    """
    network = model.main
    graph: Graph = nx.DiGraph(model=model, name=model.path.name if model.path else network.name)
    op_names = {op.name for op in network.ops}
    taken = set(op_names)
    node_of = {name: op.name for op in network.ops for name in op.writes}
    for name, tensor in network.tensors.items():
        if name not in node_of:
            node = node_of[name] = free_name(name.removesuffix(":0"), taken, "'")
            taken.add(node)
            kind = "input" if tensor.role is Role.ACTIVATION else tensor.role.value
            graph.add_node(node, kind=kind, type=kind.title(), op=None, **_carrying((tensor,)))
    for op in network.ops:
        results = tuple([network.tensors[name] for name in op.writes])
        graph.add_node(op.name, kind=op.kind, type=op.type, op=op, **_carrying(results))
        sources: dict[str, tuple[Tensor, ...]] = {name: () for name in op.after if name in op_names}
        for name in dict.fromkeys(op.reads):
            sources[node_of[name]] = (*sources.get(node_of[name], ()), network.tensors[name])
        graph.add_edges_from((source, op.name, _carrying(tensors)) for source, tensors in sources.items())
    return graph


def _carrying(tensors: tuple[Tensor, ...]) -> dict[str, Any]:
    return {"tensors": tensors, "bytes": total_bytes(tensors)}


def from_networkx(graph: Graph) -> Model:
    """The model behind a graph. In a part of one, whatever crosses the cut becomes an input or an output."""
    if not isinstance(model := graph.graph.get("model"), Model):
        raise UsageError("this graph does not come from groupinfo.load")
    whole = model.main
    kept: dict[str, Op] = {op.name: op for node in graph.nodes.values() if (op := node.get("op"))}
    if len(kept) == len(whole.ops) and all(kept.get(op.name) is op for op in whole.ops):
        return model
    if strangers := [op for op in kept.values() if not all(name in whole.tensors for name in (*op.reads, *op.writes))]:
        raise UsageError(f"{strangers[0].name} is from another model; a graph may lose operators, but not gain any")
    position = {op.name: index for index, op in enumerate(whole.ops)}
    ops = tuple(runnable_order(sorted(kept.values(), key=lambda op: position.get(op.name, len(position)))))
    written = dict.fromkeys(name for op in ops for name in op.writes)
    read = dict.fromkeys(name for op in ops for name in op.reads if name not in written)
    wanted = {name for op in whole.ops if op.name not in kept for name in op.reads}.union(whole.outputs)
    part = replace(
        whole,
        ops=ops,
        tensors={name: whole.tensors[name] for name in read | written},
        inputs=tuple(name for name in read if whole.tensors[name].role is Role.ACTIVATION),
        outputs=tuple(name for name in written if name in wanted),
    )
    return replace(model, main=part, source=None, origin=None)
