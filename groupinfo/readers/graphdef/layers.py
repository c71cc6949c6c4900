"""TensorFlow's convolutions, pools, products, normalisations and image operators, plain, fused and quantised."""

from collections.abc import Callable, Sequence
from functools import partial

from groupinfo.readers.graphdef.attributes import Attributes
from groupinfo.readers.graphdef.translation import Translation
from groupinfo.readers.tables import Attrs, resize_attrs, sized_as, table

_FUSED_ACTIVATIONS = {"Relu": "relu", "Relu6": "relu6", "Tanh": "tanh", "Sigmoid": "sigmoid"}


def layout(a: Attributes) -> Attrs:
    return {"channels_last": not a.text("data_format").startswith(("NC", "CHANNELS_FIRST"))}


def _channel_axis(a: Attributes) -> Attrs:
    return {"axis": -1 if layout(a)["channels_last"] else 1}


def _spatial(a: Attributes, values: Sequence[object]) -> tuple[object, ...]:
    return tuple(values[1:-1] if layout(a)["channels_last"] else values[2:])


def _pads(a: Attributes) -> list[tuple[int, int]]:
    amounts = a.ints("explicit_paddings") or a.ints("padding_list")
    return list(zip(amounts[::2], amounts[1::2]))


def _window(a: Attributes) -> Attrs:
    padding = "explicit" if a.ints("padding_list") else a.text("padding", "VALID").lower()
    return layout(a) | {
        "strides": _spatial(a, a.ints("strides")),
        "dilations": _spatial(a, a.ints("dilations") or a.ints("rates")),
        "padding": padding if padding in ("same", "valid") else _spatial(a, _pads(a)),
    }


def _conv(filter_layout: str, a: Attributes) -> Attrs:
    if a.integer("batch_dims", 1) != 1 or a.text("data_format") == "NCHW_VECT_C":
        return {"kind": "custom", "vendor": a.vendor()}
    return _window(a) | {"filter_layout": filter_layout}


_plain_conv, _depthwise_conv = partial(_conv, "SIO"), partial(_conv, "SCM")


def _pool_over_every_axis(a: Attributes) -> Attrs:
    padding = a.text("padding", "VALID").lower()
    return {
        "kind": "pool_every_axis",
        "kernel": a.ints("ksize"),
        "strides": a.ints("strides"),
        "padding": padding if padding in ("same", "valid") else tuple(_pads(a)),
    }


def _pool(a: Attributes) -> Attrs:
    channels = -1 if layout(a)["channels_last"] else 1
    if any(len(sizes) < 3 or sizes[0] != 1 or sizes[channels] != 1 for sizes in (a.ints("ksize"), a.ints("strides"))):
        return _pool_over_every_axis(a)
    return _window(a) | {"kernel": _spatial(a, a.ints("ksize")), "counts_padding": False}


def _product(a: Attributes) -> Attrs:
    return {
        "transpose_a": a.flag("transpose_a") or a.flag("adj_x"),
        "transpose_b": a.flag("transpose_b") or a.flag("adj_y"),
    }


def _fused(kind: str, plain: Callable[[Attributes], Attrs]) -> Translation:
    def attrs(a: Attributes) -> Attrs:
        match a.texts("fused_ops"):
            case ["BiasAdd"]:
                return plain(a)
            case ["BiasAdd", activation] if activation in _FUSED_ACTIVATIONS:
                return plain(a) | {"activation": _FUSED_ACTIVATIONS[activation]}
        return sized_as(kind, plain(a))

    return Translation(kind, attrs=attrs)


def _batch_norm(a: Attributes) -> Attrs:
    return _channel_axis(a) | {"epsilon": a.real("epsilon", 1e-4), "training": a.flag("is_training", True)}


def _lrn(a: Attributes) -> Attrs:
    numbers = {"bias": a.real("bias", 1), "alpha": a.real("alpha", 1), "beta": a.real("beta", 0.5)}
    return {"channels_last": True, "size": 2 * a.integer("depth_radius", 5) + 1, **numbers}


def _resize(method: str, results: str = "output:float32") -> Translation:
    def attrs(a: Attributes) -> Attrs:
        centred = a.flag("half_pixel_centers")
        found = resize_attrs(method, (1, 2), a.flag("align_corners"), centred)
        # With centred pixels TensorFlow takes another cubic.
        return sized_as("resize", found) if method == "cubic" and centred else found

    return Translation("resize", "0 sizes", results, attrs)


