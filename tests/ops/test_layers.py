"""The rules of layers, reshapes and indexing, against sizes and values that were worked out from their definitions."""

import re

import numpy as np
import pytest

from groupinfo.errors import ModelError
from groupinfo.graph.dims import format_shape
from groupinfo.ops import OPERATORS, Node
from tests.support.networks import Net

NCHW = {"channels_last": False}
CONV = {**NCHW, "filter_layout": "OIS"}
TRANSPOSED = {**NCHW, "filter_layout": "IOS"}
DEPTHWISE = {"channels_last": True, "filter_layout": "SCM"}
HEADS = {"heads": 4, "kv_heads": 2}
DECODING = {**HEADS, "total_length": 10}


def operand(net, shape):
    """A tensor of a shape such as "2,<=5": a run-time choice of at most 5 columns."""
    dims = [dim for dim in shape.split(",") if dim]
    x = net.input(f"x{len(net.inputs)}", [int(dim.removeprefix("<=")) for dim in dims])
    for axis, dim in enumerate(dims):
        if dim.startswith("<="):
            x = net.op("compress", x, params={"condition": net.input(f"{x}_{axis}", [int(dim[2:])], "bool")}, axis=axis)
    return x


def applied(kind, shapes, attrs, results=1):
    net = Net()
    names = net.op(kind, *(operand(net, shape) for shape in re.findall(r"\[(.*?)]", shapes)), results=results, **attrs)
    main = net.sized(*names).main
    return Node(main.ops[-1], main.tensors)


