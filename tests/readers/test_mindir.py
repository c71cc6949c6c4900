import numpy as np
import pytest

from groupinfo.errors import LimitError, ModelError
from groupinfo.graph import Role
from groupinfo.graph.dims import format_shape
from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read
from sample_graphs.builders.mindir import FUNCTION, MONAD, SCALAR, SEQUENCE, ModelBuilder, Value
from tests.support import SAMPLES

UNRANKED = (-2,)


def _sized(model, **shapes):
    return infer(read(model.proto), Bindings(shapes))


def _results(model):
    return [format_shape(model.main.tensors[name].shape) for name in model.main.outputs]


def _ones(*shape):
    return np.ones(shape, np.float32)


@pytest.fixture
def model():
    return ModelBuilder()


def test_the_sample_is_sized_anew_for_another_image():
    model = infer(read(SAMPLES / "residual.mindir"), Bindings({"image": (2, 3, 45, 64)}))
    assert model.format == "mindir"
    assert model.main.tensors["ResNet:block2.relu"].shape == (2, 16, 23, 32)
    assert _results(model) == ["[2,10]"]


@pytest.mark.parametrize("release", ["1.5", "2.0", "2.10"])
def test_each_dialect_gives_the_same_graph(release):
    model = ModelBuilder(release)
    graph = model.main
    x = graph.input("x", (-1, 4, 8, 8))
    if release == "2.10":
        pooled = graph.op("AvgPool", x, (2, 2), (2, 2), 2, 0, shape=(-1, 4, 4, 4), name="pooled")
        graph.returns(graph.op("Concat", [pooled, pooled], 1, shape=(-1, 8, 4, 4), name="y"))
    else:
        window = {"kernel_size": (1, 1, 2, 2), "strides": (1, 1, 2, 2), "pad_mode": "VALID", "format": "NCHW"}
        pooled = graph.op("AvgPool", x, shape=(-1, 4, 4, 4), name="pooled", **window)
        pair = graph.op("MakeTuple", pooled, pooled)
        graph.returns(graph.op("Concat", pair, axis=1, shape=(-1, 8, 4, 4), name="y"))
    sized = _sized(model, x=(3, 4, 12, 8))
    assert [(op.kind, op.inputs) for op in sized.main.ops] == [
        ("avg_pool", ("net:x",)),
        ("concat", ("net:pooled",) * 2),
    ]
    assert _results(sized) == ["[3,8,6,4]"]


_POOL = {"kernel_size": (1, 1, 3, 3), "strides": (1, 1, 2, 2), "pads": (1, 1, 1, 1), "dilation": (1, 1, 1, 1)}

# What MindSpore 2.10 gives for an input of [2,4,8,12].
PRIMITIVES = [
    ("Conv2DExt", [_ones(6, 4, 3, 3), None, (2,), (1,), (1,), 1], {}, "[2,6,4,6]"),
    ("AvgPool2D", [(2,), (2,), (0,), False, True, None], {}, "[2,4,4,6]"),
    ("MaxPoolWithArgmaxV2", [], {**_POOL, "argmax_type": 4}, "[2,4,4,6] [2,4,4,6]"),
    ("AdaptiveAvgPool2D", [], {"output_size": (3, -1)}, "[2,4,3,12]"),
    ("AdaptiveAvgPool2D", [], {"output_size": (1, 1)}, "[2,4,1,1]"),
    ("UpsampleNearest2D", [(5, 7), None], {}, "[2,4,5,7]"),
    ("ConstantPadND", [(1, 2), 0], {}, "[2,4,8,15]"),
    ("PadV3", [(1, 2, 3, 4), None], {"mode": "reflect"}, "[2,4,15,15]"),
    ("PadV3", [np.array([1, 2]), 0.0], {"mode": "constant"}, "[2,4,8,15]"),
    ("SpaceToBatchND", [], {"block_shape": (2, 2), "paddings": ((0, 0), (0, 0))}, "[8,4,4,6]"),
    ("BatchToSpaceND", [], {"block_shape": (1, 2), "crops": ((0, 0), (1, 0))}, "[1,4,8,23]"),
    ("ArgMinWithValue", [1, True], {}, "[2,1,8,12] [2,1,8,12]"),
    ("MaxDim", [1, False], {}, "[2,8,12] [2,8,12]"),
    ("Max", [], {}, "[]"),
    ("ReduceSum", [(), False, False], {}, "[]"),
    ("TopkExt", [2, -1, True, True], {}, "[2,4,8,2] [2,4,8,2]"),
    ("Sort", [], {"axis": -1}, "[2,4,8,12] [2,4,8,12]"),
    ("FlattenExt", [1, -1], {}, "[2,384]"),
    ("TransposeExtView", [1, 2, MONAD], {}, "[2,8,4,12]"),
    ("SplitTensorView", [3, 1, MONAD], {}, "[2,3,8,12] [2,1,8,12]"),
    ("ChunkView", [2, 1, MONAD], {}, "[2,2,8,12] [2,2,8,12]"),
    ("NarrowView", [1, 1, 2, MONAD], {}, "[2,2,8,12]"),
    ("PReLU", [_ones(4)], {}, "[2,4,8,12]"),
    ("Muls", [0.5], {}, "[2,4,8,12]"),
    ("MaskedSelect", [np.ones(12, bool)], {}, "[<=768]"),
    ("FlattenExt", [1, 2], {}, "?"),
    ("MaxPool", [], {"window": (2, 2)}, "?"),
]


