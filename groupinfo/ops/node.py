"""What a rule sees of an operator: its operands and attributes, however the file spelt them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from groupinfo import limits
from groupinfo.graph import Array, Op, Open, Shape, Tensor, Unknown
from groupinfo.graph.dims import is_exact

_REQUIRED: Any = object()


class Mismatch(Exception):
    """An operator's operands contradict each other or its attributes."""


class NoRule(Unknown):
    """This very operator is why a size is unknown. Inference adds the result's name and the remedy to the cause."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Mismatch(problem)


def from_end(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that does not."""
    if not -rank <= axis < rank:
        raise Mismatch(f"axis {axis} is outside rank {rank}")
    return axis % rank


class Node:
    """An operator among its tensors. Whatever is asked for and not known raises `Unknown`, so rules never check."""

    __slots__ = ("op", "tensors")

    def __init__(self, op: Op, tensors: Mapping[str, Tensor]) -> None:
        self.op = op
        self.tensors = tensors

    def has(self, index: int) -> bool:
        """Whether an optional operand is given."""
        return index < len(self.op.inputs) and bool(self.op.inputs[index])

    def input(self, index: int = 0) -> Tensor:
        try:
            return self.tensors[self.op.inputs[index]]
        except LookupError:
            raise Mismatch(f"operand {index + 1} is missing") from None

    def output(self, index: int = 0) -> Tensor:
        """A result. Not for shape rules, which run before there is one."""
        return self.tensors[self.op.outputs[index]]

    def param(self, name: str) -> Tensor:
        """The tensor by which the file gives an attribute."""
        return self.tensors[self.op.params[name]]

    def shape(self, index: int = 0) -> Shape:
        return shape_of(self.input(index))

    def shapes(self) -> list[Shape]:
        return [shape_of(self.tensors[name]) for name in self.op.inputs if name]

    def given(self, name: str) -> bool:
        """Whether the file gives an attribute, even if only at run time."""
        return name in self.op.params or self.op.attrs.get(name) is not None

    def known(self, *names: str) -> bool:
        """Whether these attributes are left out or have values that are known exactly."""
        try:
            return all(self._array(name).dtype != object for name in names if name in self.op.params)
        except Unknown:
            return False

    def attr(self, name: str, default: Any = _REQUIRED) -> Any:
        """An attribute. One that the file gives as a tensor comes as a number or as nested lists."""
        if name in self.op.params:
            array = self._array(name)
            if array.dtype == object:
                raise self._run_time(name)
            return array.tolist()
        value = self.op.attrs.get(name)
        if value is None and default is _REQUIRED:
            raise Mismatch(f"its {name} is missing")
        return default if value is None else value

    def numbers(self, name: str, default: Any = _REQUIRED) -> tuple[Any, ...]:
        """An attribute as a flat tuple."""
        value = self.attr(name, default)
        if isinstance(value, tuple | list) and not (value and isinstance(value[0], Sequence)):
            return tuple(value)
        return tuple(np.ravel(value).tolist())

    def ints(self, name: str, default: Any = _REQUIRED) -> tuple[int, ...]:
        return tuple(map(int, self.numbers(name, default)))

    def integer(self, name: str, default: Any = _REQUIRED) -> int:
        values = self.ints(name, default)
        require(len(values) == 1, f"its {name} is not one number")
        return values[0]

    def axis(self, rank: int, default: Any = _REQUIRED) -> int:
        return from_end(self.integer("axis", default), rank)

    def dims(self, name: str) -> Shape:
        """An attribute that holds sizes, of which some may be only bounded or wholly unknown."""
        if name not in self.op.params:
            return self.ints(name)
        try:
            return tuple(dim if isinstance(dim, int) else int(dim) for dim in self._array(name).ravel().tolist())
        except Unknown:
            shape = self.param(name).shape
            if shape is None or not is_exact(shape) or np.prod(shape) > 2 * limits.RANK:
                raise
            return tuple(Open() for _ in range(int(np.prod(shape))))

    def _array(self, name: str) -> Array:
        tensor = self.param(name)
        if tensor.data is None or tensor.data.cost > limits.SHAPE_VALUE_ELEMENTS:
            raise self._run_time(name)
        return tensor.data.array()

    def _run_time(self, name: str) -> Unknown:
        return Unknown(self.param(name).note or "")


def shape_of(tensor: Tensor) -> Shape:
    if tensor.shape is None:
        raise Unknown(tensor.note or "")
    return tensor.shape


def known_array(tensor: Tensor) -> Array | None:
    """A tensor's elements, if they are known exactly before the model runs."""
    if tensor.data is None or tensor.data.cost > limits.SHAPE_VALUE_ELEMENTS or tensor.quantization:
        return None
    try:
        array = tensor.data.array()
    except Unknown:
        return None
    return None if array.dtype == object else array


def known_integer(tensor: Tensor) -> int | None:
    """The value of a tensor of one element, if it is known before the model runs."""
    array = known_array(tensor)
    return int(array.item()) if array is not None and array.size == 1 and array.dtype.kind in "biu" else None
