"""Conditions spelt as switches and merges. Both sides are computed, and the merge chooses."""

from groupinfo.exporters.ms.builder import Builder, expressible, operands, same_shape
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import Network
from groupinfo.ops import Node
from groupinfo.ops.node import shape_of

type _Guards = frozenset[tuple[str, int]]
"""The conditions on which a tensor's existence hangs, each with the value that it must have."""


def without_switches(network: Network) -> Network:
    if not any(op.kind in ("switch", "merge") for op in network.ops):
        return network
    choices = _choices(network)

    def rule(builder: Builder, node: Node) -> Replacement:
        op = node.op
        if op.kind == "switch":
            expressible(len(op.outputs) == 2 or len(op.writes) == 1, "it chooses among more than two sides")
            return [node.input()] * len(op.outputs)
        if op.kind != "merge":
            return None
        if len(sides := operands(node)) == 1:
            return sides
        expressible(op.name in choices, "no one condition chooses between its operands")
        expressible(same_shape(*map(shape_of, sides)), "its operands differ in shape")
        condition, true_side = choices[op.name]
        return builder.emit("select", builder.tensors[condition], sides[true_side], sides[1 - true_side])

    return rewrite(network, rule)


def _choices(network: Network) -> dict[str, tuple[str, int]]:
    """For each merge of two operands, its condition, and which of them exists if that is true."""
    of_tensor: dict[str, _Guards] = {}
    of_op: dict[str, _Guards] = {}
    origins: dict[str, str] = {}
    choices = {}
    for op in network.ops:
        read = [of_tensor.get(name, frozenset()) for name in op.reads]
        guards = frozenset().union(*read, *(of_op.get(name, ()) for name in op.after))
        if op.kind == "merge":
            guards = frozenset.intersection(*read)
            for side in range(2) if len(read) == 2 else ():
                opposed = sorted(name for name, value in read[side] if value and (name, 0) in read[1 - side])
                if opposed:
                    choices[op.name] = opposed[0], side
        of_op[op.name] = guards
        of_tensor |= dict.fromkeys(op.writes, guards)
        if op.kind in ("identity", "switch"):
            origins |= dict.fromkeys(op.writes, origins.get(op.inputs[0], op.inputs[0]))
        if op.kind == "switch":
            condition = origins.get(op.params["condition"], op.params["condition"])
            of_tensor |= {name: guards | {(condition, value)} for value, name in enumerate(op.outputs)}
    return choices
