"""Making a result's tensor from what its rule, the file and the user each say about it."""

import math
from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import UsageError
from groupinfo.graph import AtMost, Data, Open, Role, Shape, Tensor, Unknown
from groupinfo.graph.dims import format_shape, is_bounded, is_exact
from groupinfo.graph.dtypes import BITS
from groupinfo.inference import values
from groupinfo.inference.causes import cause
from groupinfo.inference.stored import Staleness, allows, completed
from groupinfo.ops import Mismatch, Node, Operator, Trait

_UNDECLARED = Tensor("")
_SURELY_SMALL = limits.TENSOR_BYTES * 8 // max(BITS.values())
"""So many elements are within the limit, whatever their type."""


class Facts(Struct):
    """What holds for a whole model while it is sized."""

    shapes: Mapping[str, Shape]
    dtypes: Mapping[str, str]
    dims: Mapping[str, int]
    assumptions: dict[str, None] = field(default_factory=dict)


class Results:
    """The results of one operator."""

    __slots__ = ("_constant", "_facts", "_node", "_operator", "_sources", "_stale")

    def __init__(self, node: Node, operator: Operator, facts: Facts, stale: Staleness) -> None:
        self._node, self._operator, self._facts, self._stale = node, operator, facts, stale
        self._constant = _reads_only_constants(node) and Trait.STATEFUL not in operator.traits
        self._sources = values.sources_of(node, operator)

    def tensor(self, index: int, found: Shape | Tensor | Unknown, declared: Tensor | None) -> Tensor:
        """`found` is from the rule, and `declared` from the file."""
        name, declared = self._node.op.outputs[index], declared or _UNDECLARED
        like = found if isinstance(found, Tensor) else _UNDECLARED
        shape = self._shape(name, found if isinstance(found, tuple) else like.shape, declared)
        dtype = self._dtype(index, like, declared)
        shape = checked_shape(name, shape, dtype)
        if declared.role is Role.STATE:
            role, data = Role.STATE, None
        elif like is _UNDECLARED:
            role, data = self._computed(index, shape, dtype)
        else:  # A branch or a loop writes every result, whatever it holds.
            role, data = Role.ACTIVATION if like.constant and self._node.op.calls else like.role, like.data
        quantization = declared.quantization or like.quantization
        tensor = Tensor(name, dtype, shape, role, data, quantization, items=like.items, origin=declared.origin)
        if like.items is None and tensor.exact and (data is None or data.exact):
            return tensor
        unknown = found if isinstance(found, Unknown) else None
        stored_is_stale = bool(self._stale) and declared.shape is not None
        return replace(tensor, note=like.note or cause(self._node, tensor, unknown, stored_is_stale))

    def _shape(self, name: str, ruled: Shape | None, declared: Tensor) -> Shape | None:
        if (given := self._facts.shapes.get(name)) is not None:
            if ruled is not None and not allows(ruled, given):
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
        if not all(is_exact(self._node.tensors[read].shape or ()) for read in self._node.op.reads):
            return ruled
        return completed(ruled, declared.shape, self._stale, self._facts.dims)

    def _dtype(self, index: int, like: Tensor, declared: Tensor) -> str | None:
        op, tensors = self._node.op, self._node.tensors
        name = op.outputs[index]
        # A handle stands for its variable, whose type the rule knows.
        stated = like.dtype if like.dtype and declared.dtype in (None, "resource") else declared.dtype
        if dtype := self._facts.dtypes.get(name) or stated:
            return dtype
        if op.params and (parameter := op.params.get(op.attrs.get("typed_like", ""))):
            return tensors[parameter].dtype
        if choices := self._operator.dtype:
            choice = choices[index] if index < len(choices) else choices[-1]
            if isinstance(choice, str):
                return choice
            return self._node.input(choice).dtype if op.inputs else None
        if name in self._facts.shapes and op.reads and (dtype := tensors[op.reads[0]].dtype):
            self._facts.assumptions[f"{name} is {dtype}, like its operator's first input (--dtype changes that)"] = None
        return dtype

    def _computed(self, index: int, shape: Shape | None, dtype: str | None) -> tuple[Role, Data | None]:
        data = None
        if self._sources is not None and shape is not None and dtype:
            data = values.recipe(self._node, self._operator, self._sources, index, shape, dtype)
        if not self._constant:
            return Role.ACTIVATION, data
        op = self._node.op
        return Role.CONSTANT, data or Data.absent(f"there is no rule for the value of {op.name} ({op.type})")


def _reads_only_constants(node: Node) -> bool:
    for name in node.op.reads:  # noqa: SIM110 - all() is far slower, and every operator passes through here
        if node.tensors[name].role is not Role.CONSTANT:
            return False
    return True


def checked_shape(name: str, shape: Shape | None, dtype: str | None) -> Shape | None:
    """The shape, if it is within the limits. A bound that is past them is no bound."""
    if not shape:
        return shape
    if len(shape) <= limits.RANK and min(shape) > 0 and math.prod(shape) <= _SURELY_SMALL:
        return shape
    limits.check_limit(len(shape), limits.RANK, f"the dimensions of {name}")
    if min(shape) < 0:
        raise Mismatch(f"{name} would have the shape {format_shape(shape)}")
    # A dimension of 0 or of unknown size must not hide what the others multiply to.
    known = [int(dim) for dim in shape if dim and not isinstance(dim, Open)]
    size = math.prod(known) * (BITS.get(dtype or "") or 8) // 8
    if size > limits.TENSOR_BYTES and any(type(dim) is AtMost for dim in shape):
        return checked_shape(name, tuple(Open() if isinstance(dim, AtMost) else dim for dim in shape), dtype)
    limits.check_limit(size, limits.TENSOR_BYTES, f"the bytes of {name}")
    return shape
