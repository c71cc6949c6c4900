import pytest

from groupinfo.errors import ModelError, UsageError
from groupinfo.graph.dims import format_shape
from groupinfo.inference import infer
from tests.support.networks import Net


def _function(net, name, kind="relu", **attributes):
    """Define a function of one operator."""
    function = Net(name)
    return net.define(function, function.op(kind, function.input("a"), name="b", **attributes))


def _main():
    net = Net()
    net.input("x", (2, 3))
    net.input("flag", (), "bool")
    return net


def _shape(model, name):
    return format_shape(model.all_tensors()[name].shape)


def test_each_call_is_inlined_under_its_own_name_and_sized_for_its_arguments():
    net, twice = _main(), Net("twice")
    inner = twice.op("relu", twice.input("a"), name="inner")
    net.define(twice, twice.op("concat", inner, inner, axis=0, name="b"))
    model = net.sized(net.call("twice", net.call("twice", "x", name="first"), name="second"))
    assert {name: _shape(model, name) for op in model.main.ops for name in op.outputs} == {
        "first/inner": "[2,3]", "first": "[4,3]", "second/inner": "[4,3]", "second": "[8,3]",
    }  # fmt: skip
    assert [op.kind for op in infer(*model.source, inline=False).main.ops] == ["call", "call"]


def test_a_function_may_return_its_input_and_one_result_twice():
    net, function = _main(), Net("f")
    result = function.op("transpose", function.input("a"))
    model = net.sized(*net.call(net.define(function, "a", result, result), "x", results=3))
    assert [_shape(model, name) for name in model.main.outputs] == ["[2,3]", "[3,2]", "[3,2]"]


def test_control_edges_to_and_from_a_call_survive_inlining():
    net = _main()
    net.op("tanh", "x", name="last", after=["call"])
    net.call(_function(net, "f"), "x", name="call", after=["first"])
    net.op("tanh", "x", name="first")
    assert [op.name for op in net.sized("last").main.ops if op.outputs] == ["first", "call/b", "last"]


@pytest.mark.parametrize(
    ("selector", "multiples", "shape"),
    [(None, (1, 1), "[2,3]"), (None, (3, 1), "[<=6,3]"), (True, (3, 1), "[2,3]"), (False, (3, 1), "[6,3]")],
)
def test_a_branch_gives_a_bound_only_if_it_may_go_two_ways(selector, multiples, shape):
    net = _main()
    functions = [_function(net, "same"), _function(net, "tiled", "tile", multiples=multiples)]
    model = net.sized(net.branch("flag" if selector is None else net.constant(selector), functions, "x", name="y"))
    assert _shape(model, "y") == shape
    assert model.main.tensors["y"].note == ("the branches of y differ" if "<=" in shape else None)


def test_branches_of_different_ranks_give_no_size():
    net = _main()
    functions = [_function(net, "same"), _function(net, "flat", "reshape", shape=(-1,))]
    y = net.sized(net.branch("flag", functions, "x", name="y")).main.tensors["y"]
    assert (y.nbytes, y.note) == (None, "the branches of y differ")


def test_a_tensor_inside_a_branch_can_be_given_a_shape():
    net = _main()
    y = net.branch("flag", [_function(net, "same"), _function(net, "vendor", "custom")], "x", name="y")
    assert "--shape y/vendor/b=DIMS" in net.sized(y).main.tensors["y"].note
    assert _shape(net.sized(y, shapes={"y/vendor/b": (5, 3)}), "y") == "[<=5,3]"
    with pytest.raises(UsageError, match="did you mean y/vendor/b"):
        net.sized(y, shapes={"y/vendor/c": (5, 3)})


def test_a_changed_input_makes_the_shapes_inside_a_branch_stale():
    net, function = _main(), Net("f")
    function.op("custom", function.input("a"), name="b")
    net.define(function, function.declare("b", (7,)))
    y = net.branch("flag", ["f", "f"], "x", name="y")
    assert (_shape(net.sized(y), y), _shape(net.sized(y, shapes={"x": (4, 3)}), y)) == ("[7]", "?")


def test_the_side_of_a_switch_that_is_ruled_out_is_dropped():
    net = _main()
    no, yes = net.op("switch", "x", params={"condition": net.constant(True)}, results=2, name="switch")
    sides = net.op("tile", no, multiples=(9, 9), name="dead"), net.op("relu", yes, name="live")
    model = net.sized(net.op("merge", *sides, name="y"))
    assert ([op.name for op in model.main.ops], _shape(model, "y")) == (["switch", "live", "y"], "[2,3]")


@pytest.mark.parametrize(
    ("kind", "attributes", "shape"),
    [
        ("relu", {}, "[2,3]"),
        ("slice", {"begin": (0, 1), "size": (-1, -1)}, "[2,<=3]"),
        ("tile", {"multiples": (2, 1)}, "[?,3]"),
    ],
)
def test_a_loop_covers_every_pass(kind, attributes, shape):
    net = _main()
    condition, body = _function(net, "condition", "reduce_any"), _function(net, "body", kind, **attributes)
    (y,) = net.loop(condition, body, "x", name="loop")
    model = net.sized(y)
    assert _shape(model, y) == _shape(model, "loop/body/a") == shape
    assert shape == "[2,3]" or "changes from one pass of loop" in model.main.tensors[y].note


def test_a_counter_is_not_taken_for_its_first_value():
    net, condition, body = Net(), Net("condition"), Net("body")
    net.define(condition, condition.op("less", condition.input("i"), condition.constant(9)))
    body.op("fill", params={"shape": body.input("i")}, name="scratch")
    net.define(body, body.op("add", "i", body.constant([1])))
    model = net.sized(*net.loop("condition", "body", net.constant([1]), name="loop"))
    assert _shape(model, "loop/body/scratch") == "[?]"


@pytest.mark.parametrize(("multiples", "shape"), [((1, 1), "[2,3]"), ((2, 1), "[?,3]")])
def test_recursion_ends_at_a_fixed_point(multiples, shape):
    net, header, again, done = _main(), Net("header"), Net("again"), Net("done")
    for function in (header, again, done):
        function.input("a"), function.input("go")
    net.define(header, header.branch("go", ["again", "done"], "a", "go"))
    net.define(again, again.call("header", again.op("tile", "a", multiples=multiples), "go"))
    net.define(done, "a")
    assert _shape(net.sized(net.call("header", "x", "flag", name="y")), "y") == shape


def test_a_branch_that_never_returns_adds_nothing_and_still_has_its_outputs():
    net, endless = _main(), Net("endless")
    net.define(endless, endless.call("endless", endless.input("a")))
    model = net.sized(net.branch("flag", ["endless", _function(net, "fine")], "x", name="y"))
    assert _shape(model, "y") == "[2,3]"
    assert all(name in network.tensors for network in model.main.walk() for name in network.outputs)


def test_a_recursion_with_no_way_out_is_refused():
    net, function = _main(), Net("f")
    net.define(function, function.call("f", function.input("a")))
    with pytest.raises(ModelError, match="y is never computed"):
        net.sized(net.call("f", "x", name="y"))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [("g", ["x"], "y calls the function g, which is not in the file"), ("f", ["x", "x"], "y does not fit")],
)
def test_a_call_that_cannot_be_made_is_refused(function, arguments, message):
    net = _main()
    _function(net, "f")
    with pytest.raises(ModelError, match=message):
        net.sized(net.call(function, *arguments, name="y"))
