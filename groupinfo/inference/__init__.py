"""Sizing every tensor of a model, whatever format it came from."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from groupinfo.errors import ModelError, UsageError, not_found
from groupinfo.graph import Model, Network, Role, Shape, Tensor
from groupinfo.graph.order import cut_to
from groupinfo.inference.binding import Bindings, bind_inputs, resolve, resolve_all, tensor_names
from groupinfo.inference.engine import Engine
from groupinfo.inference.inlining import Functions
from groupinfo.inference.results import Facts
from groupinfo.ops import Mismatch

__all__ = ["Bindings", "infer", "with_calls"]

_T = TypeVar("_T")


def infer(model: Model, bindings: Bindings | None = None, inline: bool = True) -> Model:
    """The model with every tensor's shape, type and role. `inline` puts plain calls in their callers."""
    bindings = bindings or Bindings()
    functions = Functions(model.main, model.functions)
    main = functions.inlined(model.main) if inline else model.main
    if bindings.outputs:
        main = cut_to(main, resolve_all(bindings.outputs, main, model.aliases))

    known = tensor_names(main)

    def meant(name: str) -> str:
        # A name that is not in the main graph may be inside a branch or a loop, which is checked afterwards.
        return resolve(name, known, model.aliases) or name

    shapes = {meant(name): tuple(map(int, shape)) for name, shape in bindings.shapes.items()}
    dtypes = {meant(name): dtype for name, dtype in bindings.dtypes.items()}
    main = replace(main, tensors=_with_given(main, shapes, dtypes))
    inputs = bind_inputs(main, shapes, bindings.dims)
    facts = Facts(_also_with_port(shapes, known), _also_with_port(dtypes, known), inputs.dims)
    try:
        sized = Engine(functions, facts, inline).size(main, inputs.tensors, inputs.rebound)
    except Mismatch as mismatch:
        if bindings.shapes or bindings.dims:
            raise UsageError(f"the given shapes contradict the graph at {mismatch}") from mismatch
        raise ModelError(
            f"{mismatch}{''.join(f' (assuming that {fact})' for fact in inputs.assumptions)}"
        ) from mismatch

    result = replace(
        model,
        main=replace(sized, outputs=tuple(name for name in sized.outputs if name in sized.tensors)),
        assumptions=(*model.assumptions, *inputs.assumptions, *facts.assumptions),
        source=(model, bindings),
    )
    if unmatched := [name for name in (*shapes, *dtypes) if name not in known]:
        everything = {**tensor_names(functions.inlined(model.main)), **result.all_tensors()}
        for name in unmatched:
            if not resolve(name, everything, model.aliases):
                raise not_found("tensor", name, everything)
    return result


def with_calls(model: Model) -> Model:
    """An inferred model, sized again with its calls left as calls."""
    if model.source is None or model.source[1].outputs or not model.functions:
        return model
    return infer(*model.source, inline=False)


def _with_given(network: Network, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> dict[str, Tensor]:
    """The declared tensors, with the user's types on inputs and the user's shapes on unsized weights and state."""
    tensors = dict(network.tensors)
    for name in dtypes.keys() & network.inputs:
        tensors[name] = replace(tensors[name], dtype=dtypes[name])
    for name, shape in shapes.items():
        tensor = tensors.get(name)
        if tensor is None or tensor.role is Role.ACTIVATION:
            continue
        if tensor.exact and tensor.shape != shape:
            raise UsageError(
                f"the shape given for {name} contradicts the graph, which stores it as {list(tensor.shape or ())}"
            )
        tensors[name] = replace(tensor, shape=shape)
    return tensors


def _also_with_port(given: Mapping[str, _T], known: Collection[str]) -> dict[str, _T]:
    return {**{f"{name}:0": value for name, value in given.items() if name not in known}, **given}
