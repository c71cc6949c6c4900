import numpy as np
import pytest

from groupinfo.errors import ModelError
from groupinfo.graph import Quantization, Unknown
from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read
from groupinfo.schemas import ms
from groupinfo.schemas.ms_operators import SPELLINGS
from groupinfo.schemas.ms_primitives import fields_of
from tests.support import SAMPLES
from tests.support.ms_files import MetaGraph

SAMPLE = SAMPLES / "segmenter.ms"
IMAGE = (1, 8, 6, 4)


@pytest.fixture
def graph():
    return MetaGraph()


@pytest.fixture
def sized(graph, tmp_path):
    def from_file(inputs, outputs, shapes=None, **fields):
        (path := tmp_path / "model.bin").write_bytes(graph.build(inputs, outputs, **fields))
        return infer(read(path), Bindings(shapes or {}))

    return from_file


def _results(model):
    return [(model.main.tensors[name].shape, model.main.tensors[name].dtype) for name in model.main.outputs]


def test_the_sample():
    model = infer(read(SAMPLE))
    assert (model.format, _results(model)) == ("ms", [((1, 1, 64, 64), "float32")])
    assert {group.name: group.nbytes for group in find_groups(model)} == {
        "up2/concat": 32 * 32 * 16 * 4,
        "up1/concat": 64 * 64 * 8 * 4,
        "group_input": 3 * 64 * 64 * 4,
    }


def _ints(*values):
    return np.int32(values)


_WINDOW = {"kernel_size": (3, 3), "stride": (2, 2), "dilation": (1, 1), "group": 1}
OPERATORS = [
    ("Conv2DFusion", [np.ones((5, 3, 3, 4))], {**_WINDOW, "pad_mode": 1}, (1, 4, 3, 5)),
    ("Conv2DFusion", [np.ones((5, 3, 3, 4))], {**_WINDOW, "pad_list": (2, 1, 0, 0)}, (1, 5, 2, 5)),
    ("Conv2DFusion", [np.ones((8, 3, 3, 1))], {**_WINDOW, "pad_mode": 2, "group": 4}, (1, 3, 2, 8)),
    (
        "Conv2dTransposeFusion",
        [np.ones((4, 3, 3, 2))],
        {**_WINDOW, "pad_list": (0,) * 4, "output_paddings": (1, 0)},
        (1, 18, 13, 2),
    ),
    ("MaxPoolFusion", [], {"kernel_size": (3, 3), "strides": (2, 2), "round_mode": 1}, (1, 4, 3, 4)),
    ("MaxPoolFusion", [], {"kernel_size": (1, 1), "strides": (4, 3), "round_mode": 1}, (1, 3, 3, 4)),
    ("MaxPoolFusion", [], {"kernel_size": (3, 3), "strides": (1, 1), "pad_mode": 2, "pad": (1, 1, 0, 0)}, (1, 8, 4, 4)),
    ("TileFusion", [_ints(2, 3)], {}, (2, 24, 6, 4)),
    ("Resize", [np.float32([1.2, 0.25])], {"method": 2}, (1, 10, 2, 4)),
    ("AvgPoolFusion", [], {"global": True, "strides": (1, 1)}, (1, 1, 1, 4)),
    ("MatMulFusion", [np.ones((7, 4))], {"transpose_b": True}, (1, 8, 6, 7)),
    ("FullConnection", [np.ones((7, 24))], {}, (8, 7)),
    ("Reshape", [_ints(0, 0, -1)], {}, (1, 8, 24)),
    ("Transpose", [_ints(0, 3, 1, 2)], {}, (1, 4, 8, 6)),
    ("ReduceFusion", [_ints(1, -2)], {"keep_dims": True}, (1, 1, 1, 4)),
    ("ReduceFusion", [], {}, ()),
    ("Resize", [_ints(16, 3)], {}, (1, 16, 3, 4)),
    ("Resize", [np.float32([1, 2, 0.5, 1])], {}, (1, 16, 3, 4)),
    ("Resize", [], {"new_height": 2, "new_width": 9}, (1, 2, 9, 4)),
    ("PadFusion", [_ints([0, 0], [1, 2], [0, 0], [3, 0])], {}, (1, 11, 6, 7)),
    ("StridedSlice", [_ints(0, 1), _ints(1, 8), _ints(1, 3)], {"shrink_axis_mask": 1}, (3, 6, 4)),
    ("StridedSlice", [_ints(1), _ints(9), _ints(2), _ints(2)], {}, (1, 8, 3, 4)),
    ("Gather", [_ints([0, 1], [1, 0]), _ints(3)], {}, (1, 8, 6, 2, 2)),
    ("ExpFusion", [], {"scale": 2}, IMAGE),
    ("Activation", [], {"activation_type": 10}, IMAGE),
]


