"""What the .ms export makes of a model: folding, layout, fusing, edges, refusals and the stored plan."""

import io
import itertools

import numpy as np
import pytest

from groupinfo.errors import ExportError
from groupinfo.exporters.ms import CustomNode, write_ms
from groupinfo.graph import Call, Open
from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from groupinfo.schemas import ms
from groupinfo.tiling import tile
from sample_graphs.builders import graphdef, onnx
from tests.support import SAMPLES
from tests.support.ms_files import Exported
from tests.support.networks import Net

NAMES = ["inception.pb", "npu_sliced.pb", "fire.onnx", "detector_int8.tflite", "residual.mindir", "segmenter.ms"]
NCHW = {"channels_last": False, "filter_layout": "OIS"}


def _sample(name, **bindings):
    return infer(read(SAMPLES / name), Bindings(**bindings))


def _read_back(file, folder):
    (path := folder / "model.ms").write_bytes(file.data)
    return infer(read(path))


def _group_sizes(model):
    return sorted((group.kind, group.nbytes) for group in find_groups(model) if not group.shape_arithmetic)


def _edges(model):
    main = model.main
    return [(name, main.tensors[name].shape, main.tensors[name].dtype) for name in (*main.inputs, *main.outputs)]


@pytest.mark.parametrize("name", NAMES)
def test_reading_an_export_back_gives_the_edges_and_the_groups_of_its_source(name, tmp_path):
    model = _sample(name)
    exported = _read_back(Exported(model), tmp_path)
    assert _edges(exported) == _edges(model)
    assert _group_sizes(exported) == _group_sizes(model)


def test_the_same_model_gives_the_same_bytes():
    assert Exported(_sample("fire.onnx")).data == Exported(_sample("fire.onnx")).data


def test_a_batch_norm_and_an_activation_go_into_the_convolution():
    net, rng = Net(), np.random.default_rng(0)
    weights = rng.normal(size=(3, 2, 1, 1)).astype("float32")
    bias, scale, offset, mean, variance = statistics = rng.uniform(0.5, 2, (5, 3)).astype("float32")
    y = net.op("conv", net.input("x", (1, 2, 4, 5)), net.constant(weights), net.constant(bias), name="conv", **NCHW)
    y = net.op("batch_norm", y, *map(net.constant, statistics[1:]), axis=1, epsilon=0.25)
    file = Exported(net.sized(net.op("relu6", y, name="y")))
    assert file.types == ["Transpose", "Conv2DFusion", "Transpose"]
    conv, factor = file.nodes[1], scale / np.sqrt(variance + 0.25)
    assert (conv.name, conv.fields["activation_type"]) == ("conv", 3)
    assert np.allclose(file.array(conv.inputIndex[1])[:, 0, 0], weights[:, :, 0, 0] * factor[:, None])
    assert np.allclose(file.array(conv.inputIndex[2]), (bias - mean) * factor + offset)


def test_a_result_with_another_reader_is_not_fused_away():
    net = Net()
    y = net.op("matmul", net.input("x", (1, 2)), net.weight((2, 2)))
    assert Exported(net.sized(net.op("relu", y), y)).types == ["MatMulFusion", "Activation"]


@pytest.mark.parametrize("name", ["fire.onnx", "residual.mindir", "segmenter.ms"])
def test_an_nchw_network_has_a_transpose_at_its_input_only(name):
    file = Exported(_sample(name))
    assert [node.inputIndex[0] for node in file.of_type("Transpose")] == list(file.graph.inputIndex)
    assert {tensor.format for tensor in file.tensors} == {ms.NHWC}


def test_constants_and_shape_arithmetic_are_folded():
    net = Net()
    x = net.input("x", (2, 3))
    size = net.op("cast", net.op("size", x), name=net.declare("size"))
    file = Exported(
        net.sized(net.op("maximum", x, net.op("sqrt", net.op("add", size, net.constant(3, dtype="float32")))))
    )
    assert file.types == ["Maximum"]
    assert file.array(file.nodes[0].inputIndex[1]) == 3


def test_a_spelt_out_layer_norm_is_one_node():
    net, rows = Net(), {"axes": (-1,), "keep_dims": True}
    x = net.input("x", (2, 3))
    centred = net.op("sub", x, net.op("reduce_mean", x, **rows))
    variance = net.op(
        "add", net.op("reduce_mean", net.op("square", centred), **rows), net.constant(0.5, dtype="float32")
    )
    y = net.op("mul", net.weight((3,)), net.op("div", centred, net.op("sqrt", variance)))
    (node,) = Exported(net.sized(net.op("add", y, net.weight((3,))))).nodes
    assert (node.type, node.fields["epsilon"], node.fields["begin_norm_axis"]) == ("LayerNormFusion", 0.5, 1)


