"""Making a result's tensor from what its rule, the file and the user each say about it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from groupinfo import limits
from groupinfo.errors import UsageError
from groupinfo.graph import AtMost, Data, Op, Open, Role, Shape, Tensor, Unknown
from groupinfo.graph.dims import format_shape, is_bounded, is_exact
from groupinfo.graph.dtypes import BITS
from groupinfo.inference import values
from groupinfo.inference.binding import with_dims
from groupinfo.ops import Mismatch, Node, NoRule, Operator, Trait

_UNDECLARED = Tensor("")


@dataclass(slots=True)
class Facts:
    """What holds for a whole model while it is sized."""

    shapes: Mapping[str, Shape]
    dtypes: Mapping[str, str]
    dims: Mapping[str, int]
    assumptions: dict[str, None] = field(default_factory=dict)


class Results:
    """The results of one operator."""

    __slots__ = ("_constant", "_facts", "_node", "_operator", "_sources", "_stale")

    def __init__(self, node: Node, operator: Operator, facts: Facts, stale: bool) -> None:
        self._node, self._operator, self._facts, self._stale = node, operator, facts, stale
        tensors = node.tensors
        self._constant = Trait.STATEFUL not in operator.traits and all(
            tensors[name].role is Role.CONSTANT for name in node.op.reads
        )
        self._sources = values.sources_of(node, operator)

    def tensor(self, index: int, found: Shape | Tensor | Unknown, declared: Tensor | None) -> Tensor:
        name, declared = self._node.op.outputs[index], declared or _UNDECLARED
        model = found if isinstance(found, Tensor) else _UNDECLARED
        shape = self._shape(name, found if isinstance(found, tuple) else model.shape, declared)
        dtype = self._dtype(index, model, declared)
        role, data = model.role, model.data
        if declared.role is Role.STATE:
            role, data = Role.STATE, None
        elif model is _UNDECLARED:
            role = Role.CONSTANT if self._constant else Role.ACTIVATION
            if self._sources is not None and shape is not None and dtype:
                data = values.recipe(self._node, self._operator, self._sources, index, shape, dtype)
            if data is None and self._constant:
                data = Data.absent(f"there is no rule for the value of {self._node.op.name} ({self._node.op.type})")
        elif role is Role.CONSTANT and self._node.op.calls:
            role = Role.ACTIVATION  # A branch or a loop writes every result, whatever it holds.
        quantization = declared.quantization or model.quantization
        tensor = Tensor(name, dtype, shape, role, data, quantization, None, model.items, False, declared.origin)
        check_size(tensor)
        if tensor.exact and tensor.items is None and (data is None or data.exact):
            return tensor
        return replace(tensor, note=model.note or self._cause(tensor, found, declared))

    def _shape(self, name: str, ruled: Shape | None, declared: Tensor) -> Shape | None:
        if (given := self._facts.shapes.get(name)) is not None:
            if ruled is not None and not _allows(ruled, given):
                raise UsageError(
                    f"the shape given for {name}, {format_shape(given)}, contradicts the graph, "
                    f"which makes it {format_shape(ruled)}"
                )
            return given
        if declared.pinned:
            return declared.shape
        if ruled is not None and (is_bounded(ruled) or self._operator.varies):
            return ruled
        # A size that hangs on the data is not settled by the one that an exporter happened to see.
        tensors = self._node.tensors
        if any(not is_exact(tensors[read].shape or ()) for read in self._node.op.reads):
            return ruled
        # Once the inputs have changed, only a shape that is written in their dimensions' names still holds.
        if declared.shape is None or (self._stale and is_exact(declared.shape)):
            return ruled
        stored = with_dims(declared.shape, self._facts.dims) or ()
        if ruled is None:
            return stored if is_bounded(stored) or not self._stale else None
        if len(stored) != len(ruled):
            return ruled
        return tuple(other if isinstance(dim, Open) else dim for dim, other in zip(ruled, stored))

    def _dtype(self, index: int, model: Tensor, declared: Tensor) -> str | None:
        op, tensors = self._node.op, self._node.tensors
        name = op.outputs[index]
        if dtype := self._facts.dtypes.get(name) or (model.dtype if declared.dtype == "resource" else None):
            return dtype
        if dtype := declared.dtype or model.dtype:
            return dtype
        if choices := self._operator.dtype:
            choice = choices[min(index, len(choices) - 1)]
            return choice if isinstance(choice, str) else self._node.input(choice).dtype if op.inputs else None
        if name in self._facts.shapes and op.reads and (dtype := tensors[op.reads[0]].dtype):
            self._facts.assumptions[f"{name} is {dtype}, like its operator's first input (--dtype changes that)"] = None
            return dtype
        return None

    def _cause(self, tensor: Tensor, found: Shape | Tensor | Unknown, declared: Tensor) -> str | None:
        """Why a size is not exact, naming the first tensor at fault."""
        op, name = self._node.op, tensor.name
        sized = tensor.shape is not None and is_exact(tensor.shape)
        if tensor.items is not None and (tensor.exact and tensor.footprint is not None):
            return None if tensor.dtype == "variant" else f"stands for a list of {tensor.footprint:,} bytes"
        if sized and tensor.dtype is not None and tensor.dtype not in BITS and tensor.items is None:
            return f"{name} is a {tensor.dtype}, which has no fixed size"
        remedy = f"give --shape {shlex.quote(f'{name}=DIMS')}"
        if isinstance(found, NoRule) and not sized:
            stale = (
                " (its stored shape is for other input shapes)" if self._stale and declared.shape is not None else ""
            )
            return f"{name}: {found}{stale}; {remedy}"
        if self._operator.varies and not sized and tensor.nbytes is not None:
            return f"{name} ({op.type}) depends on {self._operator.varies}"
        if inherited := _first_note(op, self._node.tensors):
            return inherited
        if sized and tensor.dtype is None:
            return f"{name}: the file does not give its type; give --dtype {shlex.quote(f'{name}=TYPE')}"
        why = (isinstance(found, Unknown) and str(found)) or f"depends on {self._operator.varies or 'run-time values'}"
        return f"{name} ({op.type}) {why}" + ("" if tensor.nbytes is not None else f"; {remedy}")


def _first_note(op: Op, tensors: Mapping[str, Tensor]) -> str | None:
    operands = (tensors[name] for name in op.reads)
    return next((t.note for t in operands if t.note and not (t.items and t.exact) and t.dtype != "string"), None)


def _allows(ruled: Shape, given: Shape) -> bool:
    fitting = (size <= dim if isinstance(dim, AtMost) else size == dim for dim, size in zip(ruled, given))
    return len(ruled) == len(given) and all(fitting)


def check_size(tensor: Tensor) -> None:
    if not tensor.shape:
        return
    if len(tensor.shape) > limits.RANK:
        limits.check_limit(len(tensor.shape), limits.RANK, f"the dimensions of {tensor.name}")
    if min(tensor.shape) < 0:
        raise Mismatch(f"{tensor.name} would have the shape {format_shape(tensor.shape)}")
    if (size := tensor.nbytes or 0) > limits.TENSOR_BYTES and tensor.exact:
        limits.check_limit(size, limits.TENSOR_BYTES, f"the bytes of {tensor.name}")
