"""What each of TensorFlow Lite Micro's reference kernels asks of the arena, in bytes on a 64-bit host.

Pointers are narrower on a microcontroller, so its structures are no larger than these.
"""

import math
from collections.abc import Callable

from msgspec import Struct

from groupinfo.graph import Tensor
from groupinfo.graph.dims import ceil_div
from groupinfo.graph.dtypes import BITS
from groupinfo.ops import Node
from groupinfo.schemas.tflite import DECODE

type Sizes = tuple[int, ...]

ALIGNMENT = 16
_QUANTISED = ("int8", "int16")
_NOTHING = Tensor("")


class Kernel(Struct, frozen=True):
    options: int = 0
    """The operator's parsed options, with any padding before them."""
    data: int = 0
    """The structure that the kernel keeps for each operator."""
    tables: Callable[[Node], Sizes] = lambda _: ()
    """Further persistent buffers, whose sizes depend on the operands."""
    scratch: Callable[[Node], Sizes] = lambda _: ()
    in_place: bool = False
    front_to_back: bool = False
    looks: int = 1
    """How often it opens each of its tensors while the model loads."""


def aligned(size: int) -> int:
    """The runtime starts every buffer at a multiple of 16."""
    return ceil_div(int(size), ALIGNMENT) * ALIGNMENT


def _operand(node: Node, index: int = 0) -> Tensor:
    return node.input(index) if node.has(index) else _NOTHING


def _result(node: Node) -> Tensor:
    return node.tensors[node.op.writes[0]] if node.op.writes else _NOTHING


def _rank(tensor: Tensor) -> int:
    return len(tensor.shape or ())


def _elements(tensor: Tensor, axes: slice = slice(None)) -> int:
    """0 where the size is unknown: the plan then says that it is incomplete."""
    return 0 if tensor.nbytes is None else int(math.prod((tensor.shape or ())[axes]))


def _channels(node: Node) -> int:
    return _elements(_result(node), slice(-1, None) if node.attr("channels_last", True) else slice(1, 2))


def _multipliers(node: Node) -> Sizes:
    """A multiplier and a shift for each output channel, even where nothing is quantised."""
    return (4 * _channels(node),) * 2


def _dense_multipliers(node: Node) -> Sizes:
    quantization = _operand(node, 1).quantization
    return _multipliers(node) if quantization and len(quantization.scales) > 1 else ()


def _dims(node: Node) -> Sizes:
    """A writable copy of the result's shape."""
    return (4 + 4 * _rank(_result(node)),)


def _when(dtype: str, *sizes: int) -> Callable[[Node], Sizes]:
    return lambda node: sizes if _operand(node).dtype == dtype else ()


def _matmul_tables(node: Node) -> Sizes:
    """The kernel wants its second operand transposed, and keeps the transposed copies for good."""
    sizes = [*_dims(node), *((28,) if _operand(node).dtype in _QUANTISED else ())]
    for index, copied in enumerate((node.attr("transpose_a", False), not node.attr("transpose_b", False))):
        if copied:
            operand = _operand(node, index)
            sizes += 24, 4 + 4 * _rank(operand), int(operand.nbytes or 0)
    return tuple(sizes)


def _unpacked_filter(node: Node) -> Sizes:
    weights = _operand(node, 1)
    return (_elements(weights),) if weights.dtype == "int4" else ()


def _transposed_sums(node: Node) -> Sizes:
    dtype, bias = _operand(node).dtype, _operand(node, 2)
    if dtype not in _QUANTISED:
        return ()
    widened_bias = (8 * _elements(bias),) if dtype == bias.dtype == "int16" else ()
    return (4 if dtype == "int8" else 8) * _elements(_result(node)), *widened_bias


def _reduction_indices(node: Node) -> Sizes:
    rank, axes = _rank(_operand(node)), node.op.params.get("axes")
    return 4 * rank, 4 * (_elements(node.tensors[axes]) if axes else rank)


def _reduction_sums(node: Node) -> Sizes:
    sums = (4 * _elements(_result(node)),) if _operand(node).dtype in _QUANTISED else ()
    return *sums, *_reduction_indices(node)


def _mirror_indices(node: Node) -> Sizes:
    return (4 * _rank(_operand(node)),) * 2


