"""The model's inputs and outputs as the source has them, in the forms that the runtime accepts."""

from collections.abc import Iterator

from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.builder import Builder
from groupinfo.exporters.ms.flow.handover import copying
from groupinfo.graph import Model, Network, Op, Role, Tensor
from groupinfo.graph.dims import format_shape, is_exact

_INPUT_TYPES = ("float32", "int32", "bool", "int8", "uint8")


def _can_be_fed(x: Tensor) -> bool:
    return x.dtype in _INPUT_TYPES and x.shape is not None and all(x.shape) and is_exact(x.shape[1:])


def with_usable_inputs(model: Model) -> Model:
    """Less the inputs that nothing reads, if they cannot be fed or the user has cut the model."""
    main, is_cut = model.main, bool(model.source and model.source[1].outputs)
    read = main.read_inputs()
    inputs = tuple(
        name
        for name in main.inputs
        if name in read or (not is_cut and main.tensors[name].exact and main.tensors[name].nbytes)
    )
    return replace(model, main=replace(main, inputs=inputs))


def with_edges(network: Network, source: Network) -> Network:
    """The main graph, with int64 where `source` has it, and with each output a result of its own."""
    if not network.inputs or not network.outputs:
        raise ExportError("the runtime needs a model with at least one input and one output")
    builder, written = Builder(network), network.producers()
    first, last, inputs, outputs = list[Op](), list[Op](), list[str](), dict[str, None]()
    for name in network.inputs:
        inner = outer = network.tensors[name]
        if not _can_be_fed(inner):
            described = f"{inner.dtype} {format_shape(inner.shape)}"
            raise ExportError(f"MindSpore Lite cannot be given the input {name}, which is {described}")
        if source.tensors[name].dtype == "int64":
            outer = builder.add_tensor(replace(inner, dtype="int64"))
            if builder.uses[name]:
                first.append(Op(outer.name, "cast", "Cast", (outer.name,), (name,)))
        inputs.append(outer.name)
    for name, original in zip(network.outputs, source.outputs):
        inner = outer = network.tensors[name]
        if source.tensors[original].dtype == "int64":
            outer = builder.add_tensor(replace(inner, dtype="int64", role=Role.ACTIVATION, data=None))
            last.append(Op(outer.name, "cast", "Cast", (name,), (outer.name,)))
        elif name in outputs or name not in written:
            outer = builder.add_tensor(replace(inner, role=Role.ACTIVATION, data=None))
            last.append(copying(inner, outer.name))
        outputs[outer.name] = None
    ops = (*first, *network.ops, *last)
    return replace(network, ops=ops, tensors=builder.tensors, inputs=tuple(inputs), outputs=tuple(outputs))


def changed_types(network: Network, source: Network) -> Iterator[str]:
    """For the user, each edge whose type is not the source's."""
    for new, old in zip((*network.inputs, *network.outputs), (*source.inputs, *source.outputs)):
        dtype, original = network.tensors[new].dtype, source.tensors[old].dtype
        if original and dtype != original:
            yield f"{new} is {dtype} instead of {original}, which the runtime does not compute with"
