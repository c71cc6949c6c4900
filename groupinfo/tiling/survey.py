"""What the search has to know about the untiled network, step by step."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Model, Network, Op, Tensor, Unknown
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.planning import TARGETS, Plan, tflite_micro
from groupinfo.planning.draft import Draft
from groupinfo.planning.links import find_links
from groupinfo.planning.reuse import Reuse, find_reuse
from groupinfo.planning.workload import Workload, build_workload
from groupinfo.tiling.locality import Ways, Whole, ways_to_cut
from groupinfo.tiling.rows import RowLayout
from groupinfo.tiling.rules import Rule


class Costs(Struct, frozen=True):
    """What one copy of a rule's operator takes."""

    tail: int
    macs_per_row: float
    scratch_per_row: float
    overwrites: str | None
    """The operand that its result can be written over, if that dies."""
    lead: int
    """The bytes of that operand and the result that cannot be shared."""


class Survey:
    def __init__(self, model: Model, plan: Plan) -> None:
        self.ops = [step.op for step in plan.steps]
        self.network = network = replace(model.main, ops=tuple(self.ops))
        self.plan, self.tail = plan, plan.persistent_bytes
        self.align = plan.options.align
        workload = build_workload(network, TARGETS[plan.target], plan.options, (), {})
        order, reuse = range(len(self.ops)), find_reuse(workload)

        loads = Draft(workload, order, find_links(workload, {}, None), reuse).live_bytes
        self.loads = [step.live_bytes if step.op.calls else load for step, load in zip(plan.steps, loads)]
        """The bytes alive at each step, with all the sharing that the planner knows."""
        lifetimes = {key: span for key, span in workload.lifetimes(order).items() if isinstance(key, str)}
        self.last_step = {name: last for name, (_, last) in lifetimes.items()}
        changes = [0] * (len(self.ops) + 2)
        for name, (first, last) in lifetimes.items():
            changes[0 if name in workload.inputs else first + 1] += workload.padded[name]
            changes[last + 1] -= workload.padded[name]
        self.carried = list(accumulate(changes[:-1]))
        """The bytes alive between each step and the one before, and at the end."""

        self.ways: list[Ways] = []
        self.refusals: dict[str, str] = {}
        self.costs: dict[Rule, Costs] = {}
        for step, op in enumerate(self.ops):
            try:
                self.ways.append(ways_to_cut(Node(op, network.tensors)))
            except Whole as whole:
                self.ways.append([])
                self.refusals[op.name] = str(whole)
            options = [option for option in reuse.get(step, ()) if self.last_step[option.operand] == step]
            for rules in self.ways[-1]:
                self.costs |= {rule: _costs(rule, workload, options) for rule in rules}
        whole_loads = (load for load, ways in zip(self.loads, self.ways) if not ways)
        self.floor = max(1, self.carried[0], self.carried[-1], *whole_loads)
        """No strips bring the peak below this."""
        self.macs = count_macs(network)

    def earliest_start(self, end: int, longest: int) -> int:
        """The first step of the longest stretch that ends before this one. Nothing made in it may be read whole."""
        start, whole = end, set[str]()
        while start > max(0, end - longest) and self.ways[start - 1] and whole.isdisjoint(self.ops[start - 1].outputs):
            start -= 1
            whole |= self.ways[start][0][-1].whole
        return start

    def layout_after(self, step: int) -> RowLayout:
        return RowLayout.of(self.network.tensors[self.ops[step].outputs[0]])

    def moves_data(self, step: int) -> bool:
        """Whether a step's result needs other bytes than its operand's."""
        return not self.ways[step] or self.costs[self.ways[step][0][-1]].overwrites is None


def _costs(rule: Rule, workload: Workload, options: Sequence[Reuse]) -> Costs:
    tensors: dict[str, Tensor] = {tensor.name: tensor for tensor in (*rule.operands, *rule.results)}
    tensors |= {name: workload.network.tensors[name] for name in rule.op.reads if name not in tensors}
    node, height = Node(rule.op, tensors), RowLayout.of(rule.results[0]).height
    overwrites, lead = None, 0
    if Trait.VIEW in OPERATORS[rule.op.kind].traits:
        overwrites = rule.operands[0].name
    elif options:
        best = max(options, key=lambda option: option.saving)
        overwrites = best.operand if best.operand in tensors else rule.operands[0].name
        lead = min(workload.padded[best.operand], workload.padded[best.result]) - best.saving
    tail = tflite_micro.operator_bytes(node) + tflite_micro.TENSOR_BYTES * len(rule.results)
    return Costs(tail, _macs(rule.op, tensors) / height, sum(tflite_micro.scratch(node)) / height, overwrites, lead)


def _macs(op: Op, tensors: Mapping[str, Tensor]) -> int:
    if count := OPERATORS[op.kind].macs:
        with suppress(Unknown):
            return int(count(Node(op, tensors)))
    return 0


def count_macs(network: Network) -> int:
    """The multiply-accumulates of a network, with those of each branch and loop body once."""
    return sum(_macs(op, part.tensors) for part in network.walk() for op in part.ops)