@pytest.mark.parametrize(("primitive", "inputs", "attributes", "expected"), PRIMITIVES)
def test_a_primitive_is_sized_without_a_stored_shape(model, primitive, inputs, attributes, expected):
    graph, count = model.main, len(expected.split())
    shape = UNRANKED if count == 1 else [UNRANKED] * count
    graph.returns(graph.op(primitive, graph.input("x", (2, 4, 8, 12)), *inputs, shape=shape, **attributes))
    assert _results(_sized(model)) == expected.split()


def test_tuples_vanish_and_members_keep_the_names_behind_them(model):
    graph = model.main
    parts = graph.op("Split", graph.input("x", (2, 6)), 1, 2, shape=[(2, 3), (2, 3)], name="parts")
    joined = graph.op("Concat", [graph.item(parts, 1), graph.item(parts, 0)], 0, shape=(4, 3), name="joined")
    graph.returns(graph.op("StopGradient", [joined, graph.item(parts, 0)]))
    sized = _sized(model)
    assert [op.type for op in sized.main.ops] == ["Split", "Concat"]
    assert sized.main.outputs == ("net:joined", "net:parts:0")
    assert [member.tensor.name for member in find_groups(sized)[0].members] == ["net:parts:1", "net:parts:0"]


def test_a_shape_that_is_put_together_at_run_time_is_followed(model):
    graph = model.main
    x = graph.input("x", (-1, 3, 4))
    batch = graph.item(graph.op("Shape", x, shape=[SCALAR] * 3, dtype="int64"), 0)
    target = graph.op("MakeTuple", batch, -1, shape=[SCALAR] * 2)
    graph.returns(graph.op("Reshape", x, target, shape=(-1, -1)))
    assert _results(_sized(model, x=(5, 3, 4))) == ["[5,12]"]


def test_depend_vanishes_and_leaves_its_order(model):
    graph = model.main
    x = graph.input("x", (2,))
    graph.returns(graph.op("Exp", graph.op("Depend", x, graph.op("Tanh", x))))
    tanh, exp = _sized(model).main.ops
    assert (exp.inputs, exp.after) == (("net:x",), (tanh.name,))


def test_a_parameter_that_is_assigned_is_state_and_is_read_after_the_write(model):
    graph = model.main
    x, total, weight = graph.input("x", (2,)), graph.weight("total", _ones(2)), graph.weight("weight", _ones(2))
    state = graph.op("UpdateState", MONAD, graph.op("AssignAdd", total, x, MONAD))
    turned = graph.op("TransposeView", weight, (0,), state)
    graph.returns(graph.op("Mul", graph.op("Load", total, state), turned))
    main = _sized(model).main
    assert (main.tensors[total.name].role, main.tensors[weight.name].role) == (Role.STATE, Role.CONSTANT)
    assert main.ops[0].name in main.ops[-1].after


def _branch(graph, condition, true, false, *arguments, shape):
    choices = [graph.op("Partial", side.function, *arguments, shape=FUNCTION) for side in (true, false)]
    return graph.op(graph.op("Switch", condition, *choices, shape=FUNCTION), shape=shape, dtype="float32")


def test_a_switch_of_partials_is_one_branch(model):
    graph, small, large = model.main, model.function("small"), model.function("large")
    small.returns(small.op("Mul", small.input("x", (2,)), graph.weight("shared", _ones(2))))
    large.returns(large.op("Tile", large.input("x", (2,)), (3,), shape=(6,)))
    graph.returns(_branch(graph, graph.input("flag", (), "bool"), small, large, graph.input("x", (2,)), shape=(-1,)))
    sized = _sized(model)
    assert ([op.kind for op in sized.main.ops], _results(sized)) == (["branch"], ["[<=6]"])
    assert sized.main.tensors["net:shared"].constant