def _decoded_image(a: Attributes) -> Attrs:
    animated = a.op_type == "DecodeGif"
    either_rank = a.op_type == "DecodeImage" and a.flag("expand_animations", True)
    rank = 4 if animated else 3
    return {"channels": 3 if animated else a.integer("channels"), "rank": None if either_rank else rank}


def _ranged(kind: str, operands: str, results: str, plain: Callable[[Attributes], Attrs] = lambda _: {}) -> Translation:
    """A quantised operator, which passes the real range of each tensor beside it as two scalars."""
    value, low, high = results.split()
    return Translation(kind, operands, f"{value} {low}:float32[] {high}:float32[]", lambda a: sized_as(kind, plain(a)))


def _levels(a: Attributes) -> Attrs:
    return {"levels": (int(a.flag("narrow_range")), 2.0 ** a.integer("num_bits", 8) - 1)}


def _range_mode(a: Attributes) -> Attrs:
    axis = a.integer("axis", -1)
    return {
        "mode": a.text("mode", "MIN_COMBINED"),
        "narrow": a.flag("narrow_range"),
        "axis": None if axis < 0 else axis,
    }


_ONE_RANGE, _TWO_RANGES = "0 min max", "0 1 min max other_min other_max"
_STATISTICS = " ".join(f"?{name}:U" for name in ("batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"))
_NORMALIZED = f"y {_STATISTICS} ?reserve_space_3:U=float32[]"
_CELL = "i cs f o ci co h"

