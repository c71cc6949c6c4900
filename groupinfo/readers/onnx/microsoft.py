"""The `com.microsoft` domains: what ONNX Runtime's optimisers and quantisers write."""

from typing import Any

import numpy as np

from groupinfo.readers.onnx import standard
from groupinfo.readers.onnx.nodes import FileNode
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
    spelt,
    type_in,
)

_UNARY = "_ x_scale x_zero_point y_scale y_zero_point"
_BINARY = "_ x_scale x_zero_point _ w_scale w_zero_point y_scale y_zero_point"
_ACTIVATIONS = {("",): None, ("Relu",): "relu", ("Sigmoid",): "sigmoid", ("Tanh",): "tanh", ("Clip", 0, 6): "relu6"}


def _same_value(node: FileNode, first: int, second: int) -> bool:
    if node.input(first) == node.input(second):
        return True
    a, b = node.stored(first), node.stored(second)
    return a is not None and b is not None and np.array_equal(a, b)


def _quantized_concat(node: FileNode) -> Spelling:
    members = range(2, len(node.inputs), 3)
    roles = "".join(f" _ scale_{index} zero_point_{index}" for index in range(len(members)))
    copies = all(_same_value(node, 0, member + 1) and _same_value(node, 1, member + 2) for member in members)
    return spelt("concat", f"y_scale y_zero_point{roles}", axis=attr("axis"), requantizes=not copies)


def _fused(kind: str, operands: int, **attrs: Any) -> Entry:
    """A conv or a matmul with an activation. With more than our vocabulary holds, only its size is kept."""

    def spelling(node: FileNode) -> Spelling:
        activation = (node.get("activation", ""), *node.get("activation_params", ()))
        extended = any(node.inputs[operands:]) or node.get("transBatchA") or node.get("transBatchB")
        if activation in _ACTIVATIONS and not extended:
            return spelt(kind, activation=_ACTIVATIONS[activation], **attrs)
        return spelt(f"extended_{kind}", rows_first_a=flag("transBatchA"), rows_first_b=flag("transBatchB"), **attrs)

    return spelling


def _quantized_gemm(node: FileNode) -> Spelling:
    roles = "_ x_scale x_zero_point _ w_scale w_zero_point _ y_scale y_zero_point"
    return spelt("matmul", roles, (None if node.input(8) else "float32",), **REQUANTIZED, **GEMM)


def _quantized_softmax(node: FileNode) -> Spelling:
    return spelt("softmax", _UNARY, axis=attr("axis", -1), to_end=node.get("opset") < 13, **REQUANTIZED)


_HEADS: dict[str, Any] = {
    "heads": attr("num_heads"),
    "kv_heads": lambda node: node.get("kv_num_heads", node.get("num_heads")),
}
_NHWC_CONV: dict[str, Any] = {**CONV, "channels_last": True, "filter_layout": "OSI"}
_NHWC_POOL: dict[str, Any] = {**POOL, "channels_last": True}
_SELF_ATTENTION: dict[str, Any] = {
    "heads": attr("num_heads"),
    "widths": attr("qkv_hidden_sizes"),
    "fixed_cache": flag("past_present_share_buffer"),
}

# fmt: off
_AS_STANDARD = ("DequantizeLinear", "GatherND", "GridSample", "Pad", "QLinearConv", "QuantizeLinear", "Range", "Trilu")
_PLAIN = {
    "BiasSplitGelu": "gated_halves", "EmbedLayerNormalization": "embed_layer_norm", "GemmFastGelu": "extended_matmul",
    "SkipLayerNormalization": "skip_norm", "SkipSimplifiedLayerNormalization": "skip_norm",
    **dict.fromkeys(("BiasAdd", "BiasGelu", "QuickGelu"), "map"),
    **dict.fromkeys((
        "BiasSoftmax", "GatedRMSNorm", "GroupNorm", "Inverse", "MoE", "MRotaryEmbedding", "QMoE", "RotaryEmbedding",
    ), "transform"),
}
# fmt: on

