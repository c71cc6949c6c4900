"""How each of our kinds is spelt as a MindSpore Lite primitive: one table, for the reader and the exporter."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from groupinfo.schemas.ms import NHWC, Primitive

type Values = Mapping[str, Any]


class Link(NamedTuple):
    """The two directions between some of a primitive's fields and some of a kind's attributes."""

    read: Callable[[Values], Values]
    write: Callable[[Values], Values]


class Spelling(Struct, frozen=True):
    kind: str
    primitive: str
    links: tuple[Link, ...] = ()
    operands: int | None = None
    """How many of the node's inputs are data operands. None: all."""
    params: tuple[str, ...] = ()
    """The attributes that its further inputs give."""
    when: Values = field(default_factory=dict)
    """The values of the fields that make the primitive this kind."""
    implies: Values = field(default_factory=dict)
    """The attributes that the primitive has no choice about."""

    def attrs(self, fields: Values) -> dict[str, Any]:
        return {**self.implies, **{name: value for link in self.links for name, value in link.read(fields).items()}}

    def primitive_for(self, attrs: Values) -> Primitive:
        linked = {name: value for link in self.links for name, value in link.write(attrs).items()}
        return Primitive(self.primitive, {**self.when, **linked})


def _link(
    attr: str,
    name: str | None = None,
    read: Callable[[Any], Any] = lambda x: x,
    write: Callable[[Any], Any] = lambda x: x,
) -> Link:
    """One attribute for one field. What is left out on one side is left out on the other."""
    stored = name or attr
    return Link(
        lambda fields: {} if fields[stored] is None else {attr: read(fields[stored])},
        lambda attrs: {} if attrs.get(attr) is None else {stored: write(attrs[attr])},
    )


def _same(*names: str) -> tuple[Link, ...]:
    return tuple(map(_link, names))


def _enum(attr: str, name: str, values: Sequence[str | None]) -> Link:
    return _link(attr, name, lambda number: values[number] if 0 <= number < len(values) else "unknown", values.index)


def _written(**fields: Any) -> Link:
    """Fields that say nothing about the operator, but that the runtime wants."""
    return Link(lambda _: {}, lambda _: fields)


def _read(attrs: Callable[[Values], Values]) -> Link:
    """Attributes that the exporter gives in another way."""
    return Link(attrs, lambda _: {})


def _matrix(attr: str, name: str) -> Link:
    return _link(attr, name, lambda rows: sum(rows, ()), lambda flat: tuple(zip(flat[::2], flat[1::2])))


def _padding(name: str, valid_ignores_it: bool = False) -> Link:
    def read(fields: Values) -> Values:
        if fields["pad_mode"] == 1:
            return {"padding": "same"}
        if not fields[name] or (valid_ignores_it and fields["pad_mode"] == 2):
            return {"padding": "valid"}
        top, bottom, left, right = fields[name]
        return {"padding": ((top, bottom), (left, right))}

    def write(attrs: Values) -> Values:
        return {"pad_mode": 1} if attrs["padding"] == "same" else {name: sum(attrs["padding"], ())}

    return Link(read, write)


def _detection_options() -> Link:
    counts = ("max_detections", "detections_per_class", "max_classes_per_detection", "num_classes")
    same = (*counts, "nms_iou_threshold", "nms_score_threshold", "use_regular_nms")
    scales = [f"{axis}_scale" for axis in "hwxy"]

    def read(fields: Values) -> Values:
        return {"vendor": {name: fields[name] for name in same} | dict(zip(scales, fields["scale"] or ()))}

    def write(attrs: Values) -> Values:
        options = attrs["vendor"]
        fields = {name: int(options[name]) if name in counts else options[name] for name in same}
        return {**fields, "scale": [options[name] for name in scales]}

    return Link(read, write)


_ACTIVATIONS = (
    *(None, "relu", "sigmoid", "relu6", "elu", "leaky_relu", "abs", "relu1", "softsign", "softplus", "tanh", "selu"),
    *("hard_swish", "hard_sigmoid", "thresholded_relu", "identity", "clip", "sign", "swish", "gelu"),
)
_REDUCTIONS = ("mean", "max", "min", "prod", "sum", "sum_square", "l1", "all", "l2")

