"""TFLite's operators in our vocabulary."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from groupinfo.ops.opaque import vendor_kind
from groupinfo.readers.tables import resize_attrs
from groupinfo.schemas import flexbuffer
from groupinfo.schemas import tflite as schema

type Fields = Mapping[str, Any]


class Translation(NamedTuple):
    kind: str
    operands: str = ""
    """What the file's operands become, in order: a number is a place among the inputs, a word names a parameter.
    Those past the end are inputs in their own places."""
    attrs: Fields = MappingProxyType({})
    subgraphs: Sequence[int] = ()

    def roles(self, count: int) -> tuple[int | str, ...]:
        listed = [int(word) if word.isdigit() else word for word in self.operands.split()]
        inputs = sum(isinstance(role, int) for role in listed)
        return (*listed, *range(inputs, inputs + count))[:count]


class Stored(NamedTuple):
    """An operator as the file holds it: its options, and the fields of its tensors (None for one left out)."""

    options: Fields
    operands: Sequence[Fields | None]
    results: Sequence[Fields | None]


def _convolution(kind: str, layout: str, axes: str = "hw", operands: str = "") -> Callable[[Stored], Translation]:
    return lambda stored: Translation(kind, operands, {**_window(stored.options, axes), "filter_layout": layout})


def _pooling(kind: str) -> Callable[[Stored], Translation]:
    def translate(stored: Stored) -> Translation:
        kernel = stored.options["kernel_h"], stored.options["kernel_w"]
        return Translation(kind, attrs={**_window(stored.options, "hw"), "kernel": kernel, "counts_padding": False})

    return translate


def _window(options: Fields, axes: str) -> Fields:
    return {
        "channels_last": True,
        "padding": options["padding"],
        "strides": tuple(options[f"stride_{axis}"] for axis in axes),
        "dilations": tuple(options.get(f"dilation_{axis}", 1) for axis in axes),
        "activation": options["activation"],
    }


def _resize(method: str) -> Callable[[Stored], Translation]:
    def translate(stored: Stored) -> Translation:
        attrs = resize_attrs(method, (1, 2), stored.options["align_corners"], stored.options["half_pixel"])
        return Translation("resize", "0 sizes", attrs)

    return translate


def _reshape(stored: Stored) -> Translation:
    """The second operand counts only if it is a vector of int32. In old options, [0] stands for a scalar."""
    given = stored.operands[1] if len(stored.operands) > 1 else None
    if given and len(given["shape"] or ()) == 1 and schema.DTYPES.get(given["type"]) == "int32":
        return Translation("reshape", "0 shape")
    shape = stored.options["shape"] or ()
    return Translation("reshape", "0 ignored", {"shape": () if shape == (0,) else shape})


def _bitcast(stored: Stored) -> Translation:
    return Translation("bitcast", attrs={"dtype": schema.DTYPES[(stored.results[0] or {})["type"]]})


def _lstm(stored: Stored) -> Translation:
    return Translation("declared") if stored.options["basic"] else Translation("stateful_lstm", attrs=_ONE_WAY_LSTM)


def _lrn(stored: Stored) -> Translation:
    attrs = {name: stored.options[name] for name in ("bias", "alpha", "beta")}
    return Translation("lrn", attrs={**attrs, "channels_last": True, "size": 2 * stored.options["radius"] + 1})


def _calling(kind: str, *fields: str) -> Callable[[Stored], Translation]:
    return lambda stored: Translation(kind, subgraphs=[stored.options[field] for field in fields])


_ONE_WAY_LSTM = {"directions": ((8, 18),)}
_ONE_WAY_RNN = {"directions": ((2, 4),)}

_BY_OPTIONS: dict[str, Callable[[Stored], Translation]] = {
    "CONV_2D": _convolution("conv", "OSI"),
    "DEPTHWISE_CONV_2D": _convolution("conv", "ISO"),
    "CONV_3D": _convolution("conv", "SIO", "dhw"),
    "TRANSPOSE_CONV": _convolution("conv_transpose", "OSI", operands="output_shape 1 0"),
    "CONV_3D_TRANSPOSE": _convolution("conv_transpose", "SOI", "dhw", "output_shape 1 0"),
    "AVERAGE_POOL_2D": _pooling("avg_pool"),
    "MAX_POOL_2D": _pooling("max_pool"),
    "L2_POOL_2D": _pooling("lp_pool"),
    "RESIZE_BILINEAR": _resize("linear"),
    "RESIZE_NEAREST_NEIGHBOR": _resize("nearest"),
    "RESHAPE": _reshape,
    "BITCAST": _bitcast,
    "LSTM": _lstm,
    "LOCAL_RESPONSE_NORMALIZATION": _lrn,
    "SQUEEZE": lambda stored: Translation("squeeze", attrs={"axes": stored.options["axes"] or None}),
    "MIRROR_PAD": lambda stored: Translation(
        "pad", "0 pads", {"mode": "symmetric" if stored.options["symmetric"] else "reflect"}
    ),
    "VAR_HANDLE": lambda stored: Translation(
        "variable_handle", attrs={"variable": "/".join(part or "" for part in stored.options.values())}
    ),
    "IF": _calling("branch", "then_subgraph", "else_subgraph"),
    "WHILE": _calling("while", "condition_subgraph", "body_subgraph"),
    "STABLEHLO_WHILE": _calling("while", "condition_subgraph", "body_subgraph"),
    "STABLEHLO_CASE": lambda stored: Translation("branch", "", {"by_index": True}, stored.options["subgraphs"] or ()),
    "STABLEHLO_COMPOSITE": _calling("call", "subgraph"),
    "CALL": _calling("call", "subgraph"),
    "CALL_ONCE": _calling("call_once", "subgraph"),
}

# fmt: off
_SAME_NAME = """
    abs add add_n atan2 cast ceil cos dequantize div equal exp floor floor_div floor_mod gather gather_nd gelu greater
    greater_equal hard_swish leaky_relu less less_equal log logical_and logical_not logical_or maximum minimum mul neg
    not_equal pow prelu quantize rank read_variable assign_variable relu relu6 round rsqrt shape sign sin sqrt square
    squared_difference sub svdf tanh unique
