"""Sizing every tensor of a model, whatever format it came from."""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from groupinfo.collector import collector_paused
from groupinfo.errors import ModelError, UsageError, not_found
from groupinfo.graph import Model, Network, Role, Shape
from groupinfo.graph.order import cut_to
from groupinfo.inference.binding import Bindings, bind_inputs, resolve, resolve_all, tensor_names
from groupinfo.inference.engine import Engine
from groupinfo.inference.inlining import Functions
from groupinfo.inference.results import Facts
from groupinfo.inference.variables import with_written_variables
from groupinfo.ops import Mismatch

__all__ = ["Bindings", "infer"]


@collector_paused()
def infer(model: Model, bindings: Bindings | None = None, inline: bool = True) -> Model:
    """The model with every tensor's shape, type and role. `inline` puts plain calls in their callers."""
    bindings = bindings or Bindings()
    functions = Functions(model.main, model.functions)
    main = whole = functions.inlined(model.main) if inline else model.main
    if bindings.outputs:
        what = "tensor outside a branch or a loop" if any(op.calls for op in whole.ops) else "tensor"
        main = cut_to(whole, resolve_all(bindings.outputs, tensor_names(whole), model.aliases, what))
    main = with_written_variables(main, model.functions)
    known = tensor_names(whole) if bindings.shapes or bindings.dtypes else {}
    shapes = _by_tensor({name: tuple(map(int, dims)) for name, dims in bindings.shapes.items()}, known, model.aliases)
    dtypes = _by_tensor(bindings.dtypes, known, model.aliases)
    retyped = list(_retyped(main, dtypes))
    main = _with_given(main, shapes, dtypes)
    elsewhere = [name for name in (*bindings.shapes, *bindings.dtypes) if not resolve(name, known, model.aliases)]
    if elsewhere and not any(op.calls for op in main.ops):
        raise not_found("tensor", elsewhere[0], known)

    inputs = bind_inputs(main, shapes, bindings.dims)
    facts = Facts(shapes, dtypes, inputs.dims)
    try:
        sized = Engine(functions, facts, inline).size(main, inputs.tensors, inputs.stale)
    except Mismatch as mismatch:
        if bindings.shapes or bindings.dims:
            raise UsageError(f"the given shapes contradict the graph at {mismatch}") from mismatch
        assuming = "".join(f" (assuming that {fact})" for fact in inputs.assumptions)
        raise ModelError(f"{mismatch}{assuming}") from mismatch
    outputs = tuple(name for name in sized.outputs if name in sized.tensors)
    if sized.outputs and not outputs:
        raise ModelError(f"{sized.outputs[0]} is never computed: its branch is never taken, or a recursion never ends")

    assumptions = (*model.assumptions, *retyped, *inputs.assumptions, *facts.assumptions)
    result = replace(model, main=replace(sized, outputs=outputs), assumptions=assumptions, source=(model, bindings))
    if elsewhere:  # The names inside branches and loops exist only now.
        resolve_all(elsewhere, {**known, **result.all_tensors()}, model.aliases)
    return result


def _retyped(network: Network, dtypes: Mapping[str, str]) -> Iterator[str]:
    for name, dtype in dtypes.items():
        if (tensor := network.tensors.get(name)) and tensor.dtype not in (None, dtype):
            yield f"{name} is {dtype}, although the file says {tensor.dtype}"


def _with_given(network: Network, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> Network:
    """The network with the user's types on inputs and the user's shapes on unsized weights and state."""
    tensors = dict(network.tensors)
    for name in dtypes.keys() & network.inputs & tensors.keys():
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
    return replace(network, tensors=tensors)


def _by_tensor[T](given: Mapping[str, T], known: Collection[str], aliases: Mapping[str, str]) -> dict[str, T]:
    """What the user gives, under the tensors' own names. One that is not known yet is entered in both spellings."""
    found: dict[str, T] = {}
    for name, value in given.items():
        match = resolve(name, known, aliases)
        found |= {match: value} if match else {name: value, f"{name}:0": value}
    return found
