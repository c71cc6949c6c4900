"""Inputs and outputs as the source has them, in the forms that the runtime accepts."""

from dataclasses import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.builder import Builder
from groupinfo.exporters.ms.narrowing import narrowed
from groupinfo.graph import Network, Op, Role, Tensor
from groupinfo.graph.dims import is_exact
from groupinfo.schemas.ms import TYPE_IDS

_CONVERTED_AT_EDGES = ("int64",)


def with_own_results(network: Network) -> Network:
    """Every output as a result of its own: the runtime takes no input, constant or repeat there."""
    builder, outputs = Builder(network), dict[str, None]()
    written = network.producers()
    for name in network.outputs:
        if name in outputs or name not in written:
            name = _copied(builder, narrowed(builder, network.tensors[name])).name
        outputs[name] = None
    return replace(network, ops=(*network.ops, *builder.ops), tensors=builder.tensors, outputs=tuple(outputs))


def _copied(builder: Builder, x: Tensor) -> Tensor:
    result = builder.add_tensor(replace(x, role=Role.ACTIVATION, data=None))
    if x.shape is not None and is_exact(x.shape[1:]):
        # A 0 keeps the operand's dimension.
        attrs = {"shape": x.shape if x.exact else (0, *x.shape[1:]), "copy_zeros": True}
        builder.append(Op(result.name, "reshape", "Reshape", (x.name,), (result.name,), attrs))
    else:
        builder.append(Op(result.name, "concat", "Concat", (x.name,), (result.name,), {"axis": 0}))
    return result


def with_edges(network: Network, source: Network) -> Network:
    """The main graph with the source's inputs and outputs: their order, their names and, where it can be, their types."""
    network = with_own_results(network)
    builder = Builder(network)
    before, after = list[Op](), list[Op]()

    def edge(name: str, original: str, casts: list[Op]) -> str:
        inner, dtype = network.tensors[name], source.tensors[original].dtype
        if dtype == inner.dtype or dtype not in _CONVERTED_AT_EDGES:
            return name
        outer = builder.add_tensor(replace(inner, dtype=dtype)).name
        ends = ((outer,), (name,)) if casts is before else ((name,), (outer,))
        casts.append(Op(outer, "cast", "Cast", *ends))
        return outer

    for name in source.inputs:
        if (tensor := network.tensors[name]).dtype not in TYPE_IDS or tensor.dtype in ("string", "variant"):
            raise ExportError(f"the input {name} is of type {tensor.dtype}, which MindSpore Lite does not compute with")
    inputs = tuple(edge(name, name, before) for name in source.inputs)
    outputs = tuple(edge(name, original, after) for name, original in zip(network.outputs, source.outputs))
    ops = (*before, *network.ops, *after)
    return replace(network, ops=ops, tensors=builder.tensors, inputs=inputs, outputs=outputs)
