"""Adding operators and constants to a network, each sized by its kind's own rule."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from groupinfo.graph import Array, AtMost, Data, Network, Op, Quantization, Role, Shape, Tensor, Unknown
from groupinfo.graph.dims import is_exact
from groupinfo.inference import values
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.ops.broadcasting import with_rank
from groupinfo.ops.node import shape_of

_DERIVED = "\0"
"""Parts a source's name from the number of something made from it, until `naming` gives out the final names."""

_PREPARING = ("transpose", "dequantize")
"""Applied to another operator's operand, these give that operand in another form, and are named after it."""

type Operand = Tensor | float
"""A number is a scalar of the type of the operator's first tensor."""


class Inexpressible(Exception):
    """The runtime cannot compute this operator. The argument says why, for the user."""


def expressible(condition: object, otherwise: str) -> None:
    if not condition:
        raise Inexpressible(otherwise)


def source_name(name: str) -> str:
    return name.partition(_DERIVED)[0]


def dims(tensor: Tensor, axes: slice = slice(None)) -> Shape:
    """Dimensions that have to be known before the model runs."""
    if not is_exact(shape := shape_of(tensor)[axes]):
        raise Unknown(tensor.note or "")
    return shape


def dim(tensor: Tensor, axis: int) -> int:
    return dims(tensor, slice(axis, axis + 1 or None))[0]


def rank(tensor: Tensor) -> int:
    return len(shape_of(tensor))


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """Whether two shapes are sure to be equal. Two open dimensions are, only if they are one."""
    return tuple(a) == tuple(b) and all(x is y or is_exact((x, y)) for x, y in zip(a, b))


def inverse(perm: Sequence[int]) -> list[int]:
    return sorted(range(len(perm)), key=perm.__getitem__)


def operands(node: Node) -> list[Tensor]:
    return [node.tensors[name] for name in node.op.inputs if name]


def is_float(tensor: Tensor) -> bool:
    return "float" in (tensor.dtype or "")


def single_value(tensor: Tensor) -> Any:
    """The number in a constant of one element, else None."""
    return tensor.data.array().item() if tensor.data and math.prod(shape_of(tensor)) == 1 else None


