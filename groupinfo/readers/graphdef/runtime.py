"""TensorFlow's control flow, lists, variables, input pipelines and training operators."""

from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.layers import layout
from groupinfo.readers.graphdef.translation import Translation
from groupinfo.readers.tables import Attrs, sized_as, table

# fmt: off
_UPDATES = (
    "ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMul", "ScatterDiv", "ScatterMin", "ScatterMax",
    "ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub", "ScatterNdMin", "ScatterNdMax", "StridedSliceAssign",
    "ApplyGradientDescent", "ApplyAdam", "ApplyAdaMax",
    *(
        f"{sparse}Apply{method}" for sparse in ("", "Sparse")
        for method in ("Momentum", "Adadelta", "Adagrad", "AdagradV2", "RMSProp", "CenteredRMSProp", "Ftrl", "FtrlV2")
    ),
)
# fmt: on
_NOTHING = ""


def _items(a: Attributes) -> Attrs:
    dtype = a.dtype("element_dtype") or a.dtype("dtype")
    return {"dtype": dtype, "item_shape": a.shape("element_shape"), "grows": a.flag("dynamic_size")}


def _list(kind: str, operands: str, results: str = "output_handle") -> Translation:
    return Translation(kind, operands, results, _items)


def _batch_norm_gradient(unused: str) -> Translation:
    results = f"x_backprop scale_backprop:U offset_backprop:U {unused}"
    return Translation("shaped_like", "*", results, {"operands": (1, 2, 2)})


def _dequeued(a: Attributes) -> Attrs:
    return {"up_to": "UpTo" in a.op_type}


def _parsed(a: Attributes) -> Attrs:
    return {"sparse": len(a.dtypes("sparse_types")), "shapes": tuple(a.shapes("dense_shapes"))}


_FEATURES = "sparse_indices:int64*{0} sparse_values:sparse_types* sparse_shapes:int64*{0} dense_values:Tdense*"
_RAGGED_FEATURES = "ragged_values:ragged_value_types* ragged_row_splits:ragged_split_types*"
_ITEM = "output:element_dtype"

