"""Sizing a model with its batch left open, as the runtime can resize it."""

from msgspec.structs import replace

from groupinfo.graph import Model, Open
from groupinfo.inference.engine import Engine
from groupinfo.inference.inlining import Functions
from groupinfo.inference.results import Facts


def open_inputs(model: Model) -> dict[str, Open]:
    """The inputs of an inferred model whose leading dimension was taken to be 1, unless the user gave any size."""
    assert model.source
    source, bindings = model.source
    if bindings.shapes or bindings.dims or bindings.outputs:
        return {}
    declared = (source.main.tensors[name] for name in model.main.read_inputs() if name in source.main.tensors)
    return {x.name: x.shape[0] for x in declared if x.shape and isinstance(x.shape[0], Open)}


def with_open_batch(source: Model, sized: Model) -> Model:
    """`source` sized as `sized` is, but for the batch."""
    inputs = {name: sized.main.tensors[name] for name in sized.main.inputs}
    named: dict[str, Open] = {}
    for name, batch in open_inputs(sized).items():
        shape = (named.setdefault(batch.name, batch) if batch.name else batch, *(inputs[name].shape or ())[1:])
        inputs[name] = replace(inputs[name], shape=shape)
    engine = Engine(Functions(source.main, source.functions), Facts({}, {}, {}), inline=False)
    return replace(source, main=replace(engine.size(source.main, inputs, {}), outputs=sized.main.outputs))
