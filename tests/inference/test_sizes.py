"""A size is exact, an upper bound, or unknown with a cause."""

import gc

import pytest

from groupinfo.errors import ModelError, UsageError
from groupinfo.graph import Data, Open, Role
from groupinfo.graph.dims import format_shape
from tests.support.networks import Net


def _vendor(input_shape=(1, 8), stored=None, dtype="float32", **fields):
    """x -> before -> vendor -> after, and beside them x -> aside."""
    net = Net()
    x = net.input("x", input_shape)
    net.op("custom", net.op("relu", x, name="before"), name="vendor", type="Magic")
    net.declare("vendor", stored, dtype, **fields)
    net.op("relu", "vendor", name="after")
    net.op("tanh", x, name="aside")
    return net


def _sized(net, **given):
    return net.sized(net.ops[-1].outputs[0], **given).main.tensors


def test_an_unknown_operator_hides_only_what_depends_on_it():
    tensors = _sized(_vendor())
    assert [tensors[name].nbytes for name in ("before", "vendor", "after", "aside")] == [32, None, None, 32]
    assert tensors["after"].note == tensors["vendor"].note == "vendor: Magic has no size rule; give --shape vendor=DIMS"


def test_the_remedy_works():
    after = _sized(_vendor(), shapes={"vendor": (3, 5)})["after"]
    assert (after.nbytes, after.exact, after.note) == (60, True, None)


def test_a_missing_type_is_a_cause_too():
    net = _vendor(stored=(3,), dtype=None)
    assert "give --dtype vendor=TYPE" in _sized(net)["after"].note
    assert _sized(net, dtypes={"vendor": "int16"})["after"].nbytes == 6


def test_a_type_that_is_taken_for_granted_is_said():
    model = _vendor(dtype=None).sized("after", shapes={"vendor": (3,)})
    assert model.main.tensors["after"].nbytes == 12
    assert model.assumptions[0].startswith("vendor is float32")


def test_a_string_has_no_size_and_hides_no_other():
    net = Net()
    net.op("shape", net.op("identity", net.input("text", (2,), "string"), name="copy"), name="shape")
    tensors = _sized(net)
    assert (tensors["copy"].nbytes, tensors["shape"].nbytes) == (None, 4)
    assert "string, which has no fixed size" in tensors["copy"].note


@pytest.mark.parametrize(
    ("input_shape", "stored", "given", "expected"),
    [
        ((1, 8), (1, 4), {}, (1, 4)),
        ((1, 8), (1, 4), {"x": (1, 8)}, (1, 4)),
        ((1, 8), (1, 4), {"x": (1, 16)}, None),
        ((1, 8), (1, 4), {"x": (1, 16), "vendor": (1, 9)}, (1, 9)),
        ((Open(), 8), (1, 4), {}, (1, 4)),
        ((Open(), 8), (1, 4), {"x": (2, 8)}, None),
        ((1, Open()), (1, 4), {"x": (1, 8)}, None),
        ((Open("n"), 8), (Open("n"), 4), {"x": (2, 8)}, (2, 4)),
        ((Open("n"), 8), (Open("n"), 4), {"x": (2, 16)}, None),
        ((Open(), 8), (Open(), 4), {"x": (2, 8)}, None),
    ],
)
def test_a_stored_shape_is_used_until_it_is_stale(input_shape, stored, given, expected):
    after = _sized(_vendor(input_shape, stored), shapes=given)["after"]
    assert after.shape == expected
    assert expected or "stored shape is for other input shapes" in after.note


def test_a_stored_shape_outlives_a_change_that_does_not_reach_it():
    net = _vendor(stored=(1, 4))
    net.op("relu", net.input("other", (2,)))
    assert _sized(net, shapes={"other": (5,)})["after"].shape == (1, 4)


def test_a_pinned_shape_never_goes_stale():
    assert _sized(_vendor(stored=(1, 4), pinned=True), shapes={"x": (1, 16)})["after"].shape == (1, 4)


def test_shapes_left_over_from_before_an_edit_are_not_believed():
    net = _vendor(input_shape=(1, 16), stored=(1, 4))
    net.declare("before", (1, 8))
    tensors = _sized(net)
    assert (tensors["before"].shape, tensors["vendor"].shape) == ((1, 16), None)


def _selection():
    net = Net()
    net.op("nonzero", net.input("x", (5, 6)), name="found")
    return net


def test_what_follows_from_a_bound_is_a_bound_with_the_first_cause():
    net = _selection()
    net.op("concat", "found", "found", axis=0, name="twice")
    twice = _sized(net)["twice"]
    assert (format_shape(twice.shape), twice.nbytes, twice.exact) == ("[<=60,2]", 960, False)
    assert twice.note.startswith("found (nonzero) depends on")


