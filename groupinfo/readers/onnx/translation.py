"""The small language in which the tables say what an ONNX operator is in our vocabulary."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, field

from groupinfo.graph import Op
from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.tensors import dtype_of

type Getter = Callable[[FileNode], Any]

_FIRST_RESULT_OPTIONAL = ("gru", "lstm", "packed_lstm", "rnn", "split")


class Spelling(Struct, frozen=True):
    """How the file spells one of our kinds."""

    kind: str
    roles: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    dtypes: tuple[str | Getter | None, ...] = ()

    def op(self, node: FileNode) -> Op:
        if not any(node.outputs[:1]) and self.kind not in _FIRST_RESULT_OPTIONAL:
            raise ValueError("its first result has no name")
        attrs = {key: value(node) if callable(value) else value for key, value in self.attrs.items()}
        if not self.roles:
            return Op(node.name, self.kind, node.type, node.inputs, node.outputs, attrs)
        inputs, params = [], {}
        for role, name in zip(self.roles, node.inputs):
            if role == "_":
                inputs.append(name)
            elif name:
                params[role] = name
        return Op(
            node.name, self.kind, node.type, (*inputs, *node.inputs[len(self.roles) :]), node.outputs, attrs, params
        )

    def result_types(self, node: FileNode) -> list[str | None]:
        return [dtype(node) if callable(dtype) else dtype for dtype in self.dtypes]


type Entry = Spelling | Callable[[FileNode], Spelling]
"""A table's entry: a spelling, or a function that picks one for a node."""


def spelt(kind: str, roles: str = "", gives: tuple[str | Getter | None, ...] = (), **attrs: Any) -> Spelling:
    """An operator of our `kind`.

    `roles` has a word for each input: `_` for a data operand, or the name of the parameter that it is. Further inputs
    are data operands. `gives` has the results' types, where the kind's own are not right. Each type and each attribute
    is a value, or a function of the node.
    """
    return Spelling(kind, tuple(roles.split()), attrs, gives)


def attr(name: str, default: Any = None) -> Getter:
    return lambda node: node.get(name, default)


def flag(name: str, default: bool = False) -> Getter:
    return lambda node: bool(node.get(name, default))


def unless(name: str, default: bool = False) -> Getter:
    return lambda node: not node.get(name, default)


def type_in(name: str, default: str | None = None) -> Getter:
    return lambda node: dtype_of(node.get(name)) or default


def same_names(*names: str, **defaults: Any) -> dict[str, Any]:
    """Attributes that we call what the file calls them."""
    return {name: attr(name, default) for name, default in (dict.fromkeys(names) | defaults).items()}


_AUTO_PADS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}


def padding(node: FileNode) -> Any:
    if automatic := _AUTO_PADS.get(node.get("auto_pad")):
        return automatic
    pads = node.get("pads", ())
    return tuple(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True)) or "valid"


WINDOW: dict[str, Any] = {
    "channels_last": flag("channels_last"),
    "padding": padding,
    **same_names("strides", "dilations"),
}
CONV: dict[str, Any] = {**WINDOW, "filter_layout": "OIS", "groups": attr("group", 1)}
POOL: dict[str, Any] = {**WINDOW, "kernel": attr("kernel_shape", ()), "ceil": flag("ceil_mode"), "truncates": True}
GEMM: dict[str, Any] = {"transpose_a": flag("transA"), "transpose_b": flag("transB"), "alpha": attr("alpha", 1.0)}
REDUCE: dict[str, Any] = {
    "axes": attr("axes", ()),
    "keep_dims": flag("keepdims", True),
    "empty_is_all": unless("noop_with_empty_axes"),
}
REQUANTIZED: dict[str, Any] = {"requantizes": True, "typed_like": "y_zero_point"}
"""For an operator on integers whose scales and zero points are among its parameters."""