class Builder:
    """The network so far. What is computed from constants alone becomes a constant, worked out when it is written."""

    def __init__(self, network: Network) -> None:
        self.tensors = dict(network.tensors)
        self.ops: list[Op] = []
        self.source = Op("", "identity", "", (), ())
        """The operator being rewritten, whose name, device and control edges go to those that replace it."""
        self.producers: dict[str, Op] = {}
        awaited = {name for op in network.ops for name in op.after}
        self.uses = Counter([*network.outputs, *(name for op in network.ops for name in op.reads)])
        self.uses.update(op.writes[0] for op in network.ops if op.name in awaited and op.writes)
        self._shared: dict[tuple[Any, ...], Tensor] = {}

    def append(self, op: Op) -> None:
        self.ops.append(op)
        self.producers |= dict.fromkeys(op.writes, op)

    def producer(self, tensor: Tensor, *kinds: str) -> Node | None:
        """The operator that makes a tensor, if it is of one of these kinds."""
        op = self.producers.get(tensor.name)
        return Node(op, self.tensors) if op and op.kind in kinds else None

    def sole_producer(self, tensor: Tensor, *kinds: str) -> Node | None:
        """As `producer`, if it can be fused: nothing else needs the tensor, and it is made on the same device."""
        node = self.producer(tensor, *kinds)
        return node if node and self.uses[tensor.name] <= 1 and node.op.device == self.source.device else None

    def absorb(self, node: Node, named: bool = False) -> None:
        """Let what is emitted next do an earlier operator's work too, and perhaps take its name."""
        if named or node.op.after:
            after = tuple(dict.fromkeys(self.source.after + node.op.after))
            self.source = replace(node.op if named else self.source, outputs=self.source.outputs, after=after)

    def once(self, key: tuple[Any, ...], make: Callable[[], Tensor]) -> Tensor:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def add_tensor(self, tensor: Tensor) -> Tensor:
        """Enter a tensor under a new name that derives from its own."""
        named = replace(tensor, name=self._derived(tensor.name))
        self.tensors[named.name] = named
        return named

    def _derived(self, name: str) -> str:
        return f"{source_name(name)}{_DERIVED}{len(self.tensors)}"

    def constant(self, value: ArrayLike, dtype: str | None, name: str = "constant") -> Tensor:
        array = np.asarray(value, dtype)
        full_name = f"{source_name(self.source.name)}/{name}"
        return self.add_tensor(Tensor.of(full_name, array))

    def computed(self, function: Callable[..., Any], source: Tensor, *others: Tensor, **changes: Any) -> Tensor:
        """A constant that follows from some others, and is like the first but for `changes`."""
        tensor = replace(source, **changes)

        def compute(*arrays: Array) -> Array:
            with np.errstate(all="ignore"):
                return np.asarray(function(*arrays), tensor.dtype)

        sources = [operand.data for operand in (source, *others) if operand.data]
        return self.add_tensor(replace(tensor, data=Data(compute, math.prod(dims(tensor)), sources)))

    def emit(
        self, kind: str, *inputs: Operand, dtype: str | None = None, grid: Quantization | None = None, **attrs: Any
    ) -> Tensor:
        return self.emit_many(kind, inputs, [dtype], attrs, grid)[0]

    def emit_many(
        self,
        kind: str,
        inputs: Sequence[Operand],
        dtypes: Sequence[str | None],
        attrs: dict[str, Any],
        grid: Quantization | None = None,
        params: dict[str, Tensor] | None = None,
    ) -> list[Tensor]:
        """A new operator with one result for each of `dtypes`, where None leaves the type to the kind."""
        example = next(operand for operand in inputs if isinstance(operand, Tensor))
        tensors = [x if isinstance(x, Tensor) else self.constant(x, example.dtype) for x in inputs]
        moves = Trait.MOVES in OPERATORS[kind].traits
        source, first = self.source, len(self.tensors)
        names = source.writes if len(source.writes) == len(dtypes) else source.writes[:1] * len(dtypes)
        if all(tensor.constant for tensor in tensors):
            names = (example.name,) * len(dtypes)
        elif kind in _PREPARING and kind != source.kind and source_name(example.name) != source_name(names[0]):
            names = (f"{source_name(example.name)}/{kind}",)
        writes = tuple(f"{source_name(name)}{_DERIVED}{first + index}" for index, name in enumerate(names))
        reads = tuple(tensor.name for tensor in tensors)
        given = {role: tensor.name for role, tensor in (params or {}).items()}
        op = Op(
            self._derived(source.name), kind, source.type, reads, writes, attrs, given, source.after, (), source.device
        )
        grid, origin = (grid or example.quantization, example.origin) if moves else (grid, None)
        results = _sized(Node(op, self.tensors), dtypes, grid, origin)
        self.tensors |= zip(writes, results)
        if not results[0].constant:
            self.append(op)
        return results

    def again(self, node: Node, inputs: Sequence[Tensor], **attrs: Any) -> list[Tensor]:
        """A lowered operator once more, on other operands or with some other attributes."""
        op, first = node.op, node.output()
        params = {role: self.tensors[name] for role, name in op.params.items()}
        dtypes = [self.tensors[name].dtype for name in op.outputs]
        return self.emit_many(op.kind, inputs, dtypes, {**op.attrs, **attrs}, first.quantization, params)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        """One dimension may be open."""
        if earlier := self.producer(x, "reshape"):
            self.absorb(earlier)
            x = earlier.input()
        if x.shape is not None and same_shape(x.shape, shape):
            return x
        if sum(isinstance(size, AtMost) for size in shape) > 1:
            raise Unknown(x.note or "")
        expressible(all(shape), "its result is empty")
        result = self.emit("reshape", x, shape=tuple(-1 if isinstance(size, AtMost) else size for size in shape))
        self.tensors[result.name] = result = replace(result, shape=tuple(shape))
        return result

    def transpose(self, x: Tensor, perm: Sequence[int]) -> Tensor:
        if earlier := self.producer(x, "transpose"):
            self.absorb(earlier)
            x, perm = earlier.input(), [earlier.attr("perm")[axis] for axis in perm]
        order = tuple(perm)
        if order == tuple(sorted(order)):
            return x
        return self.once(("transpose", x.name, order), lambda: self.emit("transpose", x, perm=order))

    def with_rank(self, x: Tensor, count: int) -> Tensor:
        """With leading dimensions of 1, as broadcasting would add."""
        return x if rank(x) >= count else self.reshape(x, with_rank(shape_of(x), count))

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        x = self.with_rank(x, len(shape))
        if same_shape(shape_of(x), shape):
            return x
        expressible(all(shape), "its result is empty")
        pairs = list(zip(shape_of(x), shape))
        if not all(old is new or is_exact((old, new)) for old, new in pairs):
            raise Unknown(x.note or "")
        return self.emit("tile", x, multiples=tuple(1 if old is new else new // old for old, new in pairs))

    def cast(self, x: Tensor, dtype: str | None) -> Tensor:
        return x if x.dtype == dtype else self.emit("cast", x, dtype=dtype)


def _sized(node: Node, dtypes: Sequence[str | None], grid: Quantization | None, origin: Any) -> list[Tensor]:
    operator = OPERATORS[node.op.kind]
    try:
        found = operator.rule(node)
    except Unknown:
        found = []
    shapes: list[Any] = found if isinstance(found, list) else [found]
    note = next((operand.note for operand in operands(node) if operand.note), None)
    sources = None if Trait.SHAPE_ONLY in operator.traits else values.sources_of(node, operator)
    results = []
    for index, name in enumerate(node.op.outputs):
        shape = shapes[index] if shapes else None
        choice = operator.dtype[min(index, len(operator.dtype) - 1)]
        dtype = dtypes[index] or (choice if isinstance(choice, str) else node.input(choice).dtype)
        data = None
        if sources is not None and shape is not None and dtype:
            data = values.recipe(node, operator, sources, index, shape, dtype)
        role = Role.CONSTANT if data else Role.ACTIVATION
        results.append(Tensor(name, dtype, shape, role, data, grid, note, origin=origin))
    return results
