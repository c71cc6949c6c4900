"""Binding the inputs: open dimensions, given shapes and types, and chosen outputs."""

import pytest

from groupinfo.errors import ModelError, OpenInputsError, UsageError
from groupinfo.graph import Open
from groupinfo.inference import Bindings
from tests.support.networks import Net


def _relus(**shapes):
    net = Net()
    return net, [net.op("relu", net.input(f"{name}:0", shape), name=f"{name}_relu") for name, shape in shapes.items()]


def _shapes(model):
    return [model.main.tensors[name].shape for name in model.main.outputs]


def test_an_open_leading_dimension_is_1_and_the_model_says_so():
    net, outputs = _relus(x=(Open(), 3))
    model = net.sized(*outputs)
    assert _shapes(model) == [(1, 3)]
    assert model.assumptions == ("the open leading dimension of x:0 is 1",)


@pytest.mark.parametrize("given", [{"shapes": {"x": (8, 3)}}, {"shapes": {"x:0": [8, 3]}}, {"dims": {"batch": 8}}])
def test_a_named_dimension_is_bound_in_every_input(given):
    net, outputs = _relus(x=(Open("batch"), 3), y=(Open("batch"), 5))
    model = net.sized(*outputs, **given)
    assert (_shapes(model), model.assumptions) == ([(8, 3), (8, 5)], ())


def test_other_open_dimensions_stop_the_run_with_one_message():
    net, outputs = _relus(image=(Open(), Open(), 3), tokens=(1, Open("length")), blob=None, fine=(2,))
    with pytest.raises(OpenInputsError) as refusal:
        net.sized(*outputs)
    assert [line.split()[0] for line in str(refusal.value).splitlines()[1:]] == ["image:0", "tokens:0", "blob:0"]
    assert refusal.value.options == {"--shape": ["image:0=1,N,3", "blob:0=DIMS"], "--dim": ["length=N"]}


def test_a_length_that_leads_one_input_is_not_taken_for_a_batch():
    net, outputs = _relus(positions=(Open("length"),), tokens=(1, Open("length")))
    with pytest.raises(OpenInputsError, match="positions"):
        net.sized(*outputs)


def test_an_input_that_nothing_reads_needs_no_shape():
    net, outputs = _relus(x=(2,))
    net.input("unused", None)
    assert net.sized(*outputs).main.read_inputs() == ("x:0",)


def test_chosen_outputs_cut_away_the_rest_and_its_inputs():
    net, outputs = _relus(x=(2,), labels=None)
    main = net.sized(*outputs, outputs=["x_relu"]).main
    assert ([op.name for op in main.ops], main.read_inputs(), main.outputs) == (["x_relu"], ("x:0",), ("x_relu",))


def test_a_fixed_dimension_may_be_changed_and_a_scalar_given():
    net, outputs = _relus(x=(1, 224), y=None)
    assert _shapes(net.sized(*outputs, shapes={"x": (2, 96), "y": ()})) == [(2, 96), ()]


def test_a_given_type_is_carried_forward():
    net, outputs = _relus(x=(10,))
    assert net.sized(*outputs, dtypes={"x": "int8"}).main.tensors["x_relu"].nbytes == 10


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shapes": {"image": (1, 4, 4)}}, r"image:0, \[1,4,4\], contradicts the graph, where it has 2 dimensions"),
        ({"shapes": {"image": (1, 5)}}, r"given shapes contradict the graph at sum \(add of \[1,5\], \[4\]\)"),
        ({"shapes": {"sum": (1, 5)}}, r"sum, \[1,5\], contradicts the graph, which makes it \[1,4\]"),
        ({"shapes": {"bias": (5,)}}, r"bias contradicts the graph, which stores it as \[4\]"),
        ({"shapes": {"image": (2, 4)}, "dims": {"batch": 3}}, "batch is given as 3, but as 2"),
        ({"shapes": {"imgae": (1, 4)}}, r"no tensor named imgae; did you mean image:0\?"),
        ({"outputs": ["sun"]}, r"no tensor named sun; did you mean sum\?"),
        ({"dims": {"bacth": 2}}, r"no input dimension named bacth; did you mean batch\?"),
        ({"dtypes": {"image": "flaot32"}}, "no type named flaot32; did you mean float32"),
        ({"shapes": {"zzz": (1,)}}, "no tensor named zzz$"),
    ],
)
def test_what_does_not_fit_the_graph_is_refused(given, message):
    net = Net()
    y = net.op("add", net.input("image:0", (Open("batch"), 4)), net.weight((4,), "bias"), name="sum")
    with pytest.raises(UsageError, match=message):
        net.sized(y, **given)


def test_the_last_part_of_a_long_name_finds_it():
    net, outputs = _relus(**{"model/preprocessing/rescaling/Image": (1,)})
    with pytest.raises(UsageError, match="did you mean model/preprocessing/rescaling/Image:0"):
        net.sized(*outputs, shapes={"image": (1,)})


@pytest.mark.parametrize("shape", [(-1, 3), (1.5,), ("2",)])
def test_a_dimension_is_a_whole_number(shape):
    with pytest.raises(UsageError, match="whole number"):
        Bindings({"x": shape})


def test_a_misfit_names_the_batch_that_was_assumed():
    net = Net()
    y = net.op("reshape", net.input("x", (Open(), 3)), shape=(12,))
    with pytest.raises(ModelError, match="assuming that the open leading dimension of x is 1"):
        net.sized(y)
