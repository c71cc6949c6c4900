"""ONNX's operators that run a subgraph. Each is given the calls of its graphs, with their captures as arguments."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Call, Network, Op
from groupinfo.readers.onnx.nodes import FileNode


def _if(node: FileNode, bodies: Mapping[str, Call]) -> Op:
    calls = (bodies["then_branch"], bodies["else_branch"])
    return Op(node.name, "branch", node.type, node.inputs, node.outputs, calls=calls)


def _results(node: FileNode, carried: int) -> tuple[str, ...]:
    """A loop keeps what it carries in its results, so those are needed even where the file leaves them out."""
    named = enumerate((*node.outputs, *[ABSENT] * (carried - len(node.outputs))))
    return tuple(name or (f"{node.name}/last_{index}" if index < carried else ABSENT) for index, name in named)


def _loop(node: FileNode, bodies: Mapping[str, Call]) -> Op:
    body, carried = bodies["body"], node.inputs[2:]
    call = replace(body, arguments=(ABSENT, ABSENT, *carried, *body.arguments))
    params = {role: name for role, name in zip(("trips", "condition"), node.inputs) if name}
    outputs = _results(node, len(carried))
    return Op(node.name, "loop", node.type, (), outputs, {"carried": len(carried)}, params, calls=(call,))


def _scan(node: FileNode, bodies: Mapping[str, Call]) -> Op:
    body, scanned = bodies["body"], node.get("num_scan_inputs")
    if not 0 < scanned <= len(node.inputs):
        raise ModelError(f"{node.name} scans {scanned} of its {len(node.inputs)} inputs")
    attrs = {
        "carried": len(node.inputs) - scanned,
        "input_axes": node.get("scan_input_axes") or (0,) * scanned,
        "output_axes": node.get("scan_output_axes"),
        "input_reversed": node.get("scan_input_directions"),
        "output_reversed": node.get("scan_output_directions"),
    }
    call = replace(body, arguments=node.inputs + body.arguments)
    return Op(node.name, "scan", node.type, (), _results(node, attrs["carried"]), attrs, calls=(call,))


def batched_scan(node: FileNode, body: Call, define: Callable[[str, Network], str]) -> Op:
    """The Scan of operator set 8: a scan over the batch, of a function that scans one example."""
    lengths, *batched = node.inputs
    examples = tuple(f"example_{index}" for index in range(len(batched)))
    results = tuple(f"result_{index}" for index in range(len(node.outputs)))
    inner = _scan(replace(node, name="example", inputs=examples, outputs=results), {"body": body})
    function = define("example", Network("example", (inner,), {}, examples + body.arguments, results))
    attrs = {"carried": 0, "input_axes": (0,) * len(batched)}
    call = Call(function, (*batched, *body.arguments))
    params = {"lengths": lengths} if lengths else {}
    return Op(node.name, "scan", node.type, (), node.outputs, attrs, params, calls=(call,))


TABLE: Mapping[str, Callable[[FileNode, Mapping[str, Call]], Op]] = {"If": _if, "Loop": _loop, "Scan": _scan}