def test_an_open_batch_stays_open_unless_a_shape_is_given():
    for bindings, batch in (({}, -1), ({"shapes": {"image": (2, 3, 96, 96)}}, 2)):
        file = Exported(_sample("fire.onnx", **bindings))
        edges = [file.tensors[index].dims for index in (*file.graph.inputIndex, *file.graph.outputIndex)]
        assert edges == [(batch, 3, 96, 96), (batch, 10)]
        assert ["stays open" in note for note in file.report.notes] == [True] * (batch == -1)


def test_a_batch_that_an_operator_needs_is_fixed_and_the_report_says_so():
    net = Net()
    file = Exported(net.sized(net.op("reverse", net.input("x", (Open(), 3)), axes=(0, 1))))
    assert file.tensors[file.graph.inputIndex[0]].dims == (1, 3)
    assert "the batch of x is fixed at 1" in file.report.notes[0]


def test_int64_stays_at_the_edges_only():
    net = Net()
    file = Exported(net.sized(net.op("add", net.input("x", (2,), "int64"), net.constant([1, 2], dtype="int64"))))
    types = [ms.DTYPES[file.tensors[node.outputIndex[0]].dataType] for node in file.nodes]
    assert (file.types, types) == (["Cast", "AddFusion", "Cast"], ["int32", "int32", "int64"])


def test_an_integer_that_does_not_fit_is_refused():
    net = Net()
    with pytest.raises(ExportError, match="big holds integers that do not fit"):
        Exported(net.sized(net.op("add", net.input("x", (1,), "int64"), net.constant([2**40], "big"))))


def test_the_report_names_an_edge_whose_type_changes():
    net = Net()
    notes = Exported(net.sized(net.op("neg", net.input("x", (2,), "float16"), name="y"))).report.notes
    assert [note.partition(",")[0] for note in notes] == [
        "x is float32 instead of float16",
        "y is float32 instead of float16",
    ]


def test_external_weights_are_read(tmp_path):
    graph = onnx.Graph()
    y = graph.node("Max", graph.input("x", (3,)), graph.external("w", (3,), "weights.bin", offset=4))
    (tmp_path / "model.onnx").write_bytes(onnx.model(graph.returning(y)).SerializeToString())
    (tmp_path / "weights.bin").write_bytes(np.float32([9, 1, 2, 3]).tobytes())
    file = Exported(infer(read(tmp_path / "model.onnx")))
    assert file.array(file.nodes[0].inputIndex[1]).tolist() == [1, 2, 3]


def test_variables_are_refused_with_the_way_to_freeze_them():
    graph = graphdef.Graph()
    weights = graph.node("VariableV2", name="w", dtype=graphdef.FLOAT, shape=graphdef.Dims((2,)))
    graph.node("Mul", graph.placeholder("x", (2,)), weights)
    with pytest.raises(ExportError, match="convert_variables_to_constants"):
        Exported(infer(read(graph.message)))


def test_a_vendor_operator_is_a_custom_node_with_its_attributes(tmp_path):
    net, vendor = Net(), {"layout": "NC1HWC0", "block": 16, "pads": (0, 1), "raw": b"\0\1"}
    net.declare("y", (2, 16))
    net.op("trans_layout_after_slice", net.input("x", (2, 3)), name="y", type="TransLayoutAfterSlice", vendor=vendor)
    file = Exported(net.sized("y"))
    assert file.report.custom == (CustomNode("y", "TransLayoutAfterSlice"),)
    model = _read_back(file, tmp_path)
    (op,) = model.main.ops
    assert (file.types, op.type, model.main.tensors["y"].shape) == (["Custom"], "TransLayoutAfterSlice", (2, 16))
    assert dict(op.attrs["vendor"]) == {"layout": b"NC1HWC0", "block": b"16", "pads": b"0,1", "raw": b"\0\1"}


def test_all_that_cannot_be_expressed_is_listed_at_once_and_nothing_is_written():
    net, stream = Net(), io.BytesIO()
    y = net.input("x", (2,))
    for index in range(5):
        y = net.op("atan", y, name=f"a{index}", type="Atan")
    y = net.op("neg", net.op("transform", y, name="roll", type="Roll"), name="odd", type="Neg", saturates=True)
    with pytest.raises(ExportError) as refusal:
        write_ms(net.sized(y), PlanOptions(), stream)
    assert str(refusal.value).splitlines()[1:-1] == [
        "  Atan (a0, a1, a2 and 2 more): the export has no counterpart for it",
        "  Roll (roll): the export has no counterpart for it",
        "  Neg (odd): the export has no counterpart for its saturates",
    ]
    assert stream.getvalue() == b""


