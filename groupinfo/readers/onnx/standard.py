"""ONNX's default domain, from operator set 7 on. What older sets give as an attribute, newer ones give as an input."""

from typing import Any

import numpy as np

from groupinfo.graph.dtypes import BITS
from groupinfo.ops.node import known_array
from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.tensors import constant
from groupinfo.readers.onnx.translation import (
    CONV,
    GEMM,
    POOL,
    REDUCE,
    REQUANTIZED,
    Entry,
    Spelling,
    attr,
    flag,
    padding,
    same_names,
    spelt,
    type_in,
    unless,
)

# fmt: off
_BROADCASTING: dict[str | None, dict[str, str]] = {
    None: {"Add": "add", "Div": "div", "Mul": "mul", "Pow": "pow", "PRelu": "prelu", "Sub": "sub"},
    "bool": {
        "And": "logical_and", "Equal": "equal", "Greater": "greater", "Less": "less", "Or": "logical_or",
        "Xor": "logical_xor",
    },
}
_PLAIN = {
    "Abs": "abs", "Atan": "atan", "Ceil": "ceil", "Cos": "cos", "Erf": "erf", "Exp": "exp", "Expm1": "expm1",
    "Floor": "floor", "GreaterOrEqual": "greater_equal", "HardSwish": "hard_swish", "Identity": "identity",
    "IsNaN": "is_nan", "LessOrEqual": "less_equal", "Log": "log", "Log1p": "log1p", "MatMul": "matmul", "Mish": "mish",
    "Neg": "neg", "Not": "logical_not", "Reciprocal": "reciprocal", "Relu": "relu", "Round": "round",
    "Sigmoid": "sigmoid", "Sign": "sign", "Sin": "sin", "Softplus": "softplus", "Softsign": "softsign", "Sqrt": "sqrt",
    "Tan": "tan", "Tanh": "tanh", "Where": "select",
    **dict.fromkeys((
        "Acos", "Acosh", "Asin", "Asinh", "Atanh", "BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor",
        "Celu", "Cosh", "GeGLU", "Shrink", "Sinh", "StringConcat", "SwiGLU", "ThresholdedRelu",
    ), "map"),
    **dict.fromkeys((
        "CumProd", "GroupNormalization", "Hardmax", "LogCumSumExp", "MeanVarianceNormalization", "ReverseSequence",
        "RotaryEmbedding",
    ), "transform"),
    "Det": "determinant", "DynamicQuantizeLinear": "dynamic_quantize", "GridSample": "grid_sample",
    "OptionalGetElement": "identity", "SequenceConstruct": "sequence_of", "SequenceLength": "sequence_length",
    **dict.fromkeys(("Scatter", "ScatterElements", "TensorScatter"), "update"),
}
_REDUCTIONS = {
    "L1": "l1", "L2": "l2", "LogSum": "log_sum", "LogSumExp": "log_sum_exp", "Max": "max", "Mean": "mean", "Min": "min",
    "Prod": "prod", "Sum": "sum", "SumSquare": "sum_square",
}
# fmt: on

_ARG_EXTREME: dict[str, Any] = {
    "axis": attr("axis", 0),
    "keep_dims": flag("keepdims", True),
    "last": flag("select_last_index"),
}
_SOFTMAX: dict[str, Any] = {
    "axis": lambda node: node.get("axis", 1 if node.version < 13 else -1),
    "to_end": lambda node: node.version < 13,
}
_HEADS: dict[str, Any] = {"heads": attr("q_num_heads"), "kv_heads": attr("kv_num_heads")}
_NORM = same_names(axis=-1, epsilon=1e-5)
_QUANTIZATION = same_names("block_size", axis=1)
_RECURRENT: dict[str, Any] = {
    "batch_first": flag("layout"),
    **same_names("activations", "activation_alpha", "activation_beta", "clip", direction="forward"),
}


