"""The ONNX reader, on files built without the onnx package."""

import random
import sys
import tracemalloc

import numpy as np
import pytest

from groupinfo.errors import GroupInfoError, LimitError, ModelError, OpenInputsError
from groupinfo.graph.dims import format_shape
from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read
from groupinfo.schemas.onnx import DTYPE_CODES, messages
from sample_graphs.builders.onnx import Graph, Reference, model, tensor
from sample_graphs.recipes.onnx import fire
from tests.support import SAMPLES
from tests.support.capped import run_capped

SAMPLE = SAMPLES / "fire.onnx"


def sized(graph, opset=17, functions=(), **bindings):
    return infer(read(model(graph, opset, functions)), Bindings(**bindings))


def tensors(graph, *arguments, **options):
    return sized(graph, *arguments, **options).all_tensors()


def saved(graph, folder):
    (folder / "model.onnx").write_bytes(model(graph).SerializeToString())
    return folder / "model.onnx"


def value_of(stored):
    graph = Graph()
    graph.proto.initializer.append(stored)
    return tensors(graph.returning(stored.name))[stored.name].data.array()


def test_the_sample_is_what_its_recipe_builds():
    assert SAMPLE.read_bytes() == fire()


@pytest.mark.parametrize(("bindings", "batch"), [({}, 1), ({"dims": {"batch": 8}}, 8)])
def test_the_sample(bindings, batch):
    inferred = infer(read(SAMPLE), Bindings(**bindings))
    assert inferred.main.tensors["flatten"].shape == (batch, 10)
    groups = {group.name: group.nbytes for group in find_groups(inferred)}
    assert groups["fire1/concat"] == batch * 64 * 24 * 24 * 4
    assert groups["fire3/concat"] == batch * 96 * 12 * 12 * 4


def test_the_onnx_package_is_not_imported():
    code = f"import sys, groupinfo; groupinfo.analyze({str(SAMPLE)!r}).to_dict(); print('onnx' in sys.modules)"
    assert run_capped("-c", code) == "False\n"


def test_named_dimensions():
    graph = Graph()
    graph.node("Concat", graph.input("a", ("batch", "time")), graph.input("b", ("batch", 3)), axis=1, name="y")
    assert tensors(graph, dims={"time": 4})["y"].shape == (1, 7)
    assert tensors(graph, shapes={"a": (5, 2)})["y"].shape == (5, 5)
    with pytest.raises(OpenInputsError) as refusal:
        sized(graph)
    assert refusal.value.options["--dim"] == ["time=N"]


@pytest.mark.parametrize("placeholder", [None, -1, "?", "None", ""])
def test_placeholders_do_not_tie_dimensions_together(placeholder):
    graph = Graph()
    graph.returning(graph.input("a", (placeholder, 2)), graph.input("b", (placeholder, 2)))
    assert tensors(graph, shapes={"a": (5, 2)})["b"].shape == (1, 2)


def test_an_initializer_that_is_listed_as_an_input_is_a_weight():
    graph = Graph()
    graph.input(graph.constant([1, 2], "float32", "w"), (2,))
    main = sized(graph.returning(graph.node("Add", graph.input("x", (2,)), "w"))).main
    assert main.inputs == ("x",)
    assert main.tensors["w"].constant


def test_nodes_without_a_name_or_with_the_same_one():
    graph = Graph()
    graph.input("t0", (2,))
    for index, name in enumerate(["", "", "same", "same", "Relu_0"]):
        graph.multiple("Relu", [f"t{index}"], [f"t{index + 1}"], name=name)
    assert len({op.name for op in sized(graph).main.ops}) == 5


def test_a_rule_wins_over_a_stored_shape():
    graph = Graph()
    graph.declare(graph.node("Relu", graph.input("x", (2, 3)), name="y"), (7, 7))
    assert tensors(graph)["y"].shape == (2, 3)


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("int4", 4), ("uint4", 4), ("float4_e2m1fn", 4), ("int2", 2), ("float8_e5m2", 7), ("bfloat16", 14)],
)
def test_narrow_types(dtype, size):
    graph = Graph()
    graph.node("Cast", graph.input("x", (7,)), to=DTYPE_CODES[dtype], name="y")
    assert tensors(graph, 25)["y"].nbytes == size


def test_a_type_from_the_future_has_no_size():
    graph = Graph()
    graph.node("Cast", graph.input("x", (7,)), to=99, name="y")
    y = tensors(graph)["y"]
    assert y.nbytes is None
    assert "type_99" in y.note


