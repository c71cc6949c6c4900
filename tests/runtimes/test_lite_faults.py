"""The faults of MindSpore Lite 2.0.0 that the export keeps clear of or that the docs name, each in a smallest file.

These files are written by hand. A test that fails here means that the runtime has been put right.
"""

import numpy as np
import pytest

from tests.runtimes.exporting import Trial, failures
from tests.support.ms_files import MetaGraph

FAULTS = {}


def fault(function):
    """A function adds nodes to a graph, and gives its inputs with their values, its output and the right value."""
    FAULTS[function.__name__] = function
    return function


def one_node(name, primitive, x, right, *constants, **fields):
    def build(graph):
        fed = graph.tensor("x", np.shape(x), np.asarray(x).dtype.name)
        others = (graph.constant(value, np.asarray(value).dtype.name) for value in constants)
        return {fed: x}, graph.node(primitive, fed, *others, name="y", **fields), right

    FAULTS[name] = build


def floats(*values, times=1):
    return np.float32(values * times)


_NEGATIVE = -np.arange(1, 7, dtype="float32").reshape(2, 3)
one_node("max_of_negatives", "ReduceFusion", _NEGATIVE, _NEGATIVE[0], np.int32([0]), mode=1)
one_node("halves_in_a_short_tensor", "Round", floats(0.5, 2.5), floats(0, 2))
one_node("sub_with_an_activation", "SubFusion", floats(1), floats(0), floats(2), activation_type=1)
one_node("div_with_an_activation", "DivFusion", floats(1), floats(0), floats(-2), activation_type=1)
one_node("floor_div_of_integers", "FloorDiv", np.int32([-7]), np.int32([-4]), np.int32([2]))
one_node("clip_to_inputs", "Clip", floats(-3, 1, 3), floats(-2, 1, 2), floats(-2), floats(2))
one_node("softplus_of_much", "Activation", floats(200, times=16), floats(200, times=16), activation_type=9)
one_node(
    "gelu_of_much", "Activation", floats(400, times=16), floats(400, times=16), activation_type=19, approximate=True
)
one_node("tanh_of_very_much", "Activation", floats(1e7, times=32), floats(1, times=32), activation_type=10)
one_node("exp_that_overflows", "ExpFusion", floats(200, times=16), floats(np.inf, times=16))
one_node("log_of_zero", "Log", floats(0, times=32), floats(-np.inf, times=32))
one_node("log_of_a_negative", "Log", floats(-1, times=32), floats(np.nan, times=32))
one_node("root_of_a_negative", "Sqrt", floats(-1), floats(np.nan))
_PIXEL = floats(1, 2, 3).reshape(1, 1, 1, 3)
one_node("lrn_of_few_channels", "LRN", _PIXEL, _PIXEL / floats(6, 15, 14), depth_radius=1, bias=1, alpha=1, beta=1)
_WINDOW = {"format": 1, "kernel_size": (1, 1), "stride": (1, 1), "dilation": (1, 1), "group": 1}
one_node(
    "kernel_far_wider_than_the_image",
    "Conv2DFusion",
    np.ones((1, 1, 1, 1), "float32"),
    np.ones((1, 1, 2, 1), "float32"),
    np.ones((1, 1, 5, 1), "float32"),
    **_WINDOW | {"kernel_size": (1, 5), "pad_list": (0, 0, 4, 1)},
)


@fault
def transpose_of_a_square_before_a_reshape(graph):
    x, values = graph.tensor("x", (2, 2)), floats(1, 2, 3, 4).reshape(2, 2)
    turned = graph.node("Transpose", graph.node("Neg", x), graph.constant([1, 0], "int32"))
    return {x: values}, graph.node("Reshape", turned, graph.constant([4], "int32"), name="y"), -values.T.ravel()


@fault
def convolution_after_a_transpose_that_looks_like_a_layout(graph):
    x, values = graph.tensor("x", (1, 2, 1, 3)), np.ones((1, 2, 1, 3), "float32")
    turned = graph.node("Transpose", x, graph.constant([0, 3, 1, 2], "int32"))
    y = graph.node("Conv2DFusion", turned, graph.constant(np.ones((1, 1, 1, 1))), name="y", **_WINDOW)
    return {x: values}, y, values.transpose(0, 3, 1, 2)


def _int8(graph, name, dims, scale=1.0, zero_point=0, value=None):
    params = [{"scale": scale, "zeroPoint": zero_point, "inited": True}]
    if value is None:
        return graph.tensor(name, dims, "int8", quantParams=params)
    return graph.constant(np.reshape(value, dims), "int8", name, quantParams=params)


@fault
def int8_mul_with_an_activation(graph):
    x, y = _int8(graph, "x", (2,)), _int8(graph, "y", (2,))
    graph.node("MulFusion", x, x, outputs=[y], activation_type=3)
    return {x: np.int8([2, 3])}, y, np.int8([4, 6])


@fault
def int8_add_with_a_scalar_first(graph):
    x, y = _int8(graph, "x", (32,)), _int8(graph, "y", (32,))
    graph.node("AddFusion", _int8(graph, "scalar", (), 4.0, value=[6]), x, outputs=[y])
    return {x: np.full(32, 8, "int8")}, y, np.full(32, 32, "int8")


@fault
def int8_leaky_relu_with_a_zero_point(graph):
    x, y = _int8(graph, "x", (1,), zero_point=-100), _int8(graph, "y", (1,))
    graph.node("Activation", x, outputs=[y], activation_type=5, alpha=0.5)
    return {x: np.int8([-60])}, y, np.int8([40])


@fault
def int8_transposed_convolution_by_channel(graph):
    x, y = _int8(graph, "x", (1, 1, 1, 1)), _int8(graph, "y", (1, 1, 1, 2))
    weights = graph.constant([[[[10, 10]]]], "int8", quantParams=[{"scale": 1.0}, {"scale": 3.0}])
    graph.node("Conv2dTransposeFusion", x, weights, outputs=[y], in_channel=1, out_channel=2, **_WINDOW)
    return {x: np.int8([[[[2]]]])}, y, np.int8([[[[20, 60]]]])


def _trial(name, build, folder):
    graph = MetaGraph()
    feeds, y, right = build(graph)
    graph.subgraph("main", list(feeds), [y])
    (path := folder / f"{name}.ms").write_bytes(graph.build(list(feeds), [y]))
    return Trial(name, path, list(feeds.values()), [right])


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    def sound(graph):
        x = graph.tensor("x", (2,))
        return {x: floats(1, -3)}, graph.node("AddFusion", x, x, name="y", activation_type=1), floats(2, 0)

    folder = tmp_path_factory.mktemp("faults")
    return failures([_trial(name, build, folder) for name, build in {"sound": sound, **FAULTS}.items()])


def test_a_file_written_in_this_way_runs(found):
    assert "sound" not in found


REFUSED = {
    "kernel_far_wider_than_the_image",
    "root_of_a_negative",
    "convolution_after_a_transpose_that_looks_like_a_layout",
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_runtime_is_at_fault(name, found):
    assert ("instead of" in found[name]) != (name in REFUSED), found[name]