def _broadcasting(kind: str, dtype: str | None) -> Entry:
    """Before operator set 7 the second operand lines up with any axis of the first, whose shape the result has."""
    old, new = spelt("transform", gives=(dtype,)), spelt(kind)
    return lambda node: old if node.version < 7 else new


def _variadic(pair: str, many: str) -> Entry:
    return lambda node: spelt({1: "identity", 2: pair}.get(len(node.inputs), many))


def _usual(kind: str, **defaults: float) -> Entry:
    """An activation of which our vocabulary has only the usual constants."""
    return lambda node: spelt(
        kind if all(np.isclose(node.get(name, value), value) for name, value in defaults.items()) else "map"
    )


def _is_inf(node: FileNode) -> Spelling:
    both = node.get("detect_negative", 1) and node.get("detect_positive", 1)
    return spelt("is_inf" if both else "map", gives=("bool",))


def _dropout(node: FileNode) -> Spelling:
    mode = node.stored(2)
    training = bool(node.input(2)) and (mode is None or bool(mode.any()))
    if not training and not any(node.outputs[1:]):
        return spelt("identity", "_ ratio training_mode")
    return spelt("dropout", "_ ratio training_mode", (None, "bool" if node.version >= 10 else None), training=training)


def _constant_of_shape(node: FileNode) -> Spelling:
    if "value" not in node.attributes:
        return spelt("fill", "shape", ("float32",), value=0.0)
    filler = constant(node.name, node.get("value"), node.source)
    if (array := known_array(filler)) is None:
        return spelt("shaped_as_given", "shape", (filler.dtype,))
    return spelt("fill", "shape", (filler.dtype,), value=array.item())


def _transposed_padding(node: FileNode) -> Any:
    """With an output shape the pads are ignored, and `auto_pad` only says which end loses the odd cell."""
    if node.get("output_shape"):
        return "same" if node.get("auto_pad") == "SAME_UPPER" else "same_lower"
    return padding(node)


def _resize(node: FileNode) -> Spelling:
    method = node.get("mode", "nearest").replace("bilinear", "linear")
    if node.type == "Upsample" or node.version < 11:
        scales = node.stored(1)
        enlarges = node.type == "Upsample" or (scales is not None and (scales >= 1).all())
        rounding = "floor" if enlarges else "ceil_if_shrinking"
        return spelt(
            "resize", "_ scales", scales=attr("scales"), method=method, coordinates="asymmetric", rounding=rounding
        )
    fit = node.get("keep_aspect_ratio_policy", "stretch")
    return spelt(
        "resize",
        "_ roi scales sizes",
        method=method,
        coordinates=attr("coordinate_transformation_mode", "half_pixel"),
        rounding=attr("nearest_mode", "round_prefer_floor"),
        fit=None if fit == "stretch" else fit,
        cubic_coefficient=attr("cubic_coeff_a", -0.75),
        antialias=flag("antialias"),
        exclude_outside=flag("exclude_outside"),
        **same_names("axes", extrapolation_value=0.0),
    )


def _lp_normalization(node: FileNode) -> Spelling:
    if node.get("p", 2) != 2:
        return spelt("transform")
    return spelt("l2_normalize", axes=(node.get("axis", -1),), epsilon=0.0)


def _random(dtype: str | None) -> Spelling:
    return spelt("random", gives=(type_in("dtype", dtype),), shape=attr("shape"))


def _dft(node: FileNode) -> Spelling:
    axis = node.get("axis", 1 if node.version < 20 else -2)
    return spelt("paired_dft", "_ length axis", axis=axis, inverse=flag("inverse"), one_sided=flag("onesided"))


def _pack(node: FileNode) -> Spelling:
    group, word = node.get("group_size", 1), type_in("output_type", "uint8")(node)
    if not 0 < group < 64:
        raise ValueError(f"its groups have {group} codes")
    bits = node.get("bits") or (node.get("radix") ** group - 1).bit_length()
    return spelt("pack_codes", gives=(word,), axis=attr("axis", -1), group=group, group_bits=bits, word_bits=BITS[word])


