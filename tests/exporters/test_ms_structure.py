"""What MindSpore's own exporter does with an ANF graph, and the faults of it that we do not have."""

import numpy as np
import pytest

from groupinfo.errors import ExportError
from groupinfo.graph import Data, Quantization, Role
from groupinfo.inference import infer
from groupinfo.readers import read
from groupinfo.schemas import ms
from sample_graphs.builders.mindir import FUNCTION, MONAD, ModelBuilder
from tests.support.ms_files import Exported
from tests.support.networks import Net


@pytest.fixture
def model():
    return ModelBuilder()


def _exported(model):
    return Exported(infer(read(model.proto)))


def _members(file, subgraph):
    return [file.nodes[index] for index in subgraph.nodeIndices]


def test_nodes_are_in_order_with_their_names_and_primitives(model):
    graph = model.main
    graph.returns(graph.op("Neg", graph.op("Exp", graph.op("Tanh", graph.input("x", (2,))))))
    file = _exported(model)
    assert file.types == ["Activation", "ExpFusion", "Neg"]
    assert [node.name for node in file.nodes] == [node.domain for node in graph.proto.node]
    assert [node.inputIndex for node in file.nodes[1:]] == [node.outputIndex for node in file.nodes[:-1]]
    assert file.graph.fmkType == 3


def test_a_node_has_its_device_type_or_minus_one(model):
    graph = model.main
    y = graph.op("Exp", graph.input("x", (2,)))
    graph.proto.node[-1].node_attr.add(name="device_type", i=2)
    graph.returns(graph.op("Neg", y))
    assert [node.deviceType for node in _exported(model).nodes] == [2, -1]


def test_what_the_result_does_not_need_is_left_out(model):
    graph = model.main
    x = graph.input("x", (2,))
    graph.op("Tanh", x)
    graph.returns(graph.op("Neg", x))
    assert _exported(model).types == ["Neg"]


def test_depend_leaves_no_node_and_its_second_operand_comes_first(model):
    graph = model.main
    x = graph.input("x", (2,))
    graph.returns(graph.op("Exp", graph.op("Depend", x, graph.op("Neg", x))))
    file = _exported(model)
    assert file.types == ["Neg", "ExpFusion"]
    assert file.nodes[1].inputIndex == file.graph.inputIndex


def test_depend_on_the_result_keeps_its_second_operand(model):
    graph = model.main
    x = graph.input("x", (2,))
    y = graph.op("Exp", x)
    graph.returns(graph.op("Depend", y, graph.op("Neg", x)))
    file = _exported(model)
    assert sorted(file.types) == ["ExpFusion", "Neg"]
    assert file.graph.outputIndex == file.of_type("ExpFusion")[0].outputIndex


def test_make_tuple_leaves_no_node_and_its_items_become_inputs(model):
    graph = model.main
    a, b = graph.input("a", (1, 2)), graph.input("b", (1, 3))
    graph.returns(graph.op("Concat", [b, a, b], 1, shape=(1, 8), dtype="float32"))
    file = _exported(model)
    assert file.types == ["Concat"]
    assert file.names(file.nodes[0].inputIndex) == ["net:b", "net:a", "net:b"]


def test_tuple_get_item_leaves_no_node_and_picks_a_result(model):
    graph = model.main
    halves = graph.op("Split", graph.input("x", (4,)), 0, 2, shape=[(2,), (2,)])
    graph.returns(graph.op("Neg", graph.item(halves, 1)))
    split, neg = _exported(model).nodes
    assert neg.inputIndex == split.outputIndex[1:]


def test_a_weight_is_one_constant_however_often_it_is_read(model):
    graph, values = model.main, np.float32([1, 2])
    x, weight = graph.input("x", (2,)), graph.weight("w", values)
    graph.returns(graph.op("Maximum", graph.op("Sub", x, graph.op("Load", weight, MONAD)), weight))
    file = _exported(model)
    (index,) = {node.inputIndex[1] for node in file.nodes}
    assert (file.tensors[index].name, file.tensors[index].nodeType) == ("net:w", ms.CONSTANT_TENSOR)
    assert file.array(index).tolist() == [1, 2]
    assert [tensor.data for at, tensor in enumerate(file.tensors) if at != index] == [None] * 3