"""
_STABLEHLO = {
    "ABS": "abs", "ADD": "add", "AND": "map", "CBRT": "map", "CLAMP": "map", "COMPARE": "map", "CONCATENATE": "concat",
    "CONVERT": "cast", "COSINE": "cos", "DIVIDE": "div", "DYNAMIC_UPDATE_SLICE": "update", "EXPONENTIAL": "exp",
    "FLOOR": "floor", "LOG": "log", "LOGISTIC": "sigmoid", "MAXIMUM": "maximum", "MINIMUM": "minimum",
    "MULTIPLY": "mul", "NEGATE": "neg", "OR": "map", "POWER": "pow", "REMAINDER": "truncate_mod", "RSQRT": "rsqrt",
    "SCATTER": "transform", "SELECT": "select", "SHIFT_LEFT": "map", "SUBTRACT": "sub", "TANH": "tanh",
}
_RENAMED = {
    "BATCH_MATMUL": "matmul", "BITWISE_XOR": "map", "BROADCAST_ARGS": "broadcast_shapes", "BUCKETIZE": "transform",
    "COMPLEX_ABS": "transform", "CONCATENATION": "concat", "DENSIFY": "transform", "DYNAMIC_UPDATE_SLICE": "update",
    "FAKE_QUANT": "fake_quantize", "FULLY_CONNECTED": "dense", "IMAG": "transform", "LOGISTIC": "sigmoid",
    "MATRIX_DIAG": "matrix_diag", "MATRIX_SET_DIAG": "transform", "PACK": "stack", "REAL": "transform",
    "RELU_N1_TO_1": "relu1", "REVERSE_SEQUENCE": "transform", "RIGHT_SHIFT": "map", "SELECT_V2": "select",
    "UNPACK": "unstack", "WHERE": "nonzero", "ZEROS_LIKE": "fill_like", "HASHTABLE_LOOKUP": "keyed_lookup",
    "LSH_PROJECTION": "hash_projection",
}
# fmt: on

_FIXED: dict[str, Translation] = {
    **{kind.upper(): Translation(kind) for kind in _SAME_NAME.split()},
    **{f"STABLEHLO_{name}": Translation(kind) for name, kind in _STABLEHLO.items()},
    **{name: Translation(kind) for name, kind in _RENAMED.items()},
    **{f"REDUCE_{how.upper()}": Translation(f"reduce_{how}", "0 axes") for how in ("prod", "max", "min", "any", "all")},
    **{f"UNSORTED_SEGMENT_{how}": Translation("segment_reduce", "0 1 count") for how in ("SUM", "PROD", "MAX", "MIN")},
    "ARG_MAX": Translation("arg_max", "0 axis"),
    "ARG_MIN": Translation("arg_min", "0 axis"),
    "BATCH_TO_SPACE_ND": Translation("batch_to_space", "0 block crops"),
    "BIDIRECTIONAL_SEQUENCE_LSTM": Translation("stateful_lstm", attrs={"directions": ((8, 35), (25, 37))}),
    "BIDIRECTIONAL_SEQUENCE_RNN": Translation("stateful_rnn", attrs={"directions": ((2, 4), (6, 8))}),
    "BROADCAST_TO": Translation("broadcast_to", "0 shape"),
    "CUMSUM": Translation("cumsum", "0 axis"),
    "DEPTH_TO_SPACE": Translation("depth_to_space", attrs={"channels_last": True, "mode": "DCR"}),
    "DILATE": Translation("spread", "0 dilations value"),
    "ELU": Translation("elu", attrs={"alpha": 1.0}),
    "EMBEDDING_LOOKUP": Translation("gather", "1 0"),
    "EMBEDDING_LOOKUP_SPARSE": Translation("sparse_embedding", "0 1 shape"),
    "EXPAND_DIMS": Translation("unsqueeze", "0 axes"),
    "FILL": Translation("fill", "shape value"),
    "HASHTABLE_FIND": Translation("transform", "1 0"),
    "L2_NORMALIZATION": Translation("l2_normalize", attrs={"axes": (-1,), "epsilon": 1e-12}),
    "LOG_SOFTMAX": Translation("log_softmax", attrs={"axis": -1}),
    "MEAN": Translation("reduce_mean", "0 axes"),
    "NON_MAX_SUPPRESSION_V4": Translation("nms", "0 1 limit iou_threshold score_threshold", {"padded": True}),
    "NON_MAX_SUPPRESSION_V5": Translation(
        "nms", "0 1 limit iou_threshold score_threshold sigma", {"padded": True, "with_scores": True}
    ),
    "ONE_HOT": Translation("one_hot", "0 depth on off"),
    "PAD": Translation("pad", "0 pads value"),
    "PADV2": Translation("pad", "0 pads value"),
    "RANDOM_STANDARD_NORMAL": Translation("random", "shape"),
    "RANDOM_UNIFORM": Translation("random", "shape"),
    "MULTINOMIAL": Translation("multinomial", "0 count"),
    "RANGE": Translation("range", "start limit delta"),
    "REDUCE_WINDOW": Translation("reduce_window", "0 1 window strides dilations"),
    "RELU_0_TO_1": Translation("clip", attrs={"min": 0, "max": 1}),
    "REVERSE_V2": Translation("reverse", "0 axes"),
    "RFFT2D": Translation("rfft", "0 lengths"),
    "RNN": Translation("stateful_rnn", attrs=_ONE_WAY_RNN),
    "SCATTER_ND": Translation("scatter_nd", "0 1 shape"),
    "SEGMENT_SUM": Translation("sorted_segment_reduce", "0 ids"),
    "SELECT": Translation("select", attrs={"by_row": True}),
    "SLICE": Translation("slice", "0 begin size"),
    "SOFTMAX": Translation("softmax", attrs={"axis": -1}),
    "SPACE_TO_BATCH_ND": Translation("space_to_batch", "0 block pads"),
    "SPACE_TO_DEPTH": Translation("space_to_depth", attrs={"channels_last": True}),
    "SPARSE_TO_DENSE": Translation("sparse_to_dense", "0 shape"),
    "SPLIT": Translation("split", "axis 0"),
    "SPLIT_V": Translation("split", "0 sizes axis"),
    "STRIDED_SLICE": Translation("strided_slice", "0 begin end strides"),
    "SUM": Translation("reduce_sum", "0 axes"),
    "TILE": Translation("tile", "0 multiples"),
    "TOPK_V2": Translation("top_k", "0 k", {"axis": -1}),
    "TRANSPOSE": Translation("transpose", "0 perm"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Translation("stateful_lstm", attrs=_ONE_WAY_LSTM),
    "UNIDIRECTIONAL_SEQUENCE_RNN": Translation("stateful_rnn", attrs=_ONE_WAY_RNN),
}
"""Operators whose options are attributes under the same names. One that is in no table has its stored shapes."""

TRANSLATED_BUILTINS = _FIXED.keys() | _BY_OPTIONS.keys()


def translate_builtin(op_type: str, stored: Stored) -> Translation:
    options = dict(stored.options)
    for name, values in (("padding", schema.PADDINGS), ("activation", schema.ACTIVATIONS)):
        if name in options:
            options[name] = dict(enumerate(values))[options[name]]
    if op_type in _BY_OPTIONS:
        return _BY_OPTIONS[op_type](stored._replace(options=options))
    if op_type in ("SLICE", "CONCATENATION") and stored.results:
        *operands, result = ((fields and fields["name"]) or "" for fields in (*stored.operands, stored.results[0]))
        if copies := schema.copied_operands(op_type, operands, result):
            options["copies"] = copies
    translation = _FIXED.get(op_type, Translation("custom"))
    return translation._replace(attrs={**options, **translation.attrs})


def translate_custom(op_type: str, options: bytes) -> Translation:
    vendor = flexbuffer.read_map(options) or ({"custom_options": options} if options else {})
    kind = "detection_postprocess" if op_type == "TFLite_Detection_PostProcess" else vendor_kind(op_type)
    return Translation(kind, attrs={"vendor": vendor})