def one_operator(primitive, constants, fields):
    graph = MetaGraph()
    x = graph.tensor("x", IMAGE)
    others = (graph.constant(value, value.dtype.name.replace("64", "32")) for value in constants)
    return graph.build([x], [graph.node(primitive, x, *others, name="y", **fields)])


@pytest.mark.parametrize(("primitive", "constants", "fields", "shape"), OPERATORS)
def test_operator(primitive, constants, fields, shape, tmp_path):
    (path := tmp_path / "model.ms").write_bytes(one_operator(primitive, constants, fields))
    assert _results(infer(read(path))) == [(shape, "float32")]


def test_a_split_takes_its_sizes_from_an_input_too(graph, sized):
    x, parts = graph.tensor("x", (5,)), [graph.tensor("a"), graph.tensor("b")]
    graph.node("Split", x, graph.constant([1, 4], "int32"), outputs=parts, output_num=2)
    assert _results(sized([x], parts)) == [((1,), "float32"), ((4,), "float32")]


def test_every_spelling_uses_only_fields_that_its_primitive_has():
    for spelling in SPELLINGS:
        defaults = {field.name: field.default for field in fields_of(spelling.primitive)}
        assert spelling.when.keys() <= defaults.keys()
        spelling.attrs(defaults)


def test_the_primitive_decides_a_type_that_the_file_leaves_at_its_default(graph, sized):
    x = graph.tensor("x", (2, 3))
    cast = graph.node("Cast", x, graph.constant([ms.TYPE_IDS["uint8"]], "int32"))
    outputs = [cast, graph.node("ArgMaxFusion", x, axis=1), graph.node("Less", x, x)]
    assert _results(sized([x], outputs)) == [((2, 3), "uint8"), ((2,), "int32"), ((2, 3), "bool")]


def test_names_are_made_unique_and_devices_are_kept(graph, sized):
    x = graph.tensor("x", (2,))
    y = graph.node("Neg", graph.node("Neg", graph.node("Neg", x, name="same", device=2), name="same"))
    main = sized([x], [y]).main
    assert len({op.name for op in main.ops}) == 3
    assert len(main.tensors) == 4
    assert [op.device for op in main.ops] == [2, None, None]


def test_stored_shapes_yield_to_another_input(graph, sized):
    x = graph.tensor("x", (-1, 3))
    y = graph.node("Concat", x, x, outputs=[graph.tensor("y", (1, 6))], axis=1)
    assert _results(sized([x], [y])) == [((1, 6), "float32")]
    assert _results(sized([x], [y], {"x": (5, 3)})) == [((5, 6), "float32")]


def test_quantisation_by_tensor_and_by_channel(graph, sized):
    x = graph.tensor("x", (1, 3), "int8", quantParams=[{"scale": 0.5, "zeroPoint": -3}])
    weights = graph.constant(np.ones((3, 3)), "int8", "w", quantParams=[{"scale": scale} for scale in (1, 2, 4)])
    tensors = sized([x], [graph.node("MatMulFusion", x, weights)]).main.tensors
    assert tensors["x"].quantization == Quantization((0.5,), (-3,))
    assert tensors["w"].quantization == Quantization((1, 2, 4), (0, 0, 0), axis=1)