def test_return_gives_the_outputs_in_its_order(model):
    graph = model.main
    x = graph.input("x", (2,))
    first, second = graph.op("Exp", x), graph.op("Neg", x)
    graph.returns([second, first])
    file = _exported(model)
    assert file.names(file.graph.outputIndex) == [second.name, first.name]
    assert file.subgraphs[0].outputIndices == file.graph.outputIndex
    assert len(file.nodes) == 2


def test_an_output_that_is_a_parameter_is_kept(model):
    graph = model.main
    x, weight = graph.input("x", (2,)), graph.weight("w", np.float32([1, 2]))
    y = graph.op("Neg", x)
    graph.returns([x, weight, y, y])
    file = _exported(model)
    makers = {node.outputIndex[0]: node for node in file.nodes}
    sources = [makers[index].inputIndex[0] for index in file.graph.outputIndex]
    assert (sources[0], sources[3]) == (file.graph.inputIndex[0], file.graph.outputIndex[2])
    assert file.array(sources[1]).tolist() == [1, 2]
    assert len(set(file.names(file.graph.outputIndex))) == 4


def _calling_twice(model, *others):
    graph, function = model.main, model.function("layer")
    inputs = [function.input(name, (2,)) for name in "xw"[: 1 + bool(others)]]
    function.returns(function.op("Tanh", function.op("Mul", inputs[0], inputs[-1])))
    y = graph.input("x", (2,))
    for index in range(2):
        y = graph.op(function.function, y, *others[index : index + 1])
    graph.returns(y)
    return _exported(model)


def test_a_called_graph_is_one_subgraph_behind_partials(model):
    file = _calling_twice(model)
    assert [subgraph.name for subgraph in file.subgraphs] == ["subgraph_0_net", "subgraph_1_layer"]
    assert {node.fields["sub_graph_index"] for node in file.of_type("PartialFusion")} == {1}
    assert (len(file.of_type("Call")), len(file.of_type("MulFusion"))) == (2, 1)


def test_calls_with_different_weights_share_a_subgraph(model):
    weights = [model.main.weight(name, np.float32([index, 2])) for index, name in enumerate("vw")]
    file = _calling_twice(model, *weights)
    assert [len(subgraph.inputIndices) for subgraph in file.subgraphs] == [1, 2]
    assert all(file.tensors[index].data is None for index in file.of_type("MulFusion")[0].inputIndex)


def test_calls_with_different_shapes_have_a_subgraph_each():
    function, net = Net("flat"), Net()
    flat = net.define(function, function.op("reshape", function.input("x"), shape=(-1,)))
    file = Exported(net.sized(*(net.call(flat, net.input(f"x{size}", (2, size))) for size in (3, 4, 3))))
    assert [file.tensors[subgraph.outputIndices[0]].dims for subgraph in file.subgraphs[1:]] == [(6,), (8,)]


def test_only_the_main_graph_gives_the_outputs_of_the_model(model):
    file = _calling_twice(model)
    main, called = file.subgraphs
    assert (file.graph.inputIndex, file.graph.outputIndex) == (main.inputIndices, main.outputIndices)
    assert len(called.outputIndices) == 1
    assert called.outputIndices == _members(file, called)[-1].outputIndex != main.outputIndices


def test_each_subgraph_lists_its_own_nodes_and_tensors(model):
    file = _calling_twice(model)
    assert sorted(index for subgraph in file.subgraphs for index in subgraph.nodeIndices) == list(
        range(len(file.nodes))
    )
    assert sorted(i for subgraph in file.subgraphs for i in subgraph.tensorIndices) == list(range(len(file.tensors)))
    for subgraph in file.subgraphs:
        known = {*subgraph.inputIndices, *(index for index in subgraph.tensorIndices if file.tensors[index].data)}
        for node in _members(file, subgraph):
            assert known >= set(node.inputIndex)
            known.update(node.outputIndex)
        assert known == set(subgraph.tensorIndices)


def test_a_partial_never_stands_alone(model):
    file = _calling_twice(model)
    makers = {node.outputIndex[0]: node for node in file.nodes}
    for call in file.of_type("Call"):
        (switch,) = (makers[index] for index in call.inputIndex)
        assert (switch.type, call.fields["is_tail_call"]) == ("Switch", False)
        assert [makers[index].type for index in switch.inputIndex[1:]] == ["PartialFusion"] * 2


