"""TensorFlow's arithmetic, and its operators that make, move or select elements."""

from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.layers import layout
from groupinfo.readers.graphdef.translation import Translation
from groupinfo.readers.tables import Attrs, sized_as, table

# fmt: off
_UNARY = {
    "Abs": "abs", "Neg": "neg", "Sign": "sign", "Ceil": "ceil", "Floor": "floor", "Round Rint": "round",
    "Sqrt": "sqrt", "Rsqrt": "rsqrt", "Square": "square", "Reciprocal Inv": "reciprocal", "Exp": "exp",
    "Expm1": "expm1", "Log": "log", "Log1p": "log1p", "Erf": "erf", "Erfc": "erfc", "Sin": "sin", "Cos": "cos",
    "Tan": "tan", "Atan": "atan", "Tanh": "tanh", "Relu": "relu", "Relu6": "relu6", "Sigmoid": "sigmoid",
    "Softplus": "softplus", "Softsign": "softsign", "Selu": "selu", "LogicalNot": "logical_not", "IsNan": "is_nan",
    "IsInf": "is_inf", "IsFinite": "is_finite",
    "Asin Acos Sinh Cosh Asinh Acosh Atanh Lgamma Digamma Erfinv Ndtri Conj Invert": "map",
    "BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 Dawsn Expint": "map",
    "_UnaryOpsComposition _MklSwish _MklFusedMish": "map",
}
_BINARY = {
    "Add AddV2": "add", "Sub": "sub", "Mul": "mul", "Div RealDiv": "div", "FloorDiv": "floor_div",
    "FloorMod": "floor_mod", "Mod TruncateMod": "truncate_mod", "Pow": "pow", "Atan2": "atan2",
    "Maximum": "maximum", "Minimum": "minimum", "SquaredDifference": "squared_difference", "DivNoNan": "div_no_nan",
    "Less": "less", "LessEqual": "less_equal", "Greater": "greater", "GreaterEqual": "greater_equal",
    "Equal": "equal", "NotEqual": "not_equal", "LogicalAnd": "logical_and", "LogicalOr": "logical_or",
    "MulNoNan Xlogy Xlog1py Xdivy Igamma Igammac Zeta Polygamma NextAfter": "map",
    "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift": "map",
}
# fmt: on
_REDUCTIONS = ("Sum", "Prod", "Mean", "Max", "Min", "All", "Any")
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_DECODED = "decoded_indices:int64{0} decoded_values:int64{0} decoded_shape:int64{0} log_probability:T=float32"


def _reduction(kind: str) -> Translation:
    return Translation(kind, "0 axes", attrs=lambda a: {"keep_dims": a.flag("keep_dims")})


def _axis(a: Attributes) -> Attrs:
    return {"axis": a.integer("axis")}


def _block(a: Attributes) -> Attrs:
    return {"block": a.integer("block_size")}


def _depth_block(a: Attributes) -> Attrs:
    return _block(a) | layout(a) | {"mode": "DCR"}


def _nms(a: Attributes) -> Attrs:
    return {"padded": a.flag("pad_to_max_output_size"), "with_scores": a.op_type.endswith("V5")}


def _factors(a: Attributes) -> Attrs:
    return {"full": a.flag("full_matrices"), "vectors": a.flag("compute_uv", True)}


def _scatter(reduction: str | None) -> Translation:
    return Translation("update_nd", "0 1 2", attrs={"reduction": reduction})


