"""The wire layout of MindSpore Lite's primitives: their numbers and their fields."""

from functools import cache

from groupinfo.schemas.flatbuffer import Layout, layout

PRIMITIVES = """NONE
    Abs Activation ActivationGrad Adam AddFusion AdderFusion AddGrad AddN All ApplyMomentum ArgMaxFusion
    ArgMinFusion Assert Assign AssignAdd AudioSpectrogram AvgPoolFusion AvgPoolGrad BatchNorm BatchNormGrad
    BatchToSpace BatchToSpaceND BiasAdd BinaryCrossEntropy BinaryCrossEntropyGrad BiasAddGrad BroadcastTo Cast Ceil
    Clip Concat Attention Conv2DBackpropFilterFusion Conv2DBackpropInputFusion Conv2DFusion Conv2dTransposeFusion
    Cos ConstantOfShape Crop CustomExtractFeatures CustomNormalize CustomPredict DeConv2DGradFilter Depend
    DepthToSpace DetectionPostProcess DivFusion DivGrad Dropout DropoutGrad Elu Eltwise Equal EmbeddingLookupFusion
    ExpFusion ExpandDims FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel FftReal FftImag Flatten
    FlattenGrad Floor FloorDiv FloorMod Fill FullConnection FusedBatchNorm Gather GatherNd Greater GreaterEqual
    HashtableLookup InstanceNorm LayerNormFusion LeakyRelu Less LessEqual Log LogGrad LogicalAnd LogicalNot
    LogicalOr LpNormalization LRN LshProjection LSTM L2NormalizeFusion MatMulFusion Maximum MaximumGrad
    MaxPoolFusion MaxPoolGrad SwitchLayer Mfcc Minimum MinimumGrad Mod MulFusion MulGrad Neg NegGrad NotEqual
    NonMaxSuppression OneHot OnesLike PadFusion PartialFusion PowerGrad PowFusion PriorBox PReLUFusion
    QuantDTypeCast Rank Range Reciprocal RealDiv ReduceFusion Reshape Resize ReverseSequence ReverseV2 Rfft
    ROIPooling Round Rsqrt ScaleFusion ScatterNd SGD Shape SigmoidCrossEntropyWithLogits
    SigmoidCrossEntropyWithLogitsGrad Sin SkipGram SliceFusion SmoothL1Loss SmoothL1LossGrad Softmax
    SoftmaxCrossEntropyWithLogits SpaceToBatch SpaceToBatchND SpaceToDepth SparseSoftmaxCrossEntropyWithLogits
    SparseToDense Split Sqrt Squeeze Square SquaredDifference Stack StridedSlice SubFusion SubGrad Switch
    TensorListFromTensor TensorListGetItem TensorListReserve TensorListSetItem TensorListStack TileFusion TopKFusion
    Transpose Unique UnsortedSegmentSum Unsqueeze Unstack LSTMGrad Where ZerosLike Select ScatterNdUpdate GRU
    NonZero InvertPermutation Size RandomStandardNormal CropAndResize Erf StridedSliceGrad IsFinite LinSpace
    UniformReal AbsGrad RsqrtGrad SqrtGrad LayerNormGrad ResizeGrad Splice LogSoftmax Call Custom CumSum
    SplitWithOverlap GenOP RaggedRange GLU TensorArray TensorArrayRead TensorArrayWrite Affine AllGather
    ReduceScatter DynamicQuant LSTMGradData LSTMGradWeight RandomNormal NLLLoss NLLLossGrad FormatTranspose GatherD
    GroupNormFusion Log1p TensorScatterAdd SparseFillEmptyRows SparseReshape SparseSegmentSum ScatterElements Triu
    Tril AdamWeightDecay FillV2
""".split()  # noqa: SIM905
"""The members of the union `Primitive.value`, by number."""

