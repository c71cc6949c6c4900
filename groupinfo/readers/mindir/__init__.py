"""MindIR, as MindSpore 1.5 to 2.10 export it."""

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import Model, Role
from groupinfo.readers.mindir.functions import FunctionReader
from groupinfo.readers.mindir.scope import Scope
from groupinfo.readers.mindir.sequences import with_packed_results
from groupinfo.readers.source import Source
from groupinfo.schemas.hollow import parse_hollow
from groupinfo.schemas.mindir import messages


def read(source: Source) -> Model:
    proto = parse_hollow(messages.Model, source.data, ("weight_data",))
    if not proto.graph.output:
        raise ModelError("the file is cut off or damaged: its graph returns nothing")
    if proto.HasField("little_endian") and not proto.little_endian:
        raise ModelError("the file was exported on a big-endian machine, which MindSpore itself refuses here")
    scope = Scope(proto, source)
    functions = {graph.name: FunctionReader(graph, scope).read(scope.shared_weights) for graph in proto.functions}
    main, functions = with_packed_results(FunctionReader(proto.graph, scope).read(), functions)
    state = {name: replace(main.tensors[name], role=Role.STATE, data=None) for name in scope.written(main.tensors)}
    aliases = {name.rpartition(":")[2]: name for name in main.inputs}
    return Model("mindir", replace(main, tensors={**main.tensors, **state}), functions, aliases=aliases)
