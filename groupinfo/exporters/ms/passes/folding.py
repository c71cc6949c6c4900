"""Taking out the operators whose results are known before the model runs, and those that only pass a tensor on."""

from msgspec.structs import replace

from groupinfo import limits
from groupinfo.errors import ExportError
from groupinfo.exporters.ms.builder import Builder, is_float, operands
from groupinfo.exporters.ms.rewriting import Replacement, rewrite
from groupinfo.graph import ON_DISK, Network, Role, Unknown
from groupinfo.inference import values
from groupinfo.ops import OPERATORS, Node, Trait

_PASSING = ("identity", "identity_n", "ensure_shape", "read_variable")


def fold_constants(network: Network) -> Network:
    """Afterwards a tensor is a constant exactly if it has data, and then no operator writes it."""
    folded_bytes = 0

    def fold(builder: Builder, node: Node) -> Replacement:
        nonlocal folded_bytes
        op = node.op
        if _only_passes_on(builder, node):
            return operands(node) if op.kind == "identity_n" else node.input()
        if op.kind == "effect" and not any(builder.uses[name] for name in op.writes):
            return []
        results = [node.tensors[name] for name in op.writes]
        if not (results and _has_value(node) and all(result.data and result.data.exact for result in results)):
            builder.tensors |= {t.name: replace(t, role=Role.ACTIVATION, data=None) for t in results if t.data}
            return None
        if Trait.VIEW not in OPERATORS[op.kind].traits:
            folded_bytes += sum(result.nbytes or 0 for result in results)
            limits.check_limit(folded_bytes, limits.FOLDED_BYTES, "the bytes of the constants to compute")
        builder.tensors |= {result.name: replace(result, role=Role.CONSTANT) for result in results}
        return [node.tensors[name or op.writes[0]] for name in op.outputs]

    _require_weights(network)
    return rewrite(network, fold)


def _only_passes_on(builder: Builder, node: Node) -> bool:
    op = node.op
    if op.kind == "dropout":
        return not node.attr("training", False) and not any(builder.uses[name] for name in op.outputs[1:])
    if op.kind not in _PASSING or node.input().role is Role.STATE:
        return False
    return not op.outputs[0] or node.output().quantization in (None, node.input().quantization)


def _has_value(node: Node) -> bool:
    """A constant whose operator has no value rule is left for the runtime to compute, like all that follows from it."""
    if node.op.kind == "dequantize" and not is_float(node.input()):
        return False  # Quantised weights may stay so.
    return values.sources_of(node, OPERATORS[node.op.kind]) is not None


def _require_weights(network: Network) -> None:
    """Stop at a weight that the file does not hold, since nothing else can be put right before that is."""
    written = network.producers()
    for name in dict.fromkeys(name for op in network.ops if op.kind != "effect" for name in op.inputs if name):
        tensor = network.tensors[name]
        if name not in written and tensor.data and tensor.data.cost == ON_DISK and tensor.dtype != "string":
            try:
                tensor.data.array()
            except Unknown as cause:
                raise ExportError(f"the model cannot be exported: {cause}") from cause
