"""The frozen records that every stage speaks in.

A reader returns a `Model` that holds what the file says. Inference returns another, with every tensor filled in.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import astuple, force_setattr, replace

from groupinfo.graph.brief import Brief
from groupinfo.graph.data import Array, Data
from groupinfo.graph.dims import Open, Shape, is_exact
from groupinfo.graph.dtypes import BITS

ABSENT = ""
"""Stands for an optional operand or result that is left out."""


class Role(Enum):
    ACTIVATION = "activation"
    CONSTANT = "constant"
    """A weight, or what follows from weights alone."""
    STATE = "state"
    """Kept between runs, outside the arena: a variable that the model writes, or a handle."""


class Quantization(Struct, frozen=True):
    """real = (stored - zero_point) * scale, with one entry for the tensor or one for each index of `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0


class Items(Struct, frozen=True):
    """What a tensor list holds. `shape` is None while nothing has been stored in it."""

    count: int
    shape: Shape | None
    dtype: str | None

    @property
    def nbytes(self) -> int | None:
        return 0 if self.shape is None else _byte_size((self.count, *self.shape), self.dtype)


class Tensor(Brief, frozen=True):
    name: str
    dtype: str | None = None
    shape: Shape | None = None
    """None if even the rank is unknown."""
    role: Role = Role.ACTIVATION
    data: Data | None = None
    """Set for a constant, and for a value that follows from shapes alone."""
    quantization: Quantization | None = None
    note: str | None = None
    """Why the size is unknown or only a bound."""
    items: Items | None = None
    """Set for a tensor list, or for the token that stands for one."""
    pinned: bool = False
    """The shape holds whatever the inputs are. Any other stored shape yields to a rule, and can go stale."""
    origin: Any = None
    """The reader's own reference into the file, for the writer of the same format."""

    _unshown = ("data", "origin")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and self._facts() == other._facts()

    def __hash__(self) -> int:
        return hash(self._facts())

    def _facts(self) -> tuple[object, ...]:
        """All but the elements and the place in the file."""
        return astuple(replace(self, data=None, origin=None))

    @classmethod
    def of(cls, name: str, array: Array) -> Tensor:
        """A constant with these elements."""
        return cls(name, array.dtype.name, array.shape, Role.CONSTANT, Data.of(array))

    @property
    def constant(self) -> bool:
        return self.role is Role.CONSTANT

    @property
    def nbytes(self) -> int | None:
        """The size or its upper bound; None if unknown."""
        if self.items and self.dtype == "variant":
            return self.items.nbytes
        return _byte_size(self.shape, self.dtype)

    @property
    def footprint(self) -> int | None:
        """The bytes to reserve: for a list's token, those of the list."""
        if self.items is None:
            return _byte_size(self.shape, self.dtype)
        own, held = self.nbytes, self.items.nbytes
        return None if own is None or held is None else max(own, held)

    @property
    def exact(self) -> bool:
        if self.items and self.dtype == "variant":
            return self.nbytes is not None and is_exact((self.items.count, *(self.items.shape or ())))
        return self.shape is not None and self.dtype in BITS and is_exact(self.shape)


def total_bytes(tensors: Iterable[Tensor]) -> int | None:
    sizes = [tensor.nbytes for tensor in tensors]
    return None if None in sizes else sum(filter(None, sizes))


def _byte_size(shape: Shape | None, dtype: str | None) -> int | None:
    if shape is None or dtype not in BITS:
        return None
    bits = math.prod(shape) * BITS[dtype]
    return None if isinstance(bits, Open) else (int(bits) + 7) // 8


class Call(Brief, frozen=True):
    """A use of one of `Model.functions` by a call, a branch or a loop."""

    function: str
    arguments: tuple[str, ...]
    """The caller's tensors, in the order of the function's inputs. `ABSENT` where the operator supplies the value."""
    body: Network | None = None
    """Set by inference: the function, sized for these arguments. None if never taken, or if it is a recursive call."""
    recursive: bool = False
    """Set by inference: the call starts a function again that is still running."""

    _unshown = ("body",)


class Op(Brief, frozen=True):
    name: str
    kind: str
    """The operator in our vocabulary: a key of `groupinfo.ops.OPERATORS`."""
    type: str
    """The operator as the file names it."""
    inputs: tuple[str, ...]
    """The data operands, in the order that the kind documents."""
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    """The attributes that this file gives as tensors: an axis, a shape, a scale. Rules see no difference."""
    after: tuple[str, ...] = ()
    """Control edges: the operators that must run first."""
    calls: tuple[Call, ...] = ()
    device: int | None = None
    origin: Any = None
    """The reader's own reference into the file, for the writer of the same format."""
    reads: tuple[str, ...] = ()
    """Every tensor that the operator reads, data operands first. Derived once, as every stage asks many times."""

    _unshown = ("origin", "reads")

    def __post_init__(self) -> None:
        reads = (*self.inputs, *self.params.values()) if self.params else self.inputs
        if self.calls:
            operands = set(self.inputs)
            reads += tuple({name: None for call in self.calls for name in call.arguments if name not in operands})
        force_setattr(self, "reads", tuple(filter(None, reads)) if ABSENT in reads else reads)

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(filter(None, self.outputs)) if ABSENT in self.outputs else self.outputs


class Network(Brief, frozen=True):
    """A model's main graph or one of its functions. Inputs and constants are tensors with no producer."""

    name: str
    ops: tuple[Op, ...]
    """In any order from a reader; in a runnable order, as close as can be to the file's, after inference."""
    tensors: Mapping[str, Tensor]
    """A reader may leave out a result that the file says nothing about."""
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    scoped: bool = True
    """Whether a function's names are its own, and so get the caller's name in front."""
    origin: Any = None

    _unshown = ("ops", "tensors", "origin")

    def walk(self) -> Iterator[Network]:
        """This network, then every sized body of its branches and loops."""
        yield self
        for op in self.ops:
            for call in op.calls:
                if call.body:
                    yield from call.body.walk()

    def producers(self) -> dict[str, Op]:
        return {name: op for op in self.ops for name in op.writes}

    def readers(self) -> dict[str, list[Op]]:
        found: dict[str, list[Op]] = {}
        for op in self.ops:
            for name in dict.fromkeys(op.reads):
                found.setdefault(name, []).append(op)
        return found

    def needed(self) -> set[str]:
        """The tensors that an operator reads or the network returns."""
        return {name for op in self.ops for name in op.reads}.union(self.outputs)

    def used(self) -> set[str]:
        """Those that are needed, written or taken as inputs. A file may declare others."""
        return self.needed().union(self.inputs, (name for op in self.ops for name in op.writes))

    def read_inputs(self) -> tuple[str, ...]:
        """The inputs that are needed."""
        needed = self.needed()
        return tuple(name for name in dict.fromkeys(self.inputs) if name in needed)


class Model(Brief, frozen=True):
    format: str
    main: Network
    functions: Mapping[str, Network] = field(default_factory=dict)
    path: Path | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names that a user may give for a tensor, such as a signature's keys."""
    assumptions: tuple[str, ...] = ()
    """What was taken for granted, for the user: "x:0: the open leading dimension is 1"."""
    default_target: str = "generic"
    source: tuple[Model, Any] | None = None
    """Set by inference: the model as it was read, and the bindings that it was sized with."""
    origin: Any = None
    """The reader's own reference to the file, for the writer of the same format."""

    _unshown = ("functions", "aliases", "source", "origin")

    def all_tensors(self) -> dict[str, Tensor]:
        """The tensors of an inferred model by name, those inside branches and loops too."""
        return {name: tensor for network in self.main.walk() for name, tensor in network.tensors.items()}