def test_compressed_and_external_weights_are_sized_without_being_read(graph, sized):
    x = graph.tensor("x", (4,))
    packed = graph.tensor("packed", (4,), data=b"\1", weightQuantCompressType=3)
    outside = graph.tensor("outside", (4,), externalData=[{"location": "absent.bin"}])
    tensors = sized([x], [graph.node("AddN", x, packed, outside)]).main.tensors
    assert [(tensors[name].constant, tensors[name].nbytes) for name in ("packed", "outside")] == [(True, 16)] * 2
    with pytest.raises(Unknown, match="compressed"):
        tensors["packed"].data.array()


def test_the_vendor_operator_forms_a_group(graph, sized):
    x = graph.tensor("x", (2, 3))
    slices = graph.node("Neg", x, name="a"), graph.node("Abs", x, name="b")
    y = graph.node(
        "Custom", *slices, outputs=[graph.tensor("y", (2, 16))], type="TransLayoutAfterSlice", attr={"k": b"1"}
    )
    group = find_groups(sized([x], [y]))[0]
    assert (group.kind, group.nbytes, len(group.members)) == ("trans_layout_after_slice", 128, 2)


def _branching(graph, is_tail_call):
    x, condition = graph.tensor("x", (2,)), graph.tensor("condition", (), "bool")
    sides = [graph.node("PartialFusion", x, sub_graph_index=index) for index in (1, 2)]
    y = graph.node("Call", graph.node("Switch", condition, *sides), is_tail_call=is_tail_call)
    graph.subgraph("main", [x, condition], [y])
    for name, copies in (("narrow", 2), ("wide", 3)):
        inner = graph.tensor(f"{name}_x")
        last = graph.node("Concat", *[inner] * copies, name=f"{name}_y")
        graph.subgraph(name, [inner], [last])
    return [x, condition], [last if is_tail_call else y]


@pytest.mark.parametrize("is_tail_call", [False, True])
def test_a_switch_between_partials_is_a_branch(is_tail_call, graph, sized):
    model = sized(*_branching(graph, is_tail_call))
    (op,), result = model.main.ops, model.main.tensors[model.main.outputs[0]]
    assert (op.kind, [call.function for call in op.calls]) == ("branch", ["narrow", "wide"])
    assert (result.nbytes, result.exact) == (24, False)


def test_a_partial_that_nothing_applies_is_a_call(graph, sized):
    x, inner = graph.tensor("x", (2,)), graph.tensor("inner")
    y = graph.node("PartialFusion", x, sub_graph_index=1)
    graph.subgraph("main", [x], [y])
    graph.subgraph("twice", [inner], [graph.node("Concat", inner, inner)])
    assert _results(sized([x], [y])) == [((4,), "float32")]


def test_a_partial_of_a_subgraph_that_is_not_there(graph, sized):
    x = graph.tensor("x", (2,))
    y = graph.node("PartialFusion", x, sub_graph_index=4)
    graph.subgraph("main", [x], [y])
    with pytest.raises(ModelError, match="calls subgraph 4"):
        sized([x], [y])


def test_an_index_outside_the_tensors(graph, sized):
    x = graph.tensor("x", (2,))
    with pytest.raises(ModelError, match="damaged"):
        sized([x], [graph.node("Neg", 99)])


def test_an_obfuscated_model(graph, sized):
    x = graph.tensor("x", (2,))
    with pytest.raises(ModelError, match="obfuscated"):
        sized([x], [x], obfuscate=True)


def test_a_file_that_is_cut_off(tmp_path):
    data = SAMPLE.read_bytes()
    for length in range(8, len(data) - 16, 997):
        (path := tmp_path / "cut.ms").write_bytes(data[:length])
        with pytest.raises(ModelError):
            read(path)
