"""Sorting a primitive's inputs and attributes into operands, attributes and parameters, by its signature."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from groupinfo import limits
from groupinfo.graph import Tensor
from groupinfo.ops.opaque import vendor_kind
from groupinfo.readers.mindir.convert import RANK, RESULTS, Settings
from groupinfo.readers.mindir.primitives import PRIMITIVES
from groupinfo.readers.mindir.values import Value
from groupinfo.readers.tables import Attrs

_RUN_TIME = object()
_CUSTOM_NAMES = ("type", "reg_op_name", "func_name")
"""Where a `Custom` primitive says which operator it is."""


class Translation(Struct, frozen=True):
    kind: str
    type: str
    operands: Sequence[Value]
    attrs: Attrs
    params: dict[str, Value] = field(default_factory=dict)


def translate(
    op_type: str, attributes: Settings, inputs: Sequence[Value], rank: int | None, results: int
) -> Translation:
    if op_type in PRIMITIVES and (found := _matched(op_type, {**attributes, RANK: rank, RESULTS: results}, inputs)):
        return found
    if op_type == "Custom":
        op_type = next((name for key in _CUSTOM_NAMES if isinstance(name := attributes.get(key), str)), op_type)
    vendor = {name: value for name, value in attributes.items() if _is_plain(value)}
    return Translation(vendor_kind(op_type), op_type, inputs, {"vendor": vendor})


def _matched(op_type: str, settings: dict[str, Any], inputs: Sequence[Value]) -> Translation | None:
    """None if the primitive is used in a way that its entry does not cover."""
    primitive = PRIMITIVES[op_type]
    words = ("_",) * len(inputs) if primitive.signature == ("*",) else primitive.signature
    if not all(value.is_monad for value in inputs[len(words) :]):
        return None
    operands: list[Value] = []
    attrs, params = {}, {}
    for index, word in enumerate(words):
        theirs, _, ours = word.removeprefix("~").partition(">")
        if word == "_":
            operands += inputs[index : index + 1]
            continue
        if index < len(inputs):
            settings[theirs] = (word.startswith("~") and _few_numbers(inputs[index])) or _setting(inputs[index])
        setting = settings.get(theirs)
        if word.startswith("~"):
            if setting is _RUN_TIME:
                return None
        elif setting is _RUN_TIME:
            params[ours or theirs] = inputs[index]
        elif setting is not None:
            attrs[ours or theirs] = setting
    try:
        converted = primitive.converter(settings)
    except KeyError:  # Some release names a setting differently. The shape in the file still holds.
        return None
    if converted is None:
        return None
    attrs |= converted
    return Translation(attrs.pop("kind", primitive.kind), op_type, operands, attrs, params)


def _few_numbers(value: Value) -> tuple[Any, ...]:
    """The elements of a short constant vector, which some releases give in place of a tuple."""
    tensor = value.literal
    if isinstance(tensor, Tensor) and not value.reference and tensor.data and tensor.data.cost <= limits.RANK:
        return tuple(tensor.data.array().tolist()) if len(tensor.shape or ()) == 1 else ()
    return ()


def _setting(value: Value, depth: int = 2) -> Any:
    """A value as a Python literal, or `_RUN_TIME` for a tensor. No setting nests deeper than a list of pairs."""
    if value.items is None:
        is_tensor = value.name and (value.literal is None or isinstance(value.literal, Tensor))
        return _RUN_TIME if is_tensor else value.literal
    items = [_setting(item, depth - 1) for item in value.items] if depth else [_RUN_TIME]
    return _RUN_TIME if _RUN_TIME in items else tuple(items)


def _is_plain(value: Any) -> bool:
    return all(isinstance(item, str | int | float) for item in (value if isinstance(value, tuple) else (value,)))
