"""Which part of a graph is the model, and what its outputs are. A GraphDef does not say."""

from collections.abc import Mapping
from dataclasses import replace

from groupinfo.graph import ABSENT, Network, Op, Tensor
from groupinfo.graph.order import cut_to, predecessors, runnable_order

_FEEDING_KINDS = ("received",)
_VARYING_KINDS = ("random", "custom", "trans_layout_after_slice")


def whole_model(network: Network) -> Network:
    """The network less its upkeep: initialisers, savers, stray constants. Its outputs are the results of its sinks.

    A sink belongs to the model if it depends on an input, or gives a result that changes from run to run.
    """
    ops = runnable_order(network.ops)
    before = predecessors(ops)
    inputs = set(network.inputs)
    fed: list[bool] = []
    varying: set[str] = set()
    for op, earlier in zip(ops, before):
        reads = op.reads
        fed.append(op.kind in _FEEDING_KINDS or any(fed[at] for at in earlier) or not inputs.isdisjoint(reads))
        if op.kind in _VARYING_KINDS or (op.kind != "assign_variable" and not varying.isdisjoint(reads)):
            varying.update(op.writes)
    followed = {index for earlier in before for index in earlier}
    sinks = {index: op for index, op in enumerate(ops) if index not in followed}
    roots = [op for index, op in sinks.items() if fed[index] or not varying.isdisjoint(op.writes)]
    roots = roots or [op for op in sinks.values() if _results(op)] or list(sinks.values())
    outputs = [name for op in roots for name in _results(op)]
    network = replace(network, ops=tuple(ops), outputs=tuple(outputs))
    return network if len(roots) == len(sinks) else cut_to(network, outputs, keep=(op.name for op in roots))


def _results(op: Op) -> tuple[str, ...]:
    return () if op.kind == "assign_variable" else op.writes[:1] if op.kind == "merge" else op.writes


def signature_part(network: Network, inputs: Mapping[str, Tensor]) -> Network:
    """What the network's outputs need once `inputs` are fed. A signature may feed any tensor, not only placeholders."""
    fed = {name: tensor for name, tensor in inputs.items() if name not in network.inputs}
    ops = tuple(
        op
        if fed.keys().isdisjoint(op.outputs)
        else replace(op, outputs=tuple(ABSENT if x in fed else x for x in op.outputs))
        for op in network.ops
    )
    part = cut_to(
        replace(network, ops=ops, tensors={**network.tensors, **fed}, inputs=(*network.inputs, *fed)), network.outputs
    )
    return replace(part, inputs=tuple(dict.fromkeys([*part.read_inputs(), *inputs])))
