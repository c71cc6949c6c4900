"""TensorFlow 1 writes a loop as a real cycle inside a *frame*. Each frame becomes a `while` with two functions.

Enter -> Merge -> Switch -> (true) body -> NextIteration -> back to Merge
           |        ^  `--> (false) Exit
           `-> condition -> LoopCond
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Call, Network, Op, Tensor
from groupinfo.graph.names import free_name
from groupinfo.graph.order import cut_to, predecessors, runnable_order

type _Path = tuple[str, ...]
"""The names of the frames around an operator, outermost first."""

_FRAME_KINDS = ("enter", "exit", "next_iteration", "loop_condition")


def without_frames(network: Network, scoped: bool) -> tuple[Network, dict[str, Network]]:
    """The network with a `while` for each frame, and the functions of those. `scoped`: it is a function itself."""
    if not any(op.kind in _FRAME_KINDS for op in network.ops):
        return network, {}
    members = _members(network.ops)
    taken = {op.name for op in network.ops}
    functions: dict[str, Network] = {}
    loop_of_exit: dict[str, str] = {}
    for path in sorted(members, key=len, reverse=True)[:-1]:
        name = free_name(path[-1], taken)
        taken.add(name)
        frame = _Frame(name, _redirected(members[path], loop_of_exit), network.tensors)
        loop, condition, body = frame.collapsed(f"{network.name}/" if scoped else "", scoped)
        functions |= {condition.name: condition, body.name: body}
        loop_of_exit |= {op.name: name for op in members[path] if op.kind == "exit"}
        members[path[:-1]].append(loop)
    for op in members[()]:
        if op.kind in _FRAME_KINDS:
            raise ModelError(f"{op.name} ({op.type}) lies outside any loop")
    position = {op.name: index for index, op in enumerate(network.ops)}
    position |= {loop: position[exit_name] for exit_name, loop in loop_of_exit.items()}
    ops = sorted(_redirected(members[()], loop_of_exit), key=lambda op: position.get(op.name, len(position)))
    return replace(network, ops=tuple(ops)), functions


def _members(ops: Sequence[Op]) -> dict[_Path, list[Op]]:
    """The operators of each frame, with its own Enter and Exit nodes."""
    returning = {op.outputs[0] for op in ops if op.kind == "next_iteration"}
    whole = {op.name: op for op in ops}
    forward = runnable_order(
        [
            replace(op, inputs=tuple(x for x in op.inputs if x not in returning)) if op.kind == "merge" else op
            for op in ops
        ]
    )
    members: dict[_Path, list[Op]] = defaultdict(list, {(): []})
    result_paths: list[_Path] = []
    for op, before in zip(forward, predecessors(forward)):
        path = max((result_paths[index] for index in before), key=len, default=())
        if op.kind == "enter":
            path += (op.attrs["frame"],)
            limits.check_limit(len(path), limits.NESTING, "loops nested in one another")
        members[path].append(whole[op.name])
        result_paths.append(path[:-1] if op.kind == "exit" else path)
    return members


def _redirected(ops: Sequence[Op], loop_of_exit: Mapping[str, str]) -> list[Op]:
    """The operators, waiting for a whole loop where they waited for one of its exits."""
    return [
        replace(op, after=tuple(loop_of_exit.get(name, name) for name in op.after)) if op.after else op for op in ops
    ]


class _Frame:
    def __init__(self, name: str, ops: Sequence[Op], tensors: Mapping[str, Tensor]) -> None:
        self._name, self._ops, self._tensors = name, ops, tensors
        self._entering = self._passing("enter")
        self._returning = self._passing("next_iteration")
        self._conditions = self._passing("loop_condition")
        self._merges = [op for op in ops if op.kind == "merge" and any(x in self._returning for x in op.inputs)]
        self._switches = [op for op in ops if op.kind == "switch" and op.params["condition"] in self._conditions]

    def _passing(self, kind: str) -> dict[str, str]:
        """For each operator of a kind, its operand by its result."""
        return {op.outputs[0]: op.inputs[0] for op in self._ops if op.kind == kind}

    def _require(self, condition: object, problem: str) -> None:
        if not condition:
            raise ModelError(f"the loop {self._name} is malformed: {problem}")

    def collapsed(self, prefix: str, scoped: bool) -> tuple[Op, Network, Network]:
        """The `while`, its condition and its body."""
        self._require(len(self._conditions) == 1, f"it has {len(self._conditions)} LoopCond nodes")
        first, following = [], []
        for merge in self._merges:
            first += [name for name in merge.inputs if name in self._entering]
            following += [self._returning[name] for name in merge.inputs if name in self._returning]
            self._require(len(first) == len(following), f"{merge.name} does not join an Enter and a NextIteration")
        carried = [merge.outputs[0] for merge in self._merges]
        outputs = self._results(carried)

        inside = Network(self._name, self._inner_ops(), self._tensors, (), ())
        condition = cut_to(inside, self._conditions.values())
        deciding = {op.name for op in condition.ops}
        body = cut_to(inside, following, keep=(op.name for op in inside.ops if op.name not in deciding))
        # The condition has the same inputs as the body, so it takes names of its own.
        condition, condition_call = self._function(condition, f"{prefix}{self._name}/cond", first, carried, True)
        body, body_call = self._function(body, f"{prefix}{self._name}/body", first, carried, scoped)
        inputs = tuple(self._entering[name] for name in first)
        after = tuple(dict.fromkeys(name for op in self._ops if op.kind == "enter" for name in op.after))
        loop = Op(self._name, "while", "While", inputs, outputs, after=after, calls=(condition_call, body_call))
        return loop, condition, body

    def _results(self, carried: Sequence[str]) -> tuple[str, ...]:
        """The name under which each carried value leaves the loop."""
        carried_by = {switch.outputs[0]: switch.inputs[0] for switch in self._switches}
        results = {name: f"{name.rpartition(':')[0]}/last:0" for name in carried}
        for result, operand in self._passing("exit").items():
            self._require(carried_by.get(operand) in results, f"{result} is no value that it carries")
            results[carried_by[operand]] = result
        return tuple(results.values())

    def _inner_ops(self) -> tuple[Op, ...]:
        """What runs in a pass. There a Switch only hands its operand on."""
        structural = {op.name for op in (*self._merges, *self._switches)}
        handing_on = [Op(op.name, "identity", op.type, op.inputs, op.outputs[1:2]) for op in self._switches]
        return (*handing_on, *(op for op in self._ops if op.kind not in _FRAME_KINDS and op.name not in structural))

    def _function(
        self, part: Network, name: str, first: Sequence[str], carried: Sequence[str], scoped: bool
    ) -> tuple[Network, Call]:
        used = dict.fromkeys([*(tensor for op in part.ops for tensor in (*op.reads, *op.writes)), *part.outputs])
        fixed = [tensor for tensor in used if tensor in self._entering]
        tensors = {tensor: self._tensors[tensor] for tensor in used if tensor in self._tensors}
        function = replace(part, name=name, tensors=tensors, inputs=(*carried, *fixed), scoped=scoped)
        return function, Call(name, tuple(self._entering[tensor] for tensor in (*first, *fixed)))
