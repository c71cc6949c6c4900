"""Walks over a network's operators: a runnable order, and what some results need."""

import heapq
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph.records import Network, Op


def predecessors(ops: Sequence[Op]) -> list[list[int]]:
    """For each operator, the indices of those that must run before it."""
    producer = {name: index for index, op in enumerate(ops) for name in op.writes}
    position = {op.name: index for index, op in enumerate(ops)}
    return [
        [producer[name] for name in op.reads if name in producer]
        + [position[name] for name in op.after if name in position]
        for op in ops
    ]


def _is_runnable(ops: Sequence[Op]) -> bool:
    read, awaited = set[str](), set[str]()
    for op in ops:
        read.update(op.reads)
        awaited.update(op.after)
        if op.name in awaited or not read.isdisjoint(op.outputs):
            return False
    return True


def runnable_order(ops: Sequence[Op]) -> Sequence[Op]:
    """The operators in an order that can run, always taking the first in the file that is ready."""
    if _is_runnable(ops):
        return ops
    sorter = TopologicalSorter(dict(enumerate(predecessors(ops))))
    try:
        sorter.prepare()
    except CycleError as error:
        names = [ops[index].name for index in error.args[1]]
        shown = names if len(names) <= 6 else [*names[:4], "...", names[-1]]
        raise ModelError(f"the graph has a cycle: {' -> '.join(shown)}") from None
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        order.append(ops[index])
        sorter.done(index)
    return order


def cut_to(network: Network, outputs: Iterable[str], keep: Iterable[str] = ()) -> Network:
    """The part of a network that `outputs`, and the operators named in `keep`, depend on."""
    outputs = tuple(outputs)
    wanted, kept = set(outputs), set(keep)
    before = predecessors(network.ops)
    pending = [index for index, op in enumerate(network.ops) if op.name in kept or not wanted.isdisjoint(op.outputs)]
    needed = set(pending)
    while pending:
        fresh = set(before[pending.pop()]) - needed
        needed |= fresh
        pending += fresh
    return replace(network, ops=tuple(network.ops[index] for index in sorted(needed)), outputs=outputs)
