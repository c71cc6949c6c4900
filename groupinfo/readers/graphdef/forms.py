"""What a node means apart from its name and its inputs. A large graph has few such forms, so each is read once."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from groupinfo import limits
from groupinfo.graph import Shape
from groupinfo.ops.opaque import vendor_kind
from groupinfo.readers.graphdef.arrays import ARRAYS
from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.layers import LAYERS
from groupinfo.readers.graphdef.runtime import RUNTIME
from groupinfo.readers.graphdef.translation import Port
from groupinfo.readers.tables import Attrs

TRANSLATIONS = ARRAYS | LAYERS | RUNTIME


class Form(NamedTuple):
    kind: str
    attributes: Attributes
    attrs: Attrs
    operands: str
    """As in `Translation`."""
    ports: Sequence[Port] | None
    """None for an operator that we do not know."""
    stored: Sequence[Shape | None]
    """The shapes that the file gives for its results."""
    functions: Sequence[str] = ()


class Forms:
    """The forms of one file."""

    def __init__(self, library: Mapping[str, Any], stored_shapes_hold: bool) -> None:
        self._library, self._stored_shapes_hold = library, stored_shapes_hold
        self._known: dict[bytes, Form] = {}
        self._results = 0

    def of(self, node: Any) -> Form:
        """The form of a node whose name and inputs have been cleared."""
        key = node.SerializeToString()
        if key not in self._known:
            self._known[key] = self._read(Attributes(node))
        form = self._known[key]
        self.count_results(len(form.ports or ()))
        return form

    def count_results(self, count: int) -> None:
        """A few bytes can ask for a million results."""
        self._results += count
        limits.check_limit(self._results, limits.OPERATORS, "the results of all operators")

    def _read(self, attributes: Attributes) -> Form:
        op_type = attributes.op_type
        stored = attributes.shapes("_output_shapes") if self._stored_shapes_hold else []
        if op_type in self._library:
            ports = [Port(result.name) for result in self._library[op_type].signature.output_arg]
            return Form("call", attributes, {}, "*", ports, stored, [op_type])
        translation = TRANSLATIONS.get(op_type)
        if translation is None:
            return Form(vendor_kind(op_type), attributes, {"vendor": attributes.vendor()}, "*", None, stored)
        attrs = translation.attrs_of(attributes)
        functions = [name for key in translation.functions for name in attributes.functions(key)]
        kind = attrs.pop("kind", translation.kind)
        return Form(kind, attributes, attrs, translation.operands, translation.ports(attributes), stored, functions)
