"""MindSpore's primitives in our vocabulary.

A signature lists a primitive's inputs as MindSpore 2.10 orders them. Older releases give most settings as attributes of
the same names instead. `_` is a data operand and `*` any number of them; `theirs>ours` renames a setting; `~name` is a
setting that only the converter reads.
"""

from typing import Any

from msgspec import Struct

from groupinfo.readers.mindir import convert
from groupinfo.readers.mindir.convert import Converter
from groupinfo.readers.tables import table


class Primitive(Struct, frozen=True):
    kind: str
    signature: tuple[str, ...]
    converter: Converter


def _as(kind: str, signature: str, converter: Converter | None = None, **fixed: Any) -> Primitive:
    return Primitive(kind, tuple(signature.split()), converter or (lambda _: fixed))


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
    "RemainderTensorScalar": "floor_mod", "RemainderTensorTensor": "floor_mod", "FloorDivScalar": "floor_div",
    "scalar_eq": "equal", "scalar_lt": "less", "scalar_le": "less_equal", "scalar_gt": "greater",
    "scalar_ge": "greater_equal", "bool_not": "logical_not",
    "Unique": "unique", "InSequence": "is_among", "raise": "raise", "TruncateDiv": "truncate_div",
    "Select": "select", "SelectV2": "select", "Identity": "identity", "StopGradient": "identity",
    "stop_gradient": "identity", "Contiguous": "identity", "Shape": "shape", "TensorShape": "shape",
    "DynamicShape": "shape", "Rank": "rank", "Size": "size", "GatherNd": "gather_nd", "NonZero": "nonzero",
    "TensorScatterUpdate": "update_nd", "MatMulExt": "matmul", "BatchMatMulExt": "matmul", "Mm": "matmul",
    **dict.fromkeys(("Assign", "AssignAdd", "AssignSub"), "assign_variable"),
    **dict.fromkeys((
        "ACos", "Acosh", "Asin", "Asinh", "Atanh", "Cosh", "Sinh", "Erfinv", "Log2", "Log10", "Exp2", "Trunc", "Logit",
        "FastGeLU", "CeLU", "HShrink", "SoftShrink", "Threshold", "Xlogy", "Xdivy", "Lerp", "MaskedFill", "NanToNum",
        "Addcmul", "Addcdiv", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Invert", "LeftShift", "RightShift", "IsClose",
        "ScalarDiv", "SoftplusExt", "GeluExt", "DivMod", "DivMods", "LogAddExp", "ClampTensor", "ClipByValue",
        "MaskedFillScalar", "PowScalarTensor", "FmodTensor", "FmodScalar", "AcosExt", "AsinExt", "AtanExt", "Frac",
    ), "map"),
    **dict.fromkeys((
        "CumProd", "Tril", "Triu", "TrilExt", "Roll", "ReverseSequence", "TensorMove", "Clone", "GroupNorm",
        "ArgSort", "Dropout", "DropoutExt",
    ), "transform"),
    **dict.fromkeys((
        "TensorScatterAdd", "TensorScatterSub", "TensorScatterMul", "TensorScatterDiv", "TensorScatterMax",
        "TensorScatterMin", "TensorScatterElements", "TensorCopySlices", "InplaceAddExt", "InplaceAddsExt",
        "InplaceSubExt", "InplaceSubScalar", "InplaceMul", "InplaceMuls", "InplaceDiv", "InplaceDivs", "InplaceCopy",
    ), "update"),
}
_REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "All", "Any")
_MASKS = "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"
_WINDOW = "~kernel_size ~strides ~pads ~ceil_mode ~count_include_pad ~divisor_override"
_CORNERS = "~align_corners ~half_pixel_centers"
# fmt: on