@pytest.mark.parametrize(
    ("dtype", "fields", "values"),
    [
        ("float32", {"float_data": [1.5, -2, 0]}, [1.5, -2, 0]),
        ("float64", {"double_data": [1.5, -2, 0]}, [1.5, -2, 0]),
        ("int64", {"int64_data": [-1, 2**40, 0]}, [-1, 2**40, 0]),
        ("uint32", {"uint64_data": [2**32 - 1, 1, 0]}, [2**32 - 1, 1, 0]),
        ("int8", {"int32_data": [-128, 127, 0]}, [-128, 127, 0]),
        ("bool", {"int32_data": [1, 0, 1]}, [True, False, True]),
        ("float16", {"int32_data": [0x3C00, 0xC000, 0]}, [1, -2, 0]),
        ("bfloat16", {"raw_data": b"\x80\x3f\x00\xc0\x00\x00"}, [1, -2, 0]),
        ("int4", {"raw_data": b"\xf7\x08"}, [7, -1, -8]),
        ("uint4", {"int32_data": [0xF7, 0x08]}, [7, 15, 8]),
    ],
)
def test_stored_values(dtype, fields, values):
    assert value_of(messages.Tensor(name="w", dims=[3], data_type=DTYPE_CODES[dtype], **fields)).tolist() == values


@pytest.mark.parametrize("field", ["raw_data", "float_data", "double_data", "int64_data"])
def test_long_values(field):
    array = np.arange(3000).astype({"double_data": "float64", "int64_data": "int64"}.get(field, "float32"))
    content = array.tobytes() if field == "raw_data" else array.tolist()
    stored = messages.Tensor(name="w", dims=[3000], data_type=DTYPE_CODES[array.dtype.name], **{field: content})
    assert np.array_equal(value_of(stored), array)


def test_constant_nodes():
    graph = Graph()
    parts = [graph.node("Constant", value=np.array([2])), graph.node("Constant", value_ints=[3, 4])]
    graph.node("Reshape", graph.input("x", (24,)), graph.node("Concat", *parts, axis=0), name="y")
    assert tensors(graph)["y"].shape == (2, 3, 4)


def test_a_sparse_initializer_is_dense():
    graph = Graph()
    graph.proto.sparse_initializer.add(values=tensor(np.float32([5]), "w"), indices=tensor(np.array([3])), dims=[2, 2])
    assert tensors(graph.returning("w"))["w"].data.array().tolist() == [[0, 0], [0, 5]]


@pytest.mark.parametrize("place", ["initializer", "node", "subgraph"])
def test_embedded_weights_are_not_copied(place, tmp_path):
    graph, inner, weights = Graph(), Graph("inner"), np.arange(2**20, dtype="float32")
    holder = inner if place == "subgraph" else graph
    w = holder.node("Constant", value=weights, name="w") if place == "node" else holder.constant(weights, name="w")
    inner.returning(inner.node("Add", graph.input("x", (1,)), w))
    other = Graph("other").returning("x")
    path = saved(graph.returning(graph.node("If", True, then_branch=inner, else_branch=other)), tmp_path)
    stored = infer(read(path)).all_tensors()["w"]
    tracemalloc.start()
    array = stored.data.array()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < weights.nbytes / 10
    assert np.array_equal(array, weights)


def test_external_weights_may_be_absent(tmp_path):
    graph = Graph()
    graph.node("MatMul", graph.input("x", (1, 50_000)), graph.external("w", (50_000, 50_000), "gone.data"), name="y")
    found = infer(read(saved(graph, tmp_path))).main.tensors
    assert (found["w"].nbytes, found["y"].shape) == (10**10, (1, 50_000))
    with pytest.raises(ModelError, match=r"gone\.data cannot be read"):
        found["w"].data.array()


def test_external_weights_are_read_on_demand(tmp_path):
    (tmp_path / "w.data").write_bytes(np.float32([9, 1, 2, 9]).tobytes())
    graph = Graph()
    path = saved(graph.returning(graph.external("w", (2,), "w.data", offset=4)), tmp_path)
    assert read(path).main.tensors["w"].data.array().tolist() == [1, 2]


def test_an_external_shape_is_named_as_the_cause(tmp_path):
    (tmp_path / "w.data").write_bytes(np.int64([2, 3]).tobytes())
    graph = Graph()
    graph.node("Reshape", graph.input("x", (6,)), graph.external("dims", (2,), "w.data", dtype="int64"), name="y")
    y = infer(read(saved(graph, tmp_path))).main.tensors["y"]
    assert y.nbytes is None
    assert y.note.startswith("dims is external data")


@pytest.mark.parametrize("domain", ["", "ai.onnx.", "com.vendor.", "com.microsoft."])
def test_the_vendor_operator_in_any_domain(domain):
    graph = Graph()
    x = graph.input("x", ("batch", 8))
    slices = graph.multiple("Split", [x], ["a", "b"], axis=1)
    graph.declare(graph.node(f"{domain}TransLayoutAfterSlice", *slices, [0], name="y"), ("batch", 16))
    group = find_groups(sized(graph, dims={"batch": 2}))[0]
    assert (group.kind, group.nbytes) == ("trans_layout_after_slice", 128)
    assert [member.tensor.name for member in group.members] == ["a", "b"]


