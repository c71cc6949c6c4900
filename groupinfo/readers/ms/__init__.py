"""MindSpore Lite MetaGraphs. Tensors and nodes lie in two lists for the whole model, which subgraphs index."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Model, Network, Op, Tensor
from groupinfo.graph.names import unique_names
from groupinfo.graph.order import runnable_order
from groupinfo.readers import closures
from groupinfo.readers.ms.nodes import read_node, result_type
from groupinfo.readers.ms.tensors import as_result, as_unwritten, read_tensor
from groupinfo.readers.source import Source
from groupinfo.schemas import ms
from groupinfo.schemas.flatbuffer import Buffer


def read(source: Source) -> Model:
    graph = Buffer(source.data).root().read(ms.META_GRAPH)
    if graph["obfuscate"]:
        raise ModelError("the model is obfuscated; convert it again without obfuscation")
    limits.check_limit(len(graph["nodes"] or ()), limits.OPERATORS, "operators")
    stored_tensors = [table.read(ms.TENSOR) for table in graph["allTensors"] or ()]
    names = unique_names((stored["name"] for stored in stored_tensors), "tensor")
    tensors = {name: read_tensor(name, stored, source.path) for name, stored in zip(names, stored_tensors)}
    nodes = [table.read(ms.NODE) for table in graph["nodes"] or ()]
    node_names = unique_names((node["name"] for node in nodes), "node")
    ops = [read_node(name, node, names, tensors) for name, node in zip(node_names, nodes)]

    def named(indices: Sequence[int] | None) -> tuple[str, ...]:
        return tuple(names[index] for index in indices or ())

    inputs, outputs = named(graph["inputIndex"]), named(graph["outputIndex"])
    subgraphs = [table.read(ms.SUBGRAPH) for table in graph["subGraph"] or ()]
    if not any(op.kind == closures.PARTIAL for op in ops):
        main = _declared(Network(graph["name"] or "main", tuple(ops), {}, inputs, outputs), tensors)
        return Model("ms", replace(main, ops=_resolved(main)))

    limits.check_limit(sum(len(sub["nodeIndices"] or ()) for sub in subgraphs), len(ops), "the subgraphs' nodes")
    titles = unique_names((sub["name"] for sub in subgraphs), "subgraph")
    ops = [_naming_its_function(op, titles) for op in ops]
    networks = {}
    for title, sub in zip(titles, subgraphs):
        members = tuple(ops[index] for index in sub["nodeIndices"] or ())
        network = _declared(
            Network(title, members, {}, named(sub["inputIndices"]), named(sub["outputIndices"])), tensors
        )
        networks[title] = replace(network, ops=_resolved(network))
    main = networks.pop(titles[0])
    main = _returning(main, outputs) if _tail_call(main) else replace(main, outputs=outputs)
    return Model("ms", replace(main, inputs=inputs), _with_tail_results(networks))


def _naming_its_function(op: Op, titles: Sequence[str]) -> Op:
    if op.kind != closures.PARTIAL:
        return op
    index = op.origin.fields["sub_graph_index"]
    if not 0 < index < len(titles):
        raise ModelError(f"{op.name} calls subgraph {index}, which is not among the file's called subgraphs")
    return replace(op, attrs={"function": titles[index]})


def _resolved(network: Network) -> tuple[Op, ...]:
    """The operators with plain calls and branches. Early exporters wrote a call as a partial that nothing applies."""
    applying = (closures.APPLY, closures.SWITCH, closures.SWITCH_LAYER)
    applied = {name for op in network.ops if op.kind in applying for name in op.inputs}
    ops = [
        replace(op, kind=closures.APPLY) if op.kind == closures.PARTIAL and applied.isdisjoint(op.outputs) else op
        for op in network.ops
    ]
    return closures.resolve_closures(runnable_order(ops))


def _declared(network: Network, stored: Mapping[str, Tensor]) -> Network:
    """The network with its tensors, each as what it is there."""
    read = (*network.outputs, *(name for op in network.ops for name in op.reads))
    tensors = {name: as_unwritten(stored[name]) for name in read} | {name: stored[name] for name in network.inputs}
    for op in network.ops:
        tensors |= {name: as_result(stored[name], keep_type=op.kind in _UNTYPED) for name in op.outputs}
        if op.outputs and (dtype := result_type(op, stored)):
            tensors[op.outputs[0]] = replace(tensors[op.outputs[0]], dtype=dtype)
        tensors |= {weight.name: weight for weight in _quantized_by_column(op, stored)}
    return replace(network, tensors=tensors)


_UNTYPED = ("custom", "trans_layout_after_slice", "cast")
"""The kinds whose results' types only the file can give."""


def _quantized_by_column(op: Op, tensors: Mapping[str, Tensor]) -> Iterator[Tensor]:
    """The file does not name the axis of a weight's scales. It is that of the outputs, for these two the last."""
    by_column = op.kind == "conv_transpose" or (op.kind == "matmul" and not op.attrs["transpose_b"])
    for weight in (tensors[name] for name in op.inputs[1:2] if by_column):
        if (
            weight.constant
            and weight.quantization
            and weight.shape
            and weight.shape[-1] == len(weight.quantization.scales)
        ):
            yield replace(weight, quantization=replace(weight.quantization, axis=len(weight.shape) - 1))


def _tail_call(network: Network) -> Op | None:
    """The call that hands over for good. Its one result stands for all that the last callee returns."""
    tails = (op for op in network.ops if op.calls and op.origin.fields.get("is_tail_call") and len(op.outputs) == 1)
    return next((op for op in tails if op.outputs == network.outputs), None)


def _returning(network: Network, outputs: tuple[str, ...]) -> Network:
    tail = _tail_call(network)
    taken = {*network.inputs, *(name for op in network.ops for name in op.reads)}
    results = tuple(f"{name}/result" if name in taken else name for name in outputs)
    ops = tuple(replace(op, outputs=results) if op is tail else op for op in network.ops)
    return replace(network, ops=ops, outputs=results)


def _with_tail_results(functions: Mapping[str, Network]) -> dict[str, Network]:
    """The functions, each tail call having as many results as the function that finally returns."""
    tails = {title: tail for title, function in functions.items() if (tail := _tail_call(function))}
    callers: dict[str, list[str]] = {}
    for title, tail in tails.items():
        for call in tail.calls:
            callers.setdefault(call.function, []).append(title)
    finished = dict(functions)
    pending = [title for title in functions if title not in tails]
    while pending:
        callee = finished[pending.pop()]
        for title in callers.get(callee.name, ()):
            if title in tails:
                (first,) = tails.pop(title).outputs
                more = (f"{first}:{index}" for index in range(1, len(callee.outputs)))
                finished[title] = _returning(functions[title], (first, *more))
                pending.append(title)
    return finished
