"""The one loop that carries shapes and small values forward through a network."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Network, Op, Role, Tensor, Unknown
from groupinfo.graph.dims import format_shape
from groupinfo.graph.order import runnable_order
from groupinfo.inference.calls import CallingNode, Calls
from groupinfo.inference.causes import unsized
from groupinfo.inference.inlining import Functions
from groupinfo.inference.results import Facts, Results, checked_shape
from groupinfo.inference.stored import Staleness, disproves, staleness
from groupinfo.inference.values import RULE_FAULTS
from groupinfo.ops import NEVER, OPERATORS, Mismatch, Node, NoRule, Trait
from groupinfo.ops.registry import Result


class _Misfit(Mismatch):
    """A mismatch that names its operator already."""


class Engine:
    """Sizes the networks of one model."""

    def __init__(self, functions: Functions, facts: Facts, inline: bool) -> None:
        self._facts = facts
        self._calls = Calls(functions, inline, self.size)
        self._operators_sized = 0

    def size(self, network: Network, inputs: Mapping[str, Tensor], stale: Mapping[str, Staleness]) -> Network:
        """The network in a runnable order with every tensor filled in, less the operators that can never run."""
        self._operators_sized += len(network.ops)
        limits.check_limit(self._operators_sized, limits.OPERATORS, "operators, counting each pass over a loop body")
        return _Pass(network, inputs, stale, self._facts, self._calls).run()


class _Pass:
    """One walk over one network."""

    def __init__(
        self, network: Network, inputs: Mapping[str, Tensor], stale: Mapping[str, Staleness], facts: Facts, calls: Calls
    ) -> None:
        self._network, self._facts, self._calls = network, facts, calls
        self._tensors = _given_tensors(network, inputs)
        self._stale = {name: level for name, level in stale.items() if level}
        self._never: set[str] = set()
        """The tensors that are never computed."""
        self._skipped: set[str] = set()
        """The operators that never run."""

    def run(self) -> Network:
        ops = []
        for op in runnable_order(self._network.ops):
            if self._never and self._is_dead(op):
                self._skipped.add(op.name)
                self._never.update(op.writes)
            else:
                ops.append(self._existing_only(self._apply(self._existing_only(op))))
        return replace(self._network, ops=tuple(ops), tensors=self._tensors)

    def _is_dead(self, op: Op) -> bool:
        if Trait.JOINS_BRANCHES in OPERATORS[op.kind].traits:
            return self._never.issuperset(op.reads)
        if op.attrs.get("ends_call"):  # A call is over when those of its operators that run have run.
            return bool(op.after) and self._skipped.issuperset(op.after)
        return not self._never.isdisjoint(op.reads) or not self._skipped.isdisjoint(op.after)

    def _existing_only(self, op: Op) -> Op:
        if not self._never or self._never.isdisjoint(op.inputs + op.outputs):
            return op
        inputs, outputs = (tuple(ABSENT if n in self._never else n for n in names) for names in (op.inputs, op.outputs))
        return replace(op, inputs=inputs, outputs=outputs)

    def _apply(self, op: Op) -> Op:
        """Run an operator's rule and enter its results. Returns the operator with its bodies, if it has any."""
        stale = Staleness.FRESH
        if self._stale:
            stale = max((self._stale.get(name, stale) for name in op.reads), default=stale)
        node = CallingNode(op, self._tensors, self._calls, stale) if op.calls else Node(op, self._tensors)
        try:
            self._enter_results(node, stale)
        except _Misfit:
            raise
        except RULE_FAULTS as fault:
            shapes = ", ".join(format_shape(self._tensors[name].shape) for name in op.inputs[:6] if name)
            problem = fault if isinstance(fault, Mismatch) else f"its operands and attributes do not fit ({fault})"
            raise _Misfit(f"{op.name} ({op.type}{' of ' if shapes else ''}{shapes}): {problem}") from fault
        return replace(op, calls=tuple(node.calls)) if op.calls and isinstance(node, CallingNode) else op

    def _enter_results(self, node: Node, stale: Staleness) -> None:
        op, operator = node.op, OPERATORS[node.op.kind]
        try:
            ruled = operator.rule(node)
        except Unknown as unknown:
            ruled = [unknown.with_traceback(None)] * len(op.outputs)
        if not op.outputs and not isinstance(ruled, list):
            raise Mismatch("it has no result")
        found: Sequence[Result] = ruled if isinstance(ruled, list) else [ruled]  # type: ignore[list-item]
        results = Results(node, operator, self._facts, stale)
        for index, name in enumerate(op.outputs):
            if not name:
                continue
            result = found[index] if index < len(found) else NoRule(f"this result of {op.type} has no size rule")
            if result is NEVER:
                self._never.add(name)
                continue
            declared = self._network.tensors.get(name)
            self._tensors[name] = tensor = results.tensor(index, result, declared)
            if declared and name in self._facts.shapes:
                self._stale[name] = max(stale, staleness(declared.shape, tensor.shape))
            elif declared and disproves(tensor.shape, declared.shape):
                self._stale[name] = Staleness.CHANGED
            elif stale:
                self._stale[name] = stale


def _given_tensors(network: Network, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors that no operator makes: inputs, and the constants and state that are in use."""
    produced = set(inputs)
    for op in network.ops:
        for name in op.writes:
            if name in produced:
                raise ModelError(f"the tensor {name} is written twice, the second time by {op.name}")
            produced.add(name)
    stored = {name: op.name for op in network.ops for name in op.reads if name not in produced}
    stored |= {name: "the graph's output" for name in network.outputs if name not in produced}
    tensors = dict(inputs)
    for name, reader in stored.items():
        tensor = network.tensors.get(name)
        if tensor is None or tensor.role is Role.ACTIVATION:
            raise ModelError(f"{reader} reads {name}, which nothing in the file produces")
        tensors[name] = tensor
    for name, tensor in tensors.items():
        checked_shape(name, tensor.shape, tensor.dtype)
        if tensor.note is None and not tensor.exact and tensor.nbytes is None:
            tensors[name] = replace(tensor, note=unsized(tensor))
    return tensors
