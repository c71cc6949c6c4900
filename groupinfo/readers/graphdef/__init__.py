"""TensorFlow graphs: a GraphDef, a MetaGraphDef or a SavedModel, binary or text."""

from typing import Any

from groupinfo.graph import Model, Network, Tensor
from groupinfo.readers.graphdef import networks, sources
from groupinfo.readers.graphdef.attributes import Attributes, shape_from
from groupinfo.readers.graphdef.container import chosen_signature, signature_tensors, unwrap
from groupinfo.readers.graphdef.forms import Forms
from groupinfo.readers.graphdef.frames import without_frames
from groupinfo.readers.graphdef.pruning import signature_part, whole_model
from groupinfo.readers.source import Source
from groupinfo.schemas.tensorflow import DTYPES


def read(source: Source) -> Model:
    graph, signatures = unwrap(source.data)
    signature = chosen_signature(signatures, source.signature)
    inputs, outputs = (signature_tensors(getattr(signature, side, {})) for side in ("inputs", "outputs"))
    library = {function.signature.name: function for function in graph.library.function}
    reshaped = any(sources.was_reshaped(Attributes(node)) for node in graph.node if node.op in sources.PLACEHOLDERS)
    context = networks.Context(source.data, graph.versions.producer, Forms(library, stored_shapes_hold=not reshaped))
    top_level = networks.top_level(graph.node, context, dict.fromkeys(map(_tensor_name, outputs.values())))
    main, functions = without_frames(top_level, scoped=False)
    if outputs:
        main = signature_part(main, {tensor.name: tensor for tensor in map(_described, inputs.values())})
    else:
        main = whole_model(main)
    aliases = {key: _tensor_name(info) for key, info in (outputs | inputs).items()}
    return Model("graphdef", main, _called_functions(main, functions, library, context), aliases=aliases)


def _tensor_name(info: Any) -> str:
    return str(info.name) if ":" in info.name else f"{info.name}:0"


def _described(info: Any) -> Tensor:
    shape = shape_from(info.tensor_shape) if info.HasField("tensor_shape") else None
    return Tensor(_tensor_name(info), DTYPES.get(info.dtype), shape)


def _called_functions(
    main: Network, loops: dict[str, Network], library: dict[str, Any], context: networks.Context
) -> dict[str, Network]:
    """The functions that `main` can reach. A SavedModel's library holds many more, for training and saving."""
    functions = dict(loops)
    pending = [main, *loops.values()]
    for network in pending:
        for name in (call.function for op in network.ops for call in op.calls):
            if name not in functions and name in library:
                functions[name], inner = without_frames(networks.function(library[name], context), scoped=True)
                functions |= inner
                pending += functions[name], *inner.values()
    return functions
