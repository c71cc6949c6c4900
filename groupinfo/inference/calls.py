"""Sizing the functions that calls, branches and loops run. A recursive one is sized to a fixed point."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from groupinfo import limits
from groupinfo.graph import AtMost, Network, Op, Tensor
from groupinfo.inference.inlining import Functions, renamed
from groupinfo.inference.stored import Staleness, staleness
from groupinfo.ops import NEVER, Mismatch
from groupinfo.ops.control import Caller, Outcome
from groupinfo.ops.widening import widened

type Sizer = Callable[[Network, Mapping[str, Tensor], Mapping[str, Staleness]], Network]


class _Running(Struct):
    """A recursive function being sized: what is known so far of all its calls."""

    arguments: list[Tensor]
    results: Outcome
    calls: int = 0
    """How often it has been called again."""


class Calls:
    def __init__(self, functions: Functions, inline: bool, size: Sizer) -> None:
        self._functions, self._inline, self._size = functions, inline, size
        self._running: dict[str, _Running] = {}
        self._sized: dict[Hashable, tuple[Network, Outcome]] = {}
        """Without it, each pass over a loop would size the loops inside anew: exponential work."""
        self._depth = 0

    def run(
        self, name: str, prefix: str, arguments: Sequence[Tensor], stale: Staleness
    ) -> tuple[Network | None, Outcome]:
        """Size a function for these arguments. A recursive call has no body of its own."""
        if len(arguments) != len(inputs := self._functions[name].inputs):
            raise Mismatch(f"it gives {len(arguments)} arguments to {name}, which takes {len(inputs)}")
        if running := self._running.get(name):
            running.calls += 1
            running.arguments = [widened(before, after, name) for before, after in zip(running.arguments, arguments)]
            return None, running.results
        key = _key(name, prefix, arguments, stale)
        if key in self._sized:
            return self._sized[key]
        recursions = self._recursions()
        self._depth += 1
        try:
            limits.check_limit(self._depth, limits.NESTING, "functions nested in one another")
            sized = self._first_call(name, prefix, arguments, stale)
        finally:
            self._depth -= 1
        if recursions == self._recursions():  # Else it rests on a fixed point that is yet to be found.
            self._sized[key] = sized
        return sized

    def _recursions(self) -> int:
        return sum(running.calls for running in self._running.values())

    def _first_call(
        self, name: str, prefix: str, arguments: Sequence[Tensor], stale: Staleness
    ) -> tuple[Network, Outcome]:
        function = renamed(self._functions[name], prefix)
        if self._inline:
            function = self._functions.inlined(function)
        if name not in self._functions.recursive:
            return self._enter(function, arguments, stale)
        running = self._running[name] = _Running(list(arguments), [NEVER] * len(function.outputs))
        try:
            while True:
                before = (*running.arguments, *running.results)
                body, results = self._enter(function, running.arguments, stale)
                running.results = [
                    new if old is NEVER else widened(old, new, name) for old, new in zip(running.results, results)
                ]
                if all(old is new for old, new in zip(before, (*running.arguments, *running.results))):
                    return body, running.results
        finally:
            del self._running[name]

    def _enter(self, function: Network, arguments: Sequence[Tensor], stale: Staleness) -> tuple[Network, Outcome]:
        inputs = {}
        for name, argument in zip(function.inputs, arguments):
            declared = function.tensors.get(name) or Tensor(name)
            quantization = declared.quantization or argument.quantization
            inputs[name] = replace(argument, name=name, quantization=quantization, origin=declared.origin)
            if staleness(declared.shape, argument.shape) is Staleness.CHANGED:
                stale = Staleness.CHANGED
        body = self._size(function, inputs, dict.fromkeys(inputs, stale))
        return _with_every_output(body), [body.tensors.get(name, NEVER) for name in body.outputs]


def _with_every_output(body: Network) -> Network:
    """An output that is never computed becomes an empty constant, so that later stages need no such case."""
    empty = {name: Tensor.of(name, np.empty(0, bool)) for name in body.outputs if name not in body.tensors}
    return replace(body, tensors={**body.tensors, **empty}) if empty else body


def _key(name: str, prefix: str, arguments: Sequence[Tensor], stale: Staleness) -> Hashable:
    """All that the sizes inside a function follow from."""
    return name, prefix, stale, *((tensor, tensor.data, _bounds(tensor)) for tensor in arguments)


def _bounds(tensor: Tensor) -> tuple[int | None, ...]:
    """Which run-time value each dimension is. As numbers, a bound equals any other of its size."""
    held = (tensor.items.count, *(tensor.items.shape or ())) if tensor.items else ()
    return tuple(id(dim) if isinstance(dim, AtMost) else None for dim in (*(tensor.shape or ()), *held))


class CallingNode(Caller):
    """What the rule of a call, a branch or a loop is given. It collects the bodies that the rule has sized."""

    __slots__ = ("_sizer", "_stale", "calls")

    def __init__(self, op: Op, tensors: Mapping[str, Tensor], sizer: Calls, stale: Staleness) -> None:
        super().__init__(op, tensors)
        self._sizer, self._stale = sizer, stale
        self.calls = list(op.calls)

    def run(self, index: int, arguments: Sequence[Tensor]) -> Outcome:
        call, op = self.op.calls[index], self.op
        functions = [other.function for other in op.calls]
        label = call.function if functions.count(call.function) == 1 else f"{call.function}_{index}"
        prefix = f"{op.name}/" if len(functions) == 1 else f"{op.name}/{label}/"
        body, results = self._sizer.run(call.function, prefix, arguments, self._stale)
        self.calls[index] = replace(call, body=body, recursive=body is None)
        return results