TABLE: dict[str, Entry] = {
    **{name: standard.TABLE[name] for name in _AS_STANDARD},
    **{name: spelt(kind) for name, kind in _PLAIN.items()},
    "CDist": spelt("extended_matmul", transpose_b=True),
    "CropAndResize": spelt("region_pool", "_ _ _ size"),
    "ExpandDims": spelt("unsqueeze", "_ axes"),
    "TorchEmbedding": spelt("gather", "_ _ padding_index scales_gradient"),
    # Fused
    "FastGelu": lambda node: spelt("map") if node.input(1) else spelt("gelu", approximate=True),
    "FusedConv": _fused("conv", 3, **CONV),
    "FusedGemm": _fused("matmul", 3, beta=attr("beta", 1.0), **GEMM),
    "FusedMatMul": _fused("matmul", 2, **GEMM),
    "Gelu": spelt("gelu", approximate=False),
    "NhwcConv": spelt("conv", **_NHWC_CONV),
    "NhwcMaxPool": spelt("max_pool", **_NHWC_POOL),
    "SkipGroupNorm": spelt("shaped_like", operands=(0, 0)),
    "TransposeMatMul": spelt("matmul", **GEMM),
    # Attention
    "Attention": spelt("self_attention", "_ _ _ mask past", **_SELF_ATTENTION),
    "DecoderMaskedMultiHeadAttention": spelt(
        "attention", "_ _ _ mask score_bias past_key past_value past_length beam_width beams bias", **_HEADS
    ),
    "GroupQueryAttention": spelt(
        "grouped_attention", "_ _ _ _ _ lengths total_length", fixed_cache=flag("sliding_window_cache"), **_HEADS
    ),
    "MultiHeadAttention": spelt("attention", "_ _ _ bias mask score_bias past_key past_value past_length", **_HEADS),
    "QAttention": spelt(
        "self_attention",
        "_ _ _ x_scale w_scale mask x_zero_point w_zero_point past",
        typed_like="x_scale",
        **_SELF_ATTENTION,
    ),
    "SparseAttention": spelt("grouped_attention", "_ _ _ _ _ rows columns total_length", fixed_cache=True, **_HEADS),
    # Quantised
    "DynamicQuantizeLSTM": spelt("packed_lstm"),
    "DynamicQuantizeMatMul": spelt("extended_matmul"),
    "GatherBlockQuantized": spelt("packed_gather", axis=attr("gather_axis", 0), bits=attr("bits", 4)),
    "GemmFloat8": spelt("extended_matmul", gives=(type_in("dtype", "float32"),), **GEMM),
    "MatMulBnb4": spelt("packed_matmul", inputs=attr("K"), outputs=attr("N")),
    "MatMulInteger16": spelt("matmul", gives=("int32",), requantizes=True),
    "MatMulIntegerToFloat": spelt("extended_matmul", "_ _ x_scale", typed_like="x_scale"),
    "MatMulNBits": spelt("packed_matmul", inputs=attr("K"), outputs=attr("N")),
    "QEmbedLayerNormalization": spelt("embed_layer_norm", gives=("float32",)),
    "QGemm": _quantized_gemm,
    "QLinearAdd": spelt("add", _BINARY, **REQUANTIZED),
    "QLinearAveragePool": spelt("avg_pool", _UNARY, counts_padding=flag("count_include_pad"), **POOL, **REQUANTIZED),
    "QLinearConcat": _quantized_concat,
    "QLinearGlobalAveragePool": spelt("avg_pool", _UNARY, channels_last=flag("channels_last"), **REQUANTIZED),
    "QLinearLeakyRelu": spelt("leaky_relu", _UNARY, alpha=attr("alpha", 0.01), **REQUANTIZED),
    "QLinearMul": spelt("mul", _BINARY, **REQUANTIZED),
    "QLinearReduceMean": spelt("reduce_mean", _UNARY, **REDUCE, **REQUANTIZED),
    "QLinearSigmoid": spelt("sigmoid", _UNARY, **REQUANTIZED),
    "QLinearSoftmax": _quantized_softmax,
    "QLinearWhere": spelt("select", f"_ {_BINARY}", **REQUANTIZED),
}

BLOCKED_TABLE: dict[str, Entry] = {
    "AveragePool": spelt("sized_as", like="avg_pool", **POOL),
    "Conv": spelt("extended_conv", **CONV),
    "GlobalAveragePool": spelt("sized_as", like="avg_pool", channels_last=False),
    "GlobalMaxPool": spelt("sized_as", like="max_pool", channels_last=False),
    "MaxPool": spelt("sized_as", like="max_pool", **POOL),
    "ReorderInput": spelt("to_channel_blocks", channels_last=flag("channels_last"), blocks=(8, 16)),
    "ReorderOutput": spelt("from_channel_blocks", channels_last=flag("channels_last"), channels=attr("channels")),
    "Upsample": spelt("sized_as", like="resize", scales=attr("scales")),
}
"""`com.microsoft.nchwc`. Its tensors have NCHW shapes but another order in memory, so only their sizes are known."""