# A `table` here is always a matrix of integers, and a `[table]` a list of named byte strings. Training's primitives,
# which have fields too, are left out.
# fmt: off
_FIELDS = {
    "Activation": "activation_type:i8 alpha:f32 min_val:f32 max_val:f32 approximate:bool",
    "AddFusion": "activation_type:i8",
    "AdderFusion": "format:i32 kernel_size:[i64] stride:[i64] dilation:[i64] pad_mode:i8 pad_list:[i64] group:i64 "
        "in_channel:i64 out_channel:i64 activation_type:i8",
    "All": "keep_dims:i64",
    "ArgMaxFusion": "axis:i64 top_k:i64=1 keep_dims:bool out_max_value:bool",
    "ArgMinFusion": "axis:i64 top_k:i64 keep_dims:bool out_max_value:bool",
    "Assert": "summarize:i64",
    "AudioSpectrogram": "window_size:i64 stride:i64 mag_square:bool",
    "AvgPoolFusion": "kernel_size:[i64] strides:[i64] pad:[i64] pad_mode:i8 round_mode:i8 format:i32 global:bool "
        "activation_type:i8",
    "BatchNorm": "epsilon:f32 format:i32 is_training:bool",
    "BatchToSpace": "block_size:[i64] crops:table",
    "BatchToSpaceND": "block_shape:[i64] crops:table",
    "BiasAdd": "format:i32",
    "BroadcastTo": "shape:[i64]",
    "Clip": "max:f32 min:f32",
    "Concat": "axis:i64",
    "Attention": "head_num:i64 head_size:i64 cross:bool scale:f32",
    "Conv2DFusion": "format:i32 kernel_size:[i64] stride:[i64] dilation:[i64] pad_mode:i8 pad_list:[i64] mode:i64 "
        "group:i64 in_channel:i64 out_channel:i64 activation_type:i8",
    "Conv2dTransposeFusion": "format:i32 kernel_size:[i64] stride:[i64] dilation:[i64] pad_mode:i8 pad:[i64] "
        "pad_list:[i64] mode:i64 group:i64 in_channel:i64 out_channel:i64 activation_type:i8 "
        "output_paddings:[i64]",
    "ConstantOfShape": "data_type:i64 value:[f32]",
    "Crop": "axis:i64 offsets:[i64]",
    "CustomPredict": "output_num:i64 weight_threshold:f32",
    "DepthToSpace": "block_size:i64 format:i32 mode:string",
    "DetectionPostProcess": "format:i32 input_size:i64 scale:[f32] nms_iou_threshold:f32 nms_score_threshold:f32 "
        "max_detections:i64 detections_per_class:i64 max_classes_per_detection:i64 num_classes:i64 "
        "use_regular_nms:bool out_quantized:bool",
    "DivFusion": "activation_type:i8",
    "Dropout": "keep_prob:f32=0.5",
    "Elu": "alpha:f32",
    "Eltwise": "mode:i8",
    "EmbeddingLookupFusion": "max_norm:f32",
    "ExpFusion": "base:f32=-1 scale:f32=1 shift:f32",
    "FakeQuantWithMinMaxVars": "num_bits:i64 narrow_range:bool",
    "FakeQuantWithMinMaxVarsPerChannel": "num_bits:i64 narrow_range:bool",
    "Flatten": "axis:i64=1",
    "FullConnection": "has_bias:bool use_axis:bool axis:i64 activation_type:i8",
    "FusedBatchNorm": "epsilon:f32=0.0001 momentum:f32=0.9 mode:i64",
    "InstanceNorm": "epsilon:f32",
    "LayerNormFusion": "begin_norm_axis:i64 epsilon:f32=1e-05 elementwise_affine:bool begin_params_axis:i64",
    "LeakyRelu": "negative_slope:f32",
    "LpNormalization": "axis:i64 p:i64",
    "LRN": "depth_radius:i64 bias:f32 alpha:f32 beta:f32 norm_region:string",
    "LshProjection": "type:i8",
    "LSTM": "bidirectional:bool has_bias:bool input_size:i64 hidden_size:i64 num_layers:i64 num_directions:i64 "
        "dropout:f32 zoneout_cell:f32 zoneout_hidden:f32 proj_size:i64",
    "L2NormalizeFusion": "axis:[i64] epsilon:f32 activation_type:i8",
    "MatMulFusion": "transpose_a:bool transpose_b:bool activation_type:i8",
    "MaxPoolFusion": "kernel_size:[i64] strides:[i64] pad:[i64] pad_mode:i8 round_mode:i8 format:i32 global:bool "
        "activation_type:i8",
    "Mfcc": "freq_upper_limit:f32 freq_lower_limit:f32 filter_bank_channel_num:i64 dct_coeff_num:i64",
    "MulFusion": "activation_type:i8",
    "NonMaxSuppression": "center_point_box:i64",
    "OneHot": "axis:i64",
    "PadFusion": "paddings:table padding_mode:i8 constant_value:f32",
    "PartialFusion": "sub_graph_index:i64",
    "PowFusion": "scale:f32=1 shift:f32",
    "PriorBox": "min_sizes:[i64] max_sizes:[i64] aspect_ratios:[f32] variances:[f32] image_size_w:i64 image_size_h:i64 "
        "step_w:f32 step_h:f32 clip:bool flip:bool offset:f32",
    "PReLUFusion": "channel_shared:bool",
    "QuantDTypeCast": "src_t:i64 dst_t:i64 axis:i64",
    "Range": "d_type:i64 start:i64 limit:i64 delta:i64=1",
    "ReduceFusion": "keep_dims:bool mode:i8 reduce_to_end:bool coeff:f32",
    "Resize": "format:i32 method:i8 new_height:i64 new_width:i64 preserve_aspect_ratio:bool "
        "coordinate_transform_mode:i8 cubic_coeff:f32 exclude_outside:i64 extrapolation_value:f32 nearest_mode:i8",
    "ReverseSequence": "seq_dim:i64 batch_dim:i64",
    "ReverseV2": "axis:[i64]",
    "Rfft": "fft_length:i64",
    "ROIPooling": "pooled_h:i64 pooled_w:i64 scale:f32",
    "ScaleFusion": "axis:i64 activation_type:i8",
    "SkipGram": "include_all_grams:bool max_skip_size:i64 ngram_size:i64",
    "SliceFusion": "axes:[i64]",
    "Softmax": "axis:[i64]",
    "SpaceToBatch": "block_size:[i64] paddings:table",
    "SpaceToBatchND": "block_shape:[i64] paddings:table",
    "SpaceToDepth": "block_size:i64 format:i32",
    "Split": "output_num:i64 size_splits:[i64] axis:i64",
    "Squeeze": "axis:[i64]",
    "Stack": "axis:i64",
    "StridedSlice": "begin_mask:i64 end_mask:i64 ellipsis_mask:i64 new_axis_mask:i64 shrink_axis_mask:i64",
    "SubFusion": "activation_type:i8",
    "TensorListFromTensor": "element_dtype:i64 shape_type:i64",
    "TensorListGetItem": "element_dtype:i64",
    "TensorListReserve": "element_dtype:i64 shape_type:i64",
    "TensorListSetItem": "element_dtype:i64",
    "TensorListStack": "num_elements:i64 element_dtype:i64",
    "TileFusion": "dims:[i64]",
    "TopKFusion": "sorted:bool=1 axis:i64 largest:i64",
    "Unsqueeze": "axis:[i64]",
    "Unstack": "axis:i64",
    "GRU": "bidirectional:bool",
    "RandomStandardNormal": "seed:i64 seed2:i64",
    "CropAndResize": "method:i8 extrapolation_value:f32",
    "UniformReal": "seed:i64 seed2:i64",
    "Splice": "context:[i64] forward_indexes:[i64] output_dim:i64",
    "LogSoftmax": "axis:i64",
    "Call": "is_tail_call:bool=1",
    "Custom": "type:string attr:[table]",
    "CumSum": "exclusive:bool reverse:bool",
    "SplitWithOverlap": "split_dim:i64 number_split:i64 ratio:[i64] extend_top:[i64] extend_bottom:[i64]",
    "GLU": "axis:i64=-1",
    "TensorArray": "dynamic_size:bool identical_element_shapes:bool element_shape:[i32] data_type:i32",
    "Affine": "context:[i64] output_dim:i64 activation_type:i8 transpose_a:bool transpose_b:bool",
    "AllGather": "group:string rank_size:i32",
    "ReduceScatter": "group:string mode:i8 rank_size:i32",
    "DynamicQuant": "symmetric:bool dst_type:i64=32 activation_channel:bool prefer_axis:i64 transpose:bool "
        "prefer_axes:[i32]",
    "RandomNormal": "seed:f32 mean:f32 scale:f32",
    "FormatTranspose": "src_format:i32=1 dst_format:i32=1",
    "GroupNormFusion": "num_groups:i64 epsilon:f32=1e-05 affine:bool=1",
    "ScatterElements": "axis:i64",
}
# fmt: on

_TRAINING = ("Grad", "Backprop", "Loss", "CrossEntropy", "Adam", "SGD", "ApplyMomentum", "GenOP")


@cache
def fields_of(primitive: str) -> Layout | None:
    """None for a primitive whose fields we do not know."""
    if primitive not in PRIMITIVES[1:] or any(word in primitive for word in _TRAINING):
        return None
    return layout(_FIELDS.get(primitive, ""))
