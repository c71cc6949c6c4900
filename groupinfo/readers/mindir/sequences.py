"""Tuples whose length is known only at run time. Such a tuple is one vector, where any other is its items."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from groupinfo.graph import Call, Network, Op, Tensor


def with_packed_results(main: Network, functions: Mapping[str, Network]) -> tuple[Network, dict[str, Network]]:
    """The networks, where a call that takes one result runs a function that gives one, whatever it gave before."""
    packed: dict[str, Network] = {}

    def fitted(call: Call) -> Call:
        if len(functions[call.function].outputs) == 1:
            return call
        packed[name := f"{call.function}_packed"] = functions[call.function]
        return replace(call, function=name)

    def with_fitted_calls(network: Network) -> Network:
        ops = (
            replace(op, calls=tuple(map(fitted, op.calls))) if op.calls and len(op.outputs) == 1 else op
            for op in network.ops
        )
        return replace(network, ops=tuple(ops))

    main, fitting = with_fitted_calls(main), {name: with_fitted_calls(body) for name, body in functions.items()}
    return main, fitting | {name: _packing(fitting[body.name], name) for name, body in packed.items()}


def _packing(function: Network, name: str) -> Network:
    """The function, returning one vector. That is empty if the function returned nothing, or None."""
    if function.outputs:
        stack = Op(name, "stack", "MakeTuple", function.outputs, (name,), {"axis": 0})
        return replace(function, name=name, ops=(*function.ops, stack), outputs=(name,))
    empty = Tensor.of(name, np.empty(0, np.int64))
    return replace(function, name=name, tensors={**function.tensors, name: empty}, outputs=(name,))