# fmt: off
SHAPES = [
    ("add", "[2,1,4] [3,1]", {}, "[2,3,4]"),
    ("add", "[0,1] [5]", {}, "[0,5]"),
    ("add", "[<=5,1] [1,3]", {}, "[<=5,3]"),
    ("add", "[<=5] [4]", {}, "[4]"),
    ("select", "[2] [2,3] [2,3]", {"by_row": True}, "[2,3]"),
    ("add_n", "[2,1] [3] []", {}, "[2,3]"),
    ("reshape", "[2,3,4]", {"shape": (0, -1), "copy_zeros": True}, "[2,12]"),
    ("reshape", "[0,3]", {"shape": (3, 0)}, "[3,0]"),
    ("reshape", "[<=5,4]", {"shape": (-1, 2)}, "[<=10,2]"),
    ("flatten", "[2,3,4]", {"axis": -1}, "[6,4]"),
    ("flatten", "[2,3]", {"axis": 0}, "[1,6]"),
    ("squeeze", "[1,3,1]", {}, "[3]"),
    ("squeeze", "[1,3,1]", {"axes": (-1,)}, "[1,3]"),
    ("squeeze", "[<=5,1]", {}, "?"),
    ("unsqueeze", "[2,3]", {"axes": (-1, 0)}, "[1,2,3,1]"),
    ("bitcast", "[2]", {"dtype": "uint8"}, "[2,4]"),
    ("gather", "[2,3,4] [5,6]", {"axis": -2}, "[2,5,6,4]"),
    ("gather", "[2,3,4] [2,6]", {"axis": 1, "batch_dims": 1}, "[2,6,4]"),
    ("gather_nd", "[2,3,4] [<=7,2]", {}, "[<=7,4]"),
    ("gather_nd", "[2,3,4] [2,1]", {"batch_dims": 1}, "[2,4]"),
    ("one_hot", "[2,3]", {"depth": 5, "axis": 1}, "[2,5,3]"),
    ("unique_slices", "[4,3]", {"axis": 0}, "[<=4,3] [<=4] [4] [<=4]"),
    ("matmul", "[5,1,2,3] [7,3,4]", {}, "[5,7,2,4]"),
    ("matmul", "[3] [3]", {}, "[]"),
    ("matmul", "[3,2] [4,3]", {"transpose_a": True, "transpose_b": True}, "[2,4]"),
    ("dense", "[2,3,4] [5,4]", {}, "[6,5]"),
    ("dense", "[2,3,4] [5,4]", {"keep_dims": True}, "[2,3,5]"),
    ("packed_matmul", "[2,32] [8,2,8]", {"inputs": 32, "outputs": 8}, "[2,8]"),
    ("einsum", "[7,2,3] [3,4]", {"equation": "...ij, jk -> k...i"}, "[4,7,2]"),
    ("einsum", "[2,3]", {"equation": "ji"}, "[3,2]"),
    ("conv", "[1,4,10,9] [6,2,3,3]", {**CONV, "strides": (2, 2)}, "[1,6,4,4]"),
    ("conv", "[1,1,10] [1,1,3]", {**CONV, "dilations": (3,), "padding": ((1, 0),)}, "[1,1,5]"),
    ("conv", "[<=3,9,9,4] [3,3,4,2]", {**DEPTHWISE, "padding": "same"}, "[<=3,9,9,8]"),
    ("conv_transpose", "[1,4,5] [4,3,3]", {**TRANSPOSED, "strides": (2,), "groups": 2}, "[1,6,11]"),
    ("conv_transpose", "[1,4,5] [4,3,3]", {**TRANSPOSED, "strides": (2,), "padding": "same"}, "[1,3,10]"),
    ("conv_transpose", "[1,1,5] [1,1,3]", {**TRANSPOSED, "padding": ((1, 2),), "output_padding": (1,)}, "[1,1,5]"),
    ("max_pool", "[1,1,6]", {**NCHW, "kernel": (3,), "strides": (2,), "ceil": True}, "[1,1,3] [1,1,3]"),
    ("max_pool", "[1,1,4]", {**NCHW, "kernel": (1,), "strides": (2,), "ceil": True}, "[1,1,2]"),
    ("avg_pool", "[1,1,2]", {**NCHW, "kernel": (3,), "strides": (2,)}, "[1,1,0]"),
    ("avg_pool", "[1,1,2]", {**NCHW, "kernel": (3,), "strides": (2,), "truncates": True}, "[1,1,1]"),
    ("avg_pool", "[1,5,6,3]", {"channels_last": True}, "[1,1,1,3]"),
    ("max_unpool", "[1,1,3] [1,1,3]", {**NCHW, "kernel": (2,), "strides": (2,)}, "[1,1,6]"),
    ("resize", "[10,<=5]", {"scales": (0.7, 2)}, "[7,<=10]"),
    ("resize", "[3,20,30]", {"sizes": (7, 8), "axes": (-2, -1), "fit": "not_larger"}, "[3,5,8]"),
    ("resize", "[3,20,30]", {"sizes": (8, 8), "axes": (1, 2), "fit": "not_smaller"}, "[3,8,12]"),
    ("to_channel_blocks", "[1,5,5,28]", {"channels_last": True, "blocks": (8, 16)}, "[1,32,5,5]"),
    ("to_channel_blocks", "[1,24,5,5]", {**NCHW, "blocks": (8, 16)}, "[1,<=32,5,5]"),
    ("from_channel_blocks", "[1,32,5,5]", {"channels_last": True, "channels": 24}, "[1,5,5,24]"),
    ("grid_sample", "[1,3,8,8] [1,4,5,2]", {}, "[1,3,4,5]"),
    ("region_pool", "[1,3,8,8] [<=9,4]", {"size": (7, 7)}, "[<=9,3,7,7]"),
    ("batch_norm", "[2,3,4] [3] [3] [3] [3]", {"axis": 1}, "[2,3,4] [3] [3]"),
    ("layer_norm", "[2,3,4] [3,4]", {"axis": 1}, "[2,3,4] [2,1,1] [2,1,1]"),
    ("dynamic_quantize", "[2,3]", {}, "[2,3] [] []"),
    ("lstm", "[7,1,3] [2,20,3] [2,20,5]", {}, "[7,2,1,5] [2,1,5] [2,1,5]"),
    ("gru", "[1,7,3] [2,15,3] [2,15,5]", {"batch_first": True}, "[1,7,2,5] [1,2,5]"),
    ("attention", "[1,5,32] [1,6,16] [1,6,6]", HEADS, "[1,5,12] [1,2,6,8] [1,2,6,3] [1,4,5,6]"),
    ("grouped_attention", "[1,1,32] [1,1,16] [1,1,16] [1,2,9,8]", DECODING, "[1,1,32] [1,2,10,8]"),
    ("grouped_attention", "[1,1,32] [1,1,16] [1,1,16] [1,2,64,8]", DECODING, "[1,1,32] [1,2,64,8]"),
    ("self_attention", "[1,5,8] [8,24]", {"heads": 2}, "[1,5,8] [2,1,2,5,4]"),
    ("embed_layer_norm", "[2,5] [2,5] [99,8]", {}, "[2,5,8] [2]"),
    ("class_loss", "[2,9,4] [2,4]", {"reduced": False}, "[2,4] [2,9,4]"),
    ("paired_dft", "[1,10,1]", {"axis": 1, "inverse": False, "one_sided": True}, "[1,6,2]"),
    ("paired_stft", "[1,128,1] [16]", {"step": 8, "one_sided": True}, "[1,15,9,2]"),
    ("sized_as", "[2,3] [3,4] [9]", {"like": "matmul"}, "[2,4]"),
    ("shaped_like", "[2] [3]", {"operands": (1, 0)}, "[3] [2]"),
]

MISMATCHES = [
    ("add", "[2] [3]", {}, "do not broadcast"),
    ("reshape", "[2,3]", {"shape": (4, -1)}, "cannot be reshaped"),
    ("reshape", "[2,3]", {"shape": (-1, -1)}, "more than one -1"),
    ("squeeze", "[2,3]", {"axes": (0,)}, "above 1"),
    ("gather", "[2] [2]", {"axis": 1}, "outside rank 1"),
    ("matmul", "[2,3] [4,5]", {}, "3 columns by 4 rows"),
    ("conv", "[1,3,8] [4,2,3]", {**CONV, "groups": 1}, "3 channels"),
    ("conv", "[1,1,2] [1,1,5]", CONV, "larger than its input"),
    ("resize", "[2,3]", {"scales": (2,)}, "1 scales for 2 axes"),
    ("einsum", "[2,3]", {"equation": "ijk"}, "does not fit rank 2"),
]

