"""Applying what the user says (shapes, named dimensions, outputs) to a model as it was read."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from groupinfo.errors import OpenInputsError, UsageError, not_found
from groupinfo.graph import Network, Open, Shape, Tensor
from groupinfo.graph.dims import format_shape, is_bounded
from groupinfo.graph.dtypes import BITS
from groupinfo.inference.stored import Staleness, staleness, with_dims


class Bindings(Struct, frozen=True):
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    dtypes: Mapping[str, str] = field(default_factory=dict)
    outputs: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, shape in [*self.shapes.items(), *((name, [size]) for name, size in self.dims.items())]:
            if not all(hasattr(dim, "__index__") and dim >= 0 for dim in shape):
                raise UsageError(f"{name}: a dimension must be a whole number, 0 or more; got {list(shape)}")
        for dtype in self.dtypes.values():
            if dtype not in BITS:
                raise not_found("type", dtype, BITS)


def resolve(name: str, known: Collection[str], aliases: Mapping[str, str]) -> str | None:
    """The tensor that a user means: by its name, without `:0`, or by an alias."""
    return next((match for match in (name, f"{name}:0", aliases.get(name)) if match and match in known), None)


def tensor_names(network: Network) -> dict[str, None]:
    return dict.fromkeys([*network.tensors, *(name for op in network.ops for name in op.writes)])


def resolve_all(
    names: Iterable[str], known: Collection[str], aliases: Mapping[str, str], what: str = "tensor"
) -> list[str]:
    found = []
    for name in names:
        if (match := resolve(name, known, aliases)) is None:
            raise not_found(what, name, known)
        found.append(match)
    return found


class BoundInputs(Struct, frozen=True):
    tensors: Mapping[str, Tensor]
    dims: Mapping[str, int]
    """The value of each named dimension."""
    stale: Mapping[str, Staleness]
    assumptions: tuple[str, ...]


def bind_inputs(network: Network, given: Mapping[str, Shape], dims: Mapping[str, int]) -> BoundInputs:
    """Give every input that the network reads a whole shape, or say which need one."""
    declared = [network.tensors.get(name, Tensor(name)) for name in network.inputs]
    named = _named_dims(declared, given, dims)
    read = set(network.read_inputs())
    leading = [
        t for t in declared if t.name in read and t.name not in given and t.shape and _unbound(t.shape[0], named)
    ]
    # A name that leads one input and lies inside another, such as a sequence length, is no batch.
    inner = {dim.name for t in declared if t.name in read for dim in (t.shape or ())[1:] if isinstance(dim, Open)}
    leading = [tensor for tensor in leading if _name(tensor.shape) is None or _name(tensor.shape) not in inner]
    named |= {name: 1 for tensor in leading if (name := _name(tensor.shape))}
    batched = {tensor.name for tensor in leading}

    tensors, stale = {}, {}
    for tensor in declared:
        shape = given.get(tensor.name, with_dims(tensor.shape, named))
        if shape and tensor.name in batched:
            shape = (1, *shape[1:])
        stale[tensor.name] = staleness(tensor.shape, shape)
        tensors[tensor.name] = replace(tensor, shape=shape)
    if still_open := [t for t in tensors.values() if t.name in read and _needs_shape(t)]:
        raise _open_inputs(still_open)
    assumptions = [f"the open leading dimension of {_listed([t.name for t in leading])} is 1"] if leading else []
    return BoundInputs(tensors, named, stale, tuple(assumptions))


def _name(shape: Shape | None) -> str | None:
    return shape[0].name if shape and isinstance(shape[0], Open) else None


def _unbound(dim: int, named: Mapping[str, int]) -> bool:
    return isinstance(dim, Open) and dim.name not in named


def _needs_shape(tensor: Tensor) -> bool:
    if tensor.dtype in ("string", "variant", "resource"):  # No shape would give these a size.
        return False
    return tensor.shape is None or not is_bounded(tensor.shape)


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more inputs"


def _named_dims(inputs: list[Tensor], given: Mapping[str, Shape], dims: Mapping[str, int]) -> dict[str, int]:
    """The named dimensions that the user gives, by name or as part of an input's shape."""
    names = {dim.name for tensor in inputs for dim in tensor.shape or () if isinstance(dim, Open) and dim.name}
    if missing := dims.keys() - names:
        raise not_found("input dimension", min(missing), sorted(names))
    named = {name: int(size) for name, size in dims.items()}
    for tensor in inputs:
        if tensor.name not in given or tensor.shape is None:
            continue
        shape = given[tensor.name]
        if len(shape) != len(tensor.shape):
            raise UsageError(
                f"the shape given for {tensor.name}, {format_shape(shape)}, contradicts the graph, "
                f"where it has {len(tensor.shape)} dimensions: {format_shape(tensor.shape)}"
            )
        for dim, size in zip(tensor.shape, shape):
            if isinstance(dim, Open) and dim.name and named.setdefault(dim.name, size) != size and dim.name in dims:
                raise UsageError(
                    f"{dim.name} is given as {dims[dim.name]}, but as {size} in the shape of {tensor.name}"
                )
    return named


def _open_inputs(inputs: list[Tensor]) -> OpenInputsError:
    shapes, dims = [], dict[str, None]()
    for tensor in inputs:
        unknown = [dim for dim in tensor.shape or () if isinstance(dim, Open)]
        if tensor.shape is not None and all(dim.name for dim in unknown):
            dims |= {f"{dim.name}=N": None for dim in unknown}
        else:
            pattern = ",".join("N" if isinstance(dim, Open) else str(dim) for dim in tensor.shape or ())
            shapes.append(f"{tensor.name}={pattern or 'DIMS'}")
    listing = "".join(f"\n  {tensor.name}  {tensor.dtype}  {format_shape(tensor.shape)}" for tensor in inputs)
    return OpenInputsError(f"these inputs need a shape:{listing}", {"--shape": shapes, "--dim": list(dims)})