# fmt: off
ARRAYS = table({
    **{types: Translation(kind, "0") for types, kind in _UNARY.items()},
    **{types: Translation(kind, "0 1") for types, kind in _BINARY.items()},
    "TruncateDiv": Translation("div", "0 1", attrs=lambda a: {} if "int" in (a.dtype("T") or "") else {"kind": "map"}),
    "AddN AccumulateNV2": Translation("add_n"),
    "LeakyRelu": Translation("leaky_relu", "0", attrs=lambda a: {"alpha": a.real("alpha", 0.2)}),
    "Elu": Translation("elu", "0", attrs={"alpha": 1.0}),
    "ClipByValue": Translation("clip", "0 min max"),
    "Cast": Translation("cast", "0", "y:DstT"),
    "Select": Translation("select", "0 1 2", attrs={"by_row": True}),
    "SelectV2": Translation("select", "0 1 2"),
    "ComplexAbs Real Imag Angle": Translation("map", "0", "output:Tout=float32"),
    "Complex": Translation("map", "0 1", "out:Tout=complex64"),
    "Betainc": Translation("map", "0 1 2"),
    "PopulationCount": Translation("map", "0", "y:uint8"),
    "DataFormatDimMap DataFormatVecPermute": Translation("transform", "0"),
    "ToBool": Translation("declared", "0", "output:bool[]"),
    "Bucketize": Translation("map", "0", "output:int32"),
    "ApproximateEqual": Translation("map", "0 1", "z:bool"),

    **{op_type: _reduction(f"reduce_{op_type.lower()}") for op_type in _REDUCTIONS},
    "EuclideanNorm": _reduction("reduce_l2"),
    "ArgMax": Translation("arg_max", "0 axis", "output:output_type=int64"),
    "ArgMin": Translation("arg_min", "0 axis", "output:output_type=int64"),
    "TopK": Translation("top_k", "0", "values indices", lambda a: {"k": a.integer("k")}),
    "TopKV2": Translation("top_k", "0 k", "values indices:index_type=int32"),
    "NthElement": Translation("arg_max", "0 n", "values:T", sized_as("arg_max", {"axis": -1})),
    "Bincount": Translation("histogram", "0 bins 1", "bins:T"),
    "DenseBincount": Translation("histogram", "0 bins 1", "output:T", {"by_row": True}),
    "HistogramFixedWidth": Translation("histogram", "0 1 bins", "out:dtype=int32"),
    "Cumsum": Translation("cumsum", "0 axis", attrs=lambda a: {key: a.flag(key) for key in ("exclusive", "reverse")}),
    "L2Loss": Translation("declared", "0", "output:T[]"),

    "Identity RefIdentity StopGradient PreventGradient Snapshot DeepCopy CheckNumerics CheckNumericsV2 GuaranteeConst "
    "PlaceholderWithDefault DebugGradientIdentity": Translation("identity", "0"),
    "Print": Translation("identity", "0 printed*"),
    "IdentityN": Translation("identity_n", results="output:T*"),
    "EnsureShape": Translation("ensure_shape", "0", attrs=lambda a: {"shape": a.shape("shape")}),
    "Bitcast": Translation("bitcast", "0", "output:type", lambda a: {"dtype": a.dtype("type")}),
    "Reshape": Translation("reshape", "0 shape"),
    "Squeeze": Translation("squeeze", "0", attrs=lambda a: {"axes": a.ints("squeeze_dims") or None}),
    "ExpandDims": Translation("unsqueeze", "0 axes"),

    "Shape VariableShape": Translation("shape", "0", "output:out_type=int32"),
    "ShapeN": Translation("shapes", results="output:out_type=int32*N"),
    "Size": Translation("size", "0", "output:out_type=int32"),
    "Rank": Translation("rank", "0"),
    "BroadcastArgs": Translation("broadcast_shapes", "0 1"),
    "InvertPermutation": Translation("invert_permutation", "0"),
    "Fill": Translation("fill", "shape value", "output:T"),
    "Empty": Translation("fill", "shape", "output:dtype"),
    "ZerosLike": Translation("fill_like", "0", attrs={"value": 0}),
    "OnesLike": Translation("fill_like", "0", attrs={"value": 1}),
    "Range": Translation("range", "start limit delta", "output:Tidx=int32"),
    "LinSpace": Translation("linspace", "start stop count", "output:T"),
    "OneHot": Translation("one_hot", "0 depth on off", "output:T", lambda a: {"axis": a.integer("axis", -1)}),
    "RandomUniform RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal StatelessRandomUniform "
    "StatelessRandomNormal StatelessTruncatedNormal StatelessRandomUniformInt StatelessRandomUniformV2 "
    "StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomUniformIntV2":
        Translation("random", "shape *", "output:dtype=float32"),
    "StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2":
        Translation("random", "shape *", "output:dtype=uint64"),
    "RandomUniformInt": Translation("random", "shape *", "output:Tout"),
    "RandomShuffle": Translation("random", "0", "output:T"),
    "Multinomial StatelessMultinomial": Translation("multinomial", "0 count *", "output:output_dtype=int64"),
    "StatelessRandomGetKeyCounter": Translation("declared", "0", "key:uint64[1] counter:uint64[2]"),
    "StatelessRandomGetKeyCounterAlg": Translation("declared", "0", "key:uint64[1] counter:uint64[2] alg:int32[]"),
    "StatelessRandomGetAlg": Translation("declared", "", "alg:int32[]"),

    "Concat": Translation("concat", "axis *"),
    "ConcatV2": Translation("concat", "* axis"),
    "ParallelConcat": Translation("concat", attrs={"axis": 0}),
    "Pack": Translation("stack", attrs=_axis),
    "Unpack": Translation("unstack", "0", "output*num", _axis),
    "Split": Translation("split", "axis 0", "output*num_split"),
    "SplitV": Translation("split", "0 sizes axis", "output*num_split"),
    "Slice": Translation("slice", "0 begin size"),
    "StridedSlice":
        Translation("strided_slice", "0 begin end strides", attrs=lambda a: {mask: a.integer(mask) for mask in _MASKS}),

    "Transpose": Translation("transpose", "0 perm"),
    "ConjugateTranspose": Translation("transpose", "0 perm", attrs=sized_as("transpose")),
    "ReverseV2": Translation("reverse", "0 axes"),
    "Tile": Translation("tile", "0 multiples"),
    "BroadcastTo": Translation("broadcast_to", "0 shape"),
    "Pad": Translation("pad", "0 pads"),
    "PadV2": Translation("pad", "0 pads value"),
    "MirrorPad": Translation("pad", "0 pads", attrs=lambda a: {"mode": a.text("mode").lower()}),
    "DepthToSpace": Translation("depth_to_space", "0", attrs=_depth_block),
    "SpaceToDepth": Translation("space_to_depth", "0", attrs=_depth_block),
    "SpaceToBatch": Translation("space_to_batch", "0 pads", attrs=_block),
    "BatchToSpace": Translation("batch_to_space", "0 crops", attrs=_block),
    "SpaceToBatchND": Translation("space_to_batch", "0 block pads"),
    "BatchToSpaceND": Translation("batch_to_space", "0 block crops"),
    "MatrixBandPart": Translation("band_part", "0 below above"),
    "Cumprod CumulativeLogsumexp Roll Reverse ReverseSequence MatrixInverse Cholesky Cross FFT FFT2D "
    "MatrixSquareRoot StatelessShuffle "
    "FFT3D IFFT IFFT2D IFFT3D RGBToHSV HSVToRGB AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxes "
    "DrawBoundingBoxesV2": Translation("transform"),

    "Gather": Translation("gather", "0 1"),
    "GatherV2": Translation("gather", "0 1 axis", attrs=lambda a: {"batch_dims": a.integer("batch_dims")}),
    "ResourceGather":
        Translation("gather", "0 1", attrs=lambda a: dict.fromkeys(("axis", "batch_dims"), a.integer("batch_dims"))),
    "GatherNd ResourceGatherNd": Translation("gather_nd", "0 1"),
    "ScatterNd": Translation("scatter_nd", "0 1 shape"),
    "TensorScatterUpdate": _scatter(None),
    "TensorScatterAdd": _scatter("add"),
    "TensorScatterMax": _scatter("max"),
    "TensorScatterMin": _scatter("min"),
    "TensorScatterSub TensorStridedSliceUpdate MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 InplaceUpdate "
    "InplaceAdd InplaceSub ScatterNdNonAliasingAdd": Translation("update"),
    "UnravelIndex": Translation("unravel_index", "0 1"),
    "Diag": Translation("tensor_diag", "0"),
    "DiagPart": Translation("tensor_diagonal", "0"),
    "MatrixDiag": Translation("matrix_diag", "0"),
    "MatrixDiagV2 MatrixDiagV3": Translation("banded_matrix", "0 band rows columns padding"),
    "MatrixDiagPart": Translation("matrix_diagonals", "0"),
    "MatrixDiagPartV2 MatrixDiagPartV3": Translation("matrix_diagonals", "0 band padding"),
    "SparseToDense": Translation("sparse_to_dense", "0 shape 1 2"),
    "LowerBound UpperBound": Translation("shaped_like", "0 1", "output:out_type=int32", {"operands": (1,)}),
    "InTopK InTopKV2": Translation("shaped_like", "*", "precision:bool", {"operands": (1,)}),

    "MatrixDeterminant": Translation("determinant", "0"),
    "MatrixSolve MatrixSolveLs MatrixTriangularSolve": Translation("solve"),
    "Qr": Translation("qr", "0", "q r", _factors),
    "Svd": Translation("svd", "0", "s u v", _factors),
    "SelfAdjointEigV2": Translation("eigen", "0", "e v", lambda a: {"vectors": a.flag("compute_v", True)}),

    "SparseTensorDenseMatMul": Translation("sparse_matmul", "0 1 shape 2", attrs=lambda a: {
        "transpose_a": a.flag("adjoint_a"), "transpose_b": a.flag("adjoint_b"),
    }),
    "SparseReshape": Translation("sparse_reshape", "0 1 2", "output_indices output_shape"),
    "SparseReorder": Translation("shaped_like", "0 1 2", "output_indices output_values:T", {"operands": (0, 1)}),
    "SparseFillEmptyRows": Translation(
        "sparse_fill_rows", "0 1 shape 2", "output_indices output_values empty_row_indicator reverse_index_map"
    ),
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments":
        Translation("sparse_segment_reduce", "0 1 2 count"),

    "ListDiff": Translation("set_difference", "0 1", "out idx:out_idx=int32"),
    "Where": Translation("nonzero", "0"),
    "Unique": Translation("unique", "0", "y idx:out_idx=int32"),
    "UniqueWithCounts": Translation("unique", "0", "y idx:out_idx=int32 count:out_idx=int32"),
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps":
        Translation("nms", "0 1 limit *"),
    "NonMaxSuppressionV4": Translation("nms", "0 1 limit *", "selected_indices valid_outputs:int32", _nms),
    "NonMaxSuppressionV5": Translation("nms", "0 1 limit *", "selected_indices selected_scores valid_outputs", _nms),
    "CombinedNonMaxSuppression": Translation(
        "nms_combined", "0 1 class_limit limit *", "nmsed_boxes nmsed_scores nmsed_classes valid_detections",
        lambda a: {"pad_per_class": a.flag("pad_per_class")},
    ),
    "DynamicPartition": Translation("partition", "0 parts", "outputs*num_partitions"),
    "DynamicStitch ParallelDynamicStitch": Translation("stitch", "indices* *"),
    "SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin": Translation("sorted_segment_reduce", "0 ids"),
    "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin SegmentSumV2 SegmentProdV2 "
    "SegmentMaxV2 SegmentMinV2": Translation("segment_reduce", "0 1 count"),
    "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN": Translation("sorted_segment_reduce", "0 1 ids"),
    "CTCGreedyDecoder": Translation("ctc_decode", "0 1", _DECODED.format(""), {"paths": 1}),
    "CTCBeamSearchDecoder":
        Translation("ctc_decode", "0 1", _DECODED.format("*top_paths"), lambda a: {"paths": a.integer("top_paths")}),

    "RFFT RFFT2D RFFT3D": Translation("rfft", "0 lengths", "output:Tcomplex=complex64"),
    "IRFFT IRFFT2D IRFFT3D": Translation("irfft", "0 lengths", "output:Treal=float32"),
    "DecodeWav": Translation("decode_audio", "0", "audio sample_rate", lambda a: {
        "samples": a.integer("desired_samples", -1), "channels": a.integer("desired_channels", -1),
    }),
    "AudioSpectrogram": Translation("spectrogram", "0", attrs=lambda a: {
        "window": a.integer("window_size"), "stride": a.integer("stride"),
    }),
    "Mfcc": Translation("mfcc", "0 rate", attrs=lambda a: {"count": a.integer("dct_coefficient_count", 13)}),
})
# fmt: on
