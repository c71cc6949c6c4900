"""Select TF operators. `FlexX` is TensorFlow's `X`, and carries its whole node, so a GraphDef's tables describe it."""

from groupinfo.ops import OPERATORS, Trait
from groupinfo.readers.graphdef.forms import Form, Forms
from groupinfo.readers.graphdef.translation import arranged
from groupinfo.readers.tflite.operators import Translation
from groupinfo.schemas import flexbuffer
from groupinfo.schemas.tensorflow import messages

_TIED_TO_OTHER_NODES = ("merge", "read_variable", "switch")


def translate_flex(options: bytes, operands: int, results: int) -> Translation | None:
    """None for an operator that has no rule, or that needs more of TensorFlow's graph than its own node."""
    strings = flexbuffer.read_strings(options)
    if len(strings) != 2:
        return None
    node = messages.NodeDef.FromString(strings[1])
    form = Forms(library={}, stored_shapes_hold=False).of(node)
    if not _stands_alone(form) or len(form.ports or ()) != results:
        return None
    positions = tuple(map(str, range(operands)))
    inputs, params = arranged(form.operands, positions, node.name, node.op)
    roles = {position: str(role) for role, position in (*enumerate(inputs), *params.items())}
    # To a runtime it is still a custom operator, which stays in its place.
    return Translation(form.kind, " ".join(map(roles.__getitem__, positions)), {**form.attrs, "vendor": {}})


def _stands_alone(form: Form) -> bool:
    """Whether its rule gives every result from its operands alone."""
    operator = OPERATORS.get(form.kind)
    if operator is None or Trait.STATEFUL in operator.traits or form.kind in _TIED_TO_OTHER_NODES or form.functions:
        return False
    return form.ports is not None and all(port.shape is None and not port.auxiliary for port in form.ports)