_FUSED = _enum("activation", "activation_type", _ACTIVATIONS)
_AXIS = _link("axis")
_COUNT = _link("output_num")
_IMAGE = _written(format=NHWC)
_LAST = {"channels_last": True}
_CONVOLUTION = (
    *(_IMAGE, _FUSED, _link("strides", "stride"), _link("dilations", "dilation")),
    *(_link("groups", "group", lambda count: count or None), _link("kernel", "kernel_size")),
    *_same("in_channel", "out_channel"),
)
_POOL = (_IMAGE, _FUSED, _padding("pad"), _link("kernel", "kernel_size"), _link("strides"), _link("ceil", "round_mode"))
_POOLING = {**_LAST, "truncates": True, "overhangs": True}
_RESIZE = (
    _IMAGE,
    _enum("method", "method", ("linear", "nearest", "cubic")),
    _enum("coordinates", "coordinate_transform_mode", ("asymmetric", "align_corners", "half_pixel")),
    # Whatever `nearest_mode` says.
    _read(lambda fields: {"rounding": "round_prefer_ceil" if fields["coordinate_transform_mode"] == 1 else "floor"}),
    _read(lambda fields: {"sizes": (fields["new_height"], fields["new_width"])}),
)
_SHAPE_KEEPING = "BatchNorm Dropout GroupNormFusion InstanceNorm LpNormalization ReverseSequence Tril Triu"
_MASKS = _same("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_ONE_INDEX = {"top_k": 1, "out_max_value": 0}

# fmt: off
_FIELDLESS = {
    "abs": "Abs", "ceil": "Ceil", "cos": "Cos", "erf": "Erf", "floor": "Floor", "log": "Log", "log1p": "Log1p",
    "neg": "Neg", "reciprocal": "Reciprocal", "round": "Round", "rsqrt": "Rsqrt", "sin": "Sin", "sqrt": "Sqrt",
    "square": "Square", "is_finite": "IsFinite", "equal": "Equal", "not_equal": "NotEqual", "less": "Less",
    "less_equal": "LessEqual", "greater": "Greater", "greater_equal": "GreaterEqual", "floor_div": "FloorDiv",
    "floor_mod": "FloorMod", "truncate_mod": "Mod", "maximum": "Maximum", "minimum": "Minimum", "div": "RealDiv",
    "squared_difference": "SquaredDifference", "logical_and": "LogicalAnd", "logical_or": "LogicalOr",
    "logical_not": "LogicalNot", "add_n": "AddN", "gather_nd": "GatherNd", "update_nd": "ScatterNdUpdate",
    "shape": "Shape", "size": "Size",
}
# fmt: on


def _activation(kind: str, *links: Link, **implies: Any) -> Spelling:
    return Spelling(kind, "Activation", links, when={"activation_type": _ACTIVATIONS.index(kind)}, implies=implies)


SPELLINGS = (
    # Where a kind has several spellings, the exporter writes the first.
    *(Spelling(kind.lower(), f"{kind}Fusion", (_FUSED,)) for kind in ("Add", "Sub", "Mul", "Div")),
    *(Spelling(kind, primitive) for kind, primitive in _FIELDLESS.items()),
    *(Spelling(kind, "Eltwise", when={"mode": mode}) for mode, kind in enumerate(("mul", "add", "maximum"))),
    *map(_activation, ("relu", "sigmoid", "relu6", "softplus", "tanh", "hard_swish", "swish")),
    *map(_activation, ("abs", "relu1", "softsign", "selu", "sign")),
    _activation("elu", _link("alpha")),
    _activation("leaky_relu", _link("alpha")),
    _activation("hard_sigmoid", alpha=1 / 6, beta=0.5),
    _activation("clip", _link("min", "min_val"), _link("max", "max_val")),
    _activation("gelu", _link("approximate")),
    Spelling("clip", "Clip", _same("min", "max"), 1, ("min", "max")),
    Spelling("elu", "Elu", _same("alpha")),
    Spelling("leaky_relu", "LeakyRelu", (_link("alpha", "negative_slope"),)),
    Spelling("prelu", "PReLUFusion", _same("channel_shared")),
    Spelling("pow", "PowFusion", when={"scale": 1, "shift": 0}),
    Spelling("exp", "ExpFusion", when={"base": -1, "scale": 1, "shift": 0}),
    Spelling("select", "Where", operands=3),
    Spelling("select", "Select"),
    Spelling("cast", "Cast", (), 1, ("type",)),
    Spelling("bias_add", "BiasAdd", implies={"axis": -1}),
    Spelling("scale", "ScaleFusion", (_AXIS, _FUSED)),
    Spelling("quantize", "QuantDTypeCast", _same("src_t", "dst_t")),
    Spelling("dequantize", "QuantDTypeCast", _same("src_t", "dst_t")),
    #
    Spelling("conv", "Conv2DFusion", (*_CONVOLUTION, _padding("pad_list")), implies={**_LAST, "filter_layout": "OSI"}),
    Spelling(
        "conv_transpose",
        "Conv2dTransposeFusion",
        (*_CONVOLUTION, _padding("pad_list", valid_ignores_it=True), _link("output_padding", "output_paddings")),
        implies={**_LAST, "filter_layout": "ISO"},
    ),
    Spelling("max_pool", "MaxPoolFusion", _POOL, when={"global": 0}, implies=_POOLING),
    Spelling("avg_pool", "AvgPoolFusion", _POOL, when={"global": 0}, implies=_POOLING),
    Spelling("max_pool", "MaxPoolFusion", (_FUSED,), implies=_LAST),
    Spelling("avg_pool", "AvgPoolFusion", (_FUSED,), implies=_LAST),
    Spelling("resize", "Resize", _RESIZE, 1, ("sizes",), implies={"axes": (1, 2), "rounds_sizes": True}),
    Spelling("matmul", "MatMulFusion", (*_same("transpose_a", "transpose_b"), _FUSED)),
    Spelling("dense", "FullConnection", (_FUSED, _link("has_bias")), when={"use_axis": 0}),
    Spelling("dense", "FullConnection", (_FUSED, _AXIS)),
    #
    Spelling("softmax", "Softmax", (_link("axis", read=lambda axes: axes[0], write=lambda axis: (axis,)),)),
    Spelling("log_softmax", "LogSoftmax", (_AXIS,)),
    Spelling("batch_norm", "FusedBatchNorm", _same("epsilon"), implies={"axis": -1}),
    Spelling(
        "layer_norm",
        "LayerNormFusion",
        (
            *(_link("axis", "begin_norm_axis"), _link("epsilon"), _written(elementwise_affine=True)),
            Link(lambda _: {}, lambda attrs: {"begin_params_axis": attrs["axis"]}),
        ),
    ),
    Spelling("l2_normalize", "L2NormalizeFusion", (_link("axes", "axis"), _link("epsilon"), _FUSED)),
    Spelling(
        "lrn",
        "LRN",
        (_link("size", "depth_radius", lambda r: 2 * r + 1, lambda size: size // 2), *_same("bias", "alpha", "beta")),
        implies=_LAST,
    ),
    *(
        Spelling(
            f"reduce_{name}",
            "ReduceFusion",
            (_link("keep_dims"), _link("factor", "coeff", lambda factor: None if factor in (0, 1) else factor)),
            1,
            ("axes",),
            {"mode": mode, "reduce_to_end": 0},
            {"empty_is_all": True},
        )
        for mode, name in enumerate(_REDUCTIONS)
    ),
    Spelling("arg_max", "ArgMaxFusion", _same("axis", "keep_dims"), when=_ONE_INDEX),
    Spelling("arg_min", "ArgMinFusion", _same("axis", "keep_dims"), when=_ONE_INDEX),
    Spelling("top_k", "TopKFusion", (_AXIS, _written(largest=1)), 1, ("k",)),
    Spelling("cumsum", "CumSum", _same("exclusive", "reverse"), 1, ("axis",)),
    #
    Spelling("concat", "Concat", (_AXIS,)),
    Spelling("stack", "Stack", (_AXIS,)),
    Spelling("split", "Split", (_AXIS, _link("sizes", "size_splits", lambda sizes: sizes or None), _COUNT), 1),
    Spelling("split", "Split", (_AXIS,), 1, ("sizes",)),
    Spelling("unstack", "Unstack", (_AXIS,)),
    Spelling("reshape", "Reshape", (), 1, ("shape",), implies={"copy_zeros": True}),
    Spelling("flatten", "Flatten", (_AXIS,)),
    Spelling("squeeze", "Squeeze", (_link("axes", "axis", lambda axes: axes or None),), 1, ("axes",)),
    Spelling("unsqueeze", "Unsqueeze", (_link("axes", "axis"),)),
    Spelling("unsqueeze", "ExpandDims", (), 1, ("axes",)),
    Spelling("transpose", "Transpose", (), 1, ("perm",)),
    Spelling("reverse", "ReverseV2", (_link("axes", "axis"),), 1, ("axes",)),
    Spelling("tile", "TileFusion", _same("dims"), 1, ("multiples",), implies={"leading": True}),
    Spelling("broadcast_to", "BroadcastTo", _same("shape"), 1, ("shape",)),
    Spelling(
        "pad",
        "PadFusion",
        (
            *(_matrix("pads", "paddings"), _link("value", "constant_value")),
            _enum("mode", "padding_mode", ("constant", "reflect", "symmetric")),
        ),
        1,
        ("pads", "value"),
    ),
    Spelling("slice", "SliceFusion", (_link("axes", read=lambda axes: axes or None),), 1, ("begin", "size")),
    Spelling("strided_slice", "StridedSlice", _MASKS, 1, ("begin", "end", "strides")),
    Spelling("slice_axes", "StridedSlice", (), 1, ("starts", "ends", "axes", "steps")),
    Spelling("gather", "Gather", (), 2, ("axis",)),
    Spelling("scatter_nd", "ScatterNd", (), 2, ("shape",)),
    Spelling("one_hot", "OneHot", (_AXIS,), 1, ("depth", "values"), implies={"wraps": True}),
    Spelling("one_hot", "OneHot", (_AXIS,), 1, ("depth", "on", "off")),
    Spelling("depth_to_space", "DepthToSpace", (_IMAGE, _link("block", "block_size"), _link("mode")), implies=_LAST),
    Spelling("space_to_depth", "SpaceToDepth", (_IMAGE, _link("block", "block_size")), implies=_LAST),
    *(
        Spelling(kind, primitive, (_link("block", block), _matrix(margins, stored)), 1, ("block", margins))
        for kind, margins, stored, primitive, block in (
            ("space_to_batch", "pads", "paddings", "SpaceToBatchND", "block_shape"),
            ("space_to_batch", "pads", "paddings", "SpaceToBatch", "block_size"),
            ("batch_to_space", "crops", "crops", "BatchToSpace", "block_size"),
            ("batch_to_space", "crops", "crops", "BatchToSpaceND", "block_shape"),
        )
    ),
    #
    Spelling("fill", "Fill", (), 0, ("value", "shape")),
    Spelling("fill", "FillV2", (), 0, ("shape", "value")),
    Spelling("fill", "ConstantOfShape", _same("value", "data_type"), 0, ("shape",)),
    Spelling("fill_like", "ZerosLike", implies={"value": 0}),
    Spelling("fill_like", "OnesLike", implies={"value": 1}),
    Spelling("range", "Range", _same("start", "limit", "delta"), 0, ("start", "limit", "delta")),
    Spelling(
        "nms_per_class",
        "NonMaxSuppression",
        (_link("centered", "center_point_box"),),
        2,
        ("limit", "iou_threshold", "score_threshold"),
    ),
    Spelling("detection_postprocess", "DetectionPostProcess", (_IMAGE, _detection_options())),
    #
    # These kinds hold only the size. The exporter copies such a node from the file that it was read from.
    *(Spelling("map", name) for name in ("Activation", "PowFusion", "ExpFusion", "FakeQuantWithMinMaxVars")),
    *(Spelling("transform", name) for name in _SHAPE_KEEPING.split()),
    *(Spelling("update", name) for name in ("ScatterElements", "TensorScatterAdd")),
    Spelling("nonzero", "Where", operands=1),
    Spelling("nonzero", "NonZero", implies={"by_axis": True}),
)

_BY_PRIMITIVE: dict[str, list[Spelling]] = {}
BY_KIND: dict[str, Spelling] = {}
for _spelling in SPELLINGS:
    _BY_PRIMITIVE.setdefault(_spelling.primitive, []).append(_spelling)
    BY_KIND.setdefault(_spelling.kind, _spelling)


def spelling_of(primitive: Primitive, inputs: int) -> Spelling | None:
    """The first spelling that fits a node with so many inputs."""
    for spelling in _BY_PRIMITIVE.get(primitive.name, ()):
        fits = spelling.operands is None or 0 <= inputs - spelling.operands <= len(spelling.params)
        if fits and all(primitive.fields[name] == value for name, value in spelling.when.items()):
            return spelling
    return None