# fmt: off
LAYERS = table({
    "Conv2D Conv3D Conv": Translation("conv", "0 1", attrs=_plain_conv),
    "DepthwiseConv2dNative": Translation("conv", "0 1", attrs=_depthwise_conv),
    "Conv2DBackpropInput Conv3DBackpropInputV2":
        Translation("conv_transpose", "output_shape 1 0", attrs=partial(_conv, "SOI")),
    "DepthwiseConv2dNativeBackpropInput": Translation("conv_transpose", "output_shape 1 0", attrs=_depthwise_conv),
    "Dilation2D": Translation("dilation", "0 1", attrs=_window),
    "ExtractImagePatches ExtractVolumePatches":
        Translation("patches", "0", attrs=lambda a: _window(a) | {"kernel": a.ints("ksizes")[1:-1]}),
    "MaxPool MaxPool3D": Translation("max_pool", "0", attrs=_pool),
    "MaxPoolWithArgmax":
        Translation("max_pool", "0", "output argmax:Targmax=int64", lambda a: sized_as("max_pool", _pool(a))),
    "MaxPoolV2": Translation("max_pool", "0 kernel strides", attrs=_pool_over_every_axis),
    "AvgPool AvgPool3D": Translation("avg_pool", "0", attrs=_pool),
    "MatMul BatchMatMul BatchMatMulV2": Translation("matmul", "0 1", attrs=_product),
    "BatchMatMulV3": Translation("matmul", "0 1", "output:Tout", _product),
    "Einsum": Translation("einsum", attrs=lambda a: {"equation": a.text("equation")}),
    "BiasAdd BiasAddV1": Translation("bias_add", "0 1", attrs=_channel_axis),
    "_FusedConv2D _FusedConv3D": _fused("conv", _plain_conv),
    "_FusedDepthwiseConv2dNative": _fused("conv", _depthwise_conv),
    "_FusedMatMul _MklFusedBatchMatMulV2": _fused("matmul", _product),
    "FusedPadConv2D": Translation("prepared_conv", "0 pads 1", attrs=_window),
    "FusedResizeAndPadConv2D": Translation("prepared_conv", "0 sizes pads 1", attrs=_window),
    "SparseMatMul": Translation("matmul", "0 1", "product:float32", _product),

    "Softmax": Translation("softmax", "0", attrs={"axis": -1}),
    "LogSoftmax": Translation("log_softmax", "0", attrs={"axis": -1}),
    "FusedBatchNorm FusedBatchNormV2": Translation("batch_norm", "0 1 2 3 4", f"y {_STATISTICS}", _batch_norm),
    "FusedBatchNormV3": Translation("batch_norm", "0 1 2 3 4", _NORMALIZED, _batch_norm),
    "_FusedBatchNormEx": Translation("batch_norm", "*", _NORMALIZED, lambda a: sized_as("batch_norm", _batch_norm(a))),
    "BatchNormWithGlobalNormalization": Translation("batch_norm", "0 3 4 2 1", attrs=lambda a: (
        {"axis": -1, "epsilon": a.real("variance_epsilon", 0), "training": False}
        if a.flag("scale_after_normalization") else {"kind": "transform"}
    )),
    "_MklLayerNorm _MklFusedInstanceNorm": Translation("transform"),
    "LRN": Translation("lrn", "0", attrs=_lrn),
    "LSTMBlockCell": Translation("shaped_like", "*", _CELL, {"operands": (1,) * 7}),
    "GRUBlockCell": Translation("shaped_like", "*", "r u c h", {"operands": (1,) * 4}),
    "BlockLSTM BlockLSTMV2": Translation("state_sequences", "length 0 1 *", _CELL),

    "ResizeNearestNeighbor": _resize("nearest", "output"),
    "ResizeBilinear": _resize("linear"),
    "ResizeBicubic": _resize("cubic"),
    "ResizeArea": _resize("area"),
    "ScaleAndTranslate": Translation("resize", "0 sizes *", "output:float32", sized_as("resize", {"axes": (1, 2)})),
    "ImageProjectiveTransformV2 ImageProjectiveTransformV3":
        Translation("resize", "0 1 sizes *", attrs=sized_as("resize", {"axes": (1, 2)})),
    "CropAndResize": Translation("crop_boxes", "0 1 2 sizes"),
    "ExtractGlimpse ExtractGlimpseV2": Translation("crop_boxes", "0 sizes 1"),
    "DecodeJpeg DecodePng DecodeBmp DecodeGif DecodeImage":
        Translation("decode_image", "0", "image:dtype=uint8", _decoded_image),

    "FakeQuantWithMinMaxArgs": Translation(
        "fake_quantize", "0", attrs=lambda a: _levels(a) | {"min": a.real("min", -6), "max": a.real("max", 6)}
    ),
    "FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel":
        Translation("fake_quantize", _ONE_RANGE, attrs=_levels),
    "QuantizeAndDequantize": Translation("fake_quantize", "0"),
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4": Translation("fake_quantize", _ONE_RANGE),
    "QuantizeAndDequantizeV3": Translation("fake_quantize", f"{_ONE_RANGE} bits"),
    "Dequantize": Translation("dequantize_range", _ONE_RANGE, "output:dtype=float32", _range_mode),
    "QuantizeV2": Translation("quantize_range", _ONE_RANGE, "output:T output_min output_max", _range_mode),
    "RequantizationRange": Translation("declared", _ONE_RANGE, "output_min:float32[] output_max:float32[]"),
    "Requantize": _ranged("transform", f"{_ONE_RANGE} new_min new_max", "output:out_type output_min output_max"),
    "QuantizeDownAndShrinkRange": _ranged("transform", _ONE_RANGE, "output:out_type output_min output_max"),
    "QuantizedRelu QuantizedRelu6":
        _ranged("transform", _ONE_RANGE, "activations:out_type=uint8 min_activations max_activations"),
    "QuantizedReluX":
        _ranged("transform", "0 limit min max", "activations:out_type=uint8 min_activations max_activations"),
    "QuantizedBatchNormWithGlobalNormalization": _ranged("transform", "*", "result:out_type result_min result_max"),
    "UniformQuantize UniformDequantize UniformRequantize": Translation("transform", "*", "output:Tout"),
    "QuantizedInstanceNorm": _ranged("transform", _ONE_RANGE, "y y_min y_max"),
    "QuantizedConv2D": _ranged("conv", _TWO_RANGES, "output:out_type=int32 min_output max_output", _plain_conv),
    "QuantizedMatMul": _ranged("matmul", _TWO_RANGES, "out:Toutput=int32 min_out max_out", _product),
    "QuantizedBiasAdd": _ranged("transform", _TWO_RANGES, "output:out_type min_out max_out"),
    "QuantizedAdd QuantizedMul": _ranged("map", _TWO_RANGES, "z:Toutput=int32 min_z max_z"),
    "QuantizedMaxPool QuantizedAvgPool":
        _ranged("pool_every_axis", _ONE_RANGE, "output min_output max_output", _pool_over_every_axis),
    "QuantizedReshape": _ranged("reshape", "0 shape min max", "output output_min output_max"),
    "QuantizedResizeBilinear":
        _ranged("resize", "0 sizes min max", "resized_images out_min out_max", lambda _: {"axes": (1, 2)}),
    "QuantizedConcat": Translation(
        "concat", "axis * min* max*", "output output_min:float32[] output_max:float32[]", {"requantizes": True}
    ),
})
# fmt: on
