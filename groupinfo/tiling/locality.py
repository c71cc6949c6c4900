"""Which operators give the very same numbers when they run strip by strip, and by which rules."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from groupinfo.graph import Role, Tensor, Unknown
from groupinfo.graph.names import free_name
from groupinfo.ops import OPERATORS, Mismatch, Node, Trait
from groupinfo.ops.convolution import filter_of
from groupinfo.ops.rearranging import pad_pairs
from groupinfo.tiling.builder import stock
from groupinfo.tiling.rows import RowLayout
from groupinfo.tiling.rules import Cropping, Padding, Rule, SamePadded, Sliding, Spreading, Stacking

_TYPES = ("int8", "int16", "float32")
"""What SLICE, PAD and CONCATENATION all take in TFLite Micro."""
_LARGEST_RANK = 4
_LARGEST_BYTES = 2**31

type Ways = list[tuple[Rule, ...]]
"""The ways to run one operator in strips, each a chain of rules. The first wastes no arithmetic, if any does not."""


class Whole(Exception):
    """An operator cannot run in strips. The argument says why, for the user."""


def ways_to_cut(node: Node) -> Ways:
    op, facts = node.op, OPERATORS[node.op.kind]
    _require(op.origin and op.inputs and op.outputs and not op.calls and "vendor" not in op.attrs)
    if op.kind in _BY_KIND:
        find = _BY_KIND[op.kind]
    elif Trait.ELEMENTWISE in facts.traits:
        find = _elementwise
    else:
        _require(facts.cuts)
        find = _cut
    _require(all(name and node.tensors[name].exact for name in (*op.reads, *op.outputs)), "its sizes are not fixed")
    _require(all(node.tensors[name].role is not Role.STATE for name in op.reads), "it reads a variable")
    _require(all(node.tensors[name].constant for name in op.params.values()), "its parameters are not constant")
    try:
        ways = find(node, RowLayout.of(node.output()).axis)
    except (Unknown, Mismatch) as unknown:
        raise Whole("its parameters are not known") from unknown
    for tensor in (tensor for rules in ways for rule in rules for tensor in (*rule.operands, *rule.results)):
        _check(tensor)
    return ways


def _require(condition: object, otherwise: str = "it does not work row by row") -> None:
    if not condition:
        raise Whole(otherwise)


def _check(tensor: Tensor) -> None:
    _require(tensor.role is Role.ACTIVATION and tensor.data is None, f"{tensor.name} is known in advance")
    _require(tensor.dtype in _TYPES, f"strips are {', '.join(_TYPES)}, and {tensor.name} is {tensor.dtype}")
    _require(tensor.nbytes and RowLayout.of(tensor).axis + 1 < len(tensor.shape or ()) <= _LARGEST_RANK)
    _require((tensor.nbytes or 0) < _LARGEST_BYTES, f"{tensor.name} is past the 2 GiB that a .tflite can address")
    scales = tensor.quantization.scales if tensor.quantization else ()
    _require(len(scales) <= 1, f"{tensor.name} is quantised per channel")


def _ends(node: Node) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
    """The first operand and the results, whose rows lie along one axis."""
    operand, results = node.input(), tuple(node.tensors[name] for name in node.op.outputs)
    _require(len({(len(tensor.shape or ()), RowLayout.of(tensor).axis) for tensor in (operand, *results)}) == 1)
    _require(operand.name not in node.op.inputs[1:])
    return (operand,), results


def _row_for_row(node: Node, operands: Sequence[Tensor]) -> Ways:
    results = tuple(node.tensors[name] for name in node.op.outputs)
    _require(operands and len({RowLayout.of(tensor).height for tensor in (*operands, *results)}) == 1)
    return [(Rule(node.op, tuple(operands), results),)]


def _elementwise(node: Node, axis: int) -> Ways:
    """An operand that broadcasts along the rows stays whole."""
    _require(not node.attr("by_row", False))
    from_end = axis - len(node.output().shape or ())
    operands = (node.tensors[name] for name in dict.fromkeys(node.op.inputs))
    return _row_for_row(node, [x for x in operands if x.shape and -from_end <= len(x.shape) and x.shape[from_end] > 1])


def _along_last_axis(node: Node, axis: int) -> Ways:
    return _row_for_row(node, _ends(node)[0])


def _reshape(node: Node, axis: int) -> Ways:
    _require(node.given("shape" if node.op.kind == "reshape" else "axes") and "shape" not in node.op.attrs)
    return _row_for_row(node, [node.input()])


def _require_plain_weights(node: Node) -> None:
    hybrid = node.input().dtype == "float32" and node.input(1).dtype != "float32"
    _require(not hybrid, "it quantises its operand by the range of the whole")


def _dense(node: Node, axis: int) -> Ways:
    _require_plain_weights(node)
    _require(node.shape()[-1] == node.shape(1)[-1] and node.op.inputs[0] not in node.op.inputs[1:])
    return _row_for_row(node, [node.input()])


def _concat(node: Node, axis: int) -> Ways:
    members, joins = [node.tensors[name] for name in node.op.inputs], OPERATORS["concat"].joins
    if joins and joins(node) > axis:
        return _row_for_row(node, members)
    result = node.output()
    _require(not node.attr("activation", None) and all(x.quantization == result.quantization for x in members))
    _require(all(RowLayout.of(member).axis == axis for member in members))
    return [(Stacking(node.op, tuple(members), (result,)),)]


def _cut(node: Node, axis: int) -> Ways:
    cuts, (operands, results) = OPERATORS[node.op.kind].cuts, _ends(node)
    if node.op.kind == "split":
        return _row_for_row(node, operands)
    box = next(iter(cuts(node) if cuts else ()), ())
    _require(len(results) == 1 and tuple(map(len, box)) == results[0].shape and all(taken.step == 1 for taken in box))
    _require(operands[0].quantization == results[0].quantization)
    return [(Cropping(node.op, operands, results, tuple(taken.start for taken in box)),)]


def _pad(node: Node, axis: int) -> Ways:
    pads = tuple(pad_pairs(node))
    _require(node.attr("mode", "constant") == "constant" and min(map(min, pads)) >= 0)
    return [(Padding(node.op, *_ends(node), pads),)]


def _window(node: Node, axis: int) -> Ways:
    op, window, (operands, results) = node.op, OPERATORS[node.op.kind].window, _ends(node)
    if op.kind == "conv":
        _require_plain_weights(node)
    if axis == 0:
        return _row_for_row(node, operands)
    slides = window(node).slides if window else ()
    _require(axis <= len(slides) == 2)
    slide, pads = slides[axis - 1], ((0, 0), *((slide.before, slide.after) for slide in slides), (0, 0))
    unpadded = replace(op, attrs={**op.attrs, "padding": "valid"})
    if not any(map(any, pads)):
        return [(Sliding(unpadded, operands, results, slide),)]
    same = (SamePadded(op, operands, results, slide),)
    # A PAD would not do for pooling: its zeros can win a maximum, and would count in an average.
    if op.kind != "conv" or (axis == 2 and any(pads[1])):
        return [same]
    (source,) = operands
    shape = tuple(dim + sum(pair) for dim, pair in zip(node.shape(), pads))
    name = free_name(f"{op.name}/padded", node.tensors, "'")
    padded = (replace(source, name=name, shape=shape),)
    pad = Padding(stock("pad", f"{op.name}/pad", [source.name], name), operands, padded, pads)
    return [(pad, Sliding(replace(unpadded, inputs=(name, *op.inputs[1:])), padded, results, slide)), same]


def _transposed(node: Node, axis: int) -> Ways:
    _require_plain_weights(node)
    _require(axis in (1, 2) and len(node.shape()) == _LARGEST_RANK)
    stride, kernel = node.ints("strides")[axis - 1], filter_of(node).kernel[axis - 1]
    same, overhang = node.attr("padding") == "same", RowLayout.of(node.output()).height - node.shape()[axis] * stride
    _require(kernel >= stride and overhang == (0 if same else kernel - stride))
    return [(Spreading(node.op, *_ends(node), stride, kernel, (kernel - stride) // 2 if same else 0),)]


def _resize(node: Node, axis: int) -> Ways:
    factor, rest = divmod(RowLayout.of(node.output()).height, node.shape()[axis])
    # Kernels find a row's source with a rounded ratio of the heights, which is exact only for a power of two.
    exact = not rest and factor.bit_count() == 1 and node.attr("coordinates") != "align_corners"
    _require(exact and axis in (1, 2), "it does not enlarge by a power of two, or aligns the corners")
    halo = 0 if node.attr("method") == "nearest" else factor
    return [(Spreading(node.op, *_ends(node), factor, factor + 2 * halo, halo),)]


def _depth_to_space(node: Node, axis: int) -> Ways:
    block = RowLayout.of(node.output()).height // node.shape()[axis]
    return [(Spreading(node.op, *_ends(node), block, block, 0),)]


_BY_KIND: dict[str, Callable[[Node, int], Ways]] = {
    **dict.fromkeys(("conv", "max_pool", "avg_pool"), _window),
    **dict.fromkeys(("softmax", "log_softmax", "l2_normalize"), _along_last_axis),
    **dict.fromkeys(("reshape", "squeeze", "unsqueeze"), _reshape),
    "concat": _concat,
    "conv_transpose": _transposed,
    "dense": _dense,
    "depth_to_space": _depth_to_space,
    "pad": _pad,
    "resize": _resize,
}
