"""Message classes from a short description, in a private pool that cannot clash with a framework's own."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def message_classes(
    package: str, messages: Mapping[str, str], enums: Mapping[str, Mapping[str, int]] | None = None
) -> Any:
    """A namespace with one class for each message.

    A message is a list of `number:name:type` words. `type*` repeats, `type?` can be told from its default with
    `HasField`, and `{type}` is a map from strings.
    """
    enums = enums or {}
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    for name, values in enums.items():
        enum = file.enum_type.add(name=name)
        for label, number in values.items():
            enum.value.add(name=label, number=number)

    def add_field(message: descriptor_pb2.DescriptorProto, number: int, name: str, spelling: str) -> None:
        kind = spelling.rstrip("*?")
        field = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
        if kind.startswith("{"):
            entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry", options={"map_entry": True})
            add_field(entry, 1, "key", "string")
            add_field(entry, 2, "value", kind[1:-1])
            field.type, field.type_name, field.label = _Field.TYPE_MESSAGE, entry.name, _Field.LABEL_REPEATED
        elif kind in messages or kind in enums:
            field.type = _Field.TYPE_MESSAGE if kind in messages else _Field.TYPE_ENUM
            field.type_name = f".{package}.{kind}"
        else:
            field.type = getattr(_Field, f"TYPE_{kind.upper()}")
        if spelling.endswith("*"):
            field.label = _Field.LABEL_REPEATED
        elif spelling.endswith("?"):
            field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
            message.oneof_decl.add(name=f"_{name}")

    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for word in fields.split():
            number_text, field_name, spelling = word.split(":")
            add_field(message, int(number_text), field_name, spelling)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return SimpleNamespace(
        **{name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.{name}")) for name in messages}
    )
