"""The one loop that carries shapes and small values forward through a network."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Network, Op, Role, Tensor, Unknown
from groupinfo.graph.dims import format_shape, is_exact
from groupinfo.graph.order import runnable_order
from groupinfo.inference.inlining import Functions, renamed
from groupinfo.inference.results import Facts, Results, check_size
from groupinfo.inference.values import RULE_FAULTS
from groupinfo.ops import NEVER, OPERATORS, Mismatch, Node, NoRule, Trait
from groupinfo.ops.control import Caller, Outcome, one_of, widened
from groupinfo.ops.registry import Result


class Misfit(Mismatch):
    """A mismatch that names its operator already."""


@dataclass(slots=True)
class _Running:
    """A recursive function being sized: what is known so far of all its calls."""

    arguments: list[Tensor]
    results: Outcome
    settled: bool = True


class Engine:
    def __init__(self, functions: Functions, facts: Facts, inline: bool) -> None:
        self._functions, self._facts, self._inline = functions, facts, inline
        self._running: dict[str, _Running] = {}
        self._operators_sized = 0

    def size(self, network: Network, inputs: Mapping[str, Tensor], rebound: Collection[str]) -> Network:
        """The network in a runnable order with every tensor filled in, less the operators that can never run."""
        self._operators_sized += len(network.ops)
        limits.check_limit(self._operators_sized, limits.OPERATORS, "operators, counting each pass over a loop body")
        tensors = _given_tensors(network, inputs)
        stale, never, skipped = set(rebound), set[str](), set[str]()
        ops = []
        for op in runnable_order(network.ops):
            if never and (op := _without_dead_operands(op, never, skipped)).name in skipped:
                continue
            is_stale = bool(stale) and not stale.isdisjoint(op.reads)
            op = self._apply(op, network.tensors, tensors, is_stale, never)
            ops.append(op)
            if is_stale:
                stale.update(op.writes)
        return replace(network, ops=tuple(ops), tensors=tensors)

    def _apply(
        self, op: Op, declared: Mapping[str, Tensor], tensors: dict[str, Tensor], stale: bool, never: set[str]
    ) -> Op:
        """Run an operator's rule and enter its results. Returns the operator with its bodies, if it has any."""
        operator = OPERATORS[op.kind]
        node = _Caller(op, tensors, self, stale) if op.calls else Node(op, tensors)
        rest: Result = NoRule(f"this result of {op.type} has no size rule")
        try:
            try:
                found = operator.rule(node)
            except Unknown as unknown:
                found, rest = [], unknown.with_traceback(None)
            listed: Sequence[Result] = found if isinstance(found, list) else [found]  # type: ignore[list-item]
            results = Results(node, operator, self._facts, stale)
            for index, name in enumerate(op.outputs):
                result = listed[index] if index < len(listed) else rest
                if result is NEVER:
                    never.add(name)
                elif name:
                    tensors[name] = results.tensor(index, result, declared.get(name))
        except Misfit:
            raise
        except RULE_FAULTS as fault:
            shapes = ", ".join(format_shape(tensors[name].shape) for name in op.inputs[:6] if name)
            problem = fault if isinstance(fault, Mismatch) else f"its operands and attributes do not fit ({fault})"
            raise Misfit(f"{op.name} ({op.type}{' of ' if shapes else ''}{shapes}): {problem}") from fault
        if isinstance(node, _Caller):
            op = replace(op, calls=tuple(node.calls))
        if never and not never.isdisjoint(op.outputs):
            op = replace(op, outputs=tuple(ABSENT if name in never else name for name in op.outputs))
        return op

    def call(self, name: str, prefix: str, arguments: Sequence[Tensor], stale: bool) -> tuple[Network | None, Outcome]:
        """Size a function for these arguments. A recursive call has no body of its own."""
        if running := self._running.get(name):
            wider = [widened(before, after, name) for before, after in zip(running.arguments, arguments, strict=True)]
            running.settled &= all(before is after for before, after in zip(running.arguments, wider))
            running.arguments = wider
            return None, running.results
        function = renamed(self._functions[name], prefix)
        function = self._functions.inlined(function) if self._inline else function
        if name not in self._functions.recursive:
            return self._enter(function, arguments, stale)
        running = self._running[name] = _Running(list(arguments), [NEVER] * len(function.outputs))
        try:
            while True:
                running.settled = True
                body, results = self._enter(function, running.arguments, stale)
                wider_results = [
                    one_of(old, new, "") if old is NEVER else widened(old, new, name)
                    for old, new in zip(running.results, results)
                ]
                if running.settled and all(old is new for old, new in zip(running.results, wider_results)):
                    return body, running.results
                running.results = wider_results
        finally:
            del self._running[name]

    def _enter(self, function: Network, arguments: Sequence[Tensor], stale: bool) -> tuple[Network, Outcome]:
        if len(arguments) != len(function.inputs):
            raise Mismatch(
                f"it gives {len(arguments)} arguments to {function.name}, which takes {len(function.inputs)}"
            )
        inputs = {}
        for name, argument in zip(function.inputs, arguments):
            declared = function.tensors.get(name, Tensor(name))
            quantization = declared.quantization or argument.quantization
            inputs[name] = replace(argument, name=name, quantization=quantization, origin=declared.origin)
            stale |= declared.shape is not None and is_exact(declared.shape) and declared.shape != argument.shape
        body = self.size(function, inputs, function.inputs if stale else ())
        return body, [body.tensors.get(name, NEVER) for name in body.outputs]