@pytest.mark.parametrize("op_type", ["com.vendor.Magic", "Magic"])
def test_an_unknown_operator_takes_its_shape_from_the_user(op_type, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    graph = Graph()
    graph.node("Relu", graph.node(op_type, graph.input("x", (2,)), name="y"), name="z")
    assert "--shape y=DIMS" in tensors(graph)["z"].note
    assert tensors(graph, shapes={"y": (5,)})["z"].nbytes == 20


def test_a_subgraph_of_an_unknown_operator_keeps_its_captures_alive():
    graph, body = Graph(), Graph("body")
    body.returning(body.node("Relu", graph.input("x", (2,))))
    graph.node("com.vendor.Run", body=body)
    assert sized(graph).main.ops[0].reads == ("x",)


@pytest.mark.parametrize(("scale", "requantizes"), [(0.5, False), (0.25, True)])
def test_a_quantised_concat_is_a_concat(scale, requantizes):
    graph = Graph()
    usual, x = (np.float32(0.5), np.uint8(0)), graph.input("x", (1, 4))
    a, b = (graph.node("QuantizeLinear", x, *usual, name=name) for name in "ab")
    graph.node("com.microsoft.QLinearConcat", *usual, a, *usual, b, np.float32(scale), np.uint8(0), axis=1)
    group = find_groups(sized(graph))[0]
    assert (group.kind, group.nbytes, [member.tensor.name for member in group.members]) == ("concat", 8, ["a", "b"])
    assert group.op.attrs["requantizes"] == requantizes


def test_a_dequantised_weight_is_constant():
    graph = Graph()
    w = graph.node("DequantizeLinear", np.int8([[2, 4]]), np.float32([0.5, 2]), np.int8([0, 1]), name="w")
    weight = tensors(graph.returning(w))["w"]
    assert weight.constant
    assert weight.data.array().tolist() == [[1, 6]]


def test_the_broadcasting_of_operator_set_6():
    graph = Graph()
    graph.node("Add", graph.input("x", (1, 4, 1, 1)), np.ones(4, "float32"), broadcast=1, axis=1, name="y")
    assert tensors(graph, 6)["y"].shape == (1, 4, 1, 1)


def test_a_bound_survives_an_expand_as_pytorch_writes_it():
    graph = Graph()
    dims = graph.node("Shape", graph.node("NonZero", graph.input("x", (9,))))
    dims = graph.node("Where", graph.node("Equal", dims, [-1, -1]), [1, 1], dims)
    graph.node("Expand", np.float32([0]), dims, name="y")
    assert format_shape(tensors(graph)["y"].shape) == "[1,<=9]"


def branches(x):
    """Two branches that use the same name, for results of 2 and of 6 rows."""
    small, large = Graph("small"), Graph("large")
    small.returning(small.node("Relu", x, name="result"))
    large.returning(large.node("Concat", x, x, x, axis=0, name="result"))
    return {"then_branch": small, "else_branch": large}


@pytest.mark.parametrize(("condition", "shape"), [(True, "[2]"), (False, "[6]"), ("flag", "[<=6]")])
def test_if(condition, shape):
    graph = Graph()
    graph.input("flag", (), "bool")
    graph.node("If", condition, name="y", **branches(graph.input("x", (2,))))
    assert format_shape(tensors(graph)["y"].shape) == shape


def test_a_capture_from_two_levels_up():
    graph, middle = Graph(), Graph("middle")
    x, flag = graph.input("x", (2,)), graph.input("flag", (), "bool")
    middle.returning(middle.node("If", flag, **branches(x)))
    graph.node("If", flag, then_branch=middle, else_branch=middle, name="y")
    inferred = sized(graph)
    assert x in inferred.main.ops[0].reads
    assert inferred.main.tensors["y"].nbytes == 24
    results = [name for network in inferred.main.walk() for op in network.ops for name in op.writes]
    assert len(set(results)) == len(results) == 7


@pytest.mark.parametrize(("trips", "stops", "shape"), [(5, False, "[5,2]"), (5, True, "[<=5,2]"), ("", True, "[?,2]")])
def test_loop(trips, stops, shape):
    graph, body = Graph(), Graph("body")
    body.input("step", (), "int64")
    going, x = body.input("going", (), "bool"), graph.input("x", (2,))
    total = body.node("Add", body.input("total"), x)
    if stops:
        going = body.node("Less", body.node("ReduceSum", total, keepdims=0), np.float32(9))
    graph.multiple("Loop", [trips, True, x], ["last", "all"], body=body.returning(going, total, total))
    found = tensors(graph)
    assert (found["last"].shape, format_shape(found["all"].shape)) == ((2,), shape)


@pytest.mark.parametrize(("opset", "batch"), [(8, (3,)), (9, ())])
def test_scan(opset, batch):
    graph, body = Graph(), Graph("body")
    total = body.node("Add", body.node("Add", body.input("total"), body.input("row")), graph.input("bias", (2,)))
    operands = [*[""] * len(batch), graph.input("first", (*batch, 2)), graph.input("rows", (*batch, 5, 2))]
    graph.multiple("Scan", operands, ["last", "all"], body=body.returning(total, total), num_scan_inputs=1)
    found = tensors(graph, opset)
    assert (found["last"].shape, found["all"].shape) == ((*batch, 2), (*batch, 5, 2))


def test_a_local_function_is_sized_for_each_call():
    graph, twice = Graph(), Graph("Twice")
    twice.returning(twice.node("Concat", twice.input("a"), "a", axis=Reference("along", "i")))
    graph.node("local.Twice", graph.input("x", (2, 3)), name="rows")
    graph.node("local.Twice", "rows", along=1, name="columns")
    found = tensors(graph, functions=[twice.as_function("local", along=0)])
    assert (found["rows"].shape, found["columns"].shape) == ((4, 3), (4, 6))


def test_a_call_may_leave_out_an_input():
    graph, squeeze = Graph(), Graph("Squeezed")
    squeeze.returning(squeeze.node("Squeeze", squeeze.input("a"), squeeze.input("axes")))
    graph.node("local.Squeezed", graph.input("x", (1, 3, 1)), name="all")
    graph.node("local.Squeezed", "x", [0], name="first")
    found = tensors(graph, functions=[squeeze.as_function("local")])
    assert (found["all"].shape, found["first"].shape) == ((3,), (3, 1))


def chain_of_functions(count, last_calls):
    functions = []
    for index in range(count):
        function = Graph(f"F{index}")
        callee = f"local.F{index + 1}" if index + 1 < count else last_calls
        functions.append(function.returning(function.node(callee, function.input("a"))).as_function("local"))
    graph = Graph()
    return model(graph.returning(graph.node("local.F0", graph.input("x", (2,)))), functions=functions)


def test_functions_that_call_themselves_or_nest_too_deep():
    with pytest.raises(ModelError, match="F0 calls itself"):
        read(chain_of_functions(2, "local.F0"))
    with pytest.raises(LimitError, match="nested"):
        read(chain_of_functions(500, "Relu"))


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "message"),
    [
        ("Relu", ["nowhere"], {}, "reads nowhere, which nothing"),
        ("Relu", ["y"], {}, "cycle"),
        ("Concat", ["x"], {}, "axis is missing"),
        ("Conv", ["x"], {}, "operand 2 is missing"),
        ("MaxPool", ["x"], {"kernel_shape": [2], "pads": [1]}, "malformed"),
        ("MaxPool", ["x"], {"kernel_shape": [2], "strides": [0]}, "strides are below 1"),
        ("Reshape", ["x", [5]], {}, "cannot be reshaped"),
        ("If", ["x"], {}, "malformed"),
        ("Constant", [], {}, "malformed"),
    ],
)
def test_a_graph_that_makes_no_sense(op_type, inputs, attributes, message):
    graph = Graph()
    graph.input("x", (1, 2, 3))
    graph.node(op_type, *inputs, name="y", **attributes)
    with pytest.raises(ModelError, match=message):
        sized(graph)


def test_only_an_optional_result_may_be_left_out():
    graph = Graph()
    graph.multiple("RNN", [graph.input("x", (5, 1, 2)), *np.ones((2, 1, 2, 2), "float32")], ["", "last"])
    assert tensors(graph)["last"].shape == (1, 1, 2)
    graph.multiple("Transpose", ["last"], ["", "y"])
    with pytest.raises(ModelError, match="first result has no name"):
        sized(graph)


def test_a_value_with_too_few_bytes():
    with pytest.raises(ModelError, match="w has 3 bytes"):
        value_of(messages.Tensor(name="w", dims=[2], data_type=DTYPE_CODES["int64"], raw_data=b"abc"))


def test_changed_bytes_give_a_result_or_one_of_our_errors(tmp_path):
    light = messages.Model.FromString(fire())
    for weight in light.graph.initializer:
        if weight.data_type == DTYPE_CODES["float32"]:
            weight.ClearField("raw_data")
    whole, rng, path, refused = light.SerializeToString(), random.Random(0), tmp_path / "model.onnx", 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            infer(read(path))
        except GroupInfoError:
            refused += 1
    assert 100 < refused < 300