def test_an_operator_that_nothing_needs_is_no_obstacle():
    net = Net()
    x = net.input("x", (2,))
    net.op("atan", x)
    assert Exported(net.sized(net.op("neg", x))).types == ["Neg"]


def test_recursion_that_needs_a_stack_is_refused():
    net, again, end, function = Net(), Net("again"), Net("end"), Net("function")
    function.define(again, again.op("neg", again.op("call", calls=[Call("function", (again.input("x"),))])))
    function.define(end, end.input("x"))
    x = function.input("x")
    net.define(function, function.branch(function.op("greater", x, function.weight(())), ["again", "end"], x))
    with pytest.raises(ExportError, match="has no stack"):
        Exported(net.sized(net.call("function", net.input("x", ()))))


@pytest.mark.parametrize("name", ["inception.pb", "fire.onnx", "detector_int8.tflite"])
def test_the_stored_plan_is_safe_in_the_order_of_the_nodes(name):
    file = Exported(_sample(name))
    born = dict.fromkeys(file.graph.inputIndex, -1) | {
        y: at for at, node in enumerate(file.nodes) for y in node.outputIndex
    }
    dies = {x: at for at, node in enumerate(file.nodes) for x in node.inputIndex}
    dies |= dict.fromkeys(file.graph.outputIndex, len(file.nodes))

    def span(index):
        tensor = file.tensors[index]
        return tensor.offset, tensor.offset + abs(np.prod(tensor.dims)) * np.dtype(ms.DTYPES[tensor.dataType]).itemsize

    assert min(span(index)[0] for index in born) == 0
    assert 0 <= file.graph.mempoolSize - max(span(index)[1] for index in born) < 16
    assert file.graph.mempoolSize == file.report.after.arena_bytes
    for a, b in itertools.combinations(born, 2):
        if born[b] <= dies[a] and born[a] <= dies[b] and span(a)[0] < span(b)[1] and span(b)[0] < span(a)[1]:
            sharing = file.nodes[born[b]]
            assert sharing.type in ("Concat", "Reshape", "AddFusion", "Softmax")
            assert a in sharing.inputIndex
    assert {tensor.offset for tensor in file.tensors if tensor.data} == {-1}


def test_the_plan_follows_the_options():
    file = Exported(_sample("fire.onnx"), align=256)
    assert {tensor.offset % 256 for tensor in file.tensors if not tensor.data} == {0}


def test_offsets_in_a_subgraph_count_from_that_of_its_partial():
    function, net = Net("f"), Net()
    x = function.input("x")
    net.define(function, function.op("reduce_sum", function.op("tile", x, multiples=(8,), name="wide")))
    file = Exported(net.sized(net.call("f", net.input("x", (16,)))))
    (room,) = {file.tensors[node.outputIndex[0]].offset for node in file.of_type("PartialFusion")}
    start, given = room + file.tensors[file.of_type("TileFusion")[0].outputIndex[0]].offset, file.tensors[0].offset
    assert start + 512 <= given or given + 64 <= start <= file.graph.mempoolSize - 512


def test_a_tiled_model_keeps_its_strips():
    model = _sample("detector_int8.tflite")
    tiled = Exported(tile(model, PlanOptions(), None).model)
    assert len(tiled.of_type("Concat")) > len(Exported(model).of_type("Concat"))


def test_the_report_and_the_progress():
    model, calls = _sample("fire.onnx"), []
    report = write_ms(model, PlanOptions(), io.BytesIO(), lambda *call: calls.append(call))
    assert (report.before.nodes, report.after.nodes) == (len(model.main.ops), len(Exported(model).nodes))
    assert (report.before.groups, report.after.groups, report.after.subgraphs) == (3, 3, 1)
    assert list(dict.fromkeys(stage for stage, _, _ in calls)) == ["converting", "planning", "writing"]
    assert all(0 <= done <= total for _, done, total in calls)
    assert calls[-1][1] == calls[-1][2]


def test_a_long_chain_needs_no_recursion():
    net = Net()
    y = net.input("x", (1, 4))
    for _ in range(1500):
        y = net.op("identity", net.op("neg", y))
    assert len(Exported(net.sized(y)).nodes) == 1500