# fmt: off
RUNTIME = table({
    "PartitionedCall StatefulPartitionedCall": Translation("call", "*", "output:Tout*", functions=("f",)),
    "BatchFunction": Translation("call", "*", "out_tensors:Tout*", functions=("f",)),
    "If StatelessIf": Translation("branch", "0 *", "output:Tout*", functions=("then_branch", "else_branch")),
    "Case StatelessCase": Translation("branch", "0 *", "output:Tout*", {"by_index": True}, ("branches",)),
    "While StatelessWhile": Translation("while", "*", "output:T*", functions=("cond", "body")),
    "Switch RefSwitch": Translation("switch", "0 condition", "output_false output_true"),
    "_SwitchN": Translation("switch", "0 condition", "outputs*num_outs"),
    "Merge RefMerge": Translation("merge", "*", "output value_index"),
    "_Retval": Translation("identity", "0"),
    "NoOp ControlTrigger": Translation("barrier", results=_NOTHING),
    # These four kinds last only until `frames` has made a loop of them.
    "Enter RefEnter": Translation("enter", "0", attrs=lambda a: {"frame": a.text("frame_name")}),
    "Exit RefExit": Translation("exit", "0"),
    "NextIteration RefNextIteration": Translation("next_iteration", "0"),
    "LoopCond": Translation("loop_condition", "0"),

    "TensorListReserve": _list("new_list", "item_shape count"),
    "EmptyTensorList": _list("new_list", "item_shape capacity"),
    "TensorListFromTensor": _list("list_from_rows", "0 item_shape"),
    "TensorListScatter": _list("list_from_rows", "0 indices item_shape"),
    "TensorListScatterV2": _list("list_from_rows", "0 indices item_shape count"),
    "TensorListScatterIntoExistingList": Translation("list_set_rows", "0 1 indices", attrs={"grows": True}),
    "TensorListSetItem":
        Translation("list_set", "0 index 1", attrs=lambda a: {"grows": a.flag("resize_if_index_out_of_bounds")}),
    "TensorListSplit": _list("list_from_pieces", "0 item_shape lengths"),
    "TensorListResize": _list("list_resize", "0 count"),
    "TensorListPushBack": _list("list_push", "0 1"),
    "TensorListPopBack": _list("list_pop", "0 item_shape", "output_handle tensor:element_dtype"),
    "TensorListGetItem": _list("list_get", "0 index item_shape", _ITEM),
    "TensorListStack": _list("list_stack", "0 item_shape", _ITEM),
    "TensorListGather": _list("list_stack", "0 indices item_shape", _ITEM),
    "TensorListConcat": _list("list_concat", "0", "tensor:element_dtype lengths"),
    "TensorListConcatV2": _list("list_concat", "0 item_shape leading_dims", "tensor:element_dtype lengths"),
    "TensorListLength": _list("list_length", "0"),
    # A TensorArray's contents follow its flow, the scalar that every access takes and every write gives.
    "TensorArrayV3": _list("new_array", "count", "handle flow"),
    "TensorArrayWriteV3": _list("list_set", "handle index 1 0"),
    "TensorArrayScatterV3": _list("list_set_rows", "handle indices 1 0"),
    "TensorArrayReadV3": _list("list_get", "handle index 0", "value:dtype"),
    "TensorArrayGatherV3": _list("list_stack", "handle indices 0", "value:dtype"),
    "TensorArrayConcatV3": _list("list_concat", "handle 0", "value:dtype lengths"),
    "TensorArraySizeV3": _list("list_length", "handle 0"),

    "ReadVariableOp": Translation("read_variable", "0"),
    " ".join(("Assign", "AssignAdd", "AssignSub", *_UPDATES)): Translation("assign_variable"),
    " ".join(("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp", *(f"Resource{u}" for u in _UPDATES))):
        Translation("assign_variable", results=_NOTHING),
    "ResourceApplyKerasMomentum ResourceSparseApplyKerasMomentum ResourceApplyAdamWithAmsgrad":
        Translation("assign_variable", results=_NOTHING),
    "IsVariableInitialized VarIsInitializedOp": Translation("declared", results="is_initialized:bool[]"),
    "Assert PrintV2 Save SaveV2 SaveSlices MergeV2Checkpoints DisableCopyOnRead TensorArrayCloseV3 MakeIterator "
    "InitializeTableV2 InitializeTableFromTextFileV2 LookupTableImportV2 LookupTableInsertV2 QueueCloseV2 "
    "LookupTableRemoveV2 DestroyResourceOp WriteFile QueueEnqueueV2 QueueEnqueueManyV2":
        Translation("effect", results=_NOTHING),
    "RestoreV2": Translation("effect", results="tensors:dtypes*"),

    "HashTableV2 MutableHashTableV2 FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2 Iterator IteratorV2 "
    "OneShotIterator IteratorFromStringHandle IteratorFromStringHandleV2":
        Translation("effect", results="handle:resource[]"),
    "RngReadAndSkip": Translation("effect", results="value:int64[3]"),
    "QueueSizeV2": Translation("effect", results="size:int32[]"),
    "LookupTableSizeV2": Translation("effect", results="size:int64[]"),
    "LookupTableFindV2": Translation("look_up", "table 0 1", "values:Tout"),
    "IteratorGetNext IteratorGetNextSync": Translation(
        "received", "0", "components:output_types*", lambda a: {"shapes": tuple(a.shapes("output_shapes"))}
    ),
    "QueueDequeueV2": Translation("received", "0", "components:component_types*", _dequeued),
    "QueueDequeueManyV2 QueueDequeueUpToV2":
        Translation("received", "0 count", "components:component_types*", _dequeued),
    "ParseExample": Translation("parse_examples", "*", _FEATURES.format("Nsparse"), _parsed),
    "ParseExampleV2":
        Translation("parse_examples", "*", f"{_FEATURES.format('num_sparse')} {_RAGGED_FEATURES}", _parsed),
    "ScalarSummary HistogramSummary ImageSummary AudioSummaryV2 MergeSummary ShardedFilename StringFormat ReadFile "
    "EncodeJpeg EncodeWav": Translation("declared", results="output:string[]"),
    "StringLower StringUpper StringStrip StaticRegexReplace RegexReplace DecodeBase64 EncodeBase64":
        Translation("transform", results="output:string"),
    "StringLength": Translation("transform", "0", "output:int32"),
    "StringJoin AsString": Translation("map", results="output:string"),
    "StaticRegexFullMatch RegexFullMatch": Translation("transform", "*", "output:bool"),
    "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong": Translation("transform", "0", "output:int64"),
    "StringToNumber": Translation("transform", "0", "output:out_type=float32"),

    "ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad SigmoidGrad TanhGrad SqrtGrad "
    "RsqrtGrad ReciprocalGrad": Translation("map", "0 1"),
    "MaxPoolGrad MaxPool3DGrad LRNGrad": Translation("transform"),
    "Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter":
        Translation("shaped_as_given", "0 shape 1"),
    "AvgPoolGrad AvgPool3DGrad": Translation("shaped_as_given", "shape 0"),
    "ResizeBilinearGrad ResizeBicubicGrad": Translation("shaped_like", "0 1", "output:T", {"operands": (1,)}),
    "ResizeNearestNeighborGrad": Translation("resize", "0 sizes", attrs=sized_as("resize", {"axes": (1, 2)})),
    "StridedSliceGrad": Translation("shaped_as_given", "shape begin end strides 0"),
    "BiasAddGrad": Translation("channel_sums", "0", attrs=layout),
    "FusedBatchNormGrad FusedBatchNormGradV2": _batch_norm_gradient("?reserve_space_3:U[0] ?reserve_space_4:U[0]"),
    "FusedBatchNormGradV3": _batch_norm_gradient("?reserve_space_4:U[0] ?reserve_space_5:U[0]"),
    "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits":
        Translation("softmax_loss", "0 1", "loss backprop"),
    "BroadcastGradientArgs": Translation("broadcast_axes", "first second", "r0:T=int32 r1:T=int32"),
    "ConcatOffset": Translation("concat_offsets", "axis *", "offset*N"),
})
# fmt: on
