"""MindSpore's primitives in our vocabulary.

A signature lists a primitive's inputs as MindSpore 2.10 orders them. Older releases give most settings as attributes of
the same names instead. `_` is a data operand and `*` any number of them; `theirs>ours` renames a setting; `~name` is a
setting that only the converter reads.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Settings = Mapping[str, Any]
Attrs = dict[str, Any]

RANK = "rank of the first operand"
"""A setting of every primitive. None if the file does not say."""


@dataclass(frozen=True, slots=True)
class Primitive:
    kind: str
    signature: tuple[str, ...]
    convert: Callable[[Settings], Attrs | None]
    """The attributes that are not simply passed on, or None if the kind cannot hold this use of the primitive."""


def _as(
    kind: str, signature: str, convert: Callable[[Settings], Attrs | None] | None = None, **fixed: Any
) -> Primitive:
    return Primitive(kind, tuple(signature.split()), convert or (lambda _: fixed))


def _channels_last(settings: Settings) -> bool:
    return settings.get("format", settings.get("data_format")) in (1, "NHWC", "NDHWC")


def _spatial(values: int | tuple[int, ...], rank: int = 2) -> tuple[int, ...]:
    """One number for each spatial axis. Even for NHWC data, a full list has those last."""
    listed = values if isinstance(values, tuple) else (values,)
    return listed * rank if len(listed) == 1 else listed[-rank:]


def _padding(settings: Settings) -> str | tuple[tuple[int, int], ...]:
    mode = settings["pad_mode"]
    mode = mode.lower() if isinstance(mode, str) else ("pad", "same", "valid")[mode]
    if mode in ("same", "valid"):
        return str(mode)
    pads = settings.get("pad_list") or settings["pad"]
    return tuple(zip(pads[::2], pads[1::2]))


def _convolution(layout: str, rank: int = 2) -> Callable[[Settings], Attrs]:
    return lambda settings: {
        "channels_last": _channels_last(settings),
        "filter_layout": f"{layout[0]}S{layout[1]}" if _channels_last(settings) else f"{layout}S",
        "strides": _spatial(settings.get("stride") or settings["strides"], rank),
        "dilations": _spatial(settings.get("dilation") or settings.get("dilations", 1), rank),
        "padding": _padding(settings),
        "groups": settings.get("group", 1),
    }


def _pool(settings: Settings) -> Attrs | None:
    if _channels_last(settings):  # Releases disagree on where the window's axes then are.
        return None
    return {
        "channels_last": False,
        "kernel": _spatial(settings["kernel_size"]),
        "strides": _spatial(settings["strides"]),
        "padding": _padding(settings),
        "counts_padding": False,
    }


def _pool_3d(settings: Settings) -> Attrs | None:
    if settings.get("divisor_override"):
        return None
    padding = tuple((pad, pad) for pad in _spatial(settings["pads"], 3)) if "pads" in settings else _padding(settings)
    return {
        "channels_last": False,
        "kernel": _spatial(settings.get("ksize") or settings["kernel_size"], 3),
        "strides": _spatial(settings["strides"], 3),
        "dilations": _spatial(settings.get("dilation", 1), 3),
        "padding": padding,
        "ceil": bool(settings.get("ceil_mode")),
        "counts_padding": isinstance(padding, tuple) and bool(settings.get("count_include_pad")),
    }


def _global_pool(settings: Settings) -> Attrs | None:
    return {"channels_last": False} if _spatial(settings["output_size"]) == (1, 1) and settings[RANK] == 4 else None


def _pad_from_last(settings: Settings) -> Attrs | None:
    pads = settings["paddings"]
    # For Ascend, some releases list every axis and start from the first. The file does not say which it does.
    if not settings.get("paddings_contiguous", True) or len(pads) >= 2 * (settings[RANK] or 0):
        return None
    mode = {"circular": "wrap"}.get(settings["mode"], settings["mode"])
    return {"pads": pads, "axes": tuple(-1 - axis for axis in range(len(pads) // 2)), "mode": mode}


def _bias_add(settings: Settings) -> Attrs:
    return {"axis": -1 if _channels_last(settings) else 1}


def _batch_norm(settings: Settings) -> Attrs:
    return {**_bias_add(settings), "training": bool(settings.get("is_training"))}


def _reduction(settings: Settings) -> Attrs:
    return {"empty_is_all": not settings.get("skip_mode")}


def _same_type_reduction(settings: Settings) -> Attrs | None:
    return None if settings.get("dtype") else {"empty_is_all": True}


def _softmax(settings: Settings) -> Attrs | None:
    axes = settings.get("axis", -1)
    if isinstance(axes, tuple):
        return {"axis": axes[0]} if len(axes) == 1 else None
    return {"axis": axes}


def _squeeze(settings: Settings) -> Attrs:
    return {"axes": None if settings.get("axis") == () else settings.get("axis")}


def _resize(method: str) -> Callable[[Settings], Attrs]:
    def convert(settings: Settings) -> Attrs:
        coordinates, rounding = "asymmetric", "floor"
        if settings.get("align_corners"):
            coordinates, rounding = "align_corners", "round_prefer_ceil"
        elif settings.get("half_pixel_centers"):
            coordinates, rounding = "half_pixel", "round_prefer_ceil"
        return {"axes": (2, 3), "method": method, "coordinates": coordinates, "rounding": rounding}

    return convert


def _lrn(settings: Settings) -> Attrs:
    return {"channels_last": False, "size": 2 * settings["depth_radius"] + 1}


def _only_if(name: str, usual: Any) -> Callable[[Settings], Attrs | None]:
    return lambda settings: {} if settings.get(name, usual) == usual else None


# fmt: off
_PLAIN = {
    "Abs": "abs", "Neg": "neg", "Sign": "sign", "Ceil": "ceil", "Floor": "floor", "Rint": "round", "Sqrt": "sqrt",
    "Rsqrt": "rsqrt", "Square": "square", "Reciprocal": "reciprocal", "Inv": "reciprocal", "Exp": "exp",
    "Expm1": "expm1", "Log": "log", "Log1p": "log1p", "Erf": "erf", "Erfc": "erfc", "Sin": "sin", "Cos": "cos",
    "Tan": "tan", "Atan": "atan", "Tanh": "tanh", "ReLU": "relu", "ReLU6": "relu6", "Sigmoid": "sigmoid",
    "Softplus": "softplus", "Softsign": "softsign", "SeLU": "selu", "SeLUExt": "selu", "SiLU": "swish",
    "HSwish": "hard_swish", "Mish": "mish", "MishExt": "mish", "LogicalNot": "logical_not", "BoolNot": "logical_not",
    "Add": "add", "TensorAdd": "add", "ScalarAdd": "add", "Sub": "sub", "ScalarSub": "sub", "Mul": "mul", "Muls": "mul",
    "ScalarMul": "mul", "Div": "div", "RealDiv": "div", "Divs": "div", "FloorDiv": "floor_div",
    "ScalarFloorDiv": "floor_div", "ScalarFloordiv": "floor_div", "FloorMod": "floor_mod", "ScalarMod": "floor_mod",
    "Mod": "truncate_mod", "TruncateMod": "truncate_mod", "Maximum": "maximum", "Minimum": "minimum", "Pow": "pow",
    "PowTensorScalar": "pow", "Atan2": "atan2", "SquaredDifference": "squared_difference", "DivNoNan": "div_no_nan",
    "Equal": "equal", "NotEqual": "not_equal", "Less": "less", "LessEqual": "less_equal", "Greater": "greater",
    "GreaterEqual": "greater_equal", "ScalarEq": "equal", "ScalarLt": "less", "ScalarLe": "less_equal",
    "ScalarGt": "greater", "ScalarGe": "greater_equal", "LogicalAnd": "logical_and", "LogicalOr": "logical_or",
    "LogicalXor": "logical_xor", "IsNan": "is_nan", "IsInf": "is_inf", "IsFinite": "is_finite", "AddN": "add_n",
    "LessScalar": "less", "GreaterEqualScalar": "greater_equal", "EqScalar": "equal", "PReLU": "prelu",
    "Select": "select", "SelectV2": "select", "Identity": "identity", "StopGradient": "identity",
    "stop_gradient": "identity", "Contiguous": "identity", "Shape": "shape", "TensorShape": "shape",
    "DynamicShape": "shape", "Rank": "rank", "Size": "size", "GatherNd": "gather_nd", "NonZero": "nonzero",
    "TensorScatterUpdate": "update_nd", "MatMulExt": "matmul", "BatchMatMulExt": "matmul", "Mm": "matmul",
    **dict.fromkeys(("Assign", "AssignAdd", "AssignSub"), "assign_variable"),
    **dict.fromkeys((
        "ACos", "Acosh", "Asin", "Asinh", "Atanh", "Cosh", "Sinh", "Erfinv", "Log2", "Log10", "Exp2", "Trunc", "Logit",
        "FastGeLU", "CeLU", "HShrink", "SoftShrink", "Threshold", "Xlogy", "Xdivy", "Lerp", "MaskedFill", "NanToNum",
        "Addcmul", "Addcdiv", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Invert", "LeftShift", "RightShift", "IsClose",
        "TruncateDiv", "ScalarDiv", "SoftplusExt", "GeluExt", "DivMod", "DivMods", "LogAddExp",
    ), "map"),
    **dict.fromkeys((
        "CumProd", "Tril", "Triu", "TrilExt", "Roll", "ReverseSequence", "TensorMove", "Clone", "GroupNorm", "Sort",
    ), "transform"),
    **dict.fromkeys((
        "TensorScatterAdd", "TensorScatterSub", "TensorScatterMul", "TensorScatterDiv", "TensorScatterMax",
        "TensorScatterMin", "TensorScatterElements", "TensorCopySlices", "InplaceAddExt", "InplaceAddsExt",
        "InplaceSubExt", "InplaceSubScalar", "InplaceMul", "InplaceMuls", "InplaceDiv", "InplaceDivs", "InplaceCopy",
    ), "update"),
}
_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any")
_MASKS = "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"
_CORNERS = "~align_corners ~half_pixel_centers"
# fmt: on

PRIMITIVES = {
    **{name: _as(kind, "*") for name, kind in _PLAIN.items()},
    **{
        f"Reduce{name}": _as(f"reduce_{name.lower()}", "_ axis>axes keep_dims ~skip_mode", _reduction)
        for name in _REDUCTIONS
    },
    "Conv2D": _as("conv", "_ _", _convolution("OI")),
    "Conv3D": _as("conv", "_ _", _convolution("OI", rank=3)),
    "Conv2DTranspose": _as("conv_transpose", "_ _ input_sizes>output_shape", _convolution("IO")),
    "Conv2DBackpropInput": _as("conv_transpose", "_ _ input_sizes>output_shape", _convolution("IO")),
    "MaxPool": _as("max_pool", "_ ~kernel_size ~strides ~pad_mode ~format", _pool),
    "AvgPool": _as("avg_pool", "_ ~kernel_size ~strides ~pad_mode ~format", _pool),
    "MaxPool3D": _as("max_pool", "_", _pool_3d),
    "MaxPool3DWithArgmax": _as("max_pool", "_", _pool_3d),
    "AvgPool3D": _as("avg_pool", "_", _pool_3d),
    "AdaptiveAvgPool2D": _as("avg_pool", "_ ~output_size", _global_pool),
    "SumExt": _as("reduce_sum", "_ dim>axes keepdim>keep_dims ~dtype", _same_type_reduction),
    "MeanExt": _as("reduce_mean", "_ dim>axes keepdim>keep_dims ~dtype", _same_type_reduction),
    "PadV3": _as("pad", "_ ~paddings value", _pad_from_last),
    "BiasAdd": _as("bias_add", "_ _ ~format", _bias_add),
    "BatchNorm": _as("batch_norm", "_ _ _ _ _ ~is_training epsilon ~momentum ~format", _batch_norm),
    "LayerNorm": _as("layer_norm", "_ _ _ begin_norm_axis>axis ~begin_params_axis epsilon"),
    "RmsNorm": _as("rms_norm", "_ _ epsilon", axis=-1),
    "L2Normalize": _as("l2_normalize", "_ axis>axes epsilon"),
    "LRN": _as("lrn", "_ bias alpha beta", _lrn),
    "MatMul": _as("matmul", "_ _ transpose_a transpose_b"),
    "BatchMatMul": _as("matmul", "_ _ transpose_a transpose_b"),
    "Dense": _as("dense", "*", keep_dims=True),
    "Softmax": _as("softmax", "_ ~axis", _softmax),
    "LogSoftmax": _as("log_softmax", "_ ~axis", _softmax),
    "GeLU": _as("gelu", "_", approximate=True),
    "Gelu": _as("gelu", "_", approximate=True),
    "HSigmoid": _as("hard_sigmoid", "_", alpha=1 / 6, beta=0.5),
    "Elu": _as("elu", "_ alpha"),
    "EluExt": _as("elu", "_ alpha"),
    "LeakyReLUExt": _as("leaky_relu", "_ negative_slope>alpha"),
    "Hardtanh": _as("clip", "_ min_val>min max_val>max"),
    "ClampScalar": _as("clip", "_ min max"),
    "Round": _as("round", "_ ~decimals", _only_if("decimals", 0)),
    "AddExt": _as("add", "_ _ ~alpha", _only_if("alpha", 1)),
    "AddScalar": _as("add", "_ _ ~alpha", _only_if("alpha", 1)),
    "SubExt": _as("sub", "_ _ ~alpha", _only_if("alpha", 1)),
    "SubScalar": _as("sub", "_ _ ~alpha", _only_if("alpha", 1)),
    "Cast": _as("cast", "_ ~dtype"),
    "ScalarCast": _as("cast", "_ ~dtype"),
    "ScalarToTensor": _as("cast", "_ ~dtype"),
    "TensorToScalar": _as("reshape", "_", shape=()),
    "TupleToTensor": _as("stack", "_ ~dtype", axis=0),
    "TensorToTuple": _as("unstack", "_", axis=0),
    "Concat": _as("concat", "_ axis"),
    "Stack": _as("stack", "_ axis"),
    "StackExt": _as("stack", "_ dim>axis"),
    "Split": _as("split", "_ axis ~output_num"),
    "SplitV": _as("split", "_ size_splits>sizes split_dim>axis"),
    "SplitWithSize": _as("split", "_ split_size>sizes dim>axis"),
    "Unstack": _as("unstack", "_ axis"),
    "Reshape": _as("reshape", "_ shape"),
    "Flatten": _as("flatten", "_", axis=1),
    "Squeeze": _as("squeeze", "_ ~axis", _squeeze),
    "ExpandDims": _as("unsqueeze", "_ axis>axes"),
    "ExpandDimsView": _as("unsqueeze", "_ dim>axes"),
    "Transpose": _as("transpose", "_ perm"),
    "TransposeView": _as("transpose", "_ perm"),
    "Tile": _as("tile", "_ multiples"),
    "BroadcastTo": _as("broadcast_to", "_ shape"),
    "DynamicBroadcastTo": _as("broadcast_to", "_ shape"),
    "ReverseV2": _as("reverse", "_ axis>axes"),
    "Pad": _as("pad", "_ paddings>pads"),
    "MirrorPad": _as("pad", "_ paddings>pads", lambda settings: {"mode": settings["mode"].lower()}),
    "DepthToSpace": _as("depth_to_space", "_ block_size>block", channels_last=False, mode="DCR"),
    "SpaceToDepth": _as("space_to_depth", "_ block_size>block", channels_last=False),
    "Slice": _as("slice", "_ begin size"),
    "StridedSlice": _as("strided_slice", f"_ begin end strides {_MASKS}"),
    "Gather": _as("gather", "_ _ axis batch_dims"),
    "GatherV2": _as("gather", "_ _ axis"),
    "GatherD": _as("gather_elements", "_ dim>axis _"),
    "IndexSelect": _as("gather", "_ dim>axis _"),
    "ScatterNd": _as("scatter_nd", "_ _ shape"),
    "OneHot": _as("one_hot", "_ depth on off axis"),
    "ResizeNearestNeighbor": _as("resize", f"_ size>sizes {_CORNERS}", _resize("nearest")),
    "ResizeNearestNeighborV2": _as("resize", f"_ size>sizes {_CORNERS}", _resize("nearest")),
    "ResizeBilinear": _as("resize", f"_ size>sizes {_CORNERS}", _resize("linear")),
    "ResizeBilinearV2": _as("resize", f"_ size>sizes {_CORNERS}", _resize("linear")),
    "Argmax": _as("arg_max", "_ axis ~output_type"),
    "Argmin": _as("arg_min", "_ axis ~output_type"),
    "TopK": _as("top_k", "_ k"),
    "CumSum": _as("cumsum", "_ axis exclusive reverse"),
    "Range": _as("range", "start limit delta ~maxlen"),
    "FillV2": _as("fill", "shape value"),
    "Zeros": _as("fill", "shape ~dtype", value=0),
    "Ones": _as("fill", "shape ~dtype", value=1),
    "ZerosLike": _as("fill_like", "_", value=0),
    "OnesLike": _as("fill_like", "_", value=1),
}