def test_a_bound_survives_shape_arithmetic():
    net = _selection()
    doubled = net.op("mul", net.op("shape", "found"), net.constant([2, 1], dtype="int32"))
    net.op("fill", params={"shape": doubled}, name="filled")
    assert format_shape(_sized(net)["filled"].shape) == "[<=60,2]"


def test_a_shape_that_the_exporter_happened_to_see_does_not_settle_a_bound():
    net = _selection()
    net.declare("found", (3, 2), "int64")
    net.op("custom", "found", name="vendor")
    net.declare("vendor", (3,))
    tensors = _sized(net)
    assert (format_shape(tensors["found"].shape), tensors["vendor"].shape) == ("[<=30,2]", None)


def test_the_user_may_settle_a_bound_but_not_pass_it():
    assert _sized(_selection(), shapes={"found": (7, 2)})["found"].exact
    with pytest.raises(UsageError, match="contradicts"):
        _sized(_selection(), shapes={"found": (31, 2)})


def test_shapes_are_carried_through_small_values():
    net = Net()
    x = net.input("x", (Open(), 6, 4))
    batch = net.op("gather", net.op("shape", x), net.constant([0]), axis=0)
    target = net.op("concat", batch, net.constant([-1], dtype="int32"), axis=0)
    net.op("reshape", x, params={"shape": target}, name="flat")
    assert _sized(net, shapes={"x": (3, 6, 4)})["flat"].shape == (3, 24)


def test_a_shape_that_is_an_input_is_unknown():
    net = Net()
    net.op("fill", params={"shape": net.input("dims", (2,), "int32")}, name="filled")
    filled = _sized(net)["filled"]
    assert (filled.nbytes, filled.note) == (None, "filled (fill) depends on run-time values; give --shape filled=DIMS")


def test_what_follows_from_weights_alone_is_constant():
    net = Net()
    x, weight = net.input("x", (3, 2)), net.weight((2, 3))
    net.op("add", x, net.op("transpose", weight, name="turned"), name="sum")
    net.op("random", weight, name="noise")
    net.op("shape", x, name="shape")
    net.op("read_variable", net.state("count", (2,)), name="read")
    assert {name for name, tensor in _sized(net).items() if tensor.constant} == {weight, "turned"}


def test_the_cycle_collector_is_back_on_after_a_refusal():
    with pytest.raises(ModelError):
        Net().sized("ghost")
    assert gc.isenabled()


def test_weights_are_not_decoded():
    net = Net()
    weight = net.declare("w", (4, 4), role=Role.CONSTANT, data=Data(lambda: pytest.fail("decoded"), 16))
    net.op("matmul", net.input("x", (1, 4)), net.op("transpose", weight), name="y")
    assert _sized(net)["y"].shape == (1, 4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda net: net.op("relu", "ghost", name="y"), "y reads ghost, which nothing in the file produces"),
        (lambda net: None, "the graph's output reads y, which nothing"),
        (lambda net: net.op("relu", net.op("relu", "y", name="z"), name="y"), "cycle: z -> y -> z"),
        (lambda net: [net.op("relu", "x", name="y") for _ in range(2)], "y is written twice"),
        (
            lambda net: net.op("add", "x", net.weight((3,)), name="y"),
            r"y \(add of \[2,4\], \[3\]\): .* do not broadcast",
        ),
        (lambda net: net.op("concat", "x", axis=2, name="y"), "axis 2 is outside rank 2"),
        (lambda net: net.op("concat", "x", name="y"), "its axis is missing"),
        (lambda net: net.op("relu", name="y"), "operand 1 is missing"),
        (lambda net: [net.op("relu", "x", results=0), net.op("relu", "x", name="y")], "it has no result"),
        (lambda net: net.op("fill", shape=(-2,), name="y"), r"y would have the shape \[-2\]"),
        (lambda net: net.op("fill", shape="many", name="y"), "its operands and attributes do not fit"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(build, message):
    net = Net()
    net.input("x", (2, 4))
    build(net)
    with pytest.raises(ModelError, match=message):
        net.sized("y")


def test_of_several_shapes_only_the_fixed_ones_are_known_in_advance():
    net = Net()
    x = net.input("x", (5, 6))
    fixed, varying = net.op("shapes", x, net.op("nonzero", x), results=2)
    tensors = net.sized(fixed, varying).main.tensors
    assert (tensors[fixed].data.exact, tensors[varying].data.exact) == (True, False)


def test_a_variable_that_is_written_through_one_of_several_views_is_state():
    net = Net()
    x, read, written = net.input("x", (4,)), net.weight((4,)), net.weight((4,))
    _, handle = net.op("identity_n", read, written, results=2)
    net.op("assign_variable", handle, x, results=0)
    tensors = net.sized(x).main.tensors
    assert (tensors[read].role, tensors[written].role) == (Role.CONSTANT, Role.STATE)
