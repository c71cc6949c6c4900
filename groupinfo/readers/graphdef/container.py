"""Finding the graph, and the signature to cut it to, in a GraphDef, a MetaGraphDef or a SavedModel."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from groupinfo.errors import ModelError, UsageError
from groupinfo.schemas import FileBytes
from groupinfo.schemas.hollow import parse_hollow
from groupinfo.schemas.tensorflow import messages

_DEFAULT_SIGNATURE = "serving_default"
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_TEXT_NODE = re.compile(rb"\bnode\s*[:{<]")
_WEIGHTS = ("tensor_content", "float_val", "double_val")
"""The fields of a tensor whose bytes are those of an array."""
_NO_MODEL = "this is no TensorFlow, ONNX, TFLite or MindSpore model"


class Contents(NamedTuple):
    graph: Any
    signatures: Mapping[str, Any]


def unwrap(data: FileBytes) -> Contents:
    # Every binary node has the control byte 0x12, its operator's tag, right after its name.
    binary = _BINARY_BYTE.search(data[:4096]) and data[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    for message in _from_binary(data) if binary else [_from_text(data)]:
        for contents in _candidates(message):
            # A parse proves little: almost any bytes are some message with unknown fields.
            if any(node.name and node.op.isprintable() and node.op for node in contents.graph.node):
                return contents
    raise ModelError(f"{_NO_MODEL}, or it is cut off or damaged")


def _from_binary(data: FileBytes) -> Iterator[Any]:
    for message_class in (messages.GraphDef, messages.MetaGraphDef, messages.SavedModel):
        with suppress(DecodeError):
            yield parse_hollow(message_class, data, _WEIGHTS)


def _from_text(data: FileBytes) -> Any:
    from groupinfo.schemas.protobuf_text import TextError, parse_text

    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = str(data, "utf-16", errors="replace").encode()
    text = memoryview(data)[len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0 :]
    try:
        return parse_text(messages.AnyText, text)
    except TextError as error:
        problem = "the text graph is cut off or damaged" if _TEXT_NODE.search(text) else _NO_MODEL
        raise ModelError(f"{problem}: {error}") from None


def _candidates(message: Any) -> Iterator[Contents]:
    if hasattr(message, "node"):
        yield Contents(message, {})
    wrappers = [message] if hasattr(message, "graph_def") else []
    wrappers += sorted(getattr(message, "meta_graphs", ()), key=lambda meta: list(meta.meta_info_def.tags) != ["serve"])
    for meta in wrappers:
        signatures = {key: value for key, value in meta.signature_def.items() if not key.startswith("__saved_model")}
        yield Contents(meta.graph_def, signatures)


def chosen_signature(signatures: Mapping[str, Any], wanted: str | None) -> Any | None:
    """The signature that the user means. None stands for the whole graph."""
    if wanted is None and len(signatures) <= 1:
        return next(iter(signatures.values()), None)
    name = _DEFAULT_SIGNATURE if wanted is None else wanted
    if name not in signatures:
        choices = f"give --signature with one of: {', '.join(sorted(signatures))}" if signatures else "it has none"
        raise UsageError(f"the model has no signature named {name}; {choices}")
    return signatures[name]


def signature_tensors(infos: Mapping[str, Any]) -> dict[str, Any]:
    """A signature's inputs or outputs by key. A sparse or ragged one gives an entry for each of its parts."""
    found: dict[str, Any] = {}
    for key, info in sorted(infos.items()):
        sparse = [messages.TensorInfo(name=name) for _, name in info.coo_sparse.ListFields()]
        parts = [*sparse, *info.composite_tensor.components]
        found |= {f"{key}/{index}": part for index, part in enumerate(parts)} if parts else {key: info}
    return found