def test_a_branch_that_raises_adds_nothing(model):
    graph, fine, failing = model.main, model.function("fine"), model.function("failing")
    fine.returns(fine.op("ReLU", fine.input("x", (2, 3))))
    failing.input("x", (2, 3))
    failing.returns(failing.op("raise", "ValueError", MONAD, shape=(1,), dtype="float64"))
    flag, x = graph.input("flag", (), "bool"), graph.input("x", (2, 3))
    graph.returns(_branch(graph, flag, failing, fine, x, shape=(2, 3)))
    assert _results(_sized(model)) == ["[2,3]"]


@pytest.mark.parametrize(("batch", "expected"), [(1, "[6]"), (5, "[1,5,6]")])
def test_branches_may_give_tuples_of_different_lengths(model, batch, expected):
    graph, nothing, pair = model.main, model.function("nothing"), model.function("pair")
    nothing.input("batch", (), "int64")
    nothing.returns(())
    pair.returns(pair.op("MakeTuple", 1, pair.input("batch", (), "int64"), shape=SEQUENCE))
    x = graph.input("x", (-1, 6))
    rows = graph.item(graph.op("Shape", x, shape=[SCALAR] * 2, dtype="int64"), 0)
    leading = _branch(graph, graph.op("scalar_eq", rows, 1, dtype="bool"), nothing, pair, rows, shape=SEQUENCE)
    graph.returns(graph.op("Reshape", x, graph.op("SequenceAdd", leading, (6,)), shape=UNRANKED))
    assert _results(_sized(model, x=(batch, 6))) == [expected]


def test_a_loop_is_functions_that_call_each_other_and_each_is_read_once(model):
    graph, header, body, done = model.main, *map(model.function, ("header", "body", "done"))
    x = header.input("x", (2,))
    header.returns(_branch(header, header.op("ReduceAny", x, (), shape=(), dtype="bool"), body, done, x, shape=(4,)))
    body.returns(body.op(header.function, body.op("Tanh", body.input("x", (2,))), shape=(4,)))
    done.returns(done.op("Concat", [done.input("x", (2,))] * 2, 0, shape=(4,)))
    graph.returns(graph.op(header.function, graph.input("x", (2,)), shape=(4,)))
    sized = _sized(model, x=(5,))
    assert (list(sized.functions), _results(sized)) == (["header", "body", "done"], ["[10]"])


@pytest.mark.parametrize(
    ("primitive", "attributes"),
    [("TransLayoutAfterSlice", {}), *(("Custom", {key: "TransLayoutAfterSlice"}) for key in ("type", "reg_op_name"))],
)
def test_the_vendor_operator_forms_a_group(model, primitive, attributes):
    graph = model.main
    x = graph.input("x", (1, 3))
    graph.returns(graph.op(primitive, [graph.op("ReLU", x, name="a"), x], shape=(1, 16), **attributes))
    group = find_groups(_sized(model))[0]
    assert (group.kind, group.nbytes) == ("trans_layout_after_slice", 64)
    assert [member.tensor.name for member in group.members] == ["net:a", "net:x"]
    assert find_groups(_sized(model, x=(2, 3)))[0].nbytes is None


@pytest.mark.parametrize("count", [3, 5000])
def test_a_weight_gives_its_values(model, count):
    values = np.arange(count, dtype=np.int32)
    model.main.returns(model.main.weight("w", values))
    np.testing.assert_array_equal(read(model.proto).main.tensors["net:w"].data.array(), values)


def test_external_weights_are_opened_only_on_demand(model, tmp_path):
    model.main.returns(model.main.weight("w", _ones(2)))
    model.proto.graph.parameter[0].MergeFrom(
        type(model.proto.graph.parameter[0])(external_data={"location": "data_0", "offset": 4, "length": 8})
    )
    (tmp_path / "net_graph.mindir").write_bytes(model.build())
    weight = infer(read(tmp_path / "net_graph.mindir")).main.tensors["net:w"]
    (tmp_path / "data_0").write_bytes(np.float32([1, 2, 3]).tobytes())
    assert weight.data.array().tolist() == [2, 3]


def test_a_dangling_input_is_refused(model):
    model.main.returns(model.main.op("ReLU", Value("ghost", (1,))))
    with pytest.raises(ModelError, match="net reads ghost, which nothing before it produces"):
        read(model.proto)


def test_tuples_of_tuples_cannot_spell_endless_operands(model, monkeypatch):
    monkeypatch.setattr("groupinfo.limits.OPERATORS", 10_000)
    value = model.main.input("x", (1,))
    for _ in range(100):
        value = model.main.op("MakeTuple", value, value)
    model.main.returns(value)
    with pytest.raises(LimitError, match="operands"):
        read(model.proto)