def _lstm_gates(node: Node) -> Sizes:
    """Each as large as the cell's state, which follows the output's among the operands."""
    (_, state), *_ = node.attr("directions")
    return (int(_operand(node, state + 1).nbytes or 0),) * 4


def _svdf_sums(node: Node) -> Sizes:
    features = 4 * _elements(_operand(node), slice(1)) * _elements(_operand(node, 1), slice(1))
    return (features, 4 * _elements(_result(node))) if _operand(node).dtype == "int8" else (features,)


def _detection_lists(node: Node) -> Sizes:
    boxes, scores = _elements(_operand(node), slice(1, 2)), _elements(_operand(node, 1), slice(2, 3))
    kept, classes = _option(node, "max_detections"), _option(node, "num_classes")
    words = 4, scores, 1, 1, kept, kept, 1, kept, max(classes, kept), min(boxes, kept)
    return boxes, *(4 * boxes * count for count in words)


def _option(node: Node, name: str) -> int:
    value = node.attr("vendor", {}).get(name)
    return max(0, value) if isinstance(value, int) else 0


def _width(tensor: Tensor) -> int:
    return BITS.get(tensor.dtype or "", 0) // 8


def _fft_state(node: Node) -> Sizes:
    return (304 + 5 * _width(_operand(node)) * _option(node, "fft_length") // 2,)


def _fft_frame(node: Node) -> Sizes:
    return (_width(_operand(node)) * _option(node, "fft_length"),)


def _ring(samples: int) -> int:
    """A circular buffer, which holds each sample twice."""
    return aligned(40 + 4 * samples)


def _ring_for_each_row(node: Node, samples: int) -> Sizes:
    rows = _elements(_operand(node), slice(-1))
    return 8 * rows, 8 * rows, rows * _ring(samples)


def _delay_lines(node: Node) -> Sizes:
    return _ring_for_each_row(node, _elements(_operand(node), slice(-1, None)) + _option(node, "delay_length"))


def _partial_frames(node: Node) -> Sizes:
    step = _option(node, "frame_step") or 1
    return _ring_for_each_row(node, ceil_div(_option(node, "frame_size"), step) * step)


def _stacked_frames(node: Node) -> Sizes:
    frames = _option(node, "stacker_left_context") + 1 + _option(node, "stacker_right_context")
    return (_ring(frames * _option(node, "num_channels")),)


def _overlapping_frames(node: Node) -> Sizes:
    frames = _operand(node)
    rows = _elements(frames, slice(-2))
    return 8 * rows, rows * aligned(_width(frames) * _elements(frames, slice(-1, None)))


def _pointwise(options: int = 0, data: int = 0, looks: int = 1) -> Kernel:
    return Kernel(options, data, in_place=True, front_to_back=True, looks=looks)


_KERNELS = {
    "ceil cos exp floor floor_div floor_mod log logical_and logical_not logical_or": _pointwise(),
    "maximum minimum neg round sin sqrt square": _pointwise(),
    "abs prelu relu rsqrt": _pointwise(data=28),
    "equal not_equal less less_equal greater greater_equal quantize": _pointwise(data=32),
    "dequantize": Kernel(data=32, front_to_back=True),
    "add": _pointwise(8, 60),
    "sub": _pointwise(8, 52),
    "mul": _pointwise(4, 36),
    "div": _pointwise(4, 28),
    "cast": _pointwise(8),
    "elu": _pointwise(data=256),
    "hard_swish": _pointwise(data=20),
    "leaky_relu": _pointwise(4, 24),
    "relu6": _pointwise(data=8),
    "select": _pointwise(data=1),
    "sigmoid": _pointwise(data=16),
    "squared_difference": _pointwise(data=112),
    "tanh": _pointwise(data=16, looks=2),
    "softmax": Kernel(4, 80, _when("int16", 1026, 1026), in_place=True),
    "log_softmax": Kernel(tables=_when("int8", 40), in_place=True),
    "l2_normalize": Kernel(4, 4, in_place=True),
    "update": Kernel(in_place=True),
    "conv": Kernel(28, 80, _multipliers, _unpacked_filter, front_to_back=True, looks=2),
    "conv_transpose": Kernel(20, 88, _multipliers, _transposed_sums, looks=2),
    "dense": Kernel(36, 72, _dense_multipliers, _unpacked_filter, front_to_back=True),
    "matmul": Kernel(4, 32, _matmul_tables, front_to_back=True),
    "avg_pool max_pool": Kernel(40, 32, front_to_back=True),
    "lp_pool": Kernel(40, tables=_dims, front_to_back=True),
    "concat": Kernel(8, 80, front_to_back=True, looks=2),
    "pad": Kernel(data=56, front_to_back=True),
    "reduce_mean reduce_sum": Kernel(4, 44, scratch=_reduction_sums, looks=2),
    "reduce_max reduce_min reduce_all": Kernel(4, 44, scratch=_reduction_indices, looks=2),
    "add_n": Kernel(tables=_when("int8", 40), scratch=lambda node: (8 * len(node.op.inputs),)),
    "cumsum": Kernel(4, tables=_when("int8", 36)),
    "batch_to_space broadcast_shapes broadcast_to fill fill_like read_variable": Kernel(),
    "reverse slice transpose unsqueeze": Kernel(),
    "arg_max arg_min resize shape split": Kernel(4),
    "stack unstack": Kernel(8),
    "reshape squeeze": Kernel(36),
    "strided_slice": Kernel(24, 84),
    "space_to_batch": Kernel(data=4),
    "depth_to_space space_to_depth": Kernel(4, tables=_dims),
    "gather": Kernel(8, 16, _dims),
    "gather_nd": Kernel(tables=_dims),
    "stateful_lstm": Kernel(16, 688, scratch=_lstm_gates),
    "svdf": Kernel(12, 36, scratch=_svdf_sums),
    "detection_postprocess": Kernel(data=112, scratch=_detection_lists),
    "branch while": Kernel(8, 8),
    "call_once": Kernel(4, 8),
    "variable_handle": Kernel(20, 4),
    "assign_variable": Kernel(data=4),
}
KERNELS = {kind: kernel for kinds, kernel in _KERNELS.items() for kind in kinds.split()}
"""By kind. The runtime has no kernel for any other, unless the application brings one."""

CUSTOM_KERNELS = {
    "CIRCULAR_BUFFER": Kernel(data=8),
    DECODE: Kernel(tables=lambda node: (8 * len(node.op.outputs), 80 * len(node.op.outputs))),
    "SignalDelay": Kernel(data=32, tables=_delay_lines),
    "SignalEnergy": Kernel(data=8),
    "SignalFftAutoScale": Kernel(),
    "SignalFilterBank": Kernel(data=64, tables=lambda node: (8 + 8 * _option(node, "num_channels"),)),
    "SignalFilterBankLog": Kernel(data=8),
    "SignalFilterBankSpectralSubtraction": Kernel(data=56, tables=lambda node: (4 * _option(node, "num_channels"),)),
    "SignalFilterBankSquareRoot": Kernel(),
    "SignalFramer": Kernel(data=40, tables=_partial_frames),
    "SignalIrfft": Kernel(data=32, tables=_fft_state),
    "SignalOverlapAdd": Kernel(data=32, tables=_overlapping_frames),
    "SignalPCAN": Kernel(data=4),
    "SignalRfft": Kernel(data=48, tables=_fft_state, scratch=_fft_frame),
    "SignalStacker": Kernel(data=56, tables=_stacked_frames),
    "SignalWindow": Kernel(data=8),
}
"""The custom operators that come with the runtime, by name."""

UNMEASURED = Kernel(48, 128)
"""An allowance for a kernel that the application brings: as much as all but a few of the runtime's own take."""

_MIRROR_PAD = Kernel(4, 20, scratch=_mirror_indices)


def kernel_of(node: Node) -> Kernel:
    op = node.op
    if op.type.startswith("Flex"):  # TensorFlow's own operators have the kind of a built-in one, but not its kernel.
        return UNMEASURED
    if op.kind == "pad" and node.attr("mode", "constant") != "constant":
        return _MIRROR_PAD
    return CUSTOM_KERNELS.get(op.type, UNMEASURED) if op.kind == "custom" else KERNELS.get(op.kind, UNMEASURED)