class _Caller(Caller):
    __slots__ = ("_engine", "_stale", "calls")

    def __init__(self, op: Op, tensors: Mapping[str, Tensor], engine: Engine, stale: bool) -> None:
        super().__init__(op, tensors)
        self._engine, self._stale = engine, stale
        self.calls = list(op.calls)

    def run(self, index: int, arguments: Sequence[Tensor]) -> Outcome:
        call, op = self.op.calls[index], self.op
        functions = [other.function for other in op.calls]
        label = call.function if functions.count(call.function) == 1 else f"{call.function}_{index}"
        prefix = f"{op.name}/" if len(functions) == 1 else f"{op.name}/{label}/"
        body, results = self._engine.call(call.function, prefix, arguments, self._stale)
        self.calls[index] = replace(call, body=body, recursive=body is None)
        return results


def _given_tensors(network: Network, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors that no operator makes: inputs, and the constants and state that are in use."""
    produced = set(inputs)
    for op in network.ops:
        for name in op.writes:
            if name in produced:
                raise ModelError(f"the tensor {name} is written twice, the second time by {op.name}")
            produced.add(name)
    tensors = dict(inputs)
    for reader, names in [*((op.name, op.reads) for op in network.ops), ("the graph's output", network.outputs)]:
        for name in names:
            if name in produced or name in tensors:
                continue
            tensor = network.tensors.get(name)
            if tensor is None or tensor.role is Role.ACTIVATION:
                raise ModelError(f"{reader} reads {name}, which nothing in the file produces")
            tensors[name] = tensor
    for name, tensor in tensors.items():
        check_size(tensor)
        if tensor.note is None and tensor.nbytes is None:
            unsized = f"is a {tensor.dtype}, which has no fixed size" if tensor.shape is not None else "has no shape"
            tensors[name] = replace(tensor, note=f"{name} {unsized}")
    return tensors


def _without_dead_operands(op: Op, never: set[str], skipped: set[str]) -> Op:
    """Pass on the news that a tensor is never computed: its readers are skipped, unless they join branches."""
    if Trait.JOINS_BRANCHES in OPERATORS[op.kind].traits:
        op = replace(op, inputs=tuple(ABSENT if name in never else name for name in op.inputs))
        dead = not any(op.inputs)
    else:
        dead = not never.isdisjoint(op.reads) or not skipped.isdisjoint(op.after)
    if dead:
        skipped.add(op.name)
        never.update(op.writes)
    return op
