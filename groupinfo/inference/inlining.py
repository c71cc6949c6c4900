"""Putting functions in the place of their calls, and giving each use of a function names of its own."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Network, Op, Tensor


class _Names(dict[str, str]):
    """New names: those listed, and every other with a prefix."""

    def __init__(self, prefix: str, listed: Mapping[str, str]) -> None:
        super().__init__({"": "", **listed})
        self.prefix = prefix

    def __missing__(self, name: str) -> str:
        return self.prefix + name


def renamed(function: Network, prefix: str, listed: Mapping[str, str] | None = None) -> Network:
    names = _Names(prefix if function.scoped else "", listed or {})
    rename = names.__getitem__
    ops = tuple(
        replace(
            op,
            name=names.prefix + op.name,
            inputs=tuple(map(rename, op.inputs)),
            outputs=tuple(map(rename, op.outputs)),
            params={key: names[name] for key, name in op.params.items()},
            after=tuple(names.prefix + name for name in op.after),
            calls=tuple(replace(call, arguments=tuple(map(rename, call.arguments))) for call in op.calls),
        )
        for op in function.ops
    )
    tensors = {names[name]: replace(tensor, name=names[name]) for name, tensor in function.tensors.items()}
    inputs, outputs = tuple(map(rename, function.inputs)), tuple(map(rename, function.outputs))
    return replace(function, ops=ops, tensors=tensors, inputs=inputs, outputs=outputs)


class Functions:
    """A model's functions, checked against the limits before any is expanded."""

    def __init__(self, main: Network, functions: Mapping[str, Network]) -> None:
        self._functions = functions
        self.recursive: set[str] = set()
        """At least one function of every cycle of calls: the one through which the cycle is first entered."""
        self._extents: dict[str, tuple[int, int]] = {}
        operators, depth = self._extent(main, [])
        limits.check_limit(depth, limits.NESTING, "functions nested in one another")
        limits.check_limit(operators, limits.OPERATORS, "operators, with every function call expanded")

    def __getitem__(self, name: str) -> Network:
        return self._functions[name]

    def _extent(self, network: Network, running: list[str]) -> tuple[int, int]:
        """The operators of a network with its calls expanded, and how deep those go."""
        limits.check_limit(len(running), limits.NESTING, "functions nested in one another")
        operators, depth = len(network.ops), 0
        for op in network.ops:
            for name in (call.function for call in op.calls):
                if name not in self._functions:
                    raise ModelError(f"{op.name} calls the function {name}, which is not in the file")
                if name in running:
                    self.recursive.add(name)
                    continue
                if name not in self._extents:
                    self._extents[name] = self._extent(self[name], [*running, name])
                operators += self._extents[name][0]
                depth = max(depth, self._extents[name][1] + 1)
        return operators, depth

    def inlined(self, network: Network) -> Network:
        """The network with each plain call replaced by its function, as `call/inner`. Results keep their names."""
        if not any(op.kind == "call" for op in network.ops):
            return network
        tensors = dict(network.tensors)
        return replace(network, ops=tuple(self._expand(network, tensors)), tensors=tensors)

    def _expand(self, network: Network, tensors: dict[str, Tensor]) -> Iterator[Op]:
        awaited = {name for op in network.ops for name in op.after}
        for op in network.ops:
            if op.kind != "call" or op.calls[0].function in self.recursive:
                yield op
                continue
            body, copies = self._instance(op)
            for name, tensor in body.tensors.items():
                if name not in body.inputs:
                    tensors.setdefault(name, tensor)
            inner = [*self._expand(body, tensors), *copies]
            yield from (replace(step, after=step.after + op.after) if op.after else step for step in inner)
            if op.name in awaited:
                steps = tuple(step.name for step in inner)
                yield Op(op.name, "barrier", op.type, (), (), {"ends_call": True}, after=steps or op.after)

    def _instance(self, op: Op) -> tuple[Network, list[Op]]:
        """A call's function under the caller's names, and a copy for each result that cannot simply be renamed."""
        (call,) = op.calls
        function = self[call.function]
        if len(call.arguments) != len(function.inputs) or len(op.outputs) > len(function.outputs):
            raise ModelError(f"{op.name} does not fit the inputs and outputs of its function {call.function}")
        names, produced = dict(zip(function.inputs, call.arguments)), function.producers()
        for inner, outer in zip(function.outputs, op.outputs):
            if outer and inner in produced:
                names.setdefault(inner, outer)
        body = renamed(function, f"{op.name}/", names)
        copies = [
            Op(f"{op.name}/result_{index}", "identity", op.type, (inner,), (outer,))
            for index, (inner, outer) in enumerate(zip(body.outputs, op.outputs))
            if outer and inner != outer
        ]
        return body, copies