_ROWS = {
    **{name: _as(kind, "*") for name, kind in _PLAIN.items()},
    **{
        f"Reduce{name}": _as(f"reduce_{name.lower()}", "_ axis>axes keep_dims ~skip_mode", convert.reduction)
        for name in _REDUCTIONS
    },
    "Conv2D": _as("conv", "_ _", convert.convolution("OI")),
    "Conv3D": _as("conv", "_ _", convert.convolution("OI", rank=3)),
    "Conv2DTranspose Conv2DBackpropInput": _as(
        "conv_transpose", "_ _ input_sizes>output_shape", convert.convolution("IO")
    ),
    "MaxPool": _as("max_pool", "_ ~kernel_size ~strides ~pad_mode ~format", convert.pool),
    "AvgPool": _as("avg_pool", "_ ~kernel_size ~strides ~pad_mode ~format", convert.pool),
    "Conv3DTranspose": _as("conv_transpose", "_ _", convert.transposed_convolution_3d),
    **{
        f"Conv{rank}DExt": _as("conv", "_ _ _ ~stride ~padding ~dilation groups", convert.padded_convolution(rank))
        for rank in (1, 2, 3)
    },
    "MaxPoolWithArgmaxV2": _as("max_pool", "_", convert.padded_pool(2)),
    "MaxPool3D MaxPool3DWithArgmax": _as("max_pool", "_", convert.padded_pool(3)),
    "AvgPool2D": _as("avg_pool", f"_ {_WINDOW}", convert.padded_pool(2)),
    "AvgPool3D": _as("avg_pool", "_", convert.padded_pool(3)),
    "AdaptiveAvgPool2D AdaptiveAvgPool2DExt": _as("avg_pool", "_ ~output_size", convert.adaptive_pool(2)),
    "AdaptiveAvgPool3D AdaptiveAvgPool3DExt": _as("avg_pool", "_ ~output_size", convert.adaptive_pool(3)),
    "AdaptiveMaxPool2D": _as("max_pool", "_ ~output_size", convert.adaptive_pool(2)),
    "PadV3": _as("pad", "_ ~paddings value", convert.pad_v3),
    "ConstantPadND": _as("pad", "_ ~paddings value", convert.pad_from_last("constant")),
    "ReflectionPad1D ReflectionPad2D ReflectionPad3D": _as("pad", "_ ~paddings", convert.pad_from_last("reflect")),
    "ReplicationPad1D ReplicationPad2D ReplicationPad3D": _as("pad", "_ ~paddings", convert.pad_from_last("edge")),
    "SpaceToBatchND": _as("sized_as", "_", convert.blocks("space_to_batch", "paddings", "pads")),
    "BatchToSpaceND": _as("sized_as", "_", convert.blocks("batch_to_space", "crops", "crops")),
    "AddExt AddScalar": _as("add", "_ _ ~alpha", convert.scaled_operand),
    "SubExt SubScalar": _as("sub", "_ _ ~alpha", convert.scaled_operand),
    "ProdExt": _as("reduce_prod", "_ dim>axes keepdim>keep_dims ~dtype", convert.same_type_reduction),
    "Max": _as("reduce_max", "_"),
    "Min": _as("reduce_min", "_"),
    "ArgMaxExt": _as("arg_max", "_ dim>axis keepdim>keep_dims", convert.needs("dim")),
    "ArgMinExt": _as("arg_min", "_ dim>axis keepdim>keep_dims", convert.needs("dim")),
    "ArgMaxWithValue ArgMinWithValue MaxDim MinDim MedianDim": _as("pick_with_index", "_ axis keep_dims"),
    "Sort SortExt Cummax Cummin CumminExt": _as("shaped_like", "*", operands=(0, 0)),
    "TopkExt": _as("top_k", "_ k dim>axis ~largest ~sorted", lambda settings: {"smallest": not settings["largest"]}),
    "CumsumExt": _as("cumsum", "_ dim>axis ~dtype", convert.only_if("dtype", None)),
    "LogSoftmaxExt": _as("log_softmax", "_ dim>axis ~dtype", convert.needs("dim", convert.only_if("dtype", None))),
    "LayerNormExt": _as("layer_norm", "_ ~normalized_shape _ _ epsilon", convert.last_axes_norm),
    "LSTM": _as("flat_lstm", "_ _ _ _ bidirectional"),
    "FlattenExt": _as("reshape", "_ ~start_dim ~end_dim", convert.flatten),
    "TransposeExtView": _as("transpose", "_ ~dim0 ~dim1", convert.swap_axes),
    "SplitTensor SplitTensorView": _as("split", "_ ~split_size dim>axis", convert.split_by_size),
    "Chunk ChunkView": _as("split", "_ ~chunks dim>axis", convert.chunk),
    "Narrow NarrowView": _as("slice", "_ dim>axes ~start length>size", convert.narrow),
    "SliceExt SliceExtView": _as("slice_axes", "_ dim>axes start>starts end>ends step>steps"),
    "MaskedSelect": _as("masked_select", "_ _"),
    "UnsortedSegmentSum": _as("segment_reduce", "_ _ num_segments>count"),
    "GridSampler2D GridSampler3D": _as("grid_sample", "_ _ ~interpolation_mode ~padding_mode ~align_corners"),
    "ResizeBicubic": _as("sized_as", f"_ size>sizes {_CORNERS}", like="resize", axes=(2, 3)),
    "UpsampleNearest2D": _as("resize", "_ size>sizes ~scales", convert.needs("size", convert.resize("nearest"))),
    "UpsampleBilinear2D UpsampleBicubic2D": _as(
        "sized_as",
        "_ size>sizes ~scales ~align_corners",
        convert.needs("size", lambda _: {"like": "resize", "axes": (2, 3)}),
    ),
    "is_": _as("logical_not", "_ ~other", convert.needs("other", convert.only_if("other", False))),
    "SumExt": _as("reduce_sum", "_ dim>axes keepdim>keep_dims ~dtype", convert.same_type_reduction),
    "MeanExt": _as("reduce_mean", "_ dim>axes keepdim>keep_dims ~dtype", convert.same_type_reduction),
    "BiasAdd": _as("bias_add", "_ _ ~format", convert.bias_add),
    "BatchNorm": _as("batch_norm", "_ _ _ _ _ ~is_training epsilon ~momentum ~format", convert.batch_norm),
    "LayerNorm": _as("layer_norm", "_ _ _ begin_norm_axis>axis ~begin_params_axis epsilon"),
    "RmsNorm": _as("rms_norm", "_ _ epsilon", axis=-1),
    "L2Normalize": _as("l2_normalize", "_ axis>axes epsilon"),
    "LRN": _as("lrn", "_ bias alpha beta", convert.lrn),
    "MatMul BatchMatMul": _as("matmul", "_ _ ~transpose_a ~transpose_b", convert.transposes),
    "Dense": _as("dense", "*", keep_dims=True),
    "Softmax": _as("softmax", "_ ~axis", convert.softmax),
    "LogSoftmax": _as("log_softmax", "_ ~axis", convert.softmax),
    "GeLU Gelu": _as("gelu", "_", approximate=True),
    "HSigmoid": _as("hard_sigmoid", "_", alpha=1 / 6, beta=0.5),
    "Elu EluExt": _as("elu", "_ alpha"),
    "LeakyReLUExt": _as("leaky_relu", "_ negative_slope>alpha"),
    "Hardtanh": _as("clip", "_ min_val>min max_val>max"),
    "ClampScalar": _as("clip", "_ min max"),
    "Round": _as("round", "_ ~decimals", convert.only_if("decimals", 0)),
    "Cast ScalarCast ScalarToTensor": _as("cast", "_ ~dtype"),
    "TensorToScalar": _as("reshape", "_", shape=()),
    "TupleToTensor": _as("stack", "_ ~dtype", axis=0),
    "TensorToTuple": _as("unstack", "_", axis=0),
    "Concat": _as("concat", "_ axis"),
    "Stack": _as("stack", "_ axis"),
    "StackExt": _as("stack", "_ dim>axis"),
    "Split": _as("split", "_ axis ~output_num"),
    "SplitV": _as("split", "_ size_splits>sizes split_dim>axis"),
    "SplitWithSize SplitWithSizeView": _as("split", "_ split_size>sizes dim>axis"),
    "Unstack UnstackExtView": _as("unstack", "_ axis"),
    "Reshape View": _as("reshape", "_ shape"),
    "Flatten": _as("flatten", "_", axis=1),
    "Squeeze": _as("squeeze", "_ ~axis", convert.squeeze),
    "ExpandDims": _as("unsqueeze", "_ axis>axes"),
    "ExpandDimsView": _as("unsqueeze", "_ dim>axes"),
    "Transpose TransposeView": _as("transpose", "_ perm"),
    "Tile": _as("tile", "_ multiples"),
    "BroadcastTo BroadcastToView DynamicBroadcastTo": _as("broadcast_to", "_ shape"),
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
    "IndexSelect SelectExtView": _as("gather", "_ dim>axis _"),
    "ScatterNd": _as("scatter_nd", "_ _ shape"),
    "OneHot": _as("one_hot", "_ depth on off axis"),
    "ResizeNearestNeighbor ResizeNearestNeighborV2": _as(
        "resize", f"_ size>sizes {_CORNERS}", convert.resize("nearest")
    ),
    "ResizeBilinear ResizeBilinearV2": _as("resize", f"_ size>sizes {_CORNERS}", convert.resize("linear")),
    "Argmax": _as("arg_max", "_ axis ~output_type"),
    "Argmin": _as("arg_min", "_ axis ~output_type"),
    "TopK": _as("top_k", "_ k"),
    "CumSum": _as("cumsum", "_ axis exclusive reverse"),
    "Range": _as("range", "start limit delta ~maxlen"),
    "SequenceAdd": _as("concat", "_ _", axis=0),
    "Fill": _as("fill", "~dtype shape value"),
    "FillV2": _as("fill", "shape value"),
    "Zeros": _as("fill", "shape ~dtype", value=0),
    "Ones": _as("fill", "shape ~dtype", value=1),
    "ZerosLike ZerosLikeExt": _as("fill_like", "_ ~dtype", value=0),
    "OnesLike OnesLikeExt": _as("fill_like", "_ ~dtype", value=1),
}

PRIMITIVES = table(_ROWS)