def test_subgraphs_are_numbered_depth_first_by_first_mention(model):
    graph, (inner, true, false) = model.main, map(model.function, ("inner", "true", "false"))
    inner.returns(inner.op("Exp", inner.input("x", (2,))))
    true.returns(true.op(inner.function, true.input("x", (2,))))
    false.returns(false.op("Neg", false.input("x", (2,))))
    x, condition = graph.input("x", (2,)), graph.input("condition", (), "bool")
    sides = [graph.op("Partial", side.function, x, shape=FUNCTION) for side in (true, false)]
    graph.returns(graph.op(graph.op("Switch", condition, *sides, shape=FUNCTION), shape=(2,), dtype="float32"))
    names = [subgraph.name for subgraph in _exported(model).subgraphs]
    assert names[:4] == ["subgraph_0_net", "subgraph_1_true", "subgraph_2_inner", "subgraph_3_false"]


def test_a_loop_is_a_header_and_a_step_that_call_each_other():
    net, condition, body = Net(), Net("condition"), Net("body")
    goes_on = net.define(condition, condition.op("less", condition.input("x"), condition.constant(9, dtype="float32")))
    file = Exported(
        net.sized(*net.loop(goes_on, net.define(body, body.op("exp", body.input("x"))), net.input("x", ())))
    )
    members = [_members(file, subgraph) for subgraph in file.subgraphs]
    callees = [[node.fields["sub_graph_index"] for node in nodes if node.type == "PartialFusion"] for nodes in members]
    assert callees == [[1], [2, 3], [1], []]
    assert [node.fields["is_tail_call"] for node in file.of_type("Call")] == [False, True, True]


def _quantized_conv(net):
    x = net.declare("stored", None, "int8", quantization=Quantization((0.5,), (-3,)))
    net.op("quantize", net.input("x", (1, 2, 2, 1)), name=x)
    weights = net.constant([[[[3]]], [[[-4]]]], dtype="int8", quantization=Quantization((0.25, 0.125), (0, 0)))
    bias = net.constant([7, -8], dtype="int32", quantization=Quantization((0.125, 0.0625), (0, 0)))
    y = net.declare("y", None, "int8", quantization=Quantization((2.0,), (5,)))
    net.op("conv", x, weights, bias, name=y, channels_last=True, filter_layout="OSI")
    return Exported(net.sized(net.op("dequantize", y)))


def test_quantisation_parameters_go_to_inputs_weights_and_results():
    file = _quantized_conv(Net())
    (conv,) = file.of_type("Conv2DFusion")
    grids = [file.grid(index) for index in (*conv.inputIndex, *conv.outputIndex)]
    assert grids == [[(0.5, -3)], [(0.25, 0), (0.125, 0)], [(0.125, 0), (0.0625, 0)], [(2.0, 5)]]
    assert [file.array(index).ravel().tolist() for index in conv.inputIndex[1:]] == [[3, -4], [7, -8]]


def test_a_fully_quantised_node_gives_int8_unless_it_converts_to_float():
    file = _quantized_conv(Net())
    results = [
        (node.type, node.quantType, ms.DTYPES[file.tensors[node.outputIndex[0]].dataType]) for node in file.nodes
    ]
    assert results == [("QuantDTypeCast", 0, "int8"), ("Conv2DFusion", 5, "int8"), ("QuantDTypeCast", 0, "float32")]


def test_a_failure_in_a_called_graph_fails_the_export(model):
    graph, function = model.main, model.function("layer")
    function.returns(function.op("Atan", function.input("x", (2,))))
    graph.returns(graph.op("Neg", graph.op(function.function, graph.input("x", (2,)))))
    with pytest.raises(ExportError, match="Atan"):
        _exported(model)


def test_a_failure_over_quantisation_fails_the_export():
    net = Net()
    net.declare("y", None, "int16", quantization=Quantization((0.5,), (0,)))
    with pytest.raises(ExportError, match="does not quantise to int16"):
        Exported(net.sized(net.op("quantize", net.op("neg", net.input("x", (2,))), name="y")))


def test_a_weight_that_is_not_there_fails_the_export():
    net = Net()
    weight = net.declare("w", (2,), role=Role.CONSTANT, data=Data.absent("w is elsewhere"))
    with pytest.raises(ExportError, match="w is elsewhere"):
        Exported(net.sized(net.op("add", net.input("x", (2,)), weight)))
