"""What a GraphDef's nodes mean."""

import numpy as np
import pytest

from groupinfo.errors import ModelError, OpenInputsError, UsageError
from groupinfo.graph import Role
from groupinfo.graph.dims import format_shape
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read
from groupinfo.schemas.tensorflow import messages
from sample_graphs.builders.graphdef import FLOAT, INT, Dims, Graph, Type


def sized(graph, **bindings):
    return infer(read(graph.message), Bindings(**bindings))


def shape(graph, name, **bindings):
    return format_shape(sized(graph, **bindings).all_tensors()[name].shape)


@pytest.mark.parametrize(
    "fields, values",
    [
        ({"dtype": "DT_INT32", "int_val": [1, 7]}, [1, 7, 7, 7]),
        ({"dtype": "DT_FLOAT"}, [0, 0, 0, 0]),
        ({"dtype": "DT_HALF", "half_val": [0x3C00, 0xC000]}, [1, -2, -2, -2]),
        ({"dtype": "DT_QINT8", "int_val": [-3]}, [-3] * 4),
        ({"dtype": "DT_INT16", "tensor_content": b"\1\0\2\0\3\0\xff\xff"}, [1, 2, 3, -1]),
    ],
)
def test_the_spellings_of_a_constant(fields, values):
    graph = Graph()
    stored = messages.TensorProto(tensor_shape={"dim": [{"size": 4}]}, **fields)
    graph.node("Const", name="c", value={"tensor": stored})
    assert read(graph.message).main.tensors["c:0"].data.array().tolist() == values


def test_an_empty_shape_is_a_scalar_only_in_newer_files():
    graph = Graph()
    graph.node("Relu", graph.placeholder("x", ()), name="y")
    assert shape(graph, "y:0") == "[]"
    graph.message.ClearField("versions")
    with pytest.raises(OpenInputsError, match="x:0"):
        sized(graph)


def test_nodes_come_in_any_order():
    graph = Graph()
    graph.node("Tanh", "a", "^a", name="b")
    graph.node("Relu", "x:0", name="a")
    graph.placeholder("x", (3,))
    assert [op.name for op in sized(graph).main.ops] == ["a", "b"]


def test_a_shape_that_contradicts_the_graph():
    graph = Graph()
    graph.node("MatMul", graph.placeholder("x", (1, -1)), graph.constant(np.ones((4, 2)), "float32"), name="y")
    assert shape(graph, "y:0", shapes={"x": (1, 4)}) == "[1,2]"
    with pytest.raises(UsageError, match=r"contradict the graph at y \(MatMul"):
        sized(graph, shapes={"x": (1, 5)})


def vendor_graph(**attrs):
    graph = Graph()
    x = graph.placeholder("x", (1, 4))
    graph.node("Relu", graph.node("Vendor", x, name="v", **attrs), name="y", T=Type("float16"))
    graph.node("Relu", x, name="beside")
    return graph


def test_an_unknown_operator_hides_only_what_follows_from_it():
    tensors = sized(vendor_graph()).main.tensors
    assert tensors["beside:0"].nbytes == 16
    assert tensors["y:0"].nbytes is None
    assert "Vendor has no size rule; give --shape v:0=" in tensors["y:0"].note
    assert sized(vendor_graph(), shapes={"v": (3,)}).main.tensors["y:0"].nbytes == 6


def test_a_stored_shape_holds_until_the_input_changes():
    graph = vendor_graph(_output_shapes=[Dims((1, 8))])
    assert shape(graph, "y:0") == "[1,8]"
    assert shape(graph, "y:0", shapes={"x": (1, 6)}) == "?"
    graph.message.node[0].attr["_output_shapes"].list.shape.add(dim=[{"size": 1}, {"size": 2}])
    assert shape(graph, "y:0") == "?"


def training_graph():
    graph = Graph()
    weights = graph.node("VariableV2", name="w", dtype=FLOAT, shape=Dims((4, 2)))
    graph.node("Assign", weights, graph.node("RandomUniform", graph.constant([4, 2])), name="initialise")
    y = graph.node("MatMul", graph.placeholder("x", (1, 4)), graph.node("Identity", weights), name="y")
    gradient = graph.node("MatMul", "x", y, name="gradient", transpose_a=True)
    graph.node("ApplyGradientDescent", weights, graph.constant(0.1, "float32"), gradient, name="train")
    return graph


def test_a_variable_is_state_while_training_and_a_weight_in_the_forward_pass():
    whole, forward = sized(training_graph()).main, sized(training_graph(), outputs=["y"]).main
    assert "initialise" not in {op.name for op in whole.ops}
    assert whole.tensors["w:0"].role is Role.STATE
    assert forward.tensors["w:0"].role is Role.CONSTANT
    assert "gradient:0" not in forward.tensors


def test_a_variable_that_a_function_writes_is_state():
    graph, body = Graph(), Graph()
    body.node("AssignVariableOp", body.node("Identity", "handle", name="alias") + ":output:0", "value")
    store = graph.define("store", body, {"handle": "resource", "value": "float32"}, ["value"])
    handle = graph.node("VarHandleOp", name="v", dtype=FLOAT, shape=Dims((5,)))
    graph.node("StatefulPartitionedCall", handle, graph.placeholder("x", (5,)), f=store, Tout=[FLOAT])
    variable = sized(graph).main.tensors["v:0"]
    assert (variable.role, variable.nbytes) == (Role.STATE, 20)