_TRANSPOSED: dict[str, Any] = {
    **CONV,
    "filter_layout": "IOS",
    "padding": _transposed_padding,
    **same_names("output_padding", "output_shape"),
}
_LOSS = spelt("class_loss", reduced=lambda node: node.get("reduction") != "none")
_SPECTRAL_TYPE = (type_in("output_datatype", "float32"),)
_SPECTRAL_WINDOW = spelt("shaped_as_given", "shape", _SPECTRAL_TYPE)

TABLE: dict[str, Entry] = {
    **{name: spelt(kind) for name, kind in _PLAIN.items()},
    **{f"Reduce{name}": spelt(f"reduce_{kind}", "_ axes", **REDUCE) for name, kind in _REDUCTIONS.items()},
    **{name: _broadcasting(kind, dtype) for dtype, kinds in _BROADCASTING.items() for name, kind in kinds.items()},
    # Element by element
    "Cast": spelt("cast", gives=(type_in("to"),)),
    "CastLike": spelt("cast", "_ like", typed_like="like"),
    "Clip": spelt("clip", "_ min max", **same_names("min", "max")),
    "Dropout": _dropout,
    "Elu": spelt("elu", alpha=attr("alpha", 1.0)),
    "Gelu": spelt("gelu", approximate=lambda node: node.get("approximate") == "tanh"),
    "HardSigmoid": spelt("hard_sigmoid", alpha=attr("alpha", 0.2), beta=attr("beta", 0.5)),
    "IsInf": _is_inf,
    "LeakyRelu": spelt("leaky_relu", alpha=attr("alpha", 0.01)),
    "Max": _variadic("maximum", "maximum_n"),
    "Mean": _variadic("mean_n", "mean_n"),
    "Min": _variadic("minimum", "minimum_n"),
    "Mod": lambda node: spelt("truncate_mod" if node.get("fmod") else "floor_mod"),
    "RegexFullMatch": spelt("map", gives=("bool",)),
    "Selu": _usual("selu", alpha=1.67326319, gamma=1.05070102),
    "Sum": _variadic("add", "add_n"),
    "Swish": _usual("swish", alpha=1.0),
    # Shapes and views
    "BitCast": spelt("bitcast", gives=(type_in("to"),), dtype=type_in("to")),
    "Flatten": spelt("flatten", axis=attr("axis", 1)),
    "Reshape": spelt("reshape", "_ shape", shape=attr("shape"), copy_zeros=unless("allowzero")),
    "Shape": spelt("shape", gives=("int64",), start=attr("start"), end=attr("end")),
    "Size": spelt("size", gives=("int64",)),
    "Squeeze": spelt("squeeze", "_ axes", axes=attr("axes"), empty_is_all=True),
    "Unsqueeze": spelt("unsqueeze", "_ axes", axes=attr("axes")),
    # Moving elements
    "Concat": spelt("concat", axis=attr("axis")),
    "DepthToSpace": spelt("depth_to_space", block=attr("blocksize"), channels_last=False, mode=attr("mode", "DCR")),
    "Expand": spelt("broadcast_to", "_ shape"),
    "Gather": spelt("gather", axis=attr("axis", 0)),
    "GatherElements": spelt("gather_elements", axis=attr("axis", 0)),
    "GatherND": spelt("gather_nd", batch_dims=attr("batch_dims", 0)),
    "Pad": spelt("pad", "_ pads value axes", befores_first=True, **same_names("pads", "value", mode="constant")),
    "ScatterND": spelt("update_nd", reduction=lambda node: node.get("reduction", "none").replace("none", "") or None),
    "Slice": spelt("slice_axes", "_ starts ends axes steps", **same_names("starts", "ends", "axes")),
    "SpaceToDepth": spelt("space_to_depth", block=attr("blocksize"), channels_last=False, mode=attr("mode", "DCR")),
    "Split": spelt("split", "_ sizes", axis=attr("axis", 0), sizes=attr("split"), uneven=flag("num_outputs")),
    "Tile": spelt("tile", "_ multiples"),
    "Transpose": spelt("transpose", perm=attr("perm")),
    "Trilu": spelt("triangle", "_ diagonal", upper=flag("upper", True)),
    # Making tensors
    "Bernoulli": _random(None),
    "ConstantOfShape": _constant_of_shape,
    "EyeLike": spelt("transform", gives=(type_in("dtype"),)),
    "Multinomial": spelt("multinomial", gives=(type_in("dtype", "int32"),), count=attr("sample_size", 1)),
    "OneHot": spelt("one_hot", "_ depth values", axis=attr("axis", -1), wraps=True, typed_like="values"),
    "RandomNormal": _random("float32"),
    "RandomNormalLike": _random(None),
    "RandomUniform": _random("float32"),
    "RandomUniformLike": _random(None),
    "Range": spelt("range", "start limit delta", typed_like="start", wide_quotient=True),
    # Ranking and selecting
    "ArgMax": spelt("arg_max", **_ARG_EXTREME),
    "ArgMin": spelt("arg_min", **_ARG_EXTREME),
    "Compress": spelt("compress", "_ condition", axis=attr("axis")),
    "CumSum": spelt("cumsum", "_ axis", exclusive=flag("exclusive"), reverse=flag("reverse")),
    "NonMaxSuppression": spelt(
        "nms_per_class", "_ _ limit iou_threshold score_threshold", centered=flag("center_point_box")
    ),
    "NonZero": spelt("nonzero", by_axis=True),
    "TopK": spelt("top_k", "_ k", (None, "int64"), smallest=unless("largest", True), **same_names("k", axis=-1)),
    "Unique": spelt("unique_slices", axis=attr("axis")),
    # Sequences and optional values
    "ConcatFromSequence": spelt("sequence_join", axis=attr("axis"), new_axis=flag("new_axis")),
    "Optional": lambda node: spelt("identity" if node.input(0) else "declared"),
    "OptionalHasElement": spelt("shaped_as_given", gives=("bool",), shape=()),
    "SequenceAt": spelt("sequence_at", "_ position"),
    "SequenceEmpty": spelt("sequence_of", dtype=type_in("dtype", "float32")),
    "SequenceErase": spelt("sequence_erase", "_ position"),
    "SequenceInsert": spelt("sequence_insert", "_ _ position"),
    "SplitToSequence": spelt("sequence_split", "_ sizes", axis=attr("axis", 0), keep_dims=flag("keepdims", True)),
    # Images
    "AffineGrid": spelt("affine_grid", "_ size"),
    "CenterCropPad": spelt("crop_or_pad", "_ sizes", axes=attr("axes")),
    "Col2Im": spelt("columns_to_image", "_ size block"),
    "MaxRoiPool": spelt("region_pool", size=attr("pooled_shape")),
    "MaxUnpool": spelt("max_unpool", "_ _ output_shape", **POOL),
    "RoiAlign": spelt("region_pool", size=lambda node: (node.get("output_height", 1), node.get("output_width", 1))),
    # Signals
    "BlackmanWindow": _SPECTRAL_WINDOW,
    "DFT": _dft,
    "HammingWindow": _SPECTRAL_WINDOW,
    "HannWindow": _SPECTRAL_WINDOW,
    "MelWeightMatrix": spelt("mel_matrix", "bands length", _SPECTRAL_TYPE),
    "STFT": spelt("paired_stft", "_ step _ length", one_sided=flag("onesided", True)),
    # Layers
    "Attention": spelt("attention", "_ _ _ mask past_key past_value lengths", **_HEADS),
    "AveragePool": spelt("avg_pool", counts_padding=flag("count_include_pad"), **POOL),
    "CausalConvWithState": spelt("causal_conv", dilation=attr("dilation", 1)),
    "Conv": spelt("conv", **CONV),
    "ConvTranspose": spelt("conv_transpose", **_TRANSPOSED),
    "DeformConv": spelt("extended_conv", **CONV),
    "Einsum": spelt("einsum", equation=lambda node: str(node.get("equation"))),
    "Gemm": spelt("matmul", beta=attr("beta", 1.0), **GEMM),
    "GlobalAveragePool": spelt("avg_pool", channels_last=False),
    "GlobalLpPool": spelt("lp_pool", channels_last=False, p=attr("p", 2)),
    "GlobalMaxPool": spelt("max_pool", channels_last=False),
    "GroupedMatMul": spelt("grouped_matmul", transpose_b=flag("transB")),
    "GRU": spelt("gru", linear_before_reset=flag("linear_before_reset"), **_RECURRENT),
    "LinearAttention": spelt("linear_attention", value_heads=attr("v_num_heads"), **_HEADS),
    "LpPool": spelt("lp_pool", p=attr("p", 2), **POOL),
    "LSTM": spelt("lstm", input_forget=flag("input_forget"), **_RECURRENT),
    "MaxPool": spelt("max_pool", column_major=flag("storage_order"), **POOL),
    "NegativeLogLikelihoodLoss": _LOSS,
    "Resize": _resize,
    "RNN": spelt("rnn", **_RECURRENT),
    "SoftmaxCrossEntropyLoss": _LOSS,
    "Upsample": _resize,
    # Normalising
    "BatchNormalization": spelt(
        "batch_norm",
        axis=1,
        epsilon=attr("epsilon", 1e-5),
        training=lambda node: bool(node.get("training_mode")) or any(node.outputs[1:]),
    ),
    "InstanceNormalization": spelt("instance_norm", channels_last=False, epsilon=attr("epsilon", 1e-5)),
    "LayerNormalization": spelt("layer_norm", gives=(None, type_in("stash_type"), type_in("stash_type")), **_NORM),
    "LogSoftmax": spelt("log_softmax", **_SOFTMAX),
    "LpNormalization": _lp_normalization,
    "LRN": spelt(
        "lrn",
        channels_last=False,
        alpha=lambda node: node.get("alpha", 1e-4) / node.get("size"),
        **same_names("size", bias=1.0, beta=0.75),
    ),
    "RMSNormalization": spelt("rms_norm", **_NORM),
    "Softmax": spelt("softmax", **_SOFTMAX),
    # Quantised
    "ConvInteger": spelt("conv", "_ _ x_zero_point w_zero_point", ("int32",), requantizes=True, **CONV),
    "DequantizeLinear": spelt(
        "dequantize", "_ scale zero_point", (type_in("output_dtype"),), typed_like="scale", **_QUANTIZATION
    ),
    "DequantizePacked": spelt("shaped_as_given", gives=(type_in("output_dtype", "float32"),), shape=attr("shape")),
    "MatMulInteger": spelt("matmul", "_ _ x_zero_point w_zero_point", ("int32",), requantizes=True),
    "Pack": _pack,
    "QLinearConv": spelt(
        "conv", "_ x_scale x_zero_point _ w_scale w_zero_point y_scale y_zero_point", **REQUANTIZED, **CONV
    ),
    "QLinearMatMul": spelt(
        "matmul", "_ x_scale x_zero_point _ w_scale w_zero_point y_scale y_zero_point", **REQUANTIZED
    ),
    "QuantizeLinear": spelt(
        "quantize", "_ scale zero_point", (type_in("output_dtype"),), typed_like="zero_point", **_QUANTIZATION
    ),
    "Unpack": spelt("unpack_codes", "_ count", axis=attr("axis", -1)),
}

ML_TABLE: dict[str, Entry] = {
    "Imputer": spelt("map"),
    "Normalizer": spelt("transform", gives=("float32",)),
    "Scaler": spelt("map", gives=("float32",)),
}
"""What `ai.onnx.ml` puts around a network. The onnx package has no shape rules for these."""