VALUES = [
    ("div", [[7, -7], [2, 2]], {}, [3, -3]),
    ("floor_div", [[7, -7], [2, 2]], {}, [3, -4]),
    ("floor_mod", [[7, -7], [3, 3]], {}, [1, 2]),
    ("truncate_mod", [[7, -7], [3, 3]], {}, [1, -1]),
    ("round", [[0.5, 1.5, 2.5]], {}, [0, 2, 2]),
    ("clip", [[1, 5, 9]], {"min": 2, "max": 6}, [2, 5, 6]),
    ("select", [[True, False], [1, 2], [3, 4]], {}, [1, 4]),
    ("gather", [[4, 5, 6], -1], {}, 6),
    ("gather_nd", [[[1, 2], [3, 4]], [[1, 0]]], {}, [3]),
    ("gather_elements", [[[1, 2], [3, 4]], [[1, 0]]], {"axis": 0}, [[3, 2]]),
    ("update_nd", [[1, 2, 3], [[2]], [9]], {}, [1, 2, 9]),
    ("scatter_nd", [[[2], [0], [2]], [1, 2, 3]], {"shape": (4,)}, [2, 0, 4, 0]),
    ("one_hot", [[1, -1]], {"depth": 3, "wraps": True}, [[0, 1, 0], [0, 0, 1]]),
    ("triangle", [[[1, 2], [3, 4]]], {"upper": True, "diagonal": 1}, [[0, 2], [0, 0]]),
    ("matmul", [[[1, 2]], [[3, 4]], [5]], {"transpose_b": True}, [[16]]),
]
# fmt: on


@pytest.mark.parametrize(("kind", "operands", "attrs", "results"), SHAPES)
def test_shapes(kind, operands, attrs, results):
    count = len(results.split())
    node = applied(kind, operands, attrs, count)
    assert " ".join(format_shape(node.output(index).shape) for index in range(count)) == results


@pytest.mark.parametrize(("kind", "operands", "attrs", "message"), MISMATCHES)
def test_mismatches(kind, operands, attrs, message):
    with pytest.raises(ModelError, match=message):
        applied(kind, operands, attrs)


@pytest.mark.parametrize(("kind", "operands", "attrs", "value"), VALUES)
def test_values(kind, operands, attrs, value):
    net = Net()
    y = net.op(kind, *map(net.constant, operands), **attrs)
    assert np.array_equal(net.sized(y).main.tensors[y].data.array(), value)


@pytest.mark.parametrize(
    ("kind", "operands", "attrs", "macs"),
    [
        ("conv", "[1,4,5,5] [6,2,3,3]", CONV, 6 * 3 * 3 * 2 * 3 * 3),
        ("conv_transpose", "[1,4,5] [4,3,2]", TRANSPOSED, 4 * 5 * 3 * 2),
        ("matmul", "[7,2,3] [3,4]", {}, 7 * 2 * 3 * 4),
        ("dense", "[2,4] [5,4]", {}, 2 * 4 * 5),
    ],
)
def test_multiply_accumulates(kind, operands, attrs, macs):
    assert OPERATORS[kind].macs(applied(kind, operands, attrs)) == macs


@pytest.mark.parametrize("kind", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"])
@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize("order", [1, -1])
def test_a_comparison_with_a_bound_is_decided_only_if_every_run_agrees(kind, number, order):
    net = Net()
    truth = net.op(kind, *[net.op("size", operand(net, "<=2")), net.constant(number)][::order])
    dims = net.op("select", truth, net.constant([3]), net.constant([7]))
    y = net.op("fill", params={"shape": dims})
    outcomes = {bool(getattr(np, kind)(*[size, number][::order])) for size in range(3)}
    expected = "[<=7]" if len(outcomes) > 1 else "[3]" if True in outcomes else "[7]"
    assert format_shape(net.sized(y).main.tensors[y].shape) == expected


@pytest.mark.parametrize(("padding", "before", "after"), [("same", 0, 1), ("same_lower", 1, 0), ("valid", 0, 0)])
def test_where_a_window_is_padded(padding, before, after):
    node = applied("conv", "[1,1,8] [1,1,3]", {**CONV, "strides": (2,), "padding": padding})
    (slide,) = OPERATORS["conv"].window(node).slides
    assert (slide.before, slide.after) == (before, after)


@pytest.mark.parametrize(
    ("sizes", "position", "joined"),
    [([2, 2, 2], None, "[8,3]"), (4, -1, "[8,3]"), ([1, 5], 0, "[7,3]"), ([1, 5], None, "[<=11,3]")],
)
def test_a_sequence_with_one_of_its_items_again(sizes, position, joined):
    net = Net()
    parts = net.op("sequence_split", net.input("x", (6, 3)), params={"sizes": net.constant(sizes)}, axis=0)
    position = net.input("position", (), "int64") if position is None else net.constant(position)
    item = net.op("sequence_at", parts, params={"position": position})
    y = net.op("sequence_join", net.op("sequence_insert", parts, item), axis=0)
    assert format_shape(net.sized(y).main.tensors[y].shape) == joined