def test_a_function_is_sized_for_each_call_and_names_results_by_their_output():
    graph, body = Graph(), Graph()
    body.node("TopKV2", "a", body.constant(2, name="k") + ":output:0", name="top")
    body.node("Neg", "top:indices:0", name="neg")
    best = graph.define("best", body, {"a": "float32"}, ["neg:y:0"])
    graph.node("PartitionedCall", graph.placeholder("x", (3, 9)), name="first", f=best, Tout=[INT])
    graph.node("best", graph.placeholder("y", (9,)), name="second")
    tensors = sized(graph).main.tensors
    assert [(tensors[name].shape, tensors[name].dtype) for name in ("first:0", "second:0", "first/top:0")] == [
        ((3, 2), "int32"),
        ((2,), "int32"),
        ((3, 2), "float32"),
    ]


def repeating(graph, times):
    body = Graph()
    body.node("Tile", "a", body.constant([times], name="times") + ":output:0", name="tile")
    return graph.define(f"times_{times}", body, {"a": "float32"}, ["tile:output:0"])


@pytest.mark.parametrize("index, expected", [(None, "[<=12]"), (1, "[8]"), (7, "[12]")])
def test_a_case_is_bounded_unless_its_index_is_known(index, expected):
    graph = Graph()
    selector = graph.placeholder("i", (), "int32") if index is None else graph.constant(index)
    branches = [repeating(graph, times) for times in (1, 2, 3)]
    graph.node("Case", selector, graph.placeholder("x", (4,)), name="y", branches=branches, Tout=[FLOAT])
    assert shape(graph, "y:0") == expected


@pytest.mark.parametrize("default, expected", [(None, "[<=8]"), (False, "[4]"), (True, "[8]")])
def test_switch_and_merge(default, expected):
    graph = Graph()
    if default is None:
        condition = graph.placeholder("training", (), "bool")
    else:
        condition = graph.node("PlaceholderWithDefault", graph.constant(default, "bool"))
    graph.node("Identity", graph.node("Switch", condition, condition), name="switch_f")
    graph.node("Switch", graph.placeholder("x", (4,)), condition, name="s")
    graph.node("Merge", "s:0", graph.node("Tile", "s:1", graph.constant([2])), name="y")
    assert shape(graph, "y:0") == expected
    assert sized(graph).main.outputs == ("y:0",)


def frame(limit):
    """while i < limit: i, rows = i + 1, concat([rows, x])"""
    graph = Graph()
    x = graph.placeholder("x", (2, 3))

    def entered(value):
        return graph.node("Enter", value, frame_name="loop")

    graph.node("Merge", entered(graph.constant(0)), "next_i", name="i")
    graph.node("Merge", entered(x), "next_rows", name="rows")
    limit = graph.placeholder("limit", (), "int32") if limit is None else graph.constant(limit)
    going_on = graph.node("LoopCond", graph.node("Less", "i", entered(limit)))
    i, rows = (graph.node("Switch", name, going_on) for name in ("i", "rows"))
    graph.node("NextIteration", graph.node("Add", f"{i}:1", graph.constant(1)), name="next_i")
    graph.node("NextIteration", graph.concat([f"{rows}:1", entered(x)], 0, "longer"), name="next_rows")
    graph.node("Relu", graph.node("Exit", rows), name="y")
    return graph


def test_a_frame_is_a_loop():
    assert (shape(frame(4), "y:0"), shape(frame(4), "longer:0")) == ("[10,3]", "[<=10,3]")
    assert shape(frame(None), "y:0") == "[?,3]"


def test_a_frame_without_its_condition_is_refused():
    graph = frame(4)
    next(node for node in graph.message.node if node.op == "LoopCond").op = "Identity"
    with pytest.raises(ModelError, match="the loop loop is malformed"):
        sized(graph)


def test_a_queue_says_what_it_holds():
    graph = Graph()
    queue = graph.node("FIFOQueueV2", shapes=[Dims((28, 28)), Dims(())])
    graph.node("QueueDequeueManyV2", queue, graph.constant(8), name="batch", component_types=[FLOAT, INT])
    assert (shape(graph, "batch:0"), shape(graph, "batch:1")) == ("[8,28,28]", "[8]")


def test_a_stored_picture_stands_for_the_input():
    graph = Graph()
    graph.node("Const", name="jpeg", value={"tensor": {"dtype": "DT_STRING"}})
    batch = graph.node("ExpandDims", graph.node("DecodeJpeg", "jpeg", channels=3), graph.constant(0))
    graph.node("ResizeBilinear", batch, graph.constant([299, 299]), name="y")
    resized = sized(graph).main.tensors["y:0"]
    assert (resized.shape, resized.role) == ((1, 299, 299, 3), Role.ACTIVATION)


def test_a_growing_tensor_array_says_why_it_has_no_size():
    graph = Graph()
    array = graph.node("TensorArrayV3", graph.constant(0), name="array", dtype=FLOAT, dynamic_size=True)
    index, x = graph.placeholder("i", (), "int32"), graph.placeholder("x", (3,))
    graph.node("TensorArrayWriteV3", array, index, x, "array:1", name="flow")
    assert "array (TensorArrayV3) grows as it is written to" in sized(graph).main.tensors["flow:0"].note
